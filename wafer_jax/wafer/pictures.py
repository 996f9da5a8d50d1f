"""Wafers as small pictures for a page."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage

from wafer_jax.evaluation.page import data_uri
from wafer_jax.wafer.map import Cells
from wafer_jax.wafer.render import trim

_DIE_COLOURS = np.array([(255, 255, 255, 0), (213, 222, 231, 255), (28, 44, 74, 255)], np.uint8)
_SHADES = np.linspace(0, 1, 32)[:, None]
_HEAT_COLOURS = np.array((255, 80, 0, 0)) + _SHADES * (0, 0, 0, 150)
_STACK_COLOURS = np.vstack([_DIE_COLOURS[:1], _DIE_COLOURS[1] * (1 - _SHADES) + _DIE_COLOURS[2] * _SHADES])


def _png(indices: np.ndarray, colours: np.ndarray) -> str:
    image, buffer = Image.fromarray(indices.astype(np.uint8)), io.BytesIO()
    image.putpalette(colours.astype(np.uint8).tobytes(), "RGBA")
    image.save(buffer, "PNG")
    return data_uri(buffer.getvalue(), "image/png")


def _shade(share: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(share, 0, 1) * (len(_SHADES) - 1))


def map_picture(cells: Cells) -> str:
    """A pixel a die, fails dark."""
    return _png(trim(cells) if cells.size else np.zeros((1, 1)), _DIE_COLOURS)


def heat_picture(heat: np.ndarray) -> str:
    """A smoothed overlay, clear wherever the heat is under 15% of its peak."""
    smooth = ndimage.gaussian_filter(heat, len(heat) / 32)[::2, ::2]
    return _png(_shade((smooth / max(smooth.max(), 1e-9) - 0.15) / 0.4), _HEAT_COLOURS)


def stack_picture(fails: np.ndarray, dies: np.ndarray) -> str:
    """The share of wafers that fail at each place."""
    return _png(np.where(dies > 0, 1 + _shade((fails / np.maximum(dies, 1)) ** 0.7), 0), _STACK_COLOURS)
