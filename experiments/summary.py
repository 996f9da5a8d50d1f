"""Runs' scores over seeds, as data and as tables."""

import statistics
from collections import defaultdict
from typing import Any

from scipy.stats import t as student

from experiments.run_files import Metrics
from wafer_jax.evaluation.page import percent

SCORES = ("accuracy", "macro_f1", "macro_precision", "macro_recall", "auc")


def by_name(results: list[Metrics]) -> dict[str, list[Metrics]]:
    """The runs that differ only in seed."""
    named = defaultdict(list)
    for metrics in results:
        named[metrics["name"]].append(metrics)
    return named


def spread(values: list[float | None]) -> dict[str, float | None]:
    """Mean and standard deviation."""
    known = [value for value in values if value is not None]
    return {
        "mean": statistics.mean(known) if known else None,
        "std": statistics.stdev(known) if len(known) > 1 else None,
    }


def plus_minus(share: dict[str, float | None], digits: int = 2) -> str:
    """A `spread` of shares, for people."""
    return percent(share["mean"], digits) + ("" if share["std"] is None else f" +- {100 * share['std']:.{digits}f}")


def summarise(results: list[Metrics]) -> dict[str, Any]:
    """For each kind of run, its seeds, and each score's mean and standard deviation over them."""
    summary = {}
    for name, runs in by_name(results).items():
        row: dict[str, Any] = {score: spread([run[score] for run in runs]) for score in (*SCORES, "train_seconds")}
        row["seeds"], row["accuracy_interval"] = [run["seed"] for run in runs], runs[0]["accuracy_interval"]
        if len(runs) > 1:
            half = student.ppf(0.975, len(runs) - 1) * row["accuracy"]["std"] / len(runs) ** 0.5
            row["accuracy_interval"] = [max(0, row["accuracy"]["mean"] - half), min(1, row["accuracy"]["mean"] + half)]
        if runs[0].get("without_flips"):
            row["without_flips"] = {score: spread([run["without_flips"][score] for run in runs]) for score in SCORES}
        summary[name] = row
    return summary


def scores_table(results: list[Metrics]) -> list[list[str]]:
    """A row for each kind of run."""
    rows = [["run", "accuracy", "macro F1", "precision", "recall", "AUC", "accuracy, 95% interval", "training"]]
    for name, row in summarise(results).items():
        title = name if len(row["seeds"]) == 1 else f"{name}, {len(row['seeds'])} seeds"
        interval = " to ".join(percent(end) for end in row["accuracy_interval"])
        rows.append([title, *(plus_minus(row[s]) for s in SCORES), interval, f"{row['train_seconds']['mean']:,.0f} s"])
        if "without_flips" in row:
            rows.append([f"{name} without flips", *(plus_minus(row["without_flips"][s]) for s in SCORES), "", ""])
    return rows


def by_class_table(results: list[Metrics], score: str) -> list[list[str]]:
    """One score of each class, as the mean over seeds."""
    classes = [*dict.fromkeys(name for metrics in results for name in metrics["per_class"])]
    rows = [["run", *classes]]
    for name, runs in by_name(results).items():
        values = ([(run["per_class"].get(each) or {}).get(score) for run in runs] for each in classes)
        rows.append([name, *(percent(spread(each)["mean"]) for each in values)])
    return rows
