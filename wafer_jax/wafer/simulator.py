"""Seeded, made-up wafers of all nine patterns.

A pattern is a chance of failing at each die, laid over a background of scattered fails. Places are complex
numbers on the unit disc, so one description serves every die count and die shape.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.random import Generator

from wafer_jax.wafer.map import PATTERNS, Cells, WaferMap

_WAFERS_A_LOT = 10


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _direction(rng: Generator) -> complex:
    return np.exp(2j * np.pi * rng.random())


def _pitch(place: np.ndarray) -> float:
    """The longer side of a die."""
    return 2 / min(place.shape)


def _patch(rng: Generator, distance: np.ndarray) -> np.ndarray:
    """High out to distance 1, then falling off."""
    return rng.uniform(0.8, 1) * np.exp(-0.7 * np.minimum(distance, 4) ** rng.uniform(4, 10))


def _blob(rng: Generator, place: np.ndarray, centre: complex, smallest: float, largest: float) -> np.ndarray:
    offset, stretch = (place - centre) * _direction(rng), rng.uniform(1, 1.3)
    radius = max(rng.uniform(smallest, largest), 1.5 * _pitch(place))
    return _patch(rng, np.hypot(offset.real * stretch, offset.imag / stretch) / radius)


def _arc(place: np.ndarray, middle: complex, half_angle: float) -> np.ndarray:
    return np.abs(np.angle(place / middle)) < half_angle


def _center(rng: Generator, place: np.ndarray) -> np.ndarray:
    return _blob(rng, place, rng.uniform(0, 0.05) * _direction(rng), 0.1, 0.38)


def _donut(rng: Generator, place: np.ndarray) -> np.ndarray:
    off_ring = np.abs(np.abs(place - rng.uniform(0, 0.07) * _direction(rng)) - rng.uniform(0.36, 0.6))
    ring = _patch(rng, off_ring / max(rng.uniform(0.07, 0.17), 0.7 * _pitch(place)))
    return ring * _arc(place, _direction(rng), rng.uniform(2.5, 4.5))


def _edge_loc(rng: Generator, place: np.ndarray) -> np.ndarray:
    if rng.random() < 0.5:
        return _blob(rng, place, rng.uniform(0.9, 0.97) * _direction(rng), 0.17, 0.4)
    depth = max(rng.uniform(0.06, 0.22), 1.5 * _pitch(place))
    return _patch(rng, np.abs(1 - np.abs(place)) / depth) * _arc(place, _direction(rng), rng.uniform(0.3, 1))


def _edge_ring(rng: Generator, place: np.ndarray) -> np.ndarray:
    depth = max(rng.uniform(0.02, 0.12), 1.1 * _pitch(place))
    return _patch(rng, np.abs(1 - np.abs(place)) / depth) * _arc(place, _direction(rng), rng.uniform(2.7, 5))


def _loc(rng: Generator, place: np.ndarray) -> np.ndarray:
    return _blob(rng, place, rng.uniform(0.35, 0.6) * _direction(rng), 0.08, 0.24)


def _scratch(rng: Generator, place: np.ndarray) -> np.ndarray:
    """A straight or bent line, one die wide or, on a fine grid, sometimes wider."""
    height, width = place.shape
    length = rng.uniform(min(max(0.5, 7 * _pitch(place)), 1.2), 1.8)
    along = np.linspace(-0.5, 0.5, 4 * max(height, width)) * length
    bend = rng.uniform(-0.6, 0.6) * (rng.random() < 0.6)
    path = rng.uniform(0, 0.55) * _direction(rng) + (along + 1j * bend * along**2) * _direction(rng)
    points = np.stack([(path.imag + 1) / 2 * height, (path.real + 1) / 2 * width])
    if rng.random() < 0.7:  # a die for each step along the longer axis: neighbours touch at corners only
        steps = np.abs(np.diff(points, prepend=points[:, :1])).max(0).cumsum().astype(int)
        points = points[:, np.unique(steps, return_index=True)[1]]
    chance = np.zeros(place.shape)
    for offset in range(1 if rng.random() < 0.7 else 1 + min(height, width) // 60):
        rows, columns = np.floor(points).astype(int) + np.array([[offset // 2], [(offset + 1) // 2]])
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        chance[rows[inside], columns[inside]] = min(1, rng.uniform(0.85, 1.3))
    return chance


_CHANCES: dict[str, Callable[[Generator, np.ndarray], np.ndarray | float]] = {
    "Center": _center,
    "Donut": _donut,
    "Edge-Loc": _edge_loc,
    "Edge-Ring": _edge_ring,
    "Loc": _loc,
    "Near-full": lambda rng, place: min(1, rng.uniform(0.8, 1.02)),
    "Random": lambda rng, place: rng.uniform(0.38, 0.6),
    "Scratch": _scratch,
    "none": lambda rng, place: 0.0,
}


def simulate_wafer(rng: Generator, pattern: str, dies: float, aspect: float, background: float) -> Cells:
    """A round wafer of about `dies` dies, each `aspect` times as wide as high, of which `background` fail anyway."""
    across = np.sqrt(4 * dies / np.pi)
    rows, columns = ((np.arange(n) + 0.5) / n * 2 - 1 for n in (round(across * aspect**s) for s in (0.5, -0.5)))
    place = columns + 1j * rows[:, None]
    on_wafer = np.abs(place) <= 1
    if rng.random() < 0.25:  # a flat
        on_wafer &= (place * 1j ** rng.integers(4)).real < rng.uniform(0.88, 0.97)
    if rng.random() < 0.25:  # test structures in place of dies
        on_wafer &= rng.random(place.shape) > rng.uniform(0, 0.02)
    failed = rng.random(place.shape) > (1 - background) * (1 - _CHANCES[pattern](rng, place))
    return (on_wafer * (1 + failed)).astype(np.uint8)


def simulate(
    count: int, seed: int, patterns: Sequence[str] = PATTERNS, dies: tuple[int, int] = (150, 20_000)
) -> Iterator[WaferMap]:
    """Labelled wafers, the patterns in turn. A lot shares its die count, die shape and typical yield."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        lot, slot = divmod(index, _WAFERS_A_LOT)
        if not slot:
            size = _log_uniform(rng, *dies)
            aspect = _log_uniform(rng, 1 / 3, 3) ** (rng.random() * min(1, size / 400))
            # On a coarse grid, heavy scatter forms patterns by chance.
            typical = _log_uniform(rng, 0.002, min(0.15, size / 4000))
        pattern = patterns[index % len(patterns)]
        cells = simulate_wafer(rng, pattern, size, aspect, typical * max(0, rng.uniform(-0.1, 1.5)))
        yield WaferMap(cells, "simulated", index, f"SIM{seed}-{lot + 1:03}", str(slot + 1), pattern)
