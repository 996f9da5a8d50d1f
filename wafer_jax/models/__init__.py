"""Flax modules, by name.

A model takes `classes` and `dtype`, and maps `(images, train)` to logits. Its last layer is named
`head`, and it may sow an `embedding`, for likeness and novelty.
"""

from collections.abc import Callable
from functools import partial

import flax.linen as nn
import jax.numpy as jnp

from wafer_jax.errors import choose
from wafer_jax.models.dcnn import DCNN
from wafer_jax.models.dienet import DieNet

MODELS: dict[str, Callable[..., nn.Module]] = {
    "dcnn": DCNN,
    "dcnn1": partial(DCNN, stages=3),
    "dcnn2": partial(DCNN, stages=4),
    "dcnn3": partial(DCNN, stages=5),
    "dcnn4": partial(DCNN, stages=5, hidden_layers=1),
    "dienet": DieNet,
}
PRECISIONS = {"float32": jnp.float32, "bfloat16": jnp.bfloat16}


def create_model(name: str, classes: int = 8, precision: str = "float32") -> nn.Module:
    """A pure Flax module, by default for the paper's eight classes."""
    return choose("model", name, MODELS)(classes=classes, dtype=choose("precision", precision, PRECISIONS))
