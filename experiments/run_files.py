"""What every run of either paper leaves in its folder."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wafer_jax.evaluation import plots
from wafer_jax.evaluation.page import render_page
from wafer_jax.files.spreadsheet import as_text
from wafer_jax.files.whole import write_whole
from wafer_jax.training.run_folder import write_metrics

Metrics = dict[str, Any]
Tables = dict[str, list[list[str]]]

_MISTAKES_SHOWN = 24
_SETTINGS = ("protocol", "seed", "maps", "images", "design", "recipe", "device", "versions")


@dataclass(frozen=True)
class Tested:
    """The test set, and the model's answers."""

    rows: Sequence[int]
    """Positions in `--data`."""
    labels: np.ndarray
    probabilities: np.ndarray
    classes: Sequence[str]
    picture: Callable[[int], str]
    weights: np.ndarray | None = None


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    csv.writer(text := io.StringIO()).writerows([header, *([as_text(value) for value in row] for row in rows)])
    write_whole(path, text.getvalue())


def write_run(folder: Path, metrics: Metrics, tested: Tested, parts: Mapping[str, Iterable[int]], **page: Any) -> None:
    """`page` has the report's `title`, `notices` and `tables`. `metrics.json` comes last, and marks the end."""
    classes = tested.classes
    answers = [
        {"row": row, "label": classes[label], "predicted": classes[p.argmax()], "confidence": round(float(p.max()), 6)}
        for row, label, p in zip(tested.rows, tested.labels, tested.probabilities, strict=True)
    ]
    _write_csv(folder / "predictions.csv", [*answers[0]], (answer.values() for answer in answers))
    _write_csv(folder / "split.csv", ("row", "split"), sorted((row, part) for part in parts for row in parts[part]))
    by_confidence = np.argsort(-tested.probabilities.max(1))
    wrong = [i for i in by_confidence if answers[i]["label"] != answers[i]["predicted"]][:_MISTAKES_SHOWN]
    figures = [
        {
            "Confusion matrix": plots.confusion(metrics["confusion"], classes),
            "ROC curves": plots.roc_curves(tested.labels, tested.probabilities, classes, tested.weights),
        }
    ]
    if metrics["history"]:
        figures.insert(0, {"Learning curves": plots.learning_curves(metrics["history"], metrics["best_epoch"])})
    report = render_page(
        "experiment.html",
        figures=figures,
        mistakes=[{**answers[i], "picture": tested.picture(i)} for i in wrong],
        runs=[],
        settings={name: metrics[name] for name in _SETTINGS if name in metrics},
        **page,
    )
    write_whole(folder / "report.html", report)
    write_metrics(folder, metrics)
