"""From the wafer command's options to its runs."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from experiments import wafer_paper
from experiments.sweep import Job, present, run_all
from experiments.wafer_classical import CLASSICAL
from experiments.wafer_results import notices, tables
from experiments.wafer_run import Maps, Run, carry_out
from wafer_jax.cli.console import say
from wafer_jax.errors import SettingError, choose
from wafer_jax.models import IMAGENET, MODELS
from wafer_jax.training.devices import join_hosts
from wafer_jax.training.feed import FEEDS
from wafer_jax.training.pretrained import weights_file
from wafer_jax.wafer.fit import Setup, data_hash, default_recipe
from wafer_jax.wafer.simulator import simulate
from wafer_jax.wafer.splits import PROTOCOLS
from wafer_jax.wafer.wm811k import load_labelled

_SIMULATED_MAPS, _SIMULATED_IMAGES_SEEN = 4500, 27_000


def setup_for(model: str, training_maps: int, changes: dict[str, Any], simulated: bool = False) -> Setup:
    """The paper's recipe for the paper's networks, and DieNet's for any other."""
    if model in wafer_paper.RECIPES:
        return Setup(model, "states", replace(wafer_paper.RECIPES[model], **changes))
    recipe = default_recipe(training_maps, _SIMULATED_IMAGES_SEEN) if simulated else default_recipe(training_maps)
    return Setup(model, "areas", replace(recipe, **changes))


def _models(listed: str, changes: dict[str, Any]) -> list[str]:
    names = [*dict.fromkeys(listed.lower().replace(" ", "").split(","))]
    names = [*wafer_paper.FIGURES, "dienet"] if names == ["all"] else names
    for name in names:
        choose("model", name, MODELS | CLASSICAL)
        if name in MODELS:
            setup_for(name, 1, changes)
    return names


def sweep(
    data: str | None,
    model: str,
    protocol: str,
    seeds: range,
    changes: dict[str, Any],
    *,
    from_scratch: bool,
    weights: Path | None,
    feed: str,
    out: Path | None,
) -> None:
    """Run each model with each seed. Everything is checked before the first one trains."""
    join_hosts()
    models = _models(model, changes)
    choose("input", feed, FEEDS)
    make_split = choose("protocol", protocol, PROTOCOLS)
    pretrained = [name for name in models if name in IMAGENET and not from_scratch]
    if weights and len(pretrained) != 1:
        raise SettingError("--weights is for one pretrained model")
    files = {name: weights or weights_file(name) for name in pretrained}
    wafers, unlabelled = load_labelled(data) if data else (list(simulate(_SIMULATED_MAPS, seed=0)), 0)
    say(f"{data or 'simulated'}: {len(wafers):,} labelled maps; {unlabelled:,} unlabelled rows dropped")
    maps, splits = Maps(wafers, data, data_hash(wafers), unlabelled), {seed: make_split(wafers, seed) for seed in seeds}
    jobs = []
    for name in models:
        for seed, split in splits.items():
            setup = setup_for(name, len(split.train), changes, not data) if name in MODELS else None
            run = Run(maps, protocol, seed, split, name, setup, files.get(name), feed)
            jobs.append(Job(f"{run.name}-seed{seed}", run.identity(), partial(carry_out, run)))
    stem = f"{Path(data).stem if data else 'simulated'}-{protocol}-{jobs[0].name if len(jobs) == 1 else 'sweep'}"
    shared = {"data_hash": maps.digest, "protocol": protocol, "changes": changes}
    present(*run_all(jobs, shared, stem, out), tables, notices)
