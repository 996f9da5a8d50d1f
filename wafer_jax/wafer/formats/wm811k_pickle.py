"""WM-811K as it is published: a pickled DataFrame, `LSWMD.pkl` on Kaggle and `WM811K.pkl` from MIR Lab."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from wafer_jax.errors import InputError
from wafer_jax.files.file import File, UnrelatedFile
from wafer_jax.files.frame_pickle import is_pickle, read_frame
from wafer_jax.files.text import cell_text
from wafer_jax.wafer.formats.cells import as_cells
from wafer_jax.wafer.formats.options import Options
from wafer_jax.wafer.map import WaferMap

_COLUMNS = ("waferMap", "lotName", "waferIndex", "failureType", "trainTestLabel", "trianTestLabel")


matches = is_pickle


def read(file: File, _options: Options | None = None) -> Iterator[WaferMap]:
    """Every row's map, labelled or not."""
    frame = read_frame(file, _COLUMNS)
    if "waferMap" not in frame:
        raise UnrelatedFile("is a pickled DataFrame with no column waferMap, so is not WM-811K")
    rows = zip(*(frame.get(name, repeat(None)) for name in _COLUMNS), strict=False)
    for index, (values, lot, wafer, label, split, misspelt_split) in enumerate(rows):
        try:
            cells = as_cells(values)
        except InputError as error:
            raise InputError(f"row {index} {error}") from None
        official_split = _text(split) or _text(misspelt_split)
        yield WaferMap(cells, file.name, index, _id(lot), _id(wafer), _text(label), official_split)


def _text(value: Any) -> str | None:
    """Labels come plain or nested in arrays, and missing ones as an empty array or as zeros."""
    if isinstance(value, np.ndarray):
        value = value.item(0) if value.size else None
    while isinstance(value, list) and value:
        value = value[0]
    if isinstance(value, bytes):
        value = value.decode("latin1")
    return value if isinstance(value, str) and value else None


def _id(value: Any) -> str | None:
    return (cell_text(value) or None) if isinstance(value, int | float) else _text(value)
