"""A 3x3 convolution in a quarter of the multiplications: Winograd's F(4x4, 3x3).

The image is cut into overlapping 6x6 tiles. After a fixed linear transform of tiles and kernel, the
convolution is 36 matrix products, and so are both of its gradients. That matters twice on a CPU, where
XLA's own kernel gradient runs at less than half the speed of its matrix product.
Method: Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks".
"""

import functools
import operator
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

# Interpolation at 0, 1, -1, 2, -2 and infinity.
_INPUT = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_OUTPUT = np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])
# A tile's four inner pixels, then the rims that the tiles before and after it lay over them.
_OVERLAP_ADD = np.hstack([_INPUT.T[1:5], [[1, 0], [0, 0], [0, 0], [0, 4]]])


def _mix(matrix: np.ndarray, parts: Sequence[Array], axis: int) -> Array:
    """`matrix @ parts`, stacked along a new axis, skipping the zeros."""
    rows = [
        functools.reduce(operator.add, [weight * part for weight, part in zip(row, parts, strict=True) if weight])
        for row in matrix.tolist()
    ]
    # Left to fuse with its neighbours, XLA computes each sum again for every use.
    return lax.optimization_barrier(jnp.stack(rows, axis))


def _to_tiles(x: Array, matrix: np.ndarray) -> Array:
    """(n, height, width, c) -> (36, tiles, c). The tiles overlap if `matrix` takes 6 pixels, not if 4."""
    _, height, width, channels = x.shape
    side = matrix.shape[1]
    rim = (side - 4) // 2
    x = jnp.pad(x, ((0, 0), (rim, rim + -height % 4), (rim, rim + -width % 4), (0, 0)))
    x = lax.optimization_barrier(x)
    for new_axis, axis in ((0, 1), (1, 3)):
        span = x.shape[axis] - side + 1
        x = _mix(matrix, [lax.slice_in_dim(x, i, i + span, 4, axis) for i in range(side)], new_axis)
    return x.reshape(36, -1, channels)


def _from_tiles(tiles: Array, shape: tuple[int, ...], overlap: bool) -> Array:
    """(36, tiles, c) -> (n, height, width, c): the transpose of `_to_tiles`."""
    n, height, width, _ = shape
    down, across = -(-height // 4), -(-width // 4)
    x = tiles.reshape(6, 6, n, down, across, -1)
    for old_axis, axis in ((1, 3), (0, 1)):
        parts = [lax.index_in_dim(x, i, old_axis, keepdims=False) for i in range(6)]
        if overlap:
            parts += [_shift(parts[5], 1, axis), _shift(parts[0], -1, axis)]
        x = _mix(_OVERLAP_ADD if overlap else _OUTPUT, parts, axis + 1)
        x = x.reshape(*x.shape[:axis], -1, *x.shape[axis + 2 :])
    return x[:, :height, :width]


def _shift(x: Array, by: int, axis: int) -> Array:
    return lax.pad(x, 0.0, [(by, -by, 0) if i == axis else (0, 0, 0) for i in range(x.ndim)])


def _both_axes(matrix: np.ndarray, kernel: Array) -> Array:
    """Apply `matrix` to a kernel's rows and columns."""
    kernel = _mix(matrix, list(kernel), 0)
    return _mix(matrix, [kernel[:, i] for i in range(kernel.shape[1])], 1)


def forward(x: Array, kernel: Array) -> tuple[Array, tuple[Array, Array]]:
    """Convolve (n, height, width, in) with (3, 3, in, out) at stride 1, zero-padded; and what `backward` needs."""
    tiles = _to_tiles(x, _INPUT)
    kernel = _both_axes(_KERNEL, kernel).reshape(36, *kernel.shape[2:])
    return _from_tiles(tiles @ kernel, x.shape, overlap=False), (tiles, kernel)


def backward(saved: tuple[Array, Array], grad: Array) -> tuple[Array, Array]:
    """The gradients of the input and of the kernel."""
    tiles, kernel = saved
    grad_tiles = _to_tiles(grad, _OUTPUT.T)
    grad_x = _from_tiles(jnp.einsum("ato,aio->ati", grad_tiles, kernel), grad.shape, overlap=True)
    grad_kernel = jnp.einsum("ati,ato->aio", tiles, grad_tiles)
    return grad_x, _both_axes(_KERNEL.T, grad_kernel.reshape(6, 6, *kernel.shape[1:]))
