"""The VGG networks of Simonyan and Zisserman."""

import math
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from wafer_jax.errors import SettingError
from wafer_jax.models.imagenet import conv, standardise
from wafer_jax.models.layers import head, max_pool

_WIDTHS, _SMALLEST, _GRID, _HIDDEN = (64, 128, 256, 512, 512), 32, 7, 4096
_FIRST_DENSE = "pre_logits.fc1"


def _pooling(side: int, grid: int) -> np.ndarray:
    """(grid, side): PyTorch's adaptive average, which lets the dense layers take images of any size."""
    cell, pixel = np.ogrid[:grid, :side]
    inside = (cell * side // grid <= pixel) & (pixel * grid < (cell + 1) * side)
    return (inside / inside.sum(1, keepdims=True)).astype(np.float32)


def _grid(kernel: Any) -> int:
    return math.isqrt(len(kernel) // _WIDTHS[-1])


def fold_dense(kernel: np.ndarray, like: Any) -> np.ndarray:
    """The first dense layer's kernel for a coarser grid, with the same outputs."""
    pooling = _pooling(_grid(like), grid := _grid(kernel))
    return np.einsum("ijc,ih,jw->hwc", kernel.reshape(grid, grid, -1), pooling, pooling, optimize=True).reshape(
        like.shape
    )


class VGG(nn.Module):
    """Five stages of `depths` 3x3 convolutions and a max pool, then two dense layers of 4096."""

    classes: int
    depths: tuple[int, ...] = (2, 2, 3, 3, 3)
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Array, train: bool = False) -> Array:
        """(n, size, size, 3) in 0 to 255 -> (n, classes) logits."""
        if x.shape[1] < _SMALLEST:
            raise SettingError(f"a VGG needs images of {_SMALLEST} px or more, not {x.shape[1]}")
        x, position = standardise(x, self.dtype), 0  # timm numbers the ReLUs and pools too
        for width, depth in zip(_WIDTHS, self.depths, strict=True):
            for layer in range(depth):
                x = nn.relu(conv(x, f"features.{position + 2 * layer}", width, 3, use_bias=True))
            x, position = max_pool(x), position + 2 * depth + 1
        # Spreading a small image over ImageNet's 7x7 grid would multiply this layer's weights for nothing.
        stored: Any = self.get_variable("params", _FIRST_DENSE)
        pooling = _pooling(x.shape[1], _grid(stored["kernel"]) if stored else min(x.shape[1], _GRID)).astype(x.dtype)
        x = jnp.einsum("nhwc,ih,jw->nijc", x, pooling, pooling).reshape(len(x), -1)
        x = nn.relu(nn.Dense(_HIDDEN, dtype=self.dtype, name=_FIRST_DENSE)(x))
        x = nn.Dropout(0.5, deterministic=not train)(x)
        return head(self, nn.relu(nn.Dense(_HIDDEN, dtype=self.dtype, name="pre_logits.fc2")(x)))
