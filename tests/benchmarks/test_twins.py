"""Given our weights, each twin gives our outputs and our gradients."""

import functools

import jax
import numpy as np
import pytest
from flax.traverse_util import flatten_dict

from benchmarks.inputs import METADATA, write_random_weights
from wafer_jax import create_model
from wafer_jax.fa.classifier import Design
from wafer_jax.models.fusion import Inputs
from wafer_jax.training.pretrained import imagenet_variables

BATCH, SIZE = 16, 64  # a batch large enough for our fast convolutions
IMAGES = np.random.default_rng(0).uniform(0, 255, (BATCH, SIZE, SIZE, 3)).astype(np.float32)
DIRECTION = np.random.default_rng(1).standard_normal((BATCH, 8), np.float32)


@functools.cache
def ours(name):
    """Weights, logits and gradients. DieNet is in training mode; the DCNN is not, which leaves out dropout."""
    model, rng = create_model(name), np.random.default_rng(2)
    variables = jax.tree.map(
        lambda leaf: (rng.standard_normal(leaf.shape) * (2 / np.prod(leaf.shape[:-1])) ** 0.5).astype(np.float32),
        jax.eval_shape(model.init, jax.random.key(0), IMAGES),
    )

    def objective(params):
        logits, _ = model.apply({**variables, "params": params}, IMAGES, name == "dienet", mutable="batch_stats")
        return (logits * DIRECTION).sum(), logits

    gradients, logits = jax.jit(jax.grad(objective, has_aux=True))(variables["params"])
    return flatten_dict(variables["params"]), logits, flatten_dict(gradients)


def assert_close(theirs, expected, tolerance):
    assert np.linalg.norm(theirs - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize("name", ["dcnn", "dienet"])
def test_pytorch(name):
    torch = pytest.importorskip("torch")
    from benchmarks.peers.torch_networks import NETWORKS

    weights, logits, gradients = ours(name)
    twin = NETWORKS[name](8, SIZE).train(name == "dienet")
    parameters = {("radius",): twin.radius} if name == "dienet" else {}
    for kind, prefix in (
        (torch.nn.Conv2d, "Conv"),
        (torch.nn.BatchNorm2d, "BatchNorm"),
        (torch.nn.Linear, "Dense"),
    ):
        for number, layer in enumerate(layer for layer in twin.modules() if isinstance(layer, kind)):
            scope = f"{prefix}_{number}" if any(f"{prefix}_{number}" in path for path in weights) else "head"
            names = {"weight": "scale" if prefix == "BatchNorm" else "kernel", "bias": "bias"}
            parameters |= {(scope, names[key]): value for key, value in layer.named_parameters()}
    assert parameters.keys() == weights.keys()

    def as_torch(array):
        return np.transpose(array, (3, 2, 0, 1) if array.ndim == 4 else None)

    for path, parameter in parameters.items():
        parameter.data = torch.tensor(as_torch(weights[path]))
    theirs = twin(torch.tensor(IMAGES).permute(0, 3, 1, 2))
    (theirs * torch.tensor(DIRECTION)).sum().backward()
    assert_close(theirs.detach().numpy(), logits, 1e-4)
    for path, parameter in parameters.items():
        assert_close(parameter.grad.numpy(), as_torch(gradients[path]), 2e-2)  # rounding tips a few ReLUs and pools


def test_pytorch_fusion(tmp_path):
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file

    from benchmarks.peers.torch_networks import Fusion

    file, twin = write_random_weights("resnet18", tmp_path / "weights"), Fusion(8, SIZE).eval()
    twin.backbone.load_state_dict(load_file(file))
    variables = {kind: {"backbone": layers} for kind, layers in imagenet_variables("resnet18", file).items()}
    for name, layer in zip(("Dense_0", "Dense_1", "head"), twin.head[1::3], strict=True):
        variables["params"][name] = {"kernel": layer.weight.detach().numpy().T, "bias": layer.bias.detach().numpy()}

    def objective(variables):
        logits = Design().network(8).apply(variables, Inputs(IMAGES[:2], np.ones((2, METADATA), np.float32)))
        return (logits * DIRECTION[:2]).sum(), logits

    gradients, logits = jax.jit(jax.grad(objective, has_aux=True))(variables)
    theirs = twin(torch.tensor(IMAGES[:2]).permute(0, 3, 1, 2))
    (theirs * torch.tensor(DIRECTION[:2])).sum().backward()
    assert_close(theirs.detach().numpy(), logits, 1e-4)
    for name, layer in twin.backbone.named_modules():
        if isinstance(layer, torch.nn.Conv2d):
            assert_close(
                layer.weight.grad.permute(2, 3, 1, 0).numpy(), gradients["params"]["backbone"][name]["kernel"], 2e-2
            )


def test_imagenet_features_are_pytorchs(imagenet):
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file

    from benchmarks.peers.torch_networks import ResNet18

    twin = ResNet18().eval()
    assert not twin.load_state_dict(load_file(imagenet), strict=False).missing_keys
    features = jax.jit(create_model("resnet18", 0).apply)(imagenet_variables("resnet18"), IMAGES)
    np.testing.assert_allclose(features, twin(torch.tensor(IMAGES).permute(0, 3, 1, 2)).detach(), atol=1e-4)


def test_keras():
    import tensorflow as tf

    from benchmarks.peers.keras_work import dcnn

    weights, logits, gradients = ours("dcnn")
    scopes = [*(f"Conv_{number}" for number in range(12)), "Dense_0", "Dense_1", "head"]
    paths = [(scope, name) for scope in scopes for name in ("kernel", "bias")]
    twin = dcnn(8, SIZE)
    twin.set_weights([weights[path] for path in paths])
    with tf.GradientTape() as tape:
        theirs = twin(IMAGES)
        objective = tf.reduce_sum(theirs * DIRECTION)
    assert_close(theirs.numpy(), logits, 1e-4)
    for path, gradient in zip(paths, tape.gradient(objective, twin.trainable_weights), strict=True):
        assert_close(gradient.numpy(), gradients[path], 2e-2)
