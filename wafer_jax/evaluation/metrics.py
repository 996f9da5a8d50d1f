"""The one metrics function."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support, roc_auc_score

from wafer_jax.evaluation.page import percent


def share_weights(labels: np.ndarray, classes: Sequence[str], shares: Mapping[str, float] | None) -> np.ndarray:
    """A weight for each example that brings the classes to `shares`; all 1 without them."""
    if shares is None:
        return np.ones(len(labels))
    return np.array([shares[name] for name in classes])[labels] / np.bincount(labels)[labels]


def _interval(accuracy: float, weights: np.ndarray) -> list[float]:
    """Wilson's 95% interval, at Kish's effective sample size."""
    spread = 1.96**2 * np.square(weights).sum() / weights.sum() ** 2
    half = np.sqrt(spread * accuracy * (1 - accuracy) + spread**2 / 4)
    return [float((accuracy + spread / 2 + side * half) / (1 + spread)) for side in (-1, 1)]


def score(
    labels: np.ndarray,
    probabilities: np.ndarray,
    classes: Sequence[str],
    shares: Mapping[str, float] | None = None,
) -> dict[str, Any]:
    """Accuracy, and precision, recall, F1 and one-against-the-rest AUC by class and macro-averaged.

    A class with no example is null, left out of the averages, and named in `absent_classes`.
    """
    weights, predicted = share_weights(labels, classes, shares), probabilities.argmax(1)
    numbers, support = np.arange(len(classes)), np.bincount(labels, minlength=len(classes))
    precision, recall, f1, _ = precision_recall_fscore_support(
        labels, predicted, labels=numbers, average=None, sample_weight=weights, zero_division=0
    )
    per_class: dict[str, Any] = dict.fromkeys(classes)
    for i in np.flatnonzero(support).tolist():
        alone = support[i] == len(labels)
        per_class[classes[i]] = {
            "precision": float(precision[i]),
            "recall": float(recall[i]),
            "f1": float(f1[i]),
            "auc": None if alone else float(roc_auc_score(labels == i, probabilities[:, i], sample_weight=weights)),
            "support": int(support[i]),
        }

    def macro(name: str) -> float | None:
        values = [row[name] for row in per_class.values() if row and row[name] is not None]
        return float(np.mean(values)) if values else None

    accuracy = float(np.average(predicted == labels, weights=weights))
    return {
        "accuracy": accuracy,
        "accuracy_interval": _interval(accuracy, weights),
        "macro_f1": macro("f1"),
        "macro_precision": macro("precision"),
        "macro_recall": macro("recall"),
        "auc": macro("auc"),
        "per_class": per_class,
        "absent_classes": [name for name, row in per_class.items() if row is None],
        "confusion": confusion_matrix(labels, predicted, labels=numbers).tolist(),
    }


class Scored(NamedTuple):
    """A test set's answers, and `score` of them."""

    labels: np.ndarray
    probabilities: np.ndarray
    classes: list[str]
    scores: dict[str, Any]


def score_names(names: Sequence[str] | np.ndarray, logits: np.ndarray, known: Sequence[str]) -> Scored:
    """Score against labels given by name. A class that the model does not know counts, and is always missed."""
    classes = [*known, *sorted({*map(str, names)} - {*known})]
    labels = np.array([classes.index(name) for name in names])
    probabilities = np.pad(softmax(logits, 1), ((0, 0), (0, len(classes) - len(known))))
    return Scored(labels, probabilities, classes, score(labels, probabilities, classes))


def class_table(scores: Mapping[str, Any]) -> list[list[str]]:
    """`score`'s figures by class, as text under a header."""
    rows = [["class", "examples", "precision", "recall", "F1", "AUC"]]
    for name, row in scores["per_class"].items():
        figures = [percent(row and row[key]) for key in ("precision", "recall", "f1", "auc")]
        rows.append([name, f"{row['support'] if row else 0:,}", *figures])
    return rows
