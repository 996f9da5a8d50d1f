"""Splitting examples so that related ones stay together."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold


def link(keys: Sequence[Iterable[object]]) -> np.ndarray:
    """A group number for each example, the same for all that are joined by shared keys."""
    first: dict[object, int] = {}
    links = [(row, first.setdefault(key, row)) for row, own in enumerate(keys) for key in own]
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), shape=(len(keys),) * 2)
    return connected_components(graph, directed=False)[1]


def fifths(labels: np.ndarray, groups: np.ndarray, seed: int) -> list[np.ndarray]:
    """The rows in five stratified parts of whole groups; in fewer parts, or none, if they are too few."""
    if (parts := min(5, len(set(groups)), int(np.unique_counts(labels).counts.max()))) < 2:
        return []
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a class with under five examples
        folds = StratifiedGroupKFold(parts, shuffle=True, random_state=seed).split(groups, labels, groups)
        return [fold for _, fold in folds if len(fold)]
