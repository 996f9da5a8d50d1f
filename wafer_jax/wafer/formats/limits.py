"""How large a wafer may be. The limits lie well above real use, and keep damage from filling memory."""

from collections.abc import Sequence

from wafer_jax.errors import InputError

MAX_SPAN = 4096
MAX_DIES = 4_000_000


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
