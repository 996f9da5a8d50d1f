"""Tables as people save them: separated text, workbooks and Parquet, with the header below any title."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from wafer_jax.errors import InputError
from wafer_jax.files.file import File, blaming
from wafer_jax.files.parquet import is_parquet, open_parquet, plain_values
from wafer_jax.files.text import MAX_LINE, cell_text, is_text, plain_name, read_lines, require_utf8
from wafer_jax.files.unpack import open_file
from wafer_jax.files.workbook import is_workbook, read_sheets

MAX_TITLE_ROWS = 2000
MAX_ROWS = 50_000_000
MAX_EMPTY_ROWS = 2_000_000  # a spreadsheet may export all of its million

_SEPARATORS = ",\t;| "

IsHeader = Callable[[list[str]], bool]


class Row(NamedTuple):
    """A row that is not empty."""

    number: int
    """As an editor or a spreadsheet counts, from 1."""
    cells: Sequence[Any]
    """As stored, and perhaps fewer than the header has. `cell_text` makes text of one."""


@dataclass(frozen=True, slots=True)
class Table:
    """A header and what lies around it."""

    sheet: str | None
    title: list[list[str]]
    """The rows above the header."""
    header: list[str]
    rows: Callable[[Sequence[int]], Iterator[Row]]
    """Given the columns that are needed, the rows. Other columns may come as None."""

    def column(self, name: str) -> int | None:
        """Where the column of this name is: as spelt, or else whatever its case and punctuation."""
        for spell in (str.casefold, plain_name):
            places = [place for place, heading in enumerate(self.header) if spell(heading) == spell(name)]
            if len(places) > 1:
                raise InputError(f"has {len(places)} columns named {name}; rename all but one")
            if places:
                return places[0]
        return None

    def check_width(self, row: Row) -> None:
        """Refuse a row that runs past the header, since its cells may have slipped."""
        if len(row.cells) > len(self.header) and any(map(cell_text, row.cells[len(self.header) :])):
            raise InputError(
                f"row {row.number} has {len(row.cells)} cells but the header has {len(self.header)}; "
                "quote values that hold the separator"
            )


def is_table(head: bytes) -> bool:
    """Whether a file that starts so could hold a table."""
    return is_parquet(head) or is_workbook(head) or is_text(head)


def read_rows(path: str | Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[dict[str, str]]:
    """The rows of a table that has the `required` columns, as text under the names asked for.

    An optional column that the table lacks is left out of the rows. Every sheet that has the columns is read.
    """
    rows: list[dict[str, str]] = []
    tables = 0
    needed = {plain_name(name) for name in required}
    if Path(path).is_dir():
        raise InputError(f"{path}: is a folder, where a table was expected")
    for file in open_file(path):
        with blaming(file.name):
            for table in find_tables(file, lambda header: needed <= set(map(plain_name, header))):
                tables += 1
                rows += _named_rows(table, [*required, *optional])
            typed = not (is_parquet(file.head) or is_workbook(file.head))
            if typed and any("\\x" in cell for row in rows for cell in row.values()):
                require_utf8(file)
    if not tables:
        raise InputError(
            f"{path}: has no header row with the columns {', '.join(required)}; "
            "a CSV, TSV, Excel or Parquet table was expected"
        )
    return rows


def _named_rows(table: Table, names: list[str]) -> Iterator[dict[str, str]]:
    places = {name: place for name in names if (place := table.column(name)) is not None}
    for row in table.rows(list(places.values())):
        table.check_width(row)
        cells = [*map(cell_text, row.cells), *[""] * len(table.header)]
        if cells[: len(table.header)] != table.header:
            yield {name: cells[place] for name, place in places.items()}


def find_tables(file: File, is_header: IsHeader) -> Iterator[Table]:
    """The file's table, or each sheet's, that starts at a row which `is_header` accepts."""
    if is_parquet(file.head):
        with open_parquet(file) as parquet:
            header = parquet.schema_arrow.names
        if is_header(header):
            yield Table(None, [], header, partial(_parquet_rows, file))
    elif is_workbook(file.head):
        for name, rows in read_sheets(file):
            if top := _down_to_header(rows, is_header):
                yield Table(name, top[:-1], top[-1], partial(_sheet_rows, rows, len(top)))
    elif is_text(file.head):
        lines = list(_first_lines(file))
        for separator in _SEPARATORS:
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            top = _down_to_header(reader, is_header)
            if top and (separator != " " or _heads_numbers(top[-1], lines[reader.line_num :])):
                yield Table(None, top[:-1], top[-1], partial(_text_rows, file, separator, reader.line_num))
                return


def _heads_numbers(header: list[str], below: list[str]) -> bool:
    """Whether words set apart by spaces are a header, rather than a sentence that has the same words."""
    rows = (line.split() for line in below[:4])
    return any(len(row) == len(header) and sum(word.lstrip("-").isdigit() for word in row) > 1 for row in rows)


def _first_lines(file: File) -> Iterator[str]:
    size = 0
    try:
        for line in islice(read_lines(file), MAX_TITLE_ROWS):
            yield line
            if (size := size + len(line)) > MAX_LINE:
                return
    except EOFError:
        # The cut in a compressed file is met again when the rows are read.
        if not size:
            raise


def _down_to_header(rows: Iterable[Sequence[Any]], is_header: IsHeader) -> list[list[str]] | None:
    top = []
    try:
        for row in islice(rows, MAX_TITLE_ROWS):
            top.append([cell_text(cell) for cell in row])
            if is_header(top[-1]):
                return top
    except csv.Error:
        pass
    return None


def _text_rows(file: File, separator: str, skipped: int, _needed: Sequence[int]) -> Iterator[Row]:
    lines = islice(read_lines(file), skipped, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number, empty = skipped, 0
    try:
        for cells in reader:
            number = skipped + reader.line_num
            if any(cells) and "".join(cells).strip(" \t\xa0\x1a"):
                yield Row(number, cells)
            else:
                empty += 1
            if number > MAX_ROWS or empty > MAX_EMPTY_ROWS:
                raise InputError(f"is over the limit of {MAX_ROWS:,} rows, or {MAX_EMPTY_ROWS:,} empty ones")
    except csv.Error as error:
        raise InputError(f"row {number + 1} has a quotation mark out of place ({error})") from None


def _sheet_rows(rows: list[list[Any]], skipped: int, _needed: Sequence[int]) -> Iterator[Row]:
    for number, cells in enumerate(rows[skipped:], skipped + 1):
        if any(map(cell_text, cells)):
            yield Row(number, cells)


def _parquet_rows(file: File, needed: Sequence[int]) -> Iterator[Row]:
    with open_parquet(file) as parquet:
        names = parquet.schema_arrow.names
        number = 0
        for batch in parquet.iter_batches(8192, columns=[names[place] for place in set(needed)]):
            columns = [
                plain_values(batch.column(name)) if place in needed else [None] * batch.num_rows
                for place, name in enumerate(names[: max(needed) + 1])
            ]
            for cells in zip(*columns, strict=True):
                number += 1
                yield Row(number, cells)
