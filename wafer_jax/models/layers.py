"""Flax's convolution, batch norm and pooling, with the same values and gradients but quicker on a CPU."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax

from wafer_jax.models import winograd

_WIDE = 16  # channels that fill the processor's vectors
_WINOGRAD_PIXELS = 1024  # in a batch: on fewer, transforming the kernel costs more than Winograd saves
_CACHED_VALUES = 1 << 21
_WINOGRAD_BATCH = 16  # below it, transforming the kernel and compiling cost more than the tiles save


def _plain(x: Array, kernel: Array, strides: tuple[int, int], padding: Any) -> Array:
    return lax.conv_general_dilated(x, kernel, strides, padding, dimension_numbers=("NHWC", "HWIO", "NHWC"))


def _pads(sides: tuple[int, ...], kernel: Array, strides: tuple[int, int], padding: Any) -> Any:
    return lax.padtype_to_pads(sides, kernel.shape[:2], strides, padding) if isinstance(padding, str) else padding


def _folded(x: Array, kernel: Array, strides: tuple[int, int], padding: Any, fold: int) -> Array:
    """`fold` output columns at once, with neighbouring columns as further channels, so that the vectors are full."""
    (height, side, _, outputs), (n, _, width, channels), step = kernel.shape, x.shape, strides[1]
    (top, bottom), (left, right) = _pads(x.shape[1:3], kernel, strides, padding)
    columns, group = (width + left + right - side) // step + 1, fold * step
    reach = -(-(group - step + side) // group)
    padded = (-(-columns // fold) + reach - 1) * group
    x = lax.pad(x, 0.0, [(0, 0, 0), (top, bottom, 0), (left, padded - width - left, 0), (0, 0, 0)])
    shifted = [jnp.pad(kernel, ((0, 0), (i, reach * group - side - i), (0, 0), (0, 0))) for i in range(0, group, step)]
    kernel = jnp.concatenate(shifted, -1).reshape(height, reach, group * channels, -1)
    y = _plain(x.reshape(*x.shape[:2], -1, group * channels), kernel, (strides[0], 1), "VALID")
    return y.reshape(n, y.shape[1], -1, outputs)[:, :, :columns]


def _shifts(x: Array, kernel: Array, strides: tuple[int, int], padding: Any, axis: int = 1) -> list[Array]:
    """For each place in the kernel, the pixels that it meets. The height is along `axis`, and the width next."""
    padding = _pads(x.shape[axis : axis + 2], kernel, strides, padding)
    parts = [lax.optimization_barrier(jnp.pad(x, [*[(0, 0)] * axis, *padding, *[(0, 0)] * (2 - axis)]))]
    for along, side, stride in zip((axis, axis + 1), kernel.shape[:2], strides, strict=True):
        span = parts[0].shape[along] - side + 1
        parts = [lax.slice_in_dim(part, i, i + span, stride, along) for part in parts for i in range(side)]
    return parts


# Left to itself, XLA finds the kernel's gradient transposed, and copies it back.
_product = jax.custom_vjp(jnp.matmul)
_product.defvjp(lambda x, w: (x @ w, (x, w)), lambda saved, grad: (grad @ saved[1].T, saved[0].T @ grad))


def _by_patches(x: Array, kernel: Array, strides: tuple[int, int], padding: Any) -> Array:
    """As one matrix product. Given more than two axes, XLA would transpose the activations for the gradient."""
    patches = jnp.concatenate(_shifts(x, kernel, strides, padding), -1)
    depth = patches.shape[-1]
    return _product(patches.reshape(-1, depth), kernel.reshape(depth, -1)).reshape(*patches.shape[:-1], -1)


def _few_forward(x: Array, kernel: Array, strides: tuple[int, int], padding: Any) -> tuple[Array, Any]:
    """For a few images XLA's convolution is quick, and quick to compile, but its gradient is not."""
    return jax.vjp(functools.partial(_by_patches, strides=strides, padding=padding), x, kernel)


