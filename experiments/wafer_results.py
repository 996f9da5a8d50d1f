"""Runs' metrics as tables and notes, for the terminal and the report alike."""

import statistics
from collections import defaultdict
from typing import Any

from scipy.stats import t as student

from experiments.wafer_paper import DCNN_F1, FIGURES, SCORES
from wafer_jax.evaluation.metrics import class_table
from wafer_jax.evaluation.page import percent

Metrics = dict[str, Any]


def _comparable(metrics: Metrics) -> bool:
    return metrics["protocol"] == "paper" and not metrics["simulated"]


def _spread(values: list[float | None]) -> dict[str, float | None]:
    known = [value for value in values if value is not None]
    return {
        "mean": statistics.mean(known) if known else None,
        "std": statistics.stdev(known) if len(known) > 1 else None,
    }


def summarise(results: list[Metrics]) -> dict[str, Any]:
    """For each model, its seeds, and each score's mean and standard deviation over them."""
    by_model = defaultdict(list)
    for metrics in results:
        by_model[metrics["model"]].append(metrics)
    summary = {}
    for model, runs in by_model.items():
        row: dict[str, Any] = {name: _spread([run[name] for run in runs]) for name in (*SCORES, "train_seconds")}
        row["seeds"], row["accuracy_interval"] = [run["seed"] for run in runs], runs[0]["accuracy_interval"]
        if len(runs) > 1:
            half = student.ppf(0.975, len(runs) - 1) * row["accuracy"]["std"] / len(runs) ** 0.5
            row["accuracy_interval"] = [
                max(0, row["accuracy"]["mean"] - half),
                min(1, row["accuracy"]["mean"] + half),
            ]
        if runs[0]["without_flips"]:
            row["without_flips"] = {name: _spread([run["without_flips"][name] for run in runs]) for name in SCORES}
        summary[model] = row
    return summary


def _cells(row: dict[str, Any]) -> list[str]:
    spreads = (row[name] for name in SCORES)
    return [percent(s["mean"], 2) + ("" if s["std"] is None else f" +- {100 * s['std']:.2f}") for s in spreads]


def overall_table(results: list[Metrics]) -> list[list[str]]:
    """Each model's scores, with the paper's below them where they can be compared."""
    rows = [["model", "accuracy", "macro F1", "precision", "recall", "AUC", "accuracy, 95% interval", "training"]]
    summary = summarise(results)
    for model, row in summary.items():
        name = model if len(row["seeds"]) == 1 else f"{model}, {len(row['seeds'])} seeds"
        interval = " to ".join(percent(end) for end in row["accuracy_interval"])
        rows.append([name, *_cells(row), interval, f"{row['train_seconds']['mean']:,.0f} s"])
        if "without_flips" in row:
            rows.append([f"{model} without flips", *_cells(row["without_flips"]), "", ""])
    if _comparable(results[0]):
        for model in dict.fromkeys(model if model in FIGURES else "dcnn" for model in summary):
            rows.append([f"the paper's {model}", *(percent(value, 2) for value in FIGURES[model].values()), "", ""])
    return rows


def run_tables(metrics: Metrics) -> dict[str, list[list[str]]]:
    """One run's scores, overall and by class."""
    by_class = class_table(metrics)
    if _comparable(metrics):
        by_class[0].append("F1 of the paper's dcnn")
        for row in by_class[1:]:
            row.append(percent(DCNN_F1[row[0]]))
    return {"Test scores": overall_table([metrics]), "By class": by_class}


def notices(results: list[Metrics]) -> list[str]:
    """What a reader must know before quoting these scores."""
    notes = []
    for metrics in results:
        if metrics["simulated"]:
            notes.append(
                "These wafers are simulated, so the scores say nothing about real ones. For real maps, pass "
                "--data wm811k to download WM-811K, or --data LSWMD.pkl (Kaggle: qingyi/wm811k-wafer-map)."
            )
        if metrics["model"] in FIGURES and not metrics["paper_recipe"]:
            notes.append(f"{metrics['model']} ran with a changed recipe, not the paper's.")
        if metrics["natural_shares"]:
            notes.append("Scores are weighted to WM-811K's natural class shares, where 85% of wafers are none.")
        if absent := metrics["absent_classes"]:
            notes.append(f"Absent from the test set, and left out of the averages: {', '.join(absent)}.")
    return [*dict.fromkeys(notes)]
