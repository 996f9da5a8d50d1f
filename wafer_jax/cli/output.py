"""Records on stdout, as a table, CSV or JSON."""

import csv
import json
import sys
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Any

from typer import Option

from wafer_jax.cli.console import print_table
from wafer_jax.files.spreadsheet import as_text


class Format(StrEnum):
    """How records are printed."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[Format, Option("--format", case_sensitive=False, help="How to print the results.")]

_SHARES = ("yield", "confidence")


def _for_people(field: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    if value is None:
        return "" if field in ("reason", "filed") else "-"
    return f"{value:.1%}" if field in _SHARES else str(value)


def print_records(records: Iterable[dict[str, Any]], form: Format) -> None:
    """CSV and JSON are printed as the records come; a table must see them all to align them."""
    if form is Format.JSON:
        print("[", end="")
        for number, record in enumerate(records):
            print("," if number else "", json.dumps(record), sep="\n", end="")
        print("\n]")
    elif form is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        for number, record in enumerate(records):
            if not number:
                writer.writerow(record)
            writer.writerow(json.dumps(v) if isinstance(v, bool) else as_text(v) for v in record.values())
    else:
        rows: list[list[str]] = []
        for record in records:
            fields = [field for field in record if field != "note"]  # notes have gone to stderr
            rows = rows or [fields]
            rows.append([_for_people(field, record[field]) for field in fields])
        print_table(rows)
