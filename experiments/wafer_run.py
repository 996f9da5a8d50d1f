"""One model with one seed: train it, test it, and write its folder."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

from experiments import wafer_paper
from experiments.run_files import Metrics, Tested, write_run
from experiments.summary import SCORES
from experiments.wafer_classical import CLASSICAL
from experiments.wafer_results import notices, tables
from wafer_jax.cli.console import say
from wafer_jax.cli.progress import training_progress
from wafer_jax.evaluation.metrics import score, share_weights
from wafer_jax.models import IMAGENET
from wafer_jax.training.devices import describe
from wafer_jax.training.loop import Session, best_epoch
from wafer_jax.training.model_folder import model_hash
from wafer_jax.training.pretrained import imagenet_variables, overlay
from wafer_jax.training.run_folder import CHECKPOINTS
from wafer_jax.wafer.fit import Setup, class_numbers, fit
from wafer_jax.wafer.map import WaferMap
from wafer_jax.wafer.pictures import map_picture
from wafer_jax.wafer.splits import Split

_PARTS = ("train", "validation", "test")


@dataclass(frozen=True)
class Maps:
    """The labelled wafers. Simulated ones have no `source`."""

    wafers: Sequence[WaferMap]
    source: str | None
    digest: str
    unlabelled: int


@dataclass(frozen=True)
class Run:
    """What to train, and on what. A classical model has no `setup`."""

    maps: Maps
    protocol: str
    seed: int
    split: Split
    model: str
    setup: Setup | None
    weights: Path | None
    feed: str

    @property
    def name(self) -> str:
        """Its row in a table."""
        return self.model + "-scratch" * (self.model in IMAGENET and not self.weights)

    def identity(self) -> dict[str, Any]:
        """All that decides the result."""
        setup = asdict(self.setup) if self.setup else {"model": self.model, "recipe": None}
        pretrained = self.weights and model_hash(self.weights)
        return {
            "data_hash": self.maps.digest,
            "protocol": self.protocol,
            "seed": self.seed,
            **setup,
            "pretrained": pretrained,
        }


def _network(run: Run, setup: Setup, folder: Path) -> tuple[np.ndarray, Metrics]:
    split, wafers = run.split, run.maps.wafers
    start_from = None
    if run.weights:
        start_from = partial(overlay, trained=imagenet_variables(run.model, run.weights, setup.recipe.image_size))
    with training_progress(folder.name) as on_progress:
        session = Session(folder / CHECKPOINTS, run.feed, on_progress=on_progress)
        classifier, history = fit(wafers, split, setup, run.seed, session, start_from)
    if not jax.process_index():
        classifier.save(folder / "model")
    images, labels = setup.examples(wafers, split.test, split.classes)
    seen = classifier.assess(images)
    single_view = score(labels, seen.first_probabilities, split.classes, split.shares)
    return seen.probabilities, {
        "paper_recipe": setup.recipe == wafer_paper.RECIPES.get(run.model) and run.name == run.model,
        "without_flips": {name: single_view[name] for name in SCORES} if classifier.card.flips else None,
        "parameters": sum(weights.size for weights in jax.tree.leaves(classifier.variables["params"])),
        "best_epoch": best_epoch(history) + 1,
        "train_seconds": history[-1]["seconds"],
        "history": history,
    }


def _classical(run: Run) -> tuple[np.ndarray, Metrics]:
    from wafer_jax.wafer.features import features

    split, wafers, began = run.split, run.maps.wafers, time.monotonic()
    labels = class_numbers(wafers, split.train, split.classes)
    estimator = CLASSICAL[run.model](run.seed).fit(features([wafers[row].cells for row in split.train]), labels)
    seconds, probabilities = time.monotonic() - began, np.zeros((len(split.test), len(split.classes)))
    probabilities[:, estimator.classes_] = estimator.predict_proba(features([wafers[row].cells for row in split.test]))
    return probabilities, {"paper_recipe": True, "parameters": None, "train_seconds": seconds, "history": []}


def carry_out(run: Run, folder: Path, _sweep: Path) -> None:
    """Train or resume."""
    split, wafers, classes = run.split, run.maps.wafers, run.split.classes
    say(f"{run.name}, seed {run.seed}: {len(split.train):,} maps to train on, in {folder}")
    probabilities, training = _network(run, run.setup, folder) if run.setup else _classical(run)
    if jax.process_index():
        return
    labels = class_numbers(wafers, split.test, classes)
    parts = {part: [wafers[row].index for row in getattr(split, part)] for part in _PARTS}
    metrics = {
        "name": run.name,
        "data": run.maps.source or "simulated",
        "simulated": not run.maps.source,
        **run.identity(),
        **score(labels, probabilities, classes, split.shares),
        "natural_shares": split.shares is not None,
        "maps": {**{part: len(rows) for part, rows in parts.items()}, "unlabelled": run.maps.unlabelled},
        **describe(),
        **training,
    }
    weights = share_weights(labels, classes, split.shares)
    tested = Tested(
        parts["test"], labels, probabilities, classes, lambda i: map_picture(wafers[split.test[i]].cells), weights
    )
    title = f"{run.name} on {Path(metrics['data']).name} maps"
    write_run(folder, metrics, tested, parts, title=title, notices=notices([metrics]), tables=tables([metrics]))
