"""The FA paper's experiments and figures.

Lobnig, Burmer and Schekotihin, "Detection of Failure Analysis Methods with Image Classification".
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any


@dataclass(frozen=True)
class Trial:
    """Train on four fifths of the first `labs` labs; test on their other fifth, or on all of the next lab."""

    labs: int
    on_next_lab: bool
    paper_accuracy: float | None
    design: dict[str, Any] = field(default_factory=dict)
    recipe: dict[str, Any] = field(default_factory=dict)
    looks_ahead: bool = False
    """Whether it is scored on the next lab as well."""


_ablation = partial(Trial, 1, False, looks_ahead=True)


EXPERIMENTS = {
    "1": Trial(1, False, 0.94),
    "2": Trial(1, True, 0.66),
    "3": Trial(2, False, 0.91),
    "4": Trial(2, True, 0.82),
    "5": Trial(3, False, 0.93, recipe={"epochs": 30}),
}
ABLATIONS = {
    "fusion": _ablation(0.94),
    "scratch": _ablation(None, {"pretrained": False}),
    "frozen": _ablation(0.91, {"frozen": True, "metadata": False}),
    "pixels-alone": _ablation(0.93, {"metadata": False}),
    "unweighted": _ablation(None, {"metadata": False}, {"balanced": False}),
    "metadata-alone": _ablation(
        0.86, {"backbone": None, "hidden": (128,), "dropout": 0}, {"learning_rate": 1e-3, "epochs": 50}
    ),
    "one-layer": _ablation(0.96, {"hidden": (), "dropout": 0}, {"augment": False}),
}
"""As in the paper, freezing and the loss's weights are tried on pixels alone."""
