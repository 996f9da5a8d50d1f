"""Turns and flips, which never change a wafer's pattern."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def turn_and_flip(key: Array, images: Array) -> Array:
    """Mirror half of (n, size, size, channels); turn most by exact quarter turns, and a quarter freely."""
    count, size, _, channels = images.shape
    mirror, free, turn = jax.random.uniform(key, (3, count, 1, 1))
    angle = jnp.where(free < 0.25, 4 * turn, jnp.floor(4 * turn)) * (np.pi / 2)
    cos, sin, middle = jnp.cos(angle), jnp.sin(angle), (size - 1) / 2
    down = np.arange(size, dtype=np.float32)[:, None] - middle
    across = down.T * jnp.where(mirror < 0.5, 1, -1)
    rows, columns = (
        jnp.clip(jnp.round(offset + middle), 0, size - 1).astype(jnp.int32)
        for offset in (cos * down - sin * across, sin * down + cos * across)
    )
    return jax.vmap(lambda image, at: image[at])(images.reshape(count, -1, channels), rows * size + columns)


def other_views(images: np.ndarray) -> np.ndarray:
    """(7, n, size, size, channels): the other ways that a wafer can lie on the grid."""
    return np.stack([np.rot90(side, k, (1, 2)) for side in (images, images[:, ::-1]) for k in range(4)][1:])
