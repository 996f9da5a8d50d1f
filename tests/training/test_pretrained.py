"""`timm-features.json` holds what timm's own networks give for IMAGES with `write_random_weights`' weights."""

import json
from pathlib import Path

import jax
import numpy as np
import pytest

from benchmarks.inputs import write_random_weights
from wafer_jax import InputError, create_model
from wafer_jax.training.pretrained import imagenet_variables

IMAGES = np.random.default_rng(0).uniform(0, 255, (1, 64, 64, 3)).astype(np.float32)


def digest(features):
    return np.reshape(features, (8, -1)).mean(1)


@pytest.mark.parametrize(("name", "sizes"), [("vgg16", (64, 224)), ("resnet50", (64,)), ("efficientnetb0", (64,))])
def test_a_port_gives_the_originals_features(name, sizes, tmp_path):
    """A stored VGG may have a dense layer for 224 px, whatever size it was trained at."""
    file = write_random_weights(name, tmp_path / "weights")
    expected = json.loads(Path(__file__).with_name("timm-features.json").read_text())[name]
    for size in sizes:
        features = jax.jit(create_model(name, 0).apply)(imagenet_variables(name, file, size), IMAGES)
        np.testing.assert_allclose(digest(features), expected, rtol=1e-3)
    file.unlink()


def test_another_networks_weights_are_refused(tmp_path):
    with pytest.raises(InputError, match="does not hold resnet34's weights"):
        imagenet_variables("resnet34", write_random_weights("resnet18-trunk", tmp_path / "weights"))
    with pytest.raises(InputError, match="does not hold"):
        imagenet_variables("resnet18", Path(__file__))
