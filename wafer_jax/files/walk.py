"""Paths, and the files under them."""

import os
from collections.abc import Iterator
from pathlib import Path

from wafer_jax.errors import InputError
from wafer_jax.files.file import UnrelatedFile, blaming

HIDDEN = (".", "~$", "__MACOSX", "desktop.ini")


def absolute(path: str | Path) -> str:
    """One spelling for a path."""
    return os.path.abspath(path)  # noqa: PTH100 (Path.resolve asks the disk)


def walk(path: Path, parents: frozenset[Path] = frozenset()) -> Iterator[Path | InputError]:
    """`path` or each file under it, in order of name, or the error in its place: UnrelatedFile if it is hidden."""
    try:
        with blaming(str(path)):
            if parents and path.name.startswith(HIDDEN):
                raise UnrelatedFile("is hidden")
            if path.is_file() or not path.exists():
                yield path
            elif not path.is_dir():
                raise (UnrelatedFile if parents else InputError)("is not a regular file")
            elif (folder := path.resolve()) in parents:
                raise UnrelatedFile("links back to a folder above it")
            else:
                for child in sorted(path.iterdir()):
                    yield from walk(child, parents | {folder})
    except InputError as error:
        yield error
