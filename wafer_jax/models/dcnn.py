"""The wafer paper's network, and its four shallower variants."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from wafer_jax.errors import SettingError
from wafer_jax.models.layers import Conv, head, max_pool


class DCNN(nn.Module):
    """Stages of two 3x3 convolutions and a max pool, each twice as wide as the last, then dense layers."""

    classes: int
    stages: int = 6
    hidden_layers: int = 2
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Array, train: bool = False) -> Array:
        """(n, size, size, 3) in 0 to 255 -> (n, classes) logits."""
        if x.shape[1] < 1 << self.stages:
            raise SettingError(f"{self.stages} stages need images of {1 << self.stages} px or more, not {x.shape[1]}")
        he, glorot = nn.initializers.he_uniform(), nn.initializers.glorot_uniform()
        for stage in range(self.stages):
            x = nn.relu(Conv(16 << stage, (3, 3), kernel_init=he, dtype=self.dtype)(x))
            # ReLU and pooling commute, and after pooling there is a quarter of the work.
            x = nn.relu(max_pool(Conv(16 << stage, (3, 3), kernel_init=he, dtype=self.dtype)(x)))
        x = x.reshape(len(x), -1)
        for layer in range(self.hidden_layers):
            if layer:
                x = nn.Dropout(0.5, deterministic=not train)(x)
            x = nn.relu(nn.Dense(512, kernel_init=glorot, dtype=self.dtype)(x))
        return head(self, x, kernel_init=glorot)
