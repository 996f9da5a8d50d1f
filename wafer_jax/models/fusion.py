"""The FA paper's network: a backbone's features joined with the file's metadata."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax import Array, lax

from wafer_jax.models.layers import head

_TEXTURE_STAGES = 4  # the stem and three stages: the fourth says what an image shows, not how it was made


class Inputs(NamedTuple):
    """(n, size, size, 3) in 0 to 255, and (n, any number) from the metadata encoder."""

    pixels: Any
    metadata: Any


class Fusion(nn.Module):
    """Linear layers, with dropout before each and ReLU between them. With no backbone it sees metadata alone."""

    classes: int
    backbone: nn.Module | None
    hidden: tuple[int, ...] = (256, 128)
    dropout: float = 0.5
    frozen: bool = False

    @nn.compact
    def __call__(self, inputs: Inputs, train: bool = False) -> Array:
        """(n, classes) logits."""
        x, drop = inputs.metadata, nn.Dropout(self.dropout, deterministic=not train)
        if self.backbone is not None:
            features = self.backbone(inputs.pixels, train and not self.frozen)
            x = jnp.hstack([lax.stop_gradient(features) if self.frozen else features, x])
        for width in self.hidden:
            x = nn.relu(nn.Dense(width)(drop(x)))
        return head(self, drop(x))


def texture(sown: dict[str, Any]) -> Array:
    """An embedding from what a network has sown: the mean and deviation of each channel of its early stages.

    Its last features stand in if it sows no `stages`.
    """
    stages = [stage.astype(jnp.float32) for stage in sown.get("stages", ())[:_TEXTURE_STAGES]]
    parts = []
    for stage in stages:
        mean = stage.mean((1, 2))
        parts += [mean, jnp.sqrt(jnp.maximum(jnp.square(stage).mean((1, 2)) - jnp.square(mean), 0))]
    roots = [jnp.sign(part) * jnp.sqrt(jnp.abs(part)) for part in parts or [sown["embedding"][0].astype(jnp.float32)]]
    return jnp.hstack([root / jnp.maximum(jnp.linalg.norm(root, axis=1, keepdims=True), 1e-12) for root in roots])
