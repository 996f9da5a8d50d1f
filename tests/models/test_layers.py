from unittest import mock

import flax.linen as nn
import jax
import numpy as np
import pytest

from wafer_jax.models import convolution
from wafer_jax.models.layers import BatchNorm, Conv, max_pool, overlapping_max_pool


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def value_and_gradients(function, *inputs):
    def both(*inputs):
        value, pull_back = jax.vjp(function, *inputs)
        return value, pull_back(normal(*value.shape, seed=1))

    return jax.jit(both)(*inputs)


def assert_close(ours, plain):
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(plain), strict=True):
        np.testing.assert_allclose(a, b, atol=3e-5 * np.abs(b).max())


@pytest.mark.parametrize(
    ("shape", "side", "stride", "padding", "route"),
    [
        ((16, 8, 8, 16), 3, 1, "SAME", "_wide"),
        ((16, 7, 10, 32), 3, 1, 1, "_wide"),
        ((117, 5, 2, 16), 3, 1, "SAME", "_wide"),
        ((64, 4, 4, 16), 3, 1, "SAME", "_wide"),
        ((16, 13, 12, 3), 7, 2, 3, "_narrow"),
        ((16, 96, 96, 16), 3, 1, "SAME", "_narrow"),
        ((16, 9, 8, 3), 3, 1, 1, "_narrow"),
        ((16, 11, 8, 3), 4, 2, "SAME", "_narrow"),
        ((17, 1, 2, 16), 3, 1, "SAME", "_by_patches"),
        ((16, 9, 8, 16), 3, 2, 1, "_by_patches"),
        ((16, 5, 5, 16), 1, 1, 0, "_by_patches"),
        ((16, 8, 8, 16), 3, 2, "SAME", "_by_patches"),
        ((16, 8, 8, 16), 3, 1, "VALID", "_by_patches"),
        ((2, 8, 8, 16), 3, 1, "SAME", "_few"),
        ((1, 9, 8, 3), 7, 2, 3, "_few"),
        ((3, 9, 8, 4), 4, 1, "SAME", "_few"),
        ((3, 9, 8, 4), 3, 1, "VALID", "_few"),
    ],
)
def test_convolution_matches_flax(shape, side, stride, padding, route):
    variables = {"params": {"kernel": normal(side, side, shape[-1], 5, seed=2), "bias": normal(5)}}
    ours, plain = (kind(5, (side, side), stride, padding).apply for kind in (Conv, nn.Conv))
    x = normal(*shape)
    assert_close(value_and_gradients(ours, variables, x), value_and_gradients(plain, variables, x))
    with mock.patch.object(convolution, route, wraps=getattr(convolution, route)) as taken:
        assert_close(jax.jit(ours)(variables, x), plain(variables, x))
    assert taken.called or jax.default_backend() != "cpu"


@pytest.mark.parametrize("x", [normal(2, 6, 8, 3), normal(2, 7, 5, 3), np.sign(normal(2, 6, 6, 3))])
def test_pooling_matches_flax_with_ties_and_odd_sizes(x):
    assert_close(value_and_gradients(max_pool, x), value_and_gradients(lambda x: nn.max_pool(x, (2, 2), (2, 2)), x))


@pytest.mark.parametrize("x", [normal(2, 6, 8, 3), normal(2, 7, 5, 3)])
def test_overlapping_pooling_matches_flax(x):
    plain = value_and_gradients(lambda x: nn.max_pool(x, (3, 3), (2, 2), ((1, 1), (1, 1))), x)
    assert_close(value_and_gradients(overlapping_max_pool, x), plain)


@pytest.mark.parametrize(("side", "stride"), [(3, 1), (5, 2)])
def test_depthwise_convolution_matches_flax(side, stride):
    inputs = {"params": {"kernel": normal(side, side, 1, 6, seed=2), "bias": normal(6)}}, normal(2, 9, 8, 6)
    ours, plain = (kind(6, (side, side), stride, side // 2, feature_group_count=6).apply for kind in (Conv, nn.Conv))
    assert_close(value_and_gradients(ours, *inputs), value_and_gradients(plain, *inputs))


@pytest.mark.parametrize("train", [True, False])
def test_batch_norm_matches_flax(train):
    x, stats = 3 * normal(4, 5, 6, 7) + 1, {"mean": normal(7), "var": 1 + normal(7) ** 2}
    params = {"scale": normal(7, seed=2), "bias": normal(7, seed=3)}

    def results(layer, flag):
        def apply(params, x):
            return layer.apply({"params": params, "batch_stats": stats}, x, flag, mutable="batch_stats")

        return value_and_gradients(lambda *inputs: apply(*inputs)[0], params, x), apply(params, x)[1]

    assert_close(results(BatchNorm(), train), results(nn.BatchNorm(momentum=0.9), not train))
