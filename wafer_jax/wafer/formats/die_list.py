"""A table with a row for each test of a die, in CSV, TSV, Excel or Parquet."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wafer_jax.errors import InputError
from wafer_jax.files.file import File, UnrelatedFile
from wafer_jax.files.table import find_tables, is_table
from wafer_jax.files.text import plain_name
from wafer_jax.wafer.formats.bins import bin_code, passing_bins, quality
from wafer_jax.wafer.formats.die_columns import ROW_NAMES, find_columns
from wafer_jax.wafer.formats.die_rows import DieRows
from wafer_jax.wafer.formats.geometry import place
from wafer_jax.wafer.formats.options import Options
from wafer_jax.wafer.formats.remarks import CUT_OFF, joined
from wafer_jax.wafer.map import FAIL, NO_DIE, PASS, WaferMap

_MAX_LEVELS = 16
_BLANKS = {"", "-", "--", "NA", "N/A", "#N/A", "NAN", "NONE"}
_FLAGS = dict.fromkeys(("1", "true", "yes", "y", "t"), True) | dict.fromkeys(("0", "false", "no", "n", "f"), False)
_FLAG_MEANS = {
    **dict.fromkeys(("pass", "passed", "ispass", "passflag", "good", "isgood"), PASS),
    **dict.fromkeys(("fail", "failed", "isfail", "failflag"), FAIL),
}

matches = is_table


def read(file: File, options: Options) -> Iterator[WaferMap]:
    """A wafer for each lot and wafer id."""

    def is_header(header: list[str]) -> bool:
        if len(header) < 3:
            return False
        roles = find_columns(header, options.columns).keys()
        return roles >= {"x", "y", *options.columns} and bool(roles & {"bin", "verdict"})

    rows = DieRows()
    for table in find_tables(file, is_header):
        rows.add(table, find_columns(table.header, options.columns))
    if not rows.columns:
        raise UnrelatedFile
    if not rows.kinds:
        raise InputError("has x and y columns, but no row with coordinates in them")
    kind = np.frombuffer(rows.kind, np.int32)
    verdicts, pass_note = _verdicts(rows, np.bincount(kind), options)
    conditions, condition_note = _conditions(rows, exact="condition" in options.columns)
    ids = list(zip(rows.values("lot"), rows.values("wafer"), strict=True))
    wafer_of_row = _numbered(ids)[kind]
    order = np.argsort(wafer_of_row, kind="stable")
    downward = 1 if plain_name(rows.columns["y"][0]) in ROW_NAMES else -1
    right, down = (
        _in_dies(np.frombuffer(rows.x, np.int32)),
        _in_dies(downward * np.frombuffer(rows.y, np.int32)),
    )
    for index, mine in enumerate(np.split(order, np.cumsum(np.bincount(wafer_of_row))[:-1])):
        lot, wafer = ids[kind[mine[0]]]
        cut = rows.cut and mine[-1] == len(kind) - 1
        mine = mine[verdicts[kind[mine]] != NO_DIE]
        cells, retests = _merged(right[mine], down[mine], verdicts[kind[mine]], conditions[kind[mine]])
        if "wafer" not in rows.columns and retests >= 1.5 * (len(mine) - retests) > 0:
            raise InputError(
                f"has {len(mine)} rows for {np.count_nonzero(cells)} dies and no wafer column; say what "
                "tells the rows of a die apart, with --columns wafer=... or condition=..."
            )
        note = joined(
            pass_note,
            condition_note,
            f"{retests} rows are taken as retests" if retests else None,
            f"{rows.unplaced} rows with no coordinates are left out" if rows.unplaced else None,
        )
        problem = CUT_OFF if cut else None
        yield WaferMap(cells, file.name, index, lot or None, wafer or None, problem=problem, note=note)


def _numbered(values: list[Any]) -> NDArray[np.int32]:
    """A number for each value, in order of first appearance."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int32)


def _in_dies(coordinates: NDArray[np.int32]) -> NDArray[np.int32]:
    """Coordinates that go in even steps of more than one are distances."""
    steps = np.diff(np.unique(coordinates))
    return (coordinates - coordinates.min()) // np.gcd.reduce(steps) if len(steps) >= 5 else coordinates


def _merged(right: Any, down: Any, verdicts: Any, conditions: Any) -> tuple[NDArray[np.uint8], int]:
    """The map, and how many rows were retests. Under each condition the last row counts; all must pass."""
    tests = np.stack([right, down, conditions])
    order = np.lexsort(tests)
    is_last = np.append(np.diff(tests[:, order]).any(0), True)[: len(order)]
    counted = order[is_last]
    fails_last = counted[np.argsort(verdicts[counted], kind="stable")]
    return place(right[fails_last], down[fails_last], verdicts[fails_last]), len(order) - len(counted)


