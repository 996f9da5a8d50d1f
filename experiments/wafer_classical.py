"""The paper's classical baselines, at scikit-learn's usual settings."""

from collections.abc import Callable
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

CLASSICAL: dict[str, Callable[[int], Any]] = {
    "logistic-regression": lambda seed: make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000)),
    "random-forest": lambda seed: RandomForestClassifier(300, n_jobs=-1, random_state=seed),
    "gradient-boosting": lambda seed: HistGradientBoostingClassifier(random_state=seed),
}
"""Each makes an estimator from a seed."""
