"""DieNet: a small network that looks at a wafer at about the resolution of its dies."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from wafer_jax.errors import SettingError
from wafer_jax.models.layers import BatchNorm, Conv, head, max_pool

_STEM, _SMALLEST = 32, 16
_LAYERS = ((32, True), (64, False), (64, True), (128, False), (128, False))  # width, and whether it pools


class DieNet(nn.Module):
    """A strided stem, five batch-normalised 3x3 convolutions, then mean and max over the wafer."""

    classes: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Array, train: bool = False) -> Array:
        """(n, size, size, 3) in 0 to 255 -> (n, classes) logits."""
        if x.shape[1] < _SMALLEST:
            raise SettingError(f"dienet needs images of {_SMALLEST} px or more, not {x.shape[1]}")
        x = Conv(_STEM, (4, 4), 2, use_bias=False, dtype=self.dtype)(x / 255)
        # Center, Loc and Edge-Loc differ mostly in how far from the middle they lie.
        axis = np.linspace(-1, 1, x.shape[1], dtype=np.float32)
        radius = np.hypot(axis[:, None], axis)[..., None] - 0.7
        x += (radius * self.param("radius", nn.initializers.normal(0.3), (_STEM,))).astype(self.dtype)
        x = nn.relu(BatchNorm()(x, train))
        for width, pools in _LAYERS:
            x = Conv(width, (3, 3), use_bias=False, dtype=self.dtype)(x)
            x = nn.relu(BatchNorm()(max_pool(x) if pools else x, train))
            self.sow("intermediates", "stages", x)
        return head(self, jnp.hstack([x.mean((1, 2)), x.max((1, 2))]), kernel_init=nn.initializers.zeros)
