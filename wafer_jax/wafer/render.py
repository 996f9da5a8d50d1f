"""Wafer maps of any shape as square uint8 images of three channels."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from wafer_jax.files.scratch import blank_images
from wafer_jax.wafer.map import FAIL, NO_DIE, PASS, Cells

Images = NDArray[np.uint8]

_CHUNK_DIES = 1 << 18  # rendered at once: the working arrays stay in the processor's cache
_NEIGHBOURS = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))  # eight a die, none across wafers


def _states(cells: Cells, size: int) -> Images:
    """The paper's input: the nearest die, and a channel of 0 or 255 for each state."""
    rows, columns = ((2 * np.arange(size) + 1) * length // (2 * size) for length in cells.shape[1:])
    return (255 * np.eye(3, dtype=np.uint8))[cells[:, rows][:, :, columns]]


@functools.lru_cache(maxsize=1024)
def _overlap(dies: int, size: int) -> NDArray[np.float32]:
    """(size, dies): the share of each pixel that each die covers."""
    edges = np.arange(dies + 1) * size / dies
    return np.diff(np.clip(edges - np.arange(size)[:, None], 0, 1)).astype(np.float32)


def _areas(cells: Cells, size: int) -> Images:
    """The shares of each pixel that pass and fail, and how large a cluster its fails belong to.

    Clusters are found on the dies themselves, so a scratch one die wide stays bright however much the
    map shrinks.
    """
    _, height, width = cells.shape
    failed = cells == FAIL
    clusters, _ = ndimage.label(failed, _NEIGHBOURS)
    strength = np.clip(np.log2(np.maximum(np.bincount(clusters.ravel()), 2) / 2) / 4, 0, 1).astype(np.float32)
    strength[0] = 0
    shrink = max(1.0, height / size, width / size)
    images = np.empty((len(cells), size, size, 3), np.uint8)
    for channel, plane in enumerate((cells == PASS, failed, (strength * shrink)[clusters])):
        resized = _overlap(height, size) @ plane.astype(np.float32) @ (255 * _overlap(width, size).T)
        images[..., channel] = np.minimum(resized + 0.5, 255)
    return images


RENDERINGS: dict[str, Callable[[Cells, int], Images]] = {"states": _states, "areas": _areas}


def trim(cells: Cells) -> Cells:
    """Cut off the margins that hold no die, which differ from tester to tester."""
    rows, columns = (np.flatnonzero((cells != NO_DIE).any(axis)) for axis in (1, 0))
    return cells[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] if len(rows) else cells


def render(maps: Sequence[Cells], rendering: str, size: int) -> Images:
    """(len(maps), size, size, 3). Stretching to a square makes a wafer of oblong dies round again."""
    images = blank_images(len(maps), size, size, 3)
    trimmed = [trim(cells) for cells in maps]
    by_shape = defaultdict(list)
    for row, cells in enumerate(trimmed):
        by_shape[cells.shape].append(row)
    for (height, width), rows in by_shape.items():
        step = max(1, _CHUNK_DIES // max(height * width, size * size))
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            images[chunk] = RENDERINGS[rendering](np.stack([trimmed[row] for row in chunk]), size)
    return images
