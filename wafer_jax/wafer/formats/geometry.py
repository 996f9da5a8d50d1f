"""Where dies lie."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wafer_jax.wafer.formats.limits import check_size


def place(right: NDArray[Any], down: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    """The values on the smallest grid that holds them, 0 elsewhere. A place given twice keeps its last."""
    if not len(values):
        return np.zeros((0, 0), values.dtype)
    height, width = int(down.max()) - int(down.min()) + 1, int(right.max()) - int(right.min()) + 1
    check_size((height, width))
    places = (down.astype(np.int64) - down.min()) * width + (right.astype(np.int64) - right.min())
    # NumPy does not promise which value a repeated index keeps in plain assignment.
    last = np.zeros(height * width, np.int32)
    np.maximum.at(last, places, np.arange(1, len(values) + 1, dtype=np.int32))
    check_size((height, width), int(np.count_nonzero(last)))
    return np.concatenate([np.zeros(1, values.dtype), values])[last].reshape(height, width)


def radius(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """How far each cell is from the middle, where 1 is the ellipse that fits the grid."""
    down, right = ((2 * np.arange(size, dtype=np.float32) + 1) / size - 1 for size in shape)
    return np.hypot(down[:, None], right)


def between(dies: NDArray[np.bool_], axis: int) -> NDArray[np.bool_]:
    """The cells from the first die to the last, along each column (0) or row (1)."""
    seen = np.logical_or.accumulate
    return seen(dies, axis) & np.flip(seen(np.flip(dies, axis), axis), axis)
