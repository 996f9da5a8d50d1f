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
_ONE_PAIR = re.compile(r"([^:=]+)[:=](.*)|([^\t,;]+)[\t,;](.*)|(.+?)\s\s(.*)|([A-Za-z_ ]+|\S+)\s(.*)")


def read_fields(lines: Iterable[str]) -> dict[str, str]:
    """Each value under its plain name. The first of a name counts."""
    fields: dict[str, str] = {}
    for line in lines:
        line = line[:300].strip()
        pairs = _PAIR.findall(line)
        if len(pairs) < 2 and (match := _ONE_PAIR.match(line)):
            pairs = [tuple(part for part in match.groups() if part is not None)]
        for name, value in pairs:
            if value := value.strip(" \t,;").split("\t")[0].strip('"'):
                fields.setdefault(plain_name(name), value)
    return fields


def first(fields: Mapping[str, str], names: Sequence[str]) -> str | None:
    """The value under the first of these names that is there."""
    return next((fields[name] for name in names if name in fields), None)


def count(text: str | None) -> int | None:
    """The whole number that a value starts with, unless it is a share."""
    match = re.match(r"\s*(\d{1,3}(?:,\d{3}){1,2}|\d{1,9})(?:\.0+)?(?![\d.,]*\d|\s*%)", text or "")
    return int(match[1].replace(",", "")) if match else None