def _narrow_forward(x: Array, kernel: Array, strides: tuple[int, int], padding: Any) -> tuple[Array, Any]:
    if x.shape[-1] < _WIDE and (fold := 2 * _WIDE // kernel.shape[-1]):
        return _folded(x, kernel, strides, padding, fold), (x, kernel)
    return _plain(x, kernel, strides, padding), (x, kernel)


def _narrow_backward(strides: tuple[int, int], padding: Any, saved: tuple[Array, Array], grad: Array) -> Any:
    """The kernel's gradient by matrix products, which is far quicker than XLA's with few channels."""
    x, kernel = saved
    if x.shape[-1] >= _WIDE:  # and so 3x3 at stride 1
        turned = lax.optimization_barrier(kernel[::-1, ::-1].swapaxes(2, 3))
        return _plain(grad, turned, strides, padding), winograd.backward(winograd.forward(x, kernel)[1], grad)[1]
    (grad_x,) = jax.linear_transpose(lambda x: _plain(x, kernel, strides, padding), x)(grad)
    shifts = _shifts(x.transpose(3, 0, 1, 2), kernel, strides, padding, axis=2)
    patches = jnp.concatenate(shifts).reshape(kernel.size // kernel.shape[-1], -1)
    return grad_x, (patches @ grad.reshape(-1, kernel.shape[-1])).reshape(kernel.shape)


_few = jax.custom_vjp(_plain, nondiff_argnums=(2, 3))
_few.defvjp(_few_forward, lambda strides, padding, pull_back, grad: pull_back(grad))
_narrow = jax.custom_vjp(lambda *arguments: _narrow_forward(*arguments)[0], nondiff_argnums=(2, 3))
_narrow.defvjp(_narrow_forward, _narrow_backward)
_wide = jax.custom_vjp(lambda x, kernel: winograd.forward(x, kernel)[0])
_wide.defvjp(winograd.forward, winograd.backward)


def _convolve(x: Array, kernel: Array, strides: tuple[int, int], padding: Any, **options: Any) -> Array:
    """`lax.conv_general_dilated`, by the quickest route for these shapes."""
    groups, undilated = options["feature_group_count"], {*options["lhs_dilation"], *options["rhs_dilation"]} == {1}
    if jax.default_backend() == "cpu" and undilated:
        if x.dtype == jnp.bfloat16:  # XLA would widen it too, and then take its own slow route
            wide = x.astype(jnp.float32), kernel.astype(jnp.float32)
            return _convolve(*wide, strides, padding, **options).astype(x.dtype)
        if 1 < groups == x.shape[-1] == kernel.shape[-1]:
            products = map(jnp.multiply, _shifts(x, kernel, strides, padding), kernel.reshape(-1, groups))
            return functools.reduce(jnp.add, products)
        if groups == 1:
            if len(x) < _WINOGRAD_BATCH or x.shape[-1] < _WIDE:
                route = _few if len(x) < _WINOGRAD_BATCH else _narrow
                return route(x, kernel, strides, padding if isinstance(padding, str) else tuple(padding))
            same = tuple(strides) == (1, 1) and padding in ("SAME", [(1, 1), (1, 1)])
            if same and kernel.shape[:2] == (3, 3) and x.shape[1] > 2 and x[..., 0].size >= _WINOGRAD_PIXELS:
                # Large images of few channels do not repay the tiles' trips to memory.
                large = x.shape[-1] <= 2 * _WIDE and x.size > _CACHED_VALUES
                return _narrow(x, kernel, (1, 1), "SAME") if large else _wide(x, kernel)
            return _by_patches(x, kernel, strides, padding)
    return lax.conv_general_dilated(x, kernel, strides, padding, **options)


Conv = functools.partial(nn.Conv, conv_general_dilated=_convolve)


def _windows(x: Array) -> Array:
    n, height, width, channels = x.shape
    return x.reshape(n, height // 2, 2, width // 2, 2, channels)


def _pool_forward(x: Array) -> tuple[Array, Array]:
    windows = _windows(x)
    a, b, c, d = (windows[:, :, i, :, j] for i in (0, 1) for j in (0, 1))
    top = jnp.maximum(jnp.maximum(a, b), jnp.maximum(c, d))
    # Flat parts of a wafer tie all the time: the first pixel alone gets the gradient.
    winner = jnp.where(a == top, 0, jnp.where(b == top, 1, jnp.where(c == top, 2, 3))).astype(x.dtype)
    return top, lax.optimization_barrier(winner)


def _pool_backward(winner: Array, grad: Array) -> tuple[Array]:
    n, height, width, channels = grad.shape
    corners = jnp.arange(4, dtype=winner.dtype).reshape(2, 1, 2, 1)
    spread = jnp.where(winner[:, :, None, :, None] == corners, grad[:, :, None, :, None], 0)
    return (spread.reshape(n, 2 * height, 2 * width, channels),)


_pool = jax.custom_vjp(lambda x: _pool_forward(x)[0])
_pool.defvjp(_pool_forward, _pool_backward)


def max_pool(x: Array) -> Array:
    """Halve height and width, dropping an odd last row or column."""
    return _pool(x[:, : x.shape[1] // 2 * 2, : x.shape[2] // 2 * 2])


def _overlapping_forward(x: Array) -> tuple[Array, Array]:
    """Along the height. `x` is (n, height / 2, 2, ...)."""
    even, odd = x[:, :, 0], x[:, :, 1]
    before = jnp.concatenate([even[:, :1], odd[:, :-1]], 1)
    top = jnp.maximum(jnp.maximum(even, odd), before)
    winner = jnp.where(even == top, 0, jnp.where(odd == top, 1, 2)).astype(x.dtype)
    return top, lax.optimization_barrier(winner)


def _overlapping_backward(winner: Array, grad: Array) -> tuple[Array]:
    even, odd, before = (jnp.where(winner == place, grad, 0) for place in range(3))
    return (jnp.stack([even, odd + jnp.concatenate([before[:, 1:], jnp.zeros_like(before[:, :1])], 1)], 2),)


_overlapping = jax.custom_vjp(lambda x: _overlapping_forward(x)[0])
_overlapping.defvjp(_overlapping_forward, _overlapping_backward)


def overlapping_max_pool(x: Array) -> Array:
    """A 3x3 max pool at stride 2, padded by one."""
    n, height, width, channels = x.shape
    x = jnp.pad(x, ((0, 0), (0, height % 2), (0, width % 2), (0, 0)), constant_values=-jnp.inf)
    down, across = x.shape[1] // 2, x.shape[2] // 2
    x = _overlapping(x.reshape(n, down, 2, -1))
    return _overlapping(x.reshape(n * down, across, 2, channels)).reshape(n, down, across, channels)


def head(model: Any, features: Array, **options: Any) -> Array:
    """A model's last layer. With `classes=0` there is none, and the model is a backbone that gives its features."""
    model.sow("intermediates", "embedding", features)
    return nn.Dense(model.classes, name="head", **options)(features) if model.classes else features


_EPSILON = 1e-5


def _mean(x: Array) -> Array:
    return x.mean((0, 1, 2), dtype=jnp.float32)


def _norm_forward(x: Array, scale: Array, bias: Array) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
    mean = _mean(x)
    variance = jnp.maximum(_mean(jnp.square(x.astype(jnp.float32))) - jnp.square(mean), 0)
    inverse = lax.rsqrt(variance + _EPSILON)
    y = ((x - mean) * (inverse * scale) + bias).astype(x.dtype)
    return (y, mean, variance), (x, mean, inverse, scale)


def _norm_backward(saved: tuple[Array, ...], grads: tuple[Array, ...]) -> tuple[Array, Array, Array]:
    """Two reductions and one pass over the activations; automatic differentiation makes several more."""
    x, mean, inverse, scale = saved
    grad = lax.optimization_barrier(grads[0])
    along_bias = _mean(grad)
    along_scale = (_mean(grad.astype(jnp.float32) * x) - along_bias * mean) * inverse
    grad_x = (grad - along_bias - (x - mean) * (inverse * along_scale)) * (inverse * scale)
    count = x.size // x.shape[-1]
    return grad_x.astype(x.dtype), along_scale * count, along_bias * count


_normalise = jax.custom_vjp(lambda x, scale, bias: _norm_forward(x, scale, bias)[0])
_normalise.defvjp(_norm_forward, _norm_backward)


class BatchNorm(nn.Module):
    """`nn.BatchNorm(momentum=0.9)` for (n, height, width, channels), with the same variables."""

    @nn.compact
    def __call__(self, x: Array, train: bool) -> Array:
        shape = x.shape[-1:]
        scale = self.param("scale", nn.initializers.ones, shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        mean = self.variable("batch_stats", "mean", jnp.zeros, shape)
        variance = self.variable("batch_stats", "var", jnp.ones, shape)
        if not train:
            return ((x - mean.value) * (lax.rsqrt(variance.value + _EPSILON) * scale) + bias).astype(x.dtype)
        y, batch_mean, batch_variance = _normalise(x, scale, bias)
        mean.value = 0.9 * mean.value + 0.1 * batch_mean
        variance.value = 0.9 * variance.value + 0.1 * batch_variance
        return y
