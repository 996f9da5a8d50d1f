"""From bytes and typed cells to text."""

from typing import Any


def decode(data: bytes) -> str:
    """UTF-8 text. A byte that is not shows as `\\x96`, so that ids which differ in it stay apart."""
    return data.decode("utf-8-sig", "backslashreplace")


def cell_text(value: Any) -> str:
    """A table's cell as it would be typed: empty where it is missing, and `7` for 7.0."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return decode(value).strip()
    return "" if value is None else str(value)
