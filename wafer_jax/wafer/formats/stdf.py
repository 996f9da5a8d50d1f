"""STDF V4. Only the records about lots, wafers, dies and bins are opened; the rest are stepped over."""

import struct
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wafer_jax.errors import InputError
from wafer_jax.files.file import File
from wafer_jax.files.text import decode
from wafer_jax.wafer.formats.bins import passing_bins
from wafer_jax.wafer.formats.geometry import place
from wafer_jax.wafer.formats.options import Options
from wafer_jax.wafer.formats.remarks import joined, listed
from wafer_jax.wafer.map import FAIL, PASS, Cells, WaferMap

_BYTE_ORDERS = {b"\x02\x00\x00\x0a": "<", b"\x00\x02\x00\x0a": ">"}
_PADDING, _MIR, _MRR, _HBR, _SBR = (0, 0), (1, 10), (1, 20), (1, 40), (1, 50)
_WIR, _WRR, _WCR, _PRR = (2, 10), (2, 20), (2, 30), (5, 20)
# A PRR from PART_FLG to Y_COORD.
_PART = np.dtype([("flags", "u1"), ("tests", "<u2"), ("hard", "<u2"), ("soft", "<u2"), ("x", "<i2"), ("y", "<i2")])
_FAILED, _NO_VERDICT = 0x08, 0x10
_NO_COORDINATE, _NO_COUNT = -32768, 2**32 - 1

Parts = NDArray[Any]


@dataclass(slots=True)
class _Run:
    """One pass of the prober over a wafer."""

    lot: str | None
    wafer: str | None = None
    announced: bool = True
    """Whether a WIR or a WRR vouches for it."""
    finished: bool = False
    parts: bytearray = field(default_factory=bytearray)
    unlogged: int = 0


@dataclass(slots=True)
class _Log:
    """What a file holds. Bin tables and retests come late, so no wafer is ready before the end."""

    order: str
    runs: list[_Run] = field(default_factory=list)
    tables: dict[str, dict[int, int]] = field(default_factory=lambda: {"hard": {}, "soft": {}})
    rightward: int = 1
    downward: int = -1
    ended: bool = False
    cut: bool = False
    """Whether the file stops inside a record."""

    def parts(self, runs: list[_Run]) -> Parts:
        layout = _PART if self.order == "<" else _PART.newbyteorder()
        return np.frombuffer(b"".join(run.parts for run in runs), layout)


def matches(head: bytes) -> bool:
    """By the first record, a FAR."""
    return head[:4] in _BYTE_ORDERS


def read(file: File, options: Options) -> Iterator[WaferMap]:
    """A wafer for each lot and wafer id, with each die's last result."""
    if (version := file.head[5:6]) not in (b"\x04", b""):
        raise InputError(f"is STDF version {version[0]}, but only version 4 is read")
    log = _read_log(file)
    wafers: dict[object, list[_Run]] = {}
    for run in log.runs:
        wafers.setdefault((run.lot, run.wafer) if run.wafer else id(run), []).append(run)
    if not any(_placed(log.parts([run])).size for run in log.runs):
        if not log.ended:
            raise InputError("is an STDF file that is cut off before any die with coordinates")
        raise InputError("has no dies with X and Y coordinates, so no wafer map; final-test files have none")
    verdicts, pass_note = _verdict_rule(log, options.pass_bins)
    unfinished = any(not runs[-1].finished for runs in wafers.values())
    open_end = None if log.ended or unfinished else "the file has no closing record, so wafers may be missing"
    for index, runs in enumerate(wafers.values()):
        parts = log.parts(runs)
        dies = _placed(parts)
        right, down = log.rightward * dies["x"].astype(int), log.downward * dies["y"].astype(int)
        lost, unlogged = len(parts) - len(dies), sum(run.unlogged for run in runs)
        problem = None
        if not runs[-1].finished:
            problem = "incomplete: the file is cut off, or testing stopped, in the middle of this wafer"
        elif lost > len(dies):
            problem = f"{lost} of its {len(parts)} results have no coordinates"
        note = joined(
            pass_note,
            open_end,
            f"{lost} results with no coordinates are left out" if lost and not problem else None,
            f"the wafer's summary counts {unlogged} results more than the file holds" if unlogged else None,
            None if runs[0].announced else "dies outside any wafer record are taken as one wafer",
        )
        cells = place(right, down, verdicts(dies))
        yield WaferMap(cells, file.name, index, runs[0].lot, runs[0].wafer, problem=problem, note=note)
    if log.cut and open_end:
        raise EOFError


def _placed(parts: Parts) -> Parts:
    return parts[(parts["x"] != _NO_COORDINATE) & (parts["y"] != _NO_COORDINATE)]