def _verdicts(rows: DieRows, counts: NDArray[np.int64], options: Options) -> tuple[NDArray[np.uint8], str | None]:
    """PASS, FAIL or NO_DIE for each kind of row, and what was assumed."""
    bins = [bin_code(value) for value in rows.values("bin")] if "bin" in rows.columns else None
    if not options.pass_bins.intersection(bins or ()):
        for at, heading in enumerate(rows.columns.get("verdict", [])):
            values = rows.values("verdict", at)
            if not options.pass_bins.intersection(map(bin_code, values)):
                named = "verdict" in options.columns
                if (said := _said(heading, values, None if named else bins)) is not None:
                    return np.array(said, np.uint8), None
    codes = bins or [bin_code(value) for value in rows.values("verdict")]
    # Bins may be words. A lone F is a bin like any other, unless P is the only one beside it.
    letters = {code.upper() for code in codes} <= {"P", "F", ""}
    meanings = {code: quality(code) if len(code) > 1 or letters else None for code in set(codes)}
    meanings |= {code: NO_DIE for code in meanings if code.upper() in _BLANKS}
    tally: Counter[str] = Counter()
    for code, count in zip(codes, counts.tolist(), strict=True):
        if meanings[code] != NO_DIE:
            tally[code] += count
    stated = {code: meaning for code, meaning in meanings.items() if meaning}
    passing, note = passing_bins(tally, stated, options.pass_bins)
    return np.array([(PASS if code in passing else FAIL) * (code in tally) for code in codes], np.uint8), note


def _said(heading: str, values: list[str], bins: list[str] | None) -> list[int] | None:
    """What a column of verdicts says, or None if it turns out to hold something else."""
    name, words = plain_name(heading), {value for value in values if value.upper() not in _BLANKS}
    meanings = {word: quality(word) for word in words}
    if name in _FLAG_MEANS and all(word.lower() in _FLAGS for word in words):
        when_set = _FLAG_MEANS[name]
        meanings = {word: when_set if _FLAGS[word.lower()] else PASS + FAIL - when_set for word in words}
        # `pass` may number the prober's passes instead, and then does not follow the bins.
        if bins and not (len(words) == 2 and len(set(zip(bins, values, strict=True))) == len(set(bins))):
            return None
    elif name in ("gn", "gong", "gonogo"):
        meanings |= {word: PASS if word.upper() == "G" else FAIL for word in words if word.upper() in "GN"}
    known = set(meanings.values())
    # A status of OK beside several bins says only that the die was probed.
    if not known & {PASS, FAIL} or ("status" in name and FAIL not in known and len(set(bins or ())) > 1):
        return None
    if unknown := sorted(word for word, meaning in meanings.items() if meaning is None):
        raise InputError(f"has '{unknown[0]}' under {heading}, which is neither pass nor fail; give --pass-bins")
    return [meanings.get(value) or NO_DIE for value in values]


def _conditions(rows: DieRows, exact: bool) -> tuple[NDArray[np.int32], str | None]:
    """A number for the test condition of each kind of row, and a note if there are several."""
    levels = {}
    for at, heading in enumerate(rows.columns.get("condition", [])):
        values = rows.values("condition", at)
        numeric = None if exact else _set_points(values)
        level = _numbered(values) if numeric is None else numeric
        # A column of many values is a measurement, which differs between a test and its retest.
        if level.max() > 0 and (numeric is None or level.max() < _MAX_LEVELS):
            levels[heading] = level.tolist()
    if not levels:
        return np.zeros(len(rows.kinds), np.int32), None
    return _numbered(list(zip(*levels.values(), strict=True))), f"a die must pass at every {', '.join(levels)}"


def _set_points(values: list[str]) -> NDArray[np.int64] | None:
    """Number the values so that readings of one setting, like 25.0 and 25.1, agree. None for words."""
    try:
        numbers = np.array([value.replace(",", ".") or "0" for value in values], float)
    except ValueError:
        return None
    distinct, places = np.unique(np.nan_to_num(numbers, posinf=0, neginf=0), return_inverse=True)
    steps = np.diff(distinct / 2) > 0.01 * np.abs(distinct[1:])
    return np.concatenate([[0], np.cumsum(steps)])[places]
