"""Flax modules, by name.

A model takes `classes` and `dtype`, and maps `(images, train)` to logits. It ends in `layers.head`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from wafer_jax.errors import choose
from wafer_jax.models.dcnn import DCNN
from wafer_jax.models.dienet import DieNet
from wafer_jax.models.efficientnet import EfficientNet
from wafer_jax.models.resnet import ResNet
from wafer_jax.models.vgg import VGG

MODELS: dict[str, Callable[..., nn.Module]] = {
    "dcnn": DCNN,
    "dcnn1": partial(DCNN, stages=3),
    "dcnn2": partial(DCNN, stages=4),
    "dcnn3": partial(DCNN, stages=5),
    "dcnn4": partial(DCNN, stages=5, hidden_layers=1),
    "vgg16": VGG,
    "vgg19": partial(VGG, depths=(2, 2, 4, 4, 4)),
    "resnet18": ResNet,
    "resnet18-trunk": partial(ResNet, depths=(2, 2, 2)),
    "resnet34": partial(ResNet, depths=(3, 4, 6, 3)),
    "resnet50": partial(ResNet, depths=(3, 4, 6, 3), bottleneck=True),
    "resnet101": partial(ResNet, depths=(3, 4, 23, 3), bottleneck=True),
    "efficientnetb0": EfficientNet,
    "dienet": DieNet,
}
IMAGENET = {
    **{name: f"timm/{name}.tv_in1k" for name in ("vgg16", "vgg19", "resnet18", "resnet34", "resnet50", "resnet101")},
    "resnet18-trunk": "timm/resnet18.tv_in1k",
    "efficientnetb0": "timm/efficientnet_b0.ra_in1k",
}
"""Where on Hugging Face a model's weights are."""
PRECISIONS = {"float32": jnp.float32, "bfloat16": jnp.bfloat16}


def create_model(name: str, classes: int = 8, precision: str = "float32") -> nn.Module:
    """A pure Flax module, by default for the paper's eight classes."""
    return choose("model", name, MODELS)(classes=classes, dtype=choose("precision", precision, PRECISIONS))


def check_fits(name: str, size: int) -> Any:
    """The shapes of a backbone's variables. An unknown name, or images too small for it, are refused."""
    key, images = jax.ShapeDtypeStruct((2,), jnp.uint32), jax.ShapeDtypeStruct((1, size, size, 3), jnp.float32)
    return jax.eval_shape(create_model(name, 0).init, key, images)
