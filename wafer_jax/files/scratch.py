"""Room for images that may not fit in memory."""

import errno
import math
import shutil
import tempfile

import numpy as np
from numpy.typing import NDArray

_MOST_BYTES_IN_MEMORY = 1 << 30


def blank_images(*shape: int) -> NDArray[np.uint8]:
    """Zeros, memory-mapped from a temporary file if they are many."""
    if math.prod(shape) <= _MOST_BYTES_IN_MEMORY:
        return np.zeros(shape, np.uint8)
    # Writing to a mapped file on a full disk ends the process with no message.
    if shutil.disk_usage(folder := tempfile.gettempdir()).free < math.prod(shape):
        raise OSError(errno.ENOSPC, f"no room for {math.prod(shape) / 1e9:,.1f} GB of images: set TMPDIR", folder)
    with tempfile.TemporaryFile() as backing:
        return np.memmap(backing, np.uint8, shape=shape)
