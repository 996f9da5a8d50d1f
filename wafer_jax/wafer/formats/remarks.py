"""Wording shared by the readers' problems, notes and errors."""

from collections.abc import Iterable

CUT_OFF = "incomplete: the file ends in the middle of this wafer"


def listed(codes: Iterable[str]) -> str:
    """Bins in order, for a message."""
    return ", ".join(sorted(codes, key=lambda code: (len(code), code))[:12])


def joined(*notes: str | None) -> str | None:
    """Several notes as one."""
    return "; ".join(filter(None, notes)) or None
