"""DieNet: a small network that looks at a wafer at about the resolution of its dies."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from wafer_jax.models.layers import BatchNorm, Conv, max_pool


class DieNet(nn.Module):
    """A strided stem, batch-normalised 3x3 convolutions, then mean and max over the wafer."""

    classes: int
    stages: tuple[tuple[int, ...], ...] = ((32,), (64, 64), (128, 128))
    stem: int = 4
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Array, train: bool = False) -> Array:
        """(n, size, size, 3) in 0 to 255 -> (n, classes) logits. Sows the last feature map as `features`."""
        x = Conv(32, (self.stem, self.stem), 2, use_bias=False, dtype=self.dtype)(x / 255)
        # Center, Loc and Edge-Loc differ mostly in how far from the middle they lie.
        axis = np.linspace(-1, 1, x.shape[1], dtype=np.float32)
        radius = np.hypot(axis[:, None], axis)[..., None] - 0.7
        x += (radius * self.param("radius", nn.initializers.normal(0.3), (32,))).astype(self.dtype)
        x = nn.relu(BatchNorm()(x, train))
        for stage, widths in enumerate(self.stages, 1):
            for layer, width in enumerate(widths, 1):
                x = Conv(width, (3, 3), use_bias=False, dtype=self.dtype)(x)
                if layer == len(widths) and stage < len(self.stages):
                    x = max_pool(x)
                x = nn.relu(BatchNorm()(x, train))
        self.sow("intermediates", "features", x)
        return nn.Dense(self.classes, kernel_init=nn.initializers.zeros)(
            jnp.hstack([x.mean((1, 2)), x.max((1, 2))])
        )
