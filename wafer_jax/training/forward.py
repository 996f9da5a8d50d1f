"""Running a network over any number of images, compiled for few shapes."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from wafer_jax.training.devices import Layout, on_cpu, place

_FEW = 8  # a batch for a handful of images: it compiles in a fraction of the time
_BATCHES_WORTH_COMPILING = 16
_LONGEST_PROFILE = 512  # its covariance is stored with the model


class Outputs(NamedTuple):
    """A row for each image."""

    logits: Any
    embeddings: Any
    profiles: Any = None
    """The mean of each channel of the `stages` that a model sows, or else its embedding."""


def as_float(inputs: Any) -> Any:
    """Inputs are stored compactly, and widened only on the device."""
    return jax.tree.map(lambda x: x.astype(jnp.float32), inputs)


def apply_model(model: nn.Module, variables: Any, inputs: Any) -> Outputs:
    """The logits stand in for the embedding of a model that sows none."""
    logits, state = model.apply(variables, as_float(inputs), mutable="intermediates")
    sown = as_float(state.get("intermediates", {}))
    (embeddings,) = sown.get("embedding", (logits,))
    profiles = jnp.hstack([stage.mean((1, 2)) for stage in sown.get("stages", ())] or [embeddings])
    return Outputs(logits, embeddings, profiles[:, -_LONGEST_PROFILE:])


def _padded(start: int, size: int, array: np.ndarray) -> np.ndarray:
    batch = np.zeros((size, *array.shape[1:]), array.dtype)
    batch[: len(array) - start] = array[start : start + size]
    return batch


def in_batches(function: Callable[..., Any], layout: Layout) -> Callable[..., Any]:
    """Jit `function(variables, *arrays)` for variables on `layout` and host arrays of any length."""
    compiled = jax.jit(function, out_shardings=layout.copied if jax.process_count() > 1 else layout.batch)
    full_compiled = False

    def run(variables: Any, *arrays: Any) -> Any:
        nonlocal full_compiled
        count, full = len(jax.tree.leaves(arrays)[0]), (16 if on_cpu() else 256) * layout.devices
        full_compiled |= count >= _BATCHES_WORTH_COMPILING * full or not on_cpu()
        size = full if full_compiled else layout.pad(_FEW)
        parts = []
        for start in range(0, max(count, 1), size):
            outputs = compiled(variables, *place(jax.tree.map(partial(_padded, start, size), arrays), layout.batch))
            # CPU devices share few threads, and deadlock when several calls wait on one another's collectives.
            parts.append(jax.block_until_ready(outputs) if on_cpu() else outputs)
        return jax.tree.map(lambda *each: np.concatenate(each)[:count], *jax.device_get(parts))

    return run
