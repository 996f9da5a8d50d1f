"""A new model's scores, on stdout."""

from typing import Any

from wafer_jax.cli.console import print_table
from wafer_jax.evaluation.metrics import class_table


def print_scores(scores: dict[str, Any], held_out: str) -> None:
    """By class, then in all."""
    print_table(class_table(scores))
    low, high = scores["accuracy_interval"]
    print(
        f"\nOn held-out {held_out}: accuracy {scores['accuracy']:.1%} (95% interval: {low:.1%} to {high:.1%}),", end=" "
    )
    print(f"macro F1 {scores['macro_f1']:.1%}")
