"""The nearest wafers in a history."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from wafer_jax.wafer.classifier import WaferClassifier, chunks
from wafer_jax.wafer.map import WaferMap

_QUERIES_AT_ONCE = 1024


def find_similar(
    classifier: WaferClassifier, queries: Sequence[WaferMap], history: Iterable[WaferMap], top: int
) -> Iterator[dict[str, Any]]:
    """Each query's `top` matches, best first. A wafer never matches itself; `history` is read once, in chunks."""
    wanted = np.concatenate([classifier.run(classifier.render(chunk)).embeddings for chunk in chunks(queries)])
    query_at = {wafer.origin(): row for row, wafer in enumerate(queries)}
    best, matches = np.full((len(queries), top), -np.inf), np.full((len(queries), top), None)
    for chunk in chunks(history):
        seen = classifier.assess(classifier.render(chunk))
        patterns = (classifier.card.classes[number] for number in seen.probabilities.argmax(1))
        found = np.array([{**wafer.identity(), "pattern": p} for wafer, p in zip(chunk, patterns, strict=True)])
        as_query = np.array([query_at.get(wafer.origin(), -1) for wafer in chunk])
        for rows in np.array_split(np.arange(len(queries)), len(queries) // _QUERIES_AT_ONCE + 1):
            likeness = np.where(rows[:, None] == as_query, -np.inf, wanted[rows] @ seen.embeddings.T)
            scores = np.hstack([best[rows], likeness])
            keep = np.argsort(-scores, 1, kind="stable")[:, :top]
            best[rows] = np.take_along_axis(scores, keep, 1)
            earlier = np.take_along_axis(matches[rows], np.minimum(keep, top - 1), 1)
            matches[rows] = np.where(keep < top, earlier, found[np.maximum(keep - top, 0)])
    for query, scores, row in zip(queries, best, matches, strict=True):
        asked = {f"query_{field}": value for field, value in query.identity().items()}
        for rank, (score, match) in enumerate(zip(scores, row, strict=True), 1):
            if np.isfinite(score):
                yield {**asked, "rank": rank, **match, "likeness": round(float(score), 4)}
