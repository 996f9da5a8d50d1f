"""An open file, and how its faults are reported."""

import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from wafer_jax.errors import InputError

MAX_LOADED_BYTES = 256 << 20


class UnrelatedFile(InputError):
    """The file is sound, but holds something else. A search through a folder passes over it."""


@dataclass(frozen=True, slots=True)
class File:
    """The unpacked content of a file on disk or in an archive."""

    name: str
    """The path, continued through archives: `lot.zip/wafer01.txt`."""
    stream: io.BufferedIOBase
    head: bytes
    """The first bytes, by which formats are recognised."""
    found: bool = False
    """Whether it was met in a folder or an archive, rather than asked for by name."""
    packed: bool = False

    def load(self) -> bytes:
        """The whole content, for formats that cannot be streamed."""
        self.stream.seek(0)
        content = bytearray()
        while chunk := self.stream.read(1 << 20):
            content += chunk
            if len(content) > MAX_LOADED_BYTES:
                raise InputError(f"is over the limit of {MAX_LOADED_BYTES >> 20} MB for this kind of file")
        return bytes(content)

    def random_access(self) -> io.BufferedIOBase:
        """A stream in which seeking is cheap, which it is not in compressed data."""
        return io.BytesIO(self.load()) if self.packed else self.stream


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn whatever goes wrong with a file into an InputError of one line that starts with its name."""
    try:
        yield
    except InputError as error:
        raise type(error)(_one_line(f"{name}: {error}")) from None
    except EOFError:
        raise InputError(_one_line(f"{name}: is cut off; copy it again")) from None
    except MemoryError:
        raise InputError(_one_line(f"{name}: is damaged, or too large for the memory left")) from None
    except (OSError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
        cause = getattr(error, "strerror", None) or f"is damaged ({error})"
        raise InputError(_one_line(f"{name}: {cause}")) from None


def _one_line(message: str) -> str:
    # Messages quote files, whose control characters must not reach a terminal.
    return "".join(character if character.isprintable() else " " for character in message[:1000]).strip()
