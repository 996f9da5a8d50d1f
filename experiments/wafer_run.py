"""One model with one seed: train it, test it, and write its folder."""

import csv
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

from experiments import wafer_paper
from experiments.wafer_results import notices, run_tables
from wafer_jax.cli.console import say
from wafer_jax.cli.progress import training_progress
from wafer_jax.evaluation import plots
from wafer_jax.evaluation.metrics import score, share_weights
from wafer_jax.evaluation.page import render_page
from wafer_jax.files.spreadsheet import as_text
from wafer_jax.files.whole import write_whole
from wafer_jax.training.devices import describe
from wafer_jax.training.loop import Session, best_epoch
from wafer_jax.wafer.fit import Setup, fit
from wafer_jax.wafer.map import WaferMap
from wafer_jax.wafer.pictures import map_picture
from wafer_jax.wafer.splits import Split

_MISTAKES_SHOWN = 24
_PARTS = ("train", "validation", "test")


@dataclass(frozen=True)
class Run:
    """What to train, and on what. Simulated maps have no `data`."""

    data: str | None
    data_hash: str
    unlabelled: int
    protocol: str
    seed: int
    setup: Setup
    split: Split

    @property
    def name(self) -> str:
        """Its folder among several runs."""
        return f"{self.setup.model}-seed{self.seed}"

    def identity(self) -> dict[str, Any]:
        """All that decides the result."""
        return {
            "data_hash": self.data_hash,
            "protocol": self.protocol,
            "seed": self.seed,
            **asdict(self.setup),
        }


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *([as_text(value) for value in row] for row in rows)])


def carry_out(run: Run, wafers: Sequence[WaferMap], feed: str, folder: Path) -> None:
    """Train or resume. `metrics.json` is written last, and marks the run as finished."""
    if (folder / "metrics.json").exists():
        say(f"{run.name}: already finished in {folder}")
        return
    split, classes = run.split, run.split.classes
    say(f"{run.name}: {len(split.train):,} maps to train on, {run.setup.recipe.epochs} epochs, in {folder}")
    with training_progress(run.name) as on_progress:
        session = Session(folder / "checkpoints", feed, on_progress=on_progress)
        classifier, history = fit(wafers, split, run.setup, run.seed, session)
    if jax.process_index():
        return
    images, labels = run.setup.examples(wafers, split.test, classes)
    seen = classifier.assess(images)
    single_view = score(labels, seen.first_probabilities, classes, split.shares)
    metrics = {
        "data": run.data or "simulated",
        "simulated": not run.data,
        **run.identity(),
        "paper_recipe": run.setup.recipe == wafer_paper.RECIPE,
        **score(labels, seen.probabilities, classes, split.shares),
        "without_flips": {name: single_view[name] for name in wafer_paper.SCORES} if classifier.card.flips else None,
        "natural_shares": split.shares is not None,
        "maps": {**{part: len(getattr(split, part)) for part in _PARTS}, "unlabelled": run.unlabelled},
        "parameters": sum(weights.size for weights in jax.tree.leaves(classifier.variables["params"])),
        "best_epoch": best_epoch(history) + 1,
        "train_seconds": history[-1]["seconds"],
        **describe(),
        "history": history,
    }
    tested = [wafers[row] for row in split.test]
    answers = [
        {
            "row": wafer.index,
            "label": wafer.label,
            "predicted": classes[p.argmax()],
            "confidence": round(p.max(), 6),
        }
        for wafer, p in zip(tested, seen.probabilities, strict=True)
    ]
    _write_csv(folder / "predictions.csv", [*answers[0]], ([*answer.values()] for answer in answers))
    parts = sorted((wafers[row].index, part) for part in _PARTS for row in getattr(split, part))
    _write_csv(folder / "split.csv", ("row", "split"), parts)
    classifier.save(folder / "model")
    by_confidence = np.argsort(-seen.probabilities.max(1))
    wrong = [i for i in by_confidence if answers[i]["label"] != answers[i]["predicted"]][:_MISTAKES_SHOWN]
    weights = share_weights(labels, classes, split.shares)
    page = render_page(
        "experiment.html",
        title=f"{run.setup.model} on {Path(metrics['data']).name} maps",
        notices=notices([metrics]),
        tables=run_tables(metrics),
        figures=[
            {"Learning curves": plots.learning_curves(history, metrics["best_epoch"])},
            {
                "Confusion matrix": plots.confusion(metrics["confusion"], classes),
                "ROC curves": plots.roc_curves(labels, seen.probabilities, classes, weights),
            },
        ],
        mistakes=[{**answers[i], "picture": map_picture(tested[i].cells)} for i in wrong],
        runs=[],
        settings={name: metrics[name] for name in ("protocol", "seed", "maps", "recipe", "device", "versions")},
    )
    write_whole(folder / "report.html", page)
    write_whole(folder / "metrics.json", json.dumps(metrics, indent=2))
