"""The rows of a die list, gathered compactly from among its titles, units, repeated headers and totals."""

import re
from array import array
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter
from typing import Any

from wafer_jax.errors import InputError
from wafer_jax.files.table import Row, Table
from wafer_jax.files.text import cell_text, plain_name
from wafer_jax.wafer.formats.header import LOT_NAMES, WAFER_NAMES, first, read_fields

_NO_COORDINATE = -32768
_MAX_ASIDE = 2000


class DieRows:
    """Each row's coordinates and kind. Rows are of one kind if they agree in all else that matters."""

    def __init__(self) -> None:
        self.columns: dict[str, list[str]] = {}
        self.x, self.y, self.kind = array("i"), array("i"), array("i")
        self.kinds: dict[tuple[str, ...], int] = {}
        self.unplaced = 0
        self.cut = False
        self._fields: list[tuple[str, int]] = []

    def values(self, role: str, at: int = 0) -> list[str]:
        """What each kind of row holds in a role's first column, or a later one."""
        field = self._fields.index((role, at))
        return [kind[field] for kind in self.kinds]

    def add(self, table: Table, columns: dict[str, list[str]]) -> None:
        """Take in a table, or one more sheet."""
        fields = [(role, 0) for role in ("lot", "wafer", "bin") if role != "bin" or role in columns]
        fields += [(role, at) for role in ("verdict", "condition") for at in range(len(columns.get(role, [])))]
        if self.columns and fields != self._fields:
            raise InputError(f"has other columns in sheet {table.sheet} than before it; save each sheet apart")
        self.columns, self._fields = columns, fields
        # A lot or wafer with no column is read from one that is always empty.
        width = len(table.header)
        places = [table.column(columns[role][at]) if role in columns else width for role, at in fields]
        places = [table.column(columns["x"][0]), table.column(columns["y"][0]), *places]
        try:
            self._add_rows(table, [width if place is None else place for place in places])
        except EOFError:
            if not self.kinds:
                raise
            self.cut = True

    def _add_rows(self, table: Table, places: list[int]) -> None:
        width = len(table.header)
        pick, padding = itemgetter(*places), [""] * (width + 1)
        lot, wafer = _ids(table.title, "", "" if places[3] < width else table.sheet or "")
        aside: list[Row] = []
        before = previous = ids = None
        known: dict[tuple[Any, ...], int] = {}
        for row in table.rows([place for place in places if place < width]):
            cells = row.cells
            picked = pick([*cells[:width], *padding])
            x, y = _coordinate(picked[0]), _coordinate(picked[1])
            if _is_total(cells[0]):
                continue
            if x is None or y is None:
                self.unplaced += previous is not None and _is_result(picked)
                if len(aside) < _MAX_ASIDE and list(map(cell_text, cells)) != table.header:
                    aside.append(row)
                continue
            if len(cells) > width:
                table.check_width(row)
            if aside:
                _check_aside(aside, places)
                lot, wafer = _ids([list(map(cell_text, cells)) for _, cells in aside], lot, wafer)
                aside, ids = [], None
            rest = picked[2:]
            if rest[:2] != ids:
                ids = rest[:2]
                # An empty id repeats the one above, as under merged cells.
                lot, wafer = _id(rest[0]) or lot, _id(rest[1]) or wafer
                known.clear()
            if (kind := known.get(rest)) is None:
                spelt = (lot, wafer, *map(cell_text, rest[2:]))
                kind = known[rest] = self.kinds.setdefault(spelt, len(self.kinds))
            self.x.append(x)
            self.y.append(y)
            self.kind.append(kind)
            before, previous = previous, row
        if previous is None:
            _check_aside(aside, places)
        else:
            self.cut = _stops_short(aside[-1], previous, width) if aside else _stops_short(previous, before, width)


@lru_cache(maxsize=1 << 14)
def _coordinate(cell: Any) -> int | None:
    try:
        number = float(cell_text(cell).lstrip("'").replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return int(number) if number.is_integer() and abs(number) < 1e9 and number != _NO_COORDINATE else None


@lru_cache(maxsize=1 << 10)
def _is_total(cell: Any) -> bool:
    return plain_name(cell_text(cell)) in (
        "total",
        "totals",
        "subtotal",
        "grandtotal",
        "sum",
        "average",
        "mean",
    )


def _id(cell: Any) -> str:
    return " ".join(cell_text(cell).split())


def _is_result(picked: tuple[Any, ...]) -> bool:
    """Whether a row without coordinates is still a die's."""
    blank = all(cell_text(cell) in ("", str(_NO_COORDINATE)) for cell in picked[:2])
    return blank and bool(cell_text(picked[4]))


def _check_aside(rows: list[Row], places: list[int]) -> None:
    """Refuse a die among the rows that were passed over, if it has a result and a faulty coordinate."""
    for number, cells in rows:
        x, y, _, _, result = (cell_text(cells[place]) if place < len(cells) else "" for place in places[:5])
        numbers = [text for text in (x, y) if re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", text, re.IGNORECASE)]
        if result and numbers and str(_NO_COORDINATE) not in numbers:
            raise InputError(f"row {number} has the coordinates '{x}' and '{y}', which must be whole numbers")


def _stops_short(last: Row, before: Row | None, width: int) -> bool:
    """Whether the last row starts like the die before it and stops early, which a footer does not."""
    if before is None or len(last.cells) >= min(len(before.cells), width):
        return False
    start, usual = cell_text(last.cells[0]), cell_text(before.cells[0])
    return usual.startswith(start) or start.strip("-").isdigit() or start == "-"


def _ids(title: list[list[str]], lot: str, wafer: str) -> tuple[str, str]:
    """The lot and wafer that title rows name, beside or below their headings, or else those given."""
    below = {
        plain_name(name): value
        for names, values in pairwise(title)
        for name, value in zip(names, values, strict=False)
        if re.search(r"\d", value) and not re.search(r"\d", "".join(names))
    }
    beside = read_fields("\t".join(filter(None, row)) for row in title)
    fields = beside | below
    return first(fields, LOT_NAMES) or lot, first(fields, WAFER_NAMES) or wafer
