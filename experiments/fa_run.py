"""One FA experiment with one seed: train, test, and write its folder."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

from experiments.fa_paper import Trial
from experiments.fa_results import notices, tables
from experiments.run_files import Tested, write_run
from wafer_jax.cli.console import say
from wafer_jax.cli.progress import training_progress
from wafer_jax.errors import InputError
from wafer_jax.fa.canvas import Decoded
from wafer_jax.fa.classifier import Design, Known
from wafer_jax.fa.fit import fit_fusion, score_fusion, split
from wafer_jax.fa.report import thumbnail
from wafer_jax.fa.taxonomy import Taxonomy
from wafer_jax.training.devices import describe
from wafer_jax.training.loop import Session
from wafer_jax.training.model_folder import model_hash
from wafer_jax.training.recipe import Recipe
from wafer_jax.training.run_folder import CHECKPOINTS, fingerprint


@dataclass(frozen=True)
class Archive:
    """The labelled images. Generated ones have no `source`."""

    source: Path | None
    digest: str
    taxonomy: Taxonomy
    decoded: Decoded
    images: Known
    labs: np.ndarray
    """Of each image."""

    def parts(self, labs: int, seed: int) -> tuple[np.ndarray, ...]:
        """Rows of the first labs to train on and to test, and those of the next lab that share no group with them."""
        place = np.unique(self.labs, return_inverse=True)[1]
        rows = np.flatnonzero(place < labs)
        train, test = (rows[part] for part in split(self.images.take(rows), seed))
        return train, test, np.flatnonzero((place == labs) & ~np.isin(self.images.groups, self.images.groups[train]))


@dataclass(frozen=True)
class Run:
    """What to train, and on what."""

    archive: Archive
    name: str
    trial: Trial
    seed: int
    design: Design
    recipe: Recipe
    paper_recipe: bool
    weights: Path | None
    feed: str

    def training(self) -> dict[str, Any]:
        """All that decides the weights."""
        return {
            "data_hash": self.archive.digest,
            "labs": self.trial.labs,
            "seed": self.seed,
            "design": asdict(self.design),
            "recipe": asdict(self.recipe),
            "pretrained": self.weights and model_hash(self.weights),
        }

    def rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """To train on, to test, and of a next lab to score as well."""
        train, test, next_lab = self.archive.parts(self.trial.labs, self.seed)
        test = next_lab if self.trial.on_next_lab else test
        if not len(test):
            raise InputError(f"{self.name} has no images to test on: they are too few, or all in one group")
        return train, test, next_lab if self.trial.looks_ahead else next_lab[:0]


def carry_out(run: Run, folder: Path, sweep: Path) -> None:
    """Train or resume. Runs that differ only in their test set share a checkpoint, and so train once."""
    archive, (train, test, next_lab) = run.archive, run.rows()
    say(f"{run.name}, seed {run.seed}: {len(train):,} images to train on, in {folder}")
    with training_progress(run.name) as on_progress:
        session = Session(sweep / CHECKPOINTS / fingerprint(run.training()), run.feed, on_progress=on_progress)
        classifier, history = fit_fusion(
            archive.decoded,
            train,
            run.design,
            run.recipe,
            archive.taxonomy,
            seed=run.seed,
            session=session,
            weights=run.weights,
        )
    if jax.process_index():
        return
    labels, probabilities, classes, scores = score_fusion(classifier, archive.decoded, test)
    ahead = score_fusion(classifier, archive.decoded, next_lab) if len(next_lab) else None
    metrics = {
        "name": run.name,
        "data": str(archive.source or "generated"),
        "simulated": not archive.source,
        "model": run.design.backbone,
        "protocol": "next lab" if run.trial.on_next_lab else "80/20 by group",
        **run.training(),
        "paper_recipe": run.paper_recipe,
        "paper_accuracy": run.trial.paper_accuracy if archive.source else None,
        "trained_on": np.unique(archive.labs[train]).tolist(),
        "tested_on": np.unique(archive.labs[test]).tolist(),
        "images": {"train": len(train), "test": len(test)},
        **scores,
        "next_lab": ahead and ahead.scores["accuracy"],
        "best_epoch": len(history),
        "train_seconds": history[-1]["seconds"],
        **describe(),
        "history": history,
    }
    classifier.save(folder / "model")
    parts = {
        part: [archive.decoded.records[row].row for row in rows] for part, rows in (("train", train), ("test", test))
    }
    tested = Tested(
        parts["test"], labels, probabilities, classes, lambda i: thumbnail(archive.decoded.middles(test[[i]])[0])
    )
    title = f"{run.name} on {Path(metrics['data']).name} images"
    write_run(folder, metrics, tested, parts, title=title, notices=notices([metrics]), tables=tables([metrics]))
