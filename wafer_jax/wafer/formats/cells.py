"""The checks on a map that comes as an array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wafer_jax.errors import InputError
from wafer_jax.wafer.formats.limits import MAX_DIES, check_size
from wafer_jax.wafer.map import FAIL, NO_DIE, PASS, Cells


def as_cells(values: ArrayLike) -> Cells:
    """`values` as a map's cells, if it is 2-D and holds only 0, 1 and 2."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("has rows of different lengths") from None
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(f"has shape {array.shape} and type {array.dtype}, but a map is a 2-D array of numbers")
    check_size(array.shape, dies=int(np.count_nonzero(array)) if array.size > MAX_DIES else 0)
    if array.dtype != np.uint8 or array.max(initial=0) > FAIL:
        _check_values(array)
    return np.ascontiguousarray(array, np.uint8)


def _check_values(array: Any) -> None:
    strays = array[(array != NO_DIE) & (array != PASS) & (array != FAIL)]
    if strays.size:
        raise InputError(f"holds the value {strays[0]}, but a map holds only 0 (no die), 1 (pass) and 2 (fail)")
