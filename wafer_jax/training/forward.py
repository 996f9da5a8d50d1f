"""Running a network over any number of images, compiled for few shapes."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from wafer_jax.training.devices import Layout, on_cpu, place

Outputs = dict[str, np.ndarray]

_FEW = 8  # a batch for a handful of images: it compiles in a fraction of the time
_BATCHES_WORTH_COMPILING = 8


def apply_model(model: nn.Module, variables: Any, images: Array) -> dict[str, Array]:
    """`logits`, and what the model sows. Its logits stand in for an `embedding` if it has none."""
    logits, state = model.apply(variables, images.astype(jnp.float32), mutable="intermediates")
    sown = {name: values[0] for name, values in state.get("intermediates", {}).items()}
    return {
        name: value.astype(jnp.float32)
        for name, value in {"embedding": logits, **sown, "logits": logits}.items()
    }


def make_forward(model: nn.Module, layout: Layout) -> Callable[[Any, np.ndarray], Outputs]:
    """A function from variables on `layout`, and host images, to `apply_model`'s outputs on the host."""
    compiled = jax.jit(
        lambda variables, images: apply_model(model, variables, images), out_shardings=layout.copied
    )
    full_compiled = False

    def forward(variables: Any, images: np.ndarray) -> Outputs:
        nonlocal full_compiled
        full = (32 if on_cpu() else 256) * layout.devices
        full_compiled |= len(images) >= _BATCHES_WORTH_COMPILING * full or not on_cpu()
        size = full if full_compiled else layout.pad(_FEW)
        parts = []
        for start in range(0, max(len(images), 1), size):
            batch = np.zeros((size, *images.shape[1:]), images.dtype)
            batch[: len(images) - start] = images[start : start + size]
            parts.append(compiled(variables, place(batch, layout.batch)))
        return jax.tree.map(lambda *each: np.concatenate(each)[: len(images)], *jax.device_get(parts))

    return forward
