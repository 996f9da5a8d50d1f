"""ImageNet weights from timm's safetensors files, without PyTorch."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from safetensors import SafetensorError
from safetensors.numpy import load_file

from wafer_jax.errors import InputError, SettingError
from wafer_jax.models import IMAGENET, check_fits
from wafer_jax.models.vgg import fold_dense

_FILE = "model.safetensors"
THEIR_NAMES = {"kernel": "weight", "scale": "weight", "bias": "bias", "mean": "running_mean", "var": "running_var"}


def weights_file(model: str) -> Path:
    """The model's weights in Hugging Face's cache, downloaded if they are not there yet."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if model not in IMAGENET:
        raise SettingError(f"{model} has no ImageNet weights: pass --from-scratch, or take {', '.join(IMAGENET)}")
    if isinstance(cached := try_to_load_from_cache(IMAGENET[model], _FILE), str):
        return Path(cached)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(IMAGENET[model], _FILE))
    except OSError as error:
        raise InputError(
            f"cannot download {model}'s ImageNet weights ({type(error).__name__}): "
            f"fetch {_FILE} of {IMAGENET[model]} from Hugging Face and pass it as --weights, "
            "or run an experiment --from-scratch"
        ) from error


def imagenet_variables(model: str, file: Path | None = None, size: int = 224) -> dict[str, Any]:
    """The variables of `create_model(model, classes=0)` for images of `size`: all but the last layer's."""
    file = file or weights_file(model)
    wanted, variables = flatten_dict(check_fits(model, size)), {}
    try:
        theirs = load_file(file)
        for (collection, layer, name), ours in wanted.items():
            array = theirs[f"{layer}.{THEIR_NAMES[name]}"]
            array = array.transpose(2, 3, 1, 0) if array.ndim == 4 else array
            if ours.ndim == 2:  # timm stores VGG's dense layers as convolutions
                array = array.reshape(-1, ours.shape[1])
                array = fold_dense(array, ours) if array.size > ours.size else array
            variables[collection, layer, name] = array.reshape(ours.shape).astype(np.float32, order="C")
    except (SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"{file} does not hold {model}'s weights as timm saves them: {error}") from error
    return unflatten_dict(variables)


def overlay(fresh: dict[str, Any], trained: dict[str, Any], inside: str | None = None) -> dict[str, Any]:
    """`fresh` variables with `trained` ones in their place, or in the place of the submodule named `inside`."""
    return {
        kind: {**layers, **({inside: trained[kind]} if inside else trained[kind])} if kind in trained else layers
        for kind, layers in fresh.items()
    }
