"""The labelled maps that experiments train on: WM-811K from any of its sources, or a table of one's own."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wafer_jax.errors import InputError
from wafer_jax.files.file import File, blaming
from wafer_jax.files.frame_pickle import is_pickle
from wafer_jax.files.parquet import is_parquet
from wafer_jax.files.unpack import open_file
from wafer_jax.machine import cache_folder
from wafer_jax.wafer.formats import map_table, wm811k_pickle
from wafer_jax.wafer.map import WaferMap
from wafer_jax.wafer.wm811k_labels import split_labelled


def load_labelled(data: str) -> tuple[list[WaferMap], int]:
    """The labelled maps in `data`, and how many unlabelled rows were dropped.

    `data` is the path of a Parquet table of maps, of either WM-811K pickle or of an archive that holds one,
    or the name `wm811k`, which downloads the publisher's archive. A map's `index` is its row in the data.
    """
    if data == "wm811k":
        from wafer_jax.wafer.wm811k_tfds import load

        return load(cache_folder() / "tensorflow_datasets")
    labelled, unlabelled = split_labelled(_rows(data))
    if not labelled:
        raise InputError(f"{data}: none of its {unlabelled:,} maps has a label; fill the column label")
    return labelled, unlabelled


def _rows(data: str) -> Iterator[WaferMap]:
    if Path(data).is_dir():
        raise InputError(f"{data}: is a folder; name the Parquet table or the pickle in it")
    for file in open_file(data):
        with blaming(file.name):
            if is_parquet(file.head):
                yield from map_table.read(file)
                return
            if is_pickle(file.head):
                yield from _converted(file, Path(data))
                return
    raise InputError(f"{data}: is neither a Parquet table of maps nor a WM-811K pickle")


def _converted(pickle: File, path: Path) -> Iterator[WaferMap]:
    """A pickle's maps by way of a cached table, which loads in a fraction of the time and memory."""
    status = path.stat()
    key = hashlib.sha256(repr((path.resolve(), status.st_size, status.st_mtime_ns)).encode() + pickle.head)
    table = cache_folder() / f"{key.hexdigest()[:16]}.parquet"
    if not table.exists():
        try:
            table.parent.mkdir(parents=True, exist_ok=True)
            map_table.write_table(wm811k_pickle.read(pickle), table)
        except OSError as error:
            if error.errno is None:
                raise
            raise InputError(
                f"cannot be converted into {table.parent} ({error.strerror}); set WAFER_JAX_CACHE to another folder"
            ) from None
    with blaming(f"its cached copy {table}"), table.open("rb") as stream:
        yield from map_table.read(replace(pickle, stream=stream, packed=False))
