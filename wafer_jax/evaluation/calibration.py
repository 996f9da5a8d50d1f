"""Turning logits into probabilities that can be believed, and choosing when to ask a person."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

_RIGHT_WHEN_SURE = 0.996
_SURE_RANGE = (0.6, 0.97)


def fit_scaling(
    logits: np.ndarray, labels: np.ndarray, weights: np.ndarray, prior: np.ndarray | None
) -> tuple[float, np.ndarray]:
    """The temperature and shift at which `softmax(logits / temperature + shift)` has the least log loss.

    The shift is drawn towards `prior`. Without one it is zero, and no answer changes.
    """
    start = np.zeros(logits.shape[1]) if prior is None else prior
    weights = weights / weights.mean()

    def loss(fitted: np.ndarray) -> float:
        chances = log_softmax(logits / fitted[0] + start + fitted[1:], 1)[np.arange(len(labels)), labels]
        return (np.square(fitted[1:]).sum() - weights @ chances) / len(labels)

    # The floor keeps a small validation set with no mistake in it from making every answer certain.
    bounds = [(0.5, 5), *[(0, 0) if prior is None else (None, None)] * len(start)]
    fitted = minimize(loss, np.r_[1, 0 * start], bounds=bounds).x
    return float(fitted[0]), start + fitted[1:]


def sure_threshold(probabilities: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The lowest confidence above which 99.6% of answers are right, kept between 0.6 and 0.97."""
    confidence = probabilities.max(1)
    order = np.argsort(-confidence)
    right = np.cumsum((weights * (probabilities.argmax(1) == labels))[order]) / np.cumsum(weights[order])
    return float(np.clip(confidence[order][right >= _RIGHT_WHEN_SURE].min(initial=1), *_SURE_RANGE))
