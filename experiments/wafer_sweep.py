"""From the command's options to its runs, and their summary."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax

from experiments import wafer_paper
from experiments.wafer_results import notices, overall_table, run_tables, summarise
from experiments.wafer_run import Run, carry_out
from wafer_jax.cli.console import print_table, say
from wafer_jax.errors import choose
from wafer_jax.evaluation.page import render_page
from wafer_jax.files.whole import write_whole
from wafer_jax.models import MODELS
from wafer_jax.training.devices import join_hosts
from wafer_jax.training.feed import FEEDS
from wafer_jax.training.run_folder import claim, fingerprint
from wafer_jax.wafer.fit import Setup, data_hash, default_recipe
from wafer_jax.wafer.simulator import simulate
from wafer_jax.wafer.splits import PROTOCOLS
from wafer_jax.wafer.wm811k import load_labelled

_SIMULATED_MAPS, _SIMULATED_IMAGES_SEEN = 4500, 27_000


def setup_for(model: str, training_maps: int, changes: dict[str, Any], simulated: bool = False) -> Setup:
    """The paper's recipe for the paper's models, and DieNet's for any other."""
    if model in wafer_paper.FIGURES:
        return Setup(model, "states", replace(wafer_paper.RECIPE, **changes))
    recipe = default_recipe(training_maps, _SIMULATED_IMAGES_SEEN) if simulated else default_recipe(training_maps)
    return Setup(model, "areas", replace(recipe, **changes))


def sweep(
    data: str | None,
    model: str,
    protocol: str,
    seeds: range,
    changes: dict[str, Any],
    feed: str,
    out: Path | None,
) -> None:
    """Run each model with each seed. Everything is checked before the first one trains."""
    join_hosts()
    models = [*MODELS] if model.lower() == "all" else [*dict.fromkeys(model.lower().replace(" ", "").split(","))]
    for name in models:
        setup_for(name, 1, changes)
    choose("input", feed, FEEDS)
    make_split = choose("protocol", protocol, PROTOCOLS)
    wafers, unlabelled = load_labelled(data) if data else (list(simulate(_SIMULATED_MAPS, seed=0)), 0)
    say(f"{data or 'simulated'}: {len(wafers):,} labelled maps; {unlabelled:,} unlabelled rows dropped")
    digest, splits = data_hash(wafers), {seed: make_split(wafers, seed) for seed in seeds}
    runs = [
        Run(
            data,
            digest,
            unlabelled,
            protocol,
            seed,
            setup_for(name, len(split.train), changes, not data),
            split,
        )
        for name in models
        for seed, split in splits.items()
    ]
    several = len(runs) > 1
    identity = {"data_hash": digest, "protocol": protocol, "changes": changes} if several else runs[0].identity()
    stem = f"{Path(data).stem if data else 'simulated'}-{protocol}-{'-'.join(models) if several else runs[0].name}"
    out = out or Path("runs") / f"{stem}-{fingerprint({**identity, 'seeds': [*seeds]})}"
    with claim(out, identity):
        if several:
            for run in runs:
                with claim(out / run.name, run.identity()):
                    carry_out(run, wafers, feed, out / run.name)
        else:
            carry_out(runs[0], wafers, feed, out)
        if not jax.process_index():
            _present(out, [run.name for run in runs] if several else [])


def _present(out: Path, folders: list[str]) -> None:
    """Print the results, and write the summary if there are several runs' `folders`."""
    results = [json.loads((out / folder / "metrics.json").read_text(encoding="utf-8")) for folder in folders or ["."]]
    tables = {"Test scores": overall_table(results)} if folders else run_tables(results[0])
    if folders:
        write_whole(out / "summary.json", json.dumps(summarise(results), indent=2))
        page = render_page(
            "experiment.html",
            title=f"{len(results)} runs on {results[0]['data']} maps",
            notices=notices(results),
            tables=tables,
            figures=[],
            mistakes=[],
            runs=folders,
            settings={name: results[0][name] for name in ("protocol", "data_hash", "device", "versions")},
        )
        write_whole(out / "report.html", page)
    for rows in tables.values():
        print()
        print_table(rows)
    print("", *notices(results), f"Report: {out / 'report.html'}", sep="\n")
