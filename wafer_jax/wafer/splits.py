"""Which maps train, validate and test."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wafer_jax.errors import InputError
from wafer_jax.evaluation.folds import fifths, link
from wafer_jax.wafer.map import PATTERNS, WaferMap
from wafer_jax.wafer.render import trim

Rows = np.ndarray

NATURAL_COUNTS = dict(zip(PATTERNS, (4294, 555, 5189, 9680, 3593, 149, 866, 1193, 147431), strict=True))
"""Of all WM-811K's labelled maps."""
PAPER_MAPS_A_CLASS = 500
FEWEST_MAPS_A_CLASS = 5


@dataclass(frozen=True)
class Split:
    """Positions in a list of labelled wafers."""

    classes: tuple[str, ...]
    train: Rows
    validation: Rows
    test: Rows
    shares: dict[str, int] | None = None
    """The class counts at which to score, where they are not the test set's own."""


def _require(wafers: Sequence[WaferMap], classes: Sequence[str], needed: int) -> None:
    counts = Counter(wafer.label for wafer in wafers)
    if short := [f"{name} has {counts[name]}" for name in classes if counts[name] < needed]:
        raise InputError(f"too few maps: each class needs {needed}, but {', '.join(short)}")


def _content(wafer: WaferMap) -> tuple[tuple[int, ...], bytes]:
    cells = trim(wafer.cells)
    return cells.shape, cells.tobytes()


def _classes(wafers: Sequence[WaferMap]) -> tuple[str, ...]:
    classes = tuple(sorted({str(wafer.label) for wafer in wafers}))
    if len(classes) < 2:
        raise InputError(f"training needs two classes or more, but the labels are only: {', '.join(classes)}")
    _require(wafers, classes, FEWEST_MAPS_A_CLASS)
    return classes


def _keys(wafer: WaferMap) -> list[object]:
    """What a wafer must not share with one in another part."""
    return [_content(wafer)] if wafer.lot is None else [_content(wafer), wafer.lot]


def _hold_out(wafers: Sequence[WaferMap], parts: int, seed: int) -> list[Rows]:
    """Rows to train on, then `parts` held-out fifths: no group is in two, and training has every class."""
    groups = link([_keys(wafer) for wafer in wafers]) if wafers else np.arange(0)
    if (count := len(set(groups))) <= parts:
        raise InputError(f"a split by lot needs {parts + 1} lots that share no identical map, not {count}")
    labels = np.array([wafer.label for wafer in wafers])
    missing = set(labels)
    for held in itertools.combinations(fifths(labels, groups, seed), parts):
        train = np.setdiff1d(np.arange(len(wafers)), np.concatenate(held))
        if not (missing := set(labels) - set(labels[train])):
            return [train, *held]
    raise InputError(f"too few lots to both train on and test {', '.join(sorted(missing))}: add lots")


def paper(wafers: Sequence[WaferMap], seed: int) -> Split:
    """500 different maps of each class but Near-full, 60/20/20 within each class."""
    classes = tuple(name for name in PATTERNS if name != "Near-full")
    rng = np.random.default_rng(seed)
    drawn: dict[str, list[int]] = {name: [] for name in classes}
    seen = set()
    for row in rng.permutation(len(wafers)):
        rows = drawn.get(str(wafers[row].label))
        if rows is not None and len(rows) < PAPER_MAPS_A_CLASS and (key := _content(wafers[row])) not in seen:
            seen.add(key)
            rows.append(row)
    _require([wafers[row] for rows in drawn.values() for row in rows], classes, PAPER_MAPS_A_CLASS)
    borders = [PAPER_MAPS_A_CLASS * 3 // 5, PAPER_MAPS_A_CLASS * 4 // 5]
    train, validation, test = (np.sort(part.ravel()) for part in np.hsplit(np.array([*drawn.values()]), borders))
    return Split(classes, train, validation, test)


def by_lot(wafers: Sequence[WaferMap], seed: int) -> Split:
    """About 60/20/20, with no lot and no identical map in two parts."""
    classes = _classes(wafers)
    train, validation, test = _hold_out(wafers, 2, seed)
    return Split(classes, train, validation, test)


def lots(wafers: Sequence[WaferMap], seed: int) -> Split:
    """`by_lot`, scored at WM-811K's class shares if the classes are WM-811K's."""
    split = by_lot(wafers, seed)
    return replace(split, shares=NATURAL_COUNTS) if set(split.classes) <= set(PATTERNS) else split


def official(wafers: Sequence[WaferMap], seed: int) -> Split:
    """WM-811K's own Training and Test, with a fifth of Training's lots to validate."""
    training, test = (
        [row for row, wafer in enumerate(wafers) if (wafer.official_split or "").lower() == side]
        for side in ("training", "test")
    )
    if not training or not test:
        raise InputError("the official protocol needs an official_split column with Training and Test rows")
    classes = _classes(wafers)
    tested = {key for row in test for key in _keys(wafers[row])}
    training = [row for row in training if tested.isdisjoint(_keys(wafers[row]))]
    train, validation = (np.array(training)[rows] for rows in _hold_out([wafers[row] for row in training], 1, seed))
    return Split(classes, train, validation, np.array(test))


PROTOCOLS: dict[str, Callable[[Sequence[WaferMap], int], Split]] = {
    "paper": paper,
    "lots": lots,
    "official": official,
}
