"""How unlike the training examples an example is."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import entr, softmax

_RIDGE = 0.01


class Familiarity(NamedTuple):
    """Novelty is the log Mahalanobis distance to the nearest class, plus the answer's entropy.

    The distance notices a strange example that gets a confident answer. The entropy notices a new class that lies
    between known ones.
    """

    whitening: np.ndarray
    centres: np.ndarray
    """Of the classes, whitened."""
    spreads: np.ndarray
    """Of the two terms, so that they count alike."""

    @classmethod
    def fit(cls, profiles: np.ndarray, labels: np.ndarray) -> Self:
        """One covariance for all classes."""
        present, place = np.unique(labels, return_inverse=True)
        scale = profiles.std(0) + 1e-3
        centres = np.array([profiles[labels == label].mean(0) for label in present])
        within = ((profiles - centres[place]) / scale).astype(float)
        variances, axes = np.linalg.eigh(within.T @ within / len(within))
        whitening = (axes / np.sqrt(variances + _RIDGE) / scale[:, None]).astype(np.float32)
        return cls(whitening, centres @ whitening, np.ones(2, np.float32))

    def _terms(self, profiles: np.ndarray, logits: np.ndarray) -> np.ndarray:
        whitened = profiles @ self.whitening
        distances = np.min([np.square(whitened - centre).sum(1) for centre in self.centres], 0)
        return np.stack([np.log1p(distances), entr(softmax(logits, 1)).sum(1)], 1)

    def balanced(self, profiles: np.ndarray, logits: np.ndarray, weights: np.ndarray) -> Self:
        """With the spreads of examples that it was not fitted on."""
        terms = self._terms(profiles, logits)
        variances = np.average(np.square(terms - np.average(terms, 0, weights)), 0, weights)
        return self._replace(spreads=np.sqrt(variances + 1e-4).astype(np.float32))

    def novelty(self, profiles: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """Larger is stranger."""
        return (self._terms(profiles, logits) / self.spreads).sum(1)
