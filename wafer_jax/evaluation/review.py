"""Why a person should look at an answer."""

from collections.abc import Sequence

import numpy as np


def doubt(noun: str, unfamiliar: bool, probabilities: np.ndarray, classes: Sequence[str], sure: float) -> str | None:
    """The reasons, if there are any."""
    reasons = [f"unlike any {noun} seen in training"] if unfamiliar else []
    if probabilities.max() < sure:
        first, second = (classes[i] for i in np.argsort(-probabilities)[:2])
        reasons.append(f"unsure between {first} and {second}")
    return "; ".join(reasons) or None
