"""Not a format: a table of dies that lacks a column, refused by name once no format has claimed it."""

import re
from collections.abc import Iterator
from itertools import islice

from wafer_jax.errors import InputError
from wafer_jax.files.file import File, UnrelatedFile
from wafer_jax.files.table import find_tables, is_table
from wafer_jax.files.text import cell_text, plain_name
from wafer_jax.wafer.formats.die_columns import find_columns
from wafer_jax.wafer.formats.options import Options
from wafer_jax.wafer.map import WaferMap

_SUMMARY_NAMES = {"count", "total", "qty", "quantity", "yield", "percent", "dies", "dienum", "description"}

matches = is_table


def read(file: File, options: Options) -> Iterator[WaferMap]:
    """Say which columns the table lacks."""

    def lists_dies(header: list[str]) -> bool:
        if len(header) < 2 or any(re.search(r'["{}=]|( \S+){5}', heading[:200]) for heading in header):
            return False
        named = find_columns(header, options.columns).keys() & options.columns.keys()
        usual = find_columns(header, {}).keys() & {"x", "bin"}
        return bool(named or usual) and _SUMMARY_NAMES.isdisjoint(map(plain_name, header))

    for table in find_tables(file, lists_dies):
        rows = islice(table.rows(range(len(table.header))), 3)
        if not any(cell_text(cell).lstrip("-").isdigit() for row in rows for cell in row.cells):
            continue
        roles = find_columns(table.header, options.columns)
        missing = [f"{heading} (asked for as {role})" for role, heading in options.columns.items() if role not in roles]
        if not missing:
            missing = ["X and Y coordinates"] if "x" not in roles or "y" not in roles else ["a bin or verdict"]
        raise InputError(
            f"has no column for {', '.join(missing)}, so no wafer map; if it has, name them with "
            f"--columns x=...,y=...,bin=... Its columns are {', '.join(filter(None, table.header[:30]))}"
        )
    raise UnrelatedFile(
        "is no wafer map in a format that is read, nor a table with x, y and bin columns "
        "(--columns names them, where the headings differ)"
    )
