"""Room for images that may not fit in memory."""

import math
import tempfile

import numpy as np
from numpy.typing import NDArray

_MOST_BYTES_IN_MEMORY = 1 << 30


def blank_images(*shape: int) -> NDArray[np.uint8]:
    """Zeros, memory-mapped from a temporary file if they are many."""
    if math.prod(shape) <= _MOST_BYTES_IN_MEMORY:
        return np.zeros(shape, np.uint8)
    with tempfile.TemporaryFile() as backing:
        return np.memmap(backing, np.uint8, shape=shape)
