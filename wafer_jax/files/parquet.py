"""Parquet files, opened so that PyArrow's complaints become messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wafer_jax.errors import InputError
from wafer_jax.files.file import File


def is_parquet(head: bytes) -> bool:
    """Whether a file that starts so is Parquet."""
    return head.startswith(b"PAR1")


@contextmanager
def open_parquet(file: File) -> Iterator[Any]:
    """The file as a `pyarrow.parquet.ParquetFile`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        yield pq.ParquetFile(file.random_access(), buffer_size=1 << 20, pre_buffer=False)
    except (pa.ArrowException, UnicodeDecodeError) as error:
        raise InputError(f"is a Parquet file that is cut off or damaged ({error})") from None


def plain_values(column: Any) -> list[Any]:
    """A column of text or numbers."""
    if column.type.num_fields:
        raise InputError(f"has a column of {column.type}, where text or numbers were expected")
    values: list[Any] = column.to_pylist()
    return values
