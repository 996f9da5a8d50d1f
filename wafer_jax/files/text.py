"""From bytes and typed cells to text."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import Any

from wafer_jax.errors import InputError
from wafer_jax.files.file import File

MAX_LINE = 4 << 20

# A byte that is not UTF-8 shows as `\x96`, so that ids which differ in it stay apart.
_ENCODING, _ERRORS = "utf-8-sig", "backslashreplace"


def is_text(head: bytes) -> bool:
    """Whether a file that starts so is text."""
    # Fixed-width exports pad with NUL, so it takes other control bytes to make a file binary.
    return len(re.findall(rb"[\1-\10\16-\31]", head[:1024])) < 3 or _is_utf16(head)


def decode(data: bytes) -> str:
    """UTF-8 text."""
    return data.decode(_ENCODING, _ERRORS)


def read_text(file: File) -> str:
    """The whole of a text file, its lines ending in a plain newline."""
    _refuse_utf16(file)
    return plain_lines(file.load())


def plain_lines(data: bytes) -> str:
    """Text whose lines end in a plain newline, whichever system wrote it."""
    return re.sub(r"\r\r?\n|\r", "\n", decode(data)).replace("\0", "").rstrip("\x1a")


def read_lines(file: File) -> Iterator[str]:
    """A text file's lines with their ends, streamed."""
    _refuse_utf16(file)
    file.stream.seek(0)
    text = _BorrowedText(file.stream, _ENCODING, _ERRORS)  # type: ignore[arg-type]
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise InputError(f"has a line over the limit of {MAX_LINE >> 20} MB")
        yield line


def require_utf8(file: File) -> None:
    """For text whose words or paths must match others, which they would not with a byte spelt out."""
    _refuse_utf16(file)
    try:
        (content := file.load()).decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8; save it as UTF-8 (in Excel, as CSV UTF-8)") from None


def cell_text(value: Any) -> str:
    """A table's cell as it would be typed: empty where it is missing, and `7` for 7.0."""
    if isinstance(value, str):
        return value.replace("\0", "").strip()
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return decode(value).strip()
    return "" if value is None else str(value)


def plain_name(name: str) -> str:
    """A heading without its letter case, punctuation or remark: `Die_X (index)` is `diex`."""
    return re.sub(r"(?<=\w)\s*[:(\[].*|[\W_]", "", name.casefold(), flags=re.DOTALL)


def _is_utf16(head: bytes) -> bool:
    return head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _refuse_utf16(file: File) -> None:
    if _is_utf16(file.head):
        raise InputError("is UTF-16 text; save it as UTF-8")


class _BorrowedText(io.TextIOWrapper):
    def close(self) -> None:
        """Leave the stream open, for whoever reads it next."""