def _verdict_rule(log: _Log, pass_bins: frozenset[str]) -> tuple[Callable[[Parts], Cells], str | None]:
    """What passes in this file, and what was assumed: the user's hard bins, the flags, or the bin tables."""
    use_flags = True
    tables = [(kind, _lookup(table)) for kind, table in log.tables.items()]

    def verdicts(dies: Parts) -> Cells:
        """0 for a die that nothing decides."""
        found = np.where(dies["flags"] & _FAILED, FAIL, PASS) * (dies["flags"] & _NO_VERDICT == 0) * use_flags
        for kind, table in tables:
            found = np.where(found, found, table[dies[kind]])
        return found.astype(np.uint8)

    counts: Counter[str] = Counter()
    undecided: Counter[str] = Counter()
    flagged = False
    for run in log.runs:
        dies = _placed(log.parts([run]))
        counts.update(_tally(dies["hard"]))
        undecided.update(_tally(dies["hard"][verdicts(dies) == 0]))
        flagged |= bool(np.any(dies["flags"] & (_FAILED | _NO_VERDICT)))
    stated = {str(number): verdict for number, verdict in log.tables["hard"].items()}
    # Some testers never set the flag, which shows where the bin table fails a die.
    if pass_bins & counts.keys() or (not flagged and any(stated.get(code) == FAIL for code in counts)):
        use_flags, undecided = False, counts
        tables.clear()
    elif not flagged and len(counts) > 1 and not stated:
        return verdicts, f"no die is flagged as failed, so hard bins {listed(counts)} all pass"
    if not undecided:
        return verdicts, None
    passing, note = passing_bins(undecided, stated, pass_bins)
    tables.append(("hard", _lookup({int(code): PASS if code in passing else FAIL for code in undecided})))
    return verdicts, note


def _lookup(verdicts: dict[int, int]) -> Cells:
    table = np.zeros(1 << 16, np.uint8)
    table[list(verdicts)] = list(verdicts.values())
    return table


def _tally(bins: NDArray[Any]) -> dict[str, int]:
    numbers, counts = np.unique(bins, return_counts=True)
    return dict(zip(map(str, numbers.tolist()), counts.tolist(), strict=True))


def _read_log(file: File) -> _Log:
    log = _Log(_BYTE_ORDERS[file.head[:4]])
    # Trailing fields may be left off.
    blank_part = struct.pack(log.order + "3B3H2h", 0, 0, _NO_VERDICT, 0, 65535, 65535, *[_NO_COORDINATE] * 2)
    lot = None
    on_head: dict[bytes, _Run] = {}

    def begin(head: bytes, run: _Run) -> _Run:
        log.runs.append(run)
        log.ended = False
        on_head[head] = run
        return run

    def head_of(body: bytes) -> bytes:
        # Testers with one head do not always number it the same in every record.
        return next(iter(on_head)) if len(on_head) == 1 else body[:1]

    try:
        for kind, body in _records(file, log.order):
            if kind == _PRR:
                run = on_head.get(body[:1]) or on_head.get(head_of(body))
                run = run or begin(body[:1], _Run(lot, announced=False))
                run.parts += (body + blank_part[len(body) :])[2:13]
            elif kind == _WIR:
                begin(body[:1], _Run(lot, _string(body, 6)))
            elif kind == _WRR and (run := on_head.pop(head_of(body), None)):
                run.wafer, run.finished, run.announced = _string(body, 26) or run.wafer, True, True
                if len(body) >= 10 and (tests := struct.unpack_from(log.order + "I", body, 6)[0]) != _NO_COUNT:
                    run.unlogged = max(0, tests - len(run.parts) // _PART.itemsize)
            elif kind in (_HBR, _SBR) and (verdict := {b"P": PASS, b"F": FAIL}.get(body[8:9].upper())):
                (number,) = struct.unpack_from(log.order + "H", body, 2)
                log.tables["hard" if kind == _HBR else "soft"][number] = verdict
            elif kind == _WCR:
                log.rightward = -1 if body[18:19].upper() == b"L" else 1
                log.downward = 1 if body[19:20].upper() == b"D" else -1
            elif kind == _MIR:
                lot, log.ended = _string(body, 15), False
            elif kind == _MRR:
                log.ended = True
                for run in on_head.values():
                    run.finished = not run.announced
                on_head.clear()
    except EOFError:
        log.cut = True
    return log


def _string(body: bytes, start: int) -> str | None:
    length = body[start] if start < len(body) else 0
    return decode(body[start + 1 : start + 1 + length]).strip("\0 ") or None


def _records(file: File, order: str) -> Iterator[tuple[tuple[int, int], bytes]]:
    """The kind and body of each record that matters. EOFError if the file stops inside a record."""
    header = struct.Struct(order + "HH").unpack_from
    kinds = (_PADDING, _MIR, _MRR, _HBR, _SBR, _WIR, _WRR, _WCR, _PRR)
    wanted = {struct.unpack(order + "H", bytes(kind))[0]: kind for kind in kinds}
    data = b""
    while chunk := file.stream.read1(1 << 20):
        data += chunk
        start, size = 0, len(data)
        last_header = size - 4
        while start <= last_header:
            length, code = header(data, start)
            end = start + 4 + length
            if end > size:
                break
            if code in wanted:
                if not code:
                    raise EOFError  # zeros, where a copy stopped short of the size that it had reserved
                yield wanted[code], data[start + 4 : end]
            start = end
        data = data[start:]
    if data:
        raise EOFError
