"""Search among embeddings, by cosine."""

import numpy as np

_NEIGHBOURS = 3


def unit(embeddings: np.ndarray) -> np.ndarray:
    """Each row at length 1, so that a product of two rows is their likeness."""
    embeddings = embeddings.astype(np.float32)
    return embeddings / np.maximum(np.linalg.norm(embeddings, axis=-1, keepdims=True), 1e-12)


def novelty(embeddings: np.ndarray, references: np.ndarray) -> np.ndarray:
    """The mean cosine distance from each unit embedding to its three nearest unit references."""
    nearest = min(_NEIGHBOURS, len(references))
    parts = np.array_split(embeddings, len(embeddings) // 1024 + 1)
    return np.concatenate([1 - np.partition(part @ references.T, -nearest)[:, -nearest:].mean(1) for part in parts])


def balanced_sample(labels: np.ndarray, most: int, seed: int) -> np.ndarray:
    """At most `most` rows, taken from each class in turn so that rare classes are covered too."""
    order = np.random.default_rng(seed).permutation(len(labels))
    rank = np.empty(len(labels), int)
    for label in np.unique(labels):
        rows = order[labels[order] == label]
        rank[rows] = np.arange(len(rows))
    return np.sort(np.argsort(rank, kind="stable")[:most])
