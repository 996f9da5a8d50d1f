"""Finding the grids of bins in a text file whose layout is not known."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from wafer_jax.wafer.formats.bins import cut_codes

MIN_SIDE = 5

_ROW = re.compile(r"[\w.*#~@?+$%&^!/|,;\t -]+", re.ASCII)
_LABEL = re.compile(r"\s*+(?P<word>[A-Za-z]{1,8}[ _]?)?(?P<number>[-+]?\d{1,4})(?:\s*+[|:=,;]|(?=\s|$))")
_PREFIX = re.compile(r"\s*(?:row_?data|row|map)\s*[:=]", re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z]{3,}")
_DOTTED_RULER = re.compile(r"[.-]{4}[+5|][.-]{4}\d[.-]{4}[+5|]")
_TENS_RULER = re.compile(r"[\s0]*(1{10}2[\d]*|1 {9}2[\d ]*|(?<=0{9})1{0,10}|1)\s*")


class Block(NamedTuple):
    """A run of lines that may be a map."""

    start: int
    stop: int
    lines: list[str]
    """Without rulers or row labels."""


def find_blocks(lines: list[str]) -> list[Block]:
    """The runs of lines that look like rows of bins, in order."""
    blocks = list(_labelled_blocks(lines))
    taken = {number for block in blocks for number in range(block.start, block.stop)}
    bare = [_PREFIX.sub("", line, count=1) if _PREFIX.match(line) else line for line in lines]
    rulers = _rulers(bare)

    def is_row(number: int) -> bool:
        line = bare[number]
        return number not in taken and number not in rulers and bool(line.strip() and _ROW.fullmatch(line))

    for are_rows, run in groupby(range(len(lines)), is_row):
        numbers = list(run)
        if are_rows and len(numbers) >= MIN_SIDE:
            blocks += _without_words(bare[numbers[0] : numbers[-1] + 1], numbers[0])
    return sorted(blocks)


def _labelled_blocks(lines: list[str]) -> Iterator[Block]:
    """Runs of lines that start with consecutive numbers."""
    labels = [_LABEL.match(line) for line in lines]
    numbered = [label if label and not _is_ruler(label.string) else None for label in labels]
    for step in (1, -1):
        # What stays the same down a run: the word before the number, and the number less the line's own.
        offsets = (
            label and ((label["word"] or "").strip(), int(label["number"]) - step * at)
            for at, label in enumerate(numbered)
        )
        for offset, run in groupby(enumerate(offsets), lambda pair: pair[1]):
            places = [at for at, _ in run]
            if offset is not None and len(places) >= MIN_SIDE:
                rows = _unlabelled([label for at in places if (label := labels[at])])
                if all(_ROW.fullmatch(row) for row in rows if row):
                    yield Block(places[0], places[-1] + 1, rows)


def _unlabelled(labels: list[re.Match[str]]) -> list[str]:
    # Labels that are padded on the right end at different places, though their rows start at one.
    widest = max(label.end() for label in labels)
    aligned = all(not label.string[label.end() : widest].strip(" ") for label in labels)
    ragged = len({len(label.string) - label.end() for label in labels}) > 1
    rows = [label.string[widest if aligned and ragged else label.end() :] for label in labels]
    again = [re.search(rf"[\s|]{re.escape(label['number'])}\s*$", row) for label, row in zip(labels, rows, strict=True)]
    return [row[: end.start()] for row, end in zip(rows, again, strict=True) if end] if all(again) else rows


def _is_ruler(line: str) -> bool:
    """Whether a line numbers the columns, by their last digits or in full."""
    digits = line.strip(" \t|+")
    if len(digits) >= 8 and digits in "0123456789" * (len(digits) // 10 + 2):
        return True
    words = re.split(r"[\s,;|]+", digits.strip(",;"))[1:]
    if len(words) >= MIN_SIDE - 1 and all(re.fullmatch(r"-?\d{1,4}", word) for word in words):
        steps = {int(after) - int(before) for before, after in pairwise(words)}
        return steps in ({1}, {-1}, {5}, {10}, {1, -9})
    return _DOTTED_RULER.search(line) is not None


def _rulers(lines: list[str]) -> set[int]:
    units = {number for number, line in enumerate(lines) if _is_ruler(line)}
    return units | {number - 1 for number in units if number and _TENS_RULER.fullmatch(lines[number - 1])}


def _without_words(lines: list[str], start: int) -> Iterator[Block]:
    """The parts of a run that are left once headers with no punctuation, like `LOT A1` or `07`, are out."""
    seen = Counter("".join("".join(lines).split()))
    usual = {symbol for symbol, _ in seen.most_common(3)}
    longest = max(len(line.strip()) for line in lines)

    def is_header(at: int) -> bool:
        line = lines[at]
        symbols = "".join(line.split())
        unusual = sum(map(symbols.count, usual)) < len(symbols) / 2
        if unusual and any(len(set(word)) >= 3 for word in _WORD.findall(line)):
            return True
        # A wafer's outer rows start with no die, and an id beside them starts at the margin.
        beside = lines[max(at - 1, 0) : at + 2]
        juts = line[0].isalnum() and any(not row[0].isalnum() and len(row) != len(line) for row in beside)
        return juts and (unusual or 2 * len(line.strip()) < longest)

    for header, run in groupby(range(len(lines)), is_header):
        numbers = list(run)
        if not header and len(numbers) >= MIN_SIDE:
            yield Block(start + numbers[0], start + numbers[-1] + 1, lines[numbers[0] : numbers[-1] + 1])


def split_cells(lines: list[str], columns: int | None, digits: int | None) -> list[list[str]]:
    """Each line's bins: separated, in fields of one width, or packed. The header may give the two numbers."""
    if all(line.strip().startswith("|") for line in lines):
        lines = [line.strip().strip("|") for line in lines]
    for separator in ",;\t|":
        if sum(line.count(separator) >= MIN_SIDE - 1 for line in lines) > len(lines) / 2:
            return [line.split(separator) for line in lines]
    lines = [line.expandtabs().rstrip("| ,;") for line in lines]
    margin = min(len(line) - len(line.lstrip()) for line in lines if line) if any(lines) else 0
    lines = [line[margin:] for line in lines]
    longest = max(map(len, lines))
    words = [line.split() for line in lines]
    if max(map(len, words)) >= MIN_SIDE and all(len(word) <= 4 for row in words for word in row):
        return _fields(lines, longest) or words
    if not digits:
        digits = longest // columns if columns and longest % columns == 0 else _packed_digits(lines)
    return [cut_codes(line, digits if 1 <= digits <= 4 else 1) for line in lines]


def _fields(lines: list[str], longest: int) -> list[list[str]] | None:
    """Bins that are aligned in columns, where a blank field is no die."""
    for width in range(6, 1, -1):
        for gap in range(width):
            if longest > 4 * width and not any(line[gap::width].strip() for line in lines):
                rows = [cut_codes(" " * (width - gap) + line, width) for line in lines]
                if not any(" " in field.strip() for row in rows for field in row):
                    return rows
    return None


def _packed_digits(lines: list[str]) -> int:
    """Bins of two or three characters show in the outline's steps, or as stripes of a usual character."""
    edges = {edge for line in lines for dies in re.finditer(r"[0-9A-Za-z]+", line) for edge in dies.span()}
    for digits in (2, 3):
        if len(edges) >= 8 and math.gcd(*edges) == digits:
            return digits
        places = [Counter(filter(str.isalnum, "".join(line[at::digits] for line in lines))) for at in range(digits)]
        usual = [place.most_common(1)[0] for place in places if place]
        strong = all(count > 0.6 * place.total() for (_, count), place in zip(usual, places, strict=False))
        if len(usual) == digits and strong and len({symbol for symbol, _ in usual}) > 1:
            return digits
    return 1
