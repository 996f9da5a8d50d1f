"""Search among embeddings, by cosine."""

import numpy as np

_NEIGHBOURS = 3


def unit(embeddings: np.ndarray) -> np.ndarray:
    """Each row at length 1, so that a product of two rows is their likeness."""
    embeddings = embeddings.astype(np.float32)
    return embeddings / np.maximum(np.linalg.norm(embeddings, axis=-1, keepdims=True), 1e-12)


def novelty(embeddings: np.ndarray, references: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """The mean cosine distance from each unit embedding to its three nearest unit references.

    With `groups`, the embeddings are the references themselves, and none is measured from its own group.
    """
    nearest, distances = min(_NEIGHBOURS, len(references)), []
    for rows in np.array_split(np.arange(len(embeddings)), len(embeddings) // 1024 + 1):
        likeness = embeddings[rows] @ references.T
        if groups is not None:
            likeness[groups[rows, None] == groups] = np.nan
        distances.append(1 + np.partition(-likeness, nearest - 1)[:, :nearest].mean(1))
    return np.concatenate(distances)


def balanced_sample(labels: np.ndarray, most: int, seed: int) -> np.ndarray:
    """At most `most` rows, taken from each class in turn so that rare classes are covered too."""
    order = np.random.default_rng(seed).permutation(len(labels))
    rank = np.empty(len(labels), int)
    for label in np.unique(labels):
        rows = order[labels[order] == label]
        rank[rows] = np.arange(len(rows))
    return np.sort(np.argsort(rank, kind="stable")[:most])
