"""FA runs' metrics as tables and notes, for the terminal and the report alike."""

from experiments.run_files import Metrics, Tables
from experiments.summary import by_class_table, by_name, plus_minus, spread
from wafer_jax.evaluation.metrics import class_table
from wafer_jax.evaluation.page import percent


def overall_table(results: list[Metrics]) -> list[list[str]]:
    """A row for each experiment or ablation."""
    rows = [["run", "trained on", "tested on", "size", "accuracy", "macro F1", "on the next lab", "training", "paper"]]
    for name, runs in by_name(results).items():
        first = runs[0]
        scores = (plus_minus(spread([run[key] for run in runs]), 1) for key in ("accuracy", "macro_f1", "next_lab"))
        rows.append(
            [
                name if len(runs) == 1 else f"{name}, {len(runs)} seeds",
                *("+".join(first[side]) for side in ("trained_on", "tested_on")),
                f"{first['recipe']['image_size']} px",
                *scores,
                f"{sum(run['train_seconds'] for run in runs) / len(runs):,.0f} s",
                percent(first["paper_accuracy"], 0),
            ]
        )
    return [row[:-1] for row in rows] if any(run["simulated"] for run in results) else rows


def tables(results: list[Metrics]) -> Tables:
    """The scores, overall and by method."""
    if len(results) == 1:
        return {"Test scores": overall_table(results), "By method": class_table(results[0])}
    return {"Test scores": overall_table(results), "Recall by method": by_class_table(results, "recall")}


def notices(results: list[Metrics]) -> list[str]:
    """What a reader must know before quoting these scores."""
    notes = ["The paper's accuracies are of its own, private archive: they are context, not a comparison."]
    if results[0]["simulated"]:
        notes = ["These images are generated, so the scores say nothing about real ones. Pass yours as --data."]
    if changed := dict.fromkeys(run["name"] for run in results if not run["paper_recipe"]):
        notes.append(f"With a changed recipe, not the paper's: {', '.join(changed)}.")
    return notes
