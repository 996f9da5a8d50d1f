"""SINF: `KEY:value` lines, then a line of hexadecimal bins for each row."""

import re
from collections.abc import Iterator

from wafer_jax.files.file import File, UnrelatedFile
from wafer_jax.files.text import read_text
from wafer_jax.wafer.formats.bin_map import BinMap, judged
from wafer_jax.wafer.formats.bins import bin_code, cut_codes
from wafer_jax.wafer.formats.header import count, read_fields
from wafer_jax.wafer.formats.limits import split_rows
from wafer_jax.wafer.formats.options import Options
from wafer_jax.wafer.formats.remarks import CUT_OFF
from wafer_jax.wafer.map import NO_DIE, PASS, WaferMap

_ROW = re.compile(r"\s*(?:RowData\s*:(.*)|((?:[0-9A-F_@.X]{1,4}[ \t]+){2,}+[0-9A-F_@.X]{0,4})\s*$)", re.I)
_EDGE_AND_REFERENCE = {"FD", "FE", "FF", "FFF"}


def matches(head: bytes) -> bool:
    """By its two counts."""
    return all(re.search(key + rb"\s*:", head, re.IGNORECASE) for key in (b"ROWCT", b"COLCT"))


def read(file: File, options: Options) -> Iterator[WaferMap]:
    """A wafer for each header."""
    sections: list[tuple[list[str], list[str]]] = [([], [])]
    for line in read_text(file).split("\n"):
        if row := _ROW.match(line):
            sections[-1][1].append(row[1] or row[2] or "")
        elif ":" in line:
            if sections[-1][1]:
                sections.append(([], []))
            sections[-1][0].append(line)
    headed = [(read_fields(header), rows) for header, rows in sections]
    if not headed[0][1]:
        raise UnrelatedFile  # some vendors put a grid of their own under this header
    maps = []
    shared: dict[str, str] = {}
    for fields, rows in headed:
        shared = {**shared, "wafer": "", **fields}
        # Lines after the last row are a trailer, unless they start another wafer.
        if rows or fields.keys() & {"device", "wafer"}:
            maps.append(_bin_map(shared, rows))
    return judged(maps, file.name, options.pass_bins)


def _bin_map(fields: dict[str, str], lines: list[str]) -> BinMap:
    height, width = count(fields.get("rowct")), count(fields.get("colct"))
    rows = split_rows(lines, lambda line: _codes(line, width))
    bin_map = BinMap.from_rows(rows)
    bin_map.check_shape(rows, height, width)
    digits = max([2, *(len(row[0]) for row in rows if row)])
    if rows and rows[-1] and len(rows[-1][-1]) < min(len(code) for code in rows[0] or [""]):
        bin_map.problem = CUT_OFF
    bin_map.lot, bin_map.wafer = fields.get("lot"), fields["wafer"] or None
    bin_map.stated = {code: NO_DIE for code in bin_map.codes if code in _EDGE_AND_REFERENCE or not code.isalnum()}
    # Several pass bins are separated, or else simply run together.
    words = re.findall(r"(?:0[xX])?([0-9A-Za-z]+)", fields.get("bcequ", ""))
    passing = [code for word in words for code in (cut_codes(word, digits) if len(word) % digits == 0 else [word])]
    bin_map.stated |= dict.fromkeys(map(bin_code, passing), PASS)
    bin_map.clear_corners()
    return bin_map


def _codes(line: str, width: int | None) -> list[str]:
    codes = line.replace(",", " ").split()
    if len(codes) == 1 and width and width > 1 and len(codes[0]) % width == 0:
        return cut_codes(codes[0], len(codes[0]) // width)
    return codes
