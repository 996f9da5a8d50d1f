"""Turning logits into probabilities that can be believed, and choosing when to ask a person."""

import numpy as np
from scipy.special import log_softmax

_RIGHT_WHEN_SURE = 0.996
_SURE_RANGE = (0.6, 0.97)


def fit_temperature(logits: np.ndarray, shift: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The temperature at which `softmax(logits / temperature + shift)` has the least log loss."""

    def loss(temperature: float) -> float:
        return -np.average(
            log_softmax(logits / temperature + shift, 1)[np.arange(len(labels)), labels], 0, weights
        )

    # The floor keeps a small validation set with no mistake in it from making every answer certain.
    return float(min(np.geomspace(0.5, 4, 64), key=loss))


def sure_threshold(probabilities: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The lowest confidence above which 99.6% of answers are right, kept between 0.6 and 0.97."""
    confidence = probabilities.max(1)
    order = np.argsort(-confidence)
    right = np.cumsum((weights * (probabilities.argmax(1) == labels))[order]) / np.cumsum(weights[order])
    return float(np.clip(confidence[order][right >= _RIGHT_WHEN_SURE].min(initial=1), *_SURE_RANGE))
