"""Pictures of many shapes in one array, from which the training step takes its random crops."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from wafer_jax.fa.images import Header, read_images
from wafer_jax.fa.records import Messages, Record
from wafer_jax.files.scratch import blank_images
from wafer_jax.models.fusion import Inputs

_LONGEST = 2  # times the short side; of a longer picture the middle is kept


class Canvases(NamedTuple):
    """Each picture lies on its long side at the left of (size, 2 size, 3)."""

    pixels: Any
    slack: Any
    """How much longer it is than a square."""
    upright: Any
    """Whether it had to be transposed."""
    metadata: Any = None


class Decoded(NamedTuple):
    """The records that could be read."""

    records: list[Record]
    headers: list[Header]
    digests: np.ndarray
    canvases: Canvases

    def canvases_at(self, rows: np.ndarray) -> Canvases:
        """A copy of some canvases."""
        pixels = blank_images(len(rows), *self.canvases.pixels.shape[1:])
        self.canvases.pixels.take(rows, 0, pixels, "clip")
        return Canvases(pixels, self.canvases.slack[rows], self.canvases.upright[rows])

    def middles(self, rows: np.ndarray) -> np.ndarray:
        """The centre crops."""
        pixels, slack, upright, _ = self.canvases
        size = pixels.shape[1]
        squares = blank_images(len(rows), size, size, 3)
        for square, row in zip(squares, rows, strict=True):
            square[:] = pixels[row, :, slack[row] // 2 :][:, :size].swapaxes(0, int(upright[row]))
        return squares


def decode(records: Sequence[Record], size: int, messages: Messages) -> Decoded:
    """Read each file once."""
    pixels = blank_images(len(records), size, _LONGEST * size, 3)
    kept, headers, digests, slack, upright = [], [], [], [], []
    pictures = read_images((record.path for record in records), size, _LONGEST * size)
    for row, (record, picture) in enumerate(messages.readable(records, pictures)):
        upright.append(len(picture.pixels) > size)
        lying = picture.pixels.swapaxes(0, int(upright[-1]))
        pixels[row, :, : lying.shape[1]] = lying
        slack.append(lying.shape[1] - size)
        kept.append(record)
        headers.append(picture.header)
        digests.append(picture.digest)
    canvases = Canvases(pixels[: len(kept)], np.array(slack, np.int32), np.array(upright))
    return Decoded(kept, headers, np.array(digests, np.int64), canvases)


def crop_and_flip(key: Array, canvases: Canvases) -> Inputs:
    """A random square of each picture, flipped at random each way."""

    def one(pixels: Array, slack: Array, upright: Array, chance: Array) -> Array:
        square = lax.dynamic_slice_in_dim(pixels, (chance[0] * (slack + 1)).astype(int), len(pixels), 1)
        square = jnp.where(upright, square.swapaxes(0, 1), square)
        square = jnp.where(chance[1] < 0.5, square[::-1], square)
        return jnp.where(chance[2] < 0.5, square[:, ::-1], square)

    chances = jax.random.uniform(key, (len(canvases.pixels), 3))
    return Inputs(jax.vmap(one)(*canvases[:3], chances), canvases.metadata)
