"""Carrying out runs, each in its folder, and presenting them together."""

import json
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax

from experiments.run_files import Metrics, Tables
from experiments.summary import by_name, summarise
from wafer_jax.cli.console import print_table, say
from wafer_jax.evaluation import plots
from wafer_jax.evaluation.page import render_page
from wafer_jax.files.whole import write_whole
from wafer_jax.training.run_folder import carry_out_once, claim, fingerprint, read_metrics


class Job(NamedTuple):
    """One run."""

    name: str
    identity: dict[str, Any]
    """All that decides its result."""
    carry_out: Callable[[Path, Path], None]
    """Given its own folder, and that of the whole sweep."""


def run_all(jobs: Sequence[Job], shared: dict[str, Any], stem: str, out: Path | None) -> tuple[Path, list[str]]:
    """Skip the finished, and resume the rest. Returns the folder and, if there are several runs, theirs in it."""
    several = len(jobs) > 1
    out = out or Path("runs") / f"{stem}-{fingerprint({job.name: job.identity for job in jobs})}"
    with claim(out, shared) if several else nullcontext():
        for job in jobs:
            folder = out / job.name if several else out
            if not carry_out_once(folder, job.identity, partial(job.carry_out, folder, out)):
                say(f"{job.name}: already finished in {folder}")
    return out, [job.name for job in jobs] * several


def present(
    out: Path,
    folders: list[str],
    tables: Callable[[list[Metrics]], Tables],
    notices: Callable[[list[Metrics]], list[str]],
) -> None:
    """Print the results, and write the summary if there are several runs' `folders`."""
    if jax.process_index():
        return
    results = [read_metrics(out / folder) for folder in folders or ["."]]
    if folders:
        summary = summarise(results)
        write_whole(out / "summary.json", json.dumps(summary, indent=2))
        histories = {name: runs[0]["history"] for name, runs in by_name(results).items() if runs[0]["history"]}
        points = {name: (row["train_seconds"]["mean"], row["accuracy"]["mean"]) for name, row in summary.items()}
        figures = {"Accuracy against training time": plots.accuracy_against_time(points)}
        if histories:
            figures["Learning curves, of the first seed"] = plots.compared_curves(histories)
        page = render_page(
            "experiment.html",
            title=f"{len(results)} runs on {Path(results[0]['data']).name} data",
            notices=notices(results),
            tables=tables(results),
            figures=[figures],
            mistakes=[],
            runs=folders,
            settings={name: results[0][name] for name in ("data_hash", "device", "versions")},
        )
        write_whole(out / "report.html", page)
    for heading, rows in tables(results).items():
        print(f"\n{heading}")
        print_table(rows)
    print("", *notices(results), f"Report: {out / 'report.html'}", sep="\n")
