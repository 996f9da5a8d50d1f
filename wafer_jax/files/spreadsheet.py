"""Keeping users' text as text in a CSV file that a spreadsheet will open."""

_ACTIVE = ("=", "+", "-", "@", "\t", "\r", "'")


def as_text(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_ACTIVE) else value


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_ACTIVE) else cell
