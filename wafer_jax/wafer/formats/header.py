"""The `name: value` lines that come with a map or a die list."""

import re
from collections.abc import Iterable, Mapping, Sequence

from wafer_jax.files.text import plain_name

_SUFFIXES = ("id", "name", "no", "number", "num", "nr", "")
LOT_NAMES = (
    *(f"lot{suffix}" for suffix in _SUFFIXES),
    "waferlot",
    "waferlotid",
    "lotmea",
    "batch",
    "batchid",
)
WAFER_NAMES = (
    *(f"{stem}{suffix}" for stem in ("wafer", "wfr", "wf", "substrate", "slot") for suffix in _SUFFIXES),
    "waferindex",
    "wid",
    "scribe",
    "scribeid",
    "mapid1",
)

_PAIR = re.compile(r"\b([A-Za-z][\w #()./-]{0,40}?)\s*[:=][\s,;]*(\"[^\"]*\"|[^\s,;]+)")
_ONE_PAIR = re.compile(
    r"([^:=]+)[:=](.*)"  # Lot ID: A1
    r"|([^\t,;\d]+)[\t,;](.*)"  # Lot ID,A1
    r"|(.+?)\s\s(.*)"  # Lot ID    A1
    r"|([A-Za-z_ ]+|\S+)\s(\S*\d\S*)$"  # Lot ID A1, but not the title Lot report
)


def read_fields(lines: Iterable[str]) -> dict[str, str]:
    """Each value under its plain name. The first of a name counts."""
    fields: dict[str, str] = {}
    for line in lines:
        for name, value in _pairs(line[:300].strip()):
            if value := value.strip(" \t,;").split("\t")[0].strip('"'):
                fields.setdefault(plain_name(name), value)
    return fields


def _pairs(line: str) -> list[tuple[str, ...]]:
    if len(pairs := _PAIR.findall(line)) > 1:
        return pairs
    cells = re.split(r"\s*[\t,;]\s*", line)
    if len(cells) >= 4 and all(cell[:1].isalpha() for cell in cells[::2]) and ":" not in line:
        return [pair for pair in zip(cells[::2], cells[1::2], strict=False) if re.search(r"\d", pair[1])]
    match = _ONE_PAIR.match(line)
    return [tuple(part for part in match.groups() if part is not None)] if match else []


def first(fields: Mapping[str, str], names: Sequence[str]) -> str | None:
    """The value under the first of these names that is there."""
    return next((fields[name] for name in names if name in fields), None)


def count(text: str | None) -> int | None:
    """The whole number that a value starts with, unless it is a share."""
    match = re.match(r"\s*(\d{1,3}(?:,\d{3}){1,2}|\d{1,9})(?:\.0+)?(?![\d.,]*\d|\s*%)", text or "")
    return int(match[1].replace(",", "")) if match else None
