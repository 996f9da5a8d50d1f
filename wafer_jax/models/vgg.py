"""The VGG networks of Simonyan and Zisserman."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from wafer_jax.errors import SettingError
from wafer_jax.models.imagenet import conv, standardise
from wafer_jax.models.layers import head, max_pool

_WIDTHS, _SMALLEST, _GRID, _HIDDEN = (64, 128, 256, 512, 512), 32, 7, 4096


def _to_grid(side: int) -> np.ndarray:
    """(7, side): PyTorch's adaptive average, which lets the dense layers take images of any size."""
    cell, pixel = np.ogrid[:_GRID, :side]
    inside = (cell * side // _GRID <= pixel) & (pixel * _GRID < (cell + 1) * side)
    return inside / inside.sum(1, keepdims=True)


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
        grid = _to_grid(x.shape[1]).astype(x.dtype)
        x = jnp.einsum("nhwc,ih,jw->nijc", x, grid, grid).reshape(len(x), -1)
        x = nn.relu(nn.Dense(_HIDDEN, dtype=self.dtype, name="pre_logits.fc1")(x))
        x = nn.Dropout(0.5, deterministic=not train)(x)
        return head(self, nn.relu(nn.Dense(_HIDDEN, dtype=self.dtype, name="pre_logits.fc2")(x)))
