"""From the FA command's options to its runs."""

import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from experiments.fa_paper import ABLATIONS, EXPERIMENTS, Trial
from experiments.fa_results import notices, tables
from experiments.fa_run import Archive, Run, carry_out
from experiments.sweep import Job, present, run_all
from wafer_jax.cli.console import Failures, say
from wafer_jax.errors import InputError, choose
from wafer_jax.fa.canvas import decode
from wafer_jax.fa.classifier import Design
from wafer_jax.fa.fit import PAPER_RECIPE, describe_images
from wafer_jax.fa.records import Messages, labelled_records, merge_rare
from wafer_jax.fa.simulator import write_archive
from wafer_jax.fa.taxonomy import FEWEST_IMAGES, Taxonomy
from wafer_jax.models import check_fits
from wafer_jax.training.devices import join_hosts
from wafer_jax.training.feed import FEEDS
from wafer_jax.training.pretrained import weights_file
from wafer_jax.training.run_folder import fingerprint

_GENERATED_EACH, _GENERATED_RECIPE = 25, {"image_size": 64, "batch_size": 32, "epochs": 12}


@dataclass(frozen=True)
class Settings:
    """What the command changes in every run."""

    backbone: str
    pretrained: bool
    weights: Path | None
    recipe: dict[str, Any]
    feed: str


def _trials(listed: str) -> dict[str, Trial]:
    sets = {"ablations": [*ABLATIONS], "all": [*EXPERIMENTS, *ABLATIONS]}
    names = [name for word in listed.lower().replace(" ", "").split(",") for name in sets.get(word, [word])]
    return {
        "experiment-" * name.isdigit() + name: choose("experiment", name, EXPERIMENTS | ABLATIONS) for name in names
    }


def _read(data: Path | None, taxonomy: Taxonomy, size: int, messages: Messages) -> Archive:
    with tempfile.TemporaryDirectory() as scratch:
        source = data or write_archive(Path(scratch), _GENERATED_EACH)
        decoded = decode(labelled_records(source, taxonomy, messages), size, messages)
    decoded = decoded._replace(records=merge_rare(decoded.records, taxonomy, FEWEST_IMAGES, messages))
    images, labs = (
        describe_images(decoded.records, decoded.digests),
        [record.lab or "unnamed" for record in decoded.records],
    )
    contents = {"images": [part.tolist() for part in images], "headers": decoded.headers, "labs": labs}
    say(f"{data or 'generated'}: {len(labs):,} images of {len({*images.methods})} methods from {len({*labs})} lab(s)")
    return Archive(data, fingerprint(contents), taxonomy, decoded, images, np.array(labs))


def _run(archive: Archive, name: str, trial: Trial, seed: int, settings: Settings) -> Run:
    design = replace(Design(settings.backbone, settings.pretrained), **trial.design)
    paper = replace(PAPER_RECIPE, **trial.recipe)
    recipe = replace(paper, **settings.recipe)
    unchanged = recipe == paper and design == replace(Design(), **trial.design)
    weights = (settings.weights or weights_file(design.backbone)) if design.backbone and design.pretrained else None
    run = Run(archive, name, trial, seed, design, recipe, unchanged, weights, settings.feed)
    run.rows()
    return run


def sweep(
    data: Path | None, taxonomy: Path | None, listed: str | None, seeds: range, settings: Settings, out: Path | None
) -> None:
    """Run each experiment with each seed. Everything is checked before the first one trains."""
    join_hosts()
    if not data:
        settings = replace(settings, recipe=_GENERATED_RECIPE | settings.recipe)
    trials, size = (
        _trials(listed or ("1,2,3,4,5" if data else "1,2")),
        replace(PAPER_RECIPE, **settings.recipe).image_size,
    )
    choose("input", settings.feed, FEEDS)
    check_fits(settings.backbone, size)
    failures = Failures()
    archive = _read(data, Taxonomy.load(taxonomy), size, Messages(say, failures.fail))
    labs = len({*archive.labs})
    if beyond := [name for name, trial in trials.items() if trial.labs + trial.on_next_lab > labs]:
        if listed:
            raise InputError(f"the manifest's lab column names {labs} lab(s): too few for {', '.join(beyond)}")
        say(f"left out, for want of labs in a manifest's lab column: {', '.join(beyond)}")
    runs = [
        _run(archive, name, trials[name], seed, settings) for name in trials if name not in beyond for seed in seeds
    ]
    jobs = [Job(f"{r.name}-seed{r.seed}", {"name": r.name, **r.training()}, partial(carry_out, r)) for r in runs]
    shared = {"data_hash": archive.digest, "backbone": settings.backbone, "changes": settings.recipe}
    present(*run_all(jobs, shared, f"fa-{data.stem if data else 'generated'}", out), tables, notices)
    failures.finish()
