"""Which of a wafer's fails drove a call."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from wafer_jax.training.forward import apply_model

_STEPS = (0.35, 0.6, 0.85)


def heat(model: nn.Module, variables: Any, images: Array, classes: Array) -> Array:
    """Integrated gradients of each class's logit, on the way from the same wafer with every die passing."""
    images = images.astype(jnp.float32)
    passes = images[..., 0]
    flawless = jnp.stack([passes + images[..., 1], 0 * passes, images[..., 2] * 0], -1)

    def evidence(images: Array) -> Array:
        logits = apply_model(model, variables, images).logits
        return jnp.take_along_axis(logits - logits.mean(1, keepdims=True), classes[:, None], 1).sum()

    slopes = jax.vmap(lambda step: jax.grad(evidence)(flawless + step * (images - flawless)))(jnp.array(_STEPS))
    return (slopes.mean(0) * (images - flawless)).sum(-1)
