"""How large a wafer may be. The limits lie well above real use, and keep damage from filling memory."""

from collections.abc import Callable, Sequence

from wafer_jax.errors import InputError

MAX_SPAN = 4096
MAX_DIES = 4_000_000
MAX_PLACES = 2 * MAX_DIES
"""Dies and the gaps around them."""

_LONGEST_ROW = 16 * MAX_SPAN  # characters


def check_size(shape: Sequence[int], dies: int = 0) -> None:
    """Refuse a map that is past the limits."""
    rows, columns = shape
    if max(rows, columns) > MAX_SPAN:
        raise InputError(
            f"has a map of {rows:,} rows by {columns:,} columns, over the limit of {MAX_SPAN:,} a side; "
            "coordinates must count dies, not distance"
        )
    if dies > MAX_DIES:
        raise InputError(f"has a wafer of {dies:,} dies, over the limit of {MAX_DIES:,}")


def check_places(count: int) -> None:
    """Refuse a run of bins before it is laid out."""
    if count > MAX_PLACES:
        raise InputError(f"has a wafer over the limit of {MAX_DIES:,} dies")


def split_rows(lines: Sequence[str], split: Callable[[str], list[str]]) -> list[list[str]]:
    """Each line's bins. They take tens of times the line's memory, so the limits are checked on the way."""
    rows = []
    for line in lines:
        if len(line) > _LONGEST_ROW:
            raise InputError(f"has a row of {len(line):,} characters, over the limit of {MAX_SPAN:,} dies a side")
        rows.append(split(line))
        check_size((len(lines), len(rows[-1])))
    return rows
