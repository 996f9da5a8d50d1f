"""`python -m experiments.record`: keep runs' metrics in the repository, and write the docs' tables from them."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from experiments import fa_results, wafer_paper
from experiments.run_files import Metrics, Tables
from experiments.summary import by_class_table, by_name, plus_minus, summarise
from experiments.wafer_results import settings_table
from experiments.wafer_sweep import setup_for
from wafer_jax.cli.console import make_app, run
from wafer_jax.evaluation.page import percent
from wafer_jax.files.whole import write_whole

app = make_app()

RESULTS = Path(__file__).with_name("results")
PAGE = Path(__file__).parents[1] / "docs" / "reproduction.md"


def _wafer_name(metrics: Metrics) -> str:
    """The model, and what was changed in its recipe."""
    if not metrics["recipe"]:
        return metrics["name"]
    usual = asdict(setup_for(metrics["model"], metrics["maps"]["train"], {}).recipe)
    return " ".join([metrics["name"], *(f"{k}={v}" for k, v in metrics["recipe"].items() if v != usual[k])])


def record(file: Path) -> None:
    """Copy a `metrics.json`, with its figures rounded and without its data's folder."""
    metrics = json.loads(file.read_text(encoding="utf-8"), parse_float=lambda text: float(f"{float(text):.6g}"))
    metrics["data"] = Path(metrics["data"]).name
    folder = RESULTS / ("fa" if "design" in metrics else metrics["protocol"])
    if "design" not in metrics:
        metrics["name"] = _wafer_name(metrics)
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(
        folder / f"{re.sub('[ =]', '-', metrics['name'])}-seed{metrics['seed']}.json", json.dumps(metrics) + "\n"
    )


def _recorded(folder: str) -> list[Metrics]:
    return [json.loads(path.read_text(encoding="utf-8")) for path in sorted(RESULTS.glob(f"{folder}/*.json"))]


def _wafer_table(results: list[Metrics], beside_paper: bool) -> list[list[str]]:
    rows = [["run", "accuracy", "macro F1", "AUC", "training", *["paper's accuracy", "paper's F1"] * beside_paper]]
    for (name, row), runs in zip(summarise(results).items(), by_name(results).values(), strict=True):
        theirs = wafer_paper.FIGURES.get(runs[0]["model"], {})
        scores = [plus_minus(row[score]) for score in ("accuracy", "macro_f1", "auc")]
        paper = [percent(theirs.get(score), 2) for score in ("accuracy", "macro_f1")]
        rows.append([name, *scores, f"{row['train_seconds']['mean']:,.0f} s", *paper * beside_paper])
    return rows


def _tables() -> Tables:
    order = [*wafer_paper.FIGURES, "dienet"]
    paper = sorted(_recorded("paper"), key=lambda run: (order.index(run["model"]), len(run["name"])))
    seeds = [["seed", "accuracy", "without flips", "epoch tested"]] + [
        [
            str(run["seed"]),
            percent(run["accuracy"], 2),
            percent(run["without_flips"]["accuracy"], 2),
            str(run["best_epoch"]),
        ]
        for run in paper
        if run["name"] == "dienet"
    ]
    experiments = [run for run in _recorded("fa") if run["name"].startswith("experiment")]
    ablations = [run for run in _recorded("fa") if run not in experiments]
    makers = {
        "wafer": lambda: _wafer_table(paper, True),
        "wafer-settings": lambda: settings_table(paper),
        "wafer-classes": lambda: by_class_table(paper, "f1"),
        "dienet-seeds": lambda: seeds,
        "lots": lambda: _wafer_table(_recorded("lots"), False),
        "fa": lambda: fa_results.overall_table(experiments),
        "fa-recall": lambda: by_class_table(experiments, "recall"),
        "fa-ablations": lambda: fa_results.overall_table(ablations),
    }
    return {name: makers[name]() for name in re.findall(r"<!-- table: (\S+) -->", PAGE.read_text(encoding="utf-8"))}


def page() -> str:
    """The reproduction page, with the table after each `<!-- table: NAME -->` made anew."""
    tables = _tables()

    def markdown(marker: re.Match[str]) -> str:
        header, *rows = tables[marker[2]]
        lines = (f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))
        return marker[1] + "".join(lines).replace("+-", "±")

    return re.sub(r"(<!-- table: (\S+) -->\n)(?:\|.*\n)*", markdown, PAGE.read_text(encoding="utf-8"))


@app.command()
def main(
    folders: Annotated[list[Path] | None, Argument(metavar="[DIR...]", exists=True, file_okay=False)] = None,
) -> None:
    """Record every finished run under the folders, and rewrite the tables of docs/reproduction.md."""
    for folder in folders or ():
        for file in folder.rglob("metrics.json"):
            record(file)
    write_whole(PAGE, page())


if __name__ == "__main__":
    run(app, "python -m experiments.record")
