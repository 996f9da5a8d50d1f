"""EfficientNet-B0, of Tan and Le."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from wafer_jax.models.imagenet import conv, norm, standardise
from wafer_jax.models.layers import head

# Blocks, width, kernel side, stride.
_STAGES = ((1, 16, 3, 1), (2, 24, 3, 2), (2, 40, 5, 2), (3, 80, 3, 2), (3, 112, 5, 1), (4, 192, 5, 2), (1, 320, 3, 1))


def _block(x: Array, name: str, width: int, side: int, stride: int, expands: bool, train: bool) -> Array:
    """Widen six times, filter each channel alone, weigh the channels, and narrow again."""
    y = nn.silu(norm(conv(x, f"{name}.conv_pw", 6 * x.shape[-1], 1), f"{name}.bn1", train)) if expands else x
    wide, he = y.shape[-1], nn.initializers.he_normal()
    y = conv(y, f"{name}.conv_dw", wide, side, stride, feature_group_count=wide, kernel_init=he)
    y = nn.silu(norm(y, f"{name}.bn{1 + expands}", train))
    squeezed = conv(y.mean((1, 2), keepdims=True), f"{name}.se.conv_reduce", x.shape[-1] // 4, 1, use_bias=True)
    y *= nn.sigmoid(conv(nn.silu(squeezed), f"{name}.se.conv_expand", wide, 1, use_bias=True))
    y = norm(conv(y, f"{name}.conv_pwl" if expands else f"{name}.conv_pw", width, 1), f"{name}.bn{2 + expands}", train)
    return x + y if x.shape == y.shape else y


class EfficientNet(nn.Module):
    """A stem, 16 inverted residual blocks, and 1280 features."""

    classes: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Array, train: bool = False) -> Array:
        """(n, size, size, 3) in 0 to 255 -> (n, classes) logits."""
        x = nn.silu(norm(conv(standardise(x, self.dtype), "conv_stem", 32, 3, 2), "bn1", train))
        for stage, (blocks, width, side, stride) in enumerate(_STAGES):
            for block in range(blocks):
                x = _block(x, f"blocks.{stage}.{block}", width, side, 1 if block else stride, stage > 0, train)
        return head(self, nn.silu(norm(conv(x, "conv_head", 1280, 1), "bn2", train)).mean((1, 2)))
