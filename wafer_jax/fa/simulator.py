"""Drawn images that stand in for an archive, so that everything runs with no data. They are caricatures."""

import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

Rng = np.random.Generator
_SIDE = 192
_SUFFIXES = (".png", ".jpg", ".tif", ".bmp")


def _clouds(rng: Rng, grain: float) -> np.ndarray:
    coarse = rng.random((int(_SIDE / grain) + 2,) * 2, np.float32)
    return np.asarray(Image.fromarray(coarse).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC))


def _boxes(rng: Rng, count: int, longest: int) -> np.ndarray:
    plane = np.zeros((_SIDE, _SIDE))
    for top, left, length, breadth in rng.integers((0, 0, longest // 4, 3), (_SIDE, _SIDE, longest, 14), (count, 4)):
        (plane if rng.random() < 0.5 else plane.T)[top : top + length, left : left + breadth] = rng.uniform(0.5, 1)
    return plane


def _optical(rng: Rng) -> np.ndarray:
    metal = ndimage.gaussian_filter(_boxes(rng, 60, 120), 1.2)[..., None]
    return (0.5 + 0.3 * _clouds(rng, 90))[..., None] * ((0.3, 0.4, 0.35) + metal * rng.uniform((0.8, 0.6, 0.1), 1))


def _sem(rng: Rng) -> np.ndarray:
    relief = ndimage.gaussian_filter((_clouds(rng, rng.uniform(14, 30)) > 0.55) * 1.0, 1.5)
    return 0.25 + 0.2 * relief + 2 * np.hypot(*np.gradient(relief)) + rng.normal(0, 0.06, relief.shape)


def _tem(rng: Rng) -> np.ndarray:
    rows, columns = np.mgrid[:_SIDE, :_SIDE]
    across, down = rng.uniform(0.5, 1, 2)
    return 0.3 + 0.3 * _clouds(rng, 40) + 0.2 * np.sin(across * columns + down * rows) * (_clouds(rng, 70) > 0.35)


def _xray(rng: Rng) -> np.ndarray:
    rows, columns = np.mgrid[:_SIDE, :_SIDE] / rng.uniform(22, 40) % 1 - 0.5
    balls = np.hypot(rows, columns) < rng.uniform(0.25, 0.36)
    return ndimage.gaussian_filter(0.85 - 0.5 * balls - 0.15 * _boxes(rng, 12, 150), 1.5)


def _thermography(rng: Rng) -> np.ndarray:
    heat = np.clip(_clouds(rng, rng.uniform(35, 70)), 0, 1)[..., None] ** 2
    return np.clip(heat * (2.2, 2, 1.5) - (0, 0.7, 0.9), 0, 1) + (1 - heat) ** 4 * (0, 0, 0.5)


def _layout(rng: Rng) -> np.ndarray:
    return np.stack([_boxes(rng, 30, 110) > 0 for _ in "rgb"], -1) * rng.uniform(0.7, 1, 3)


def _electrical(rng: Rng) -> np.ndarray:
    screen = Image.new("RGB", (_SIDE, _SIDE), "white")
    pen, time = ImageDraw.Draw(screen), np.arange(_SIDE)
    for place in range(0, _SIDE, 24):
        pen.line([place, 0, place, _SIDE], "silver")
        pen.line([0, place, _SIDE, place], "silver")
    for colour in ("blue", "red")[: rng.integers(1, 3)]:
        wave = rng.uniform(60, 130) + 40 * np.tanh(rng.uniform(1, 5) * np.sin(time / rng.uniform(5, 30)))
        pen.line(np.stack([time, wave], 1).ravel().tolist(), colour, 2)
    return np.asarray(screen) / 255


METHODS: dict[str, Callable[[Rng], np.ndarray]] = {
    "optical": _optical,
    "sem": _sem,
    "tem": _tem,
    "xray": _xray,
    "thermography": _thermography,
    "layout": _layout,
    "electrical": _electrical,
}


def draw(rng: Rng, method: str, lab: int = 0) -> Image.Image:
    """Labs differ in contrast, noise and each instrument's image size."""
    values = np.clip(METHODS[method](rng), 0, 1) ** (1, 1.6, 0.6)[lab % 3]
    values += rng.normal(0, 0.025 * (lab % 3), values.shape)
    image = Image.fromarray((255 * values.clip(0, 1)).astype(np.uint8))
    instrument = [*METHODS].index(method) + 3 * lab
    return image.resize((256 + 64 * (instrument % 4), 192 + 48 * (instrument % 3)), Image.Resampling.BILINEAR)


def write_archive(folder: Path, each: int, labs: int = 3, seed: int = 0) -> Path:
    """Write `each` images of every method for each lab, as `D1/sem/0.png`, and return their manifest."""
    rng, rows = np.random.default_rng(seed), [("path", "lab", "method")]
    for lab in range(labs):
        for number, method in enumerate(METHODS):
            (folder / f"D{lab + 1}" / method).mkdir(parents=True, exist_ok=True)
            for i in range(each):
                name = f"D{lab + 1}/{method}/{i}{_SUFFIXES[(number + lab) % len(_SUFFIXES)]}"
                draw(rng, method, lab).save(folder / name, compress_level=1)
                rows.append((name, f"D{lab + 1}", method))
    with (folder / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return folder / "manifest.csv"
