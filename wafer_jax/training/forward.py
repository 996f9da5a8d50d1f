"""Running a network over any number of images, compiled for few shapes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from wafer_jax.training.devices import Layout, on_cpu, place

_FEW = 8  # a batch for a handful of images: it compiles in a fraction of the time
_BATCHES_WORTH_COMPILING = 8


class Outputs(NamedTuple):
    """A row for each image."""

    logits: Any
    embeddings: Any


def apply_model(model: nn.Module, variables: Any, images: Array) -> Outputs:
    """The logits stand in for the embedding of a model that sows none."""
    logits, state = model.apply(variables, images.astype(jnp.float32), mutable="intermediates")
    (embeddings,) = state.get("intermediates", {}).get("embedding", (logits,))
    return Outputs(logits, embeddings.astype(jnp.float32))


def in_batches(function: Callable[..., Any], layout: Layout) -> Callable[..., Any]:
    """Jit `function(variables, *arrays)` for variables on `layout` and host arrays of any length."""
    compiled = jax.jit(function, out_shardings=layout.copied)
    full_compiled = False

    def run(variables: Any, *arrays: np.ndarray) -> Any:
        nonlocal full_compiled
        count, full = len(arrays[0]), (32 if on_cpu() else 256) * layout.devices
        full_compiled |= count >= _BATCHES_WORTH_COMPILING * full or not on_cpu()
        size = full if full_compiled else layout.pad(_FEW)
        parts = []
        for start in range(0, max(count, 1), size):
            batch = [np.zeros((size, *array.shape[1:]), array.dtype) for array in arrays]
            for padded, array in zip(batch, arrays, strict=True):
                padded[: count - start] = array[start : start + size]
            parts.append(compiled(variables, *place(batch, layout.batch)))
        return jax.tree.map(lambda *each: np.concatenate(each)[:count], *jax.device_get(parts))

    return run
