"""`python -m experiments.shipped`: rebuild the model that ships in the package, and check its card's claims."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from experiments import shipped_checks
from wafer_jax.cli.console import make_app, run
from wafer_jax.cli.progress import training_progress
from wafer_jax.errors import choose
from wafer_jax.files.whole import write_whole
from wafer_jax.training.devices import describe
from wafer_jax.training.loop import Session
from wafer_jax.training.run_folder import claim
from wafer_jax.wafer.classifier import WaferClassifier, why_unusable
from wafer_jax.wafer.fit import Setup, data_hash, default_recipe, fit
from wafer_jax.wafer.map import WaferMap
from wafer_jax.wafer.simulator import simulate
from wafer_jax.wafer.splits import Split, lots
from wafer_jax.wafer.wm811k import load_labelled

app = make_app()

_LEFT_OUT = ("Donut", "Random", "Scratch")
_SHORT_RUN = 0.2


def _mixture(wafers: Sequence[WaferMap], split: Split, share: float) -> tuple[list[WaferMap], Split]:
    """The wafers, followed by simulated ones, and a split that trains on `share` of a mixture of both.

    Common classes are thinned and rare ones repeated. WM-811K's `none` maps are nearly all small and noisy, so
    simulated wafers of every size teach that neither size nor yield is a pattern.
    """
    rng, labels = np.random.default_rng(0), np.array([wafers[row].label for row in split.train])
    train = []
    for name in split.classes:
        rows = rng.permutation(split.train[labels == name])
        most = 12_000 if name == "none" else 3000
        train.append(np.resize(rows, int(share * min(most, max(len(rows), min(1200, 3 * len(rows)))))))
    patterns = [
        *split.classes,
        *(name for name in ("none", "none", "none", "Scratch") if name in split.classes),
    ]
    simulated = list(simulate(int(share * 6500), 0, patterns, dies=(100, 120_000)))
    train.append(len(wafers) + np.arange(len(simulated)))
    return [*wafers, *simulated], replace(split, train=np.concatenate(train))


def _train(wafers: Sequence[WaferMap], split: Split, share: float, epochs: int, folder: Path) -> WaferClassifier:
    wafers, split = _mixture(wafers, split, share)
    setup = Setup("dienet", "areas", replace(default_recipe(len(split.train)), epochs=epochs))
    with claim(folder, {"data_hash": data_hash(wafers), "classes": [*split.classes], **asdict(setup)}):
        if not (folder / "model" / "model.json").exists():
            with training_progress(folder.name) as on_progress:
                classifier, _ = fit(wafers, split, setup, 0, Session(folder / "checkpoints", on_progress=on_progress))
            classifier.save(folder / "model")
    return WaferClassifier.load(folder / "model")


def _without(pattern: str, wafers: Sequence[WaferMap], split: Split) -> Split:
    known = np.array([row for row in split.validation if wafers[row].label != pattern])
    return replace(split, classes=tuple(name for name in split.classes if name != pattern), validation=known)


@app.command()
def main(
    data: Annotated[str, Option(help="WM-811K, in any form that experiments.wafer takes.")],
    out: Annotated[Path, Option(help="The model goes to nine-patterns/model in it.")] = Path("runs/shipped"),
    epochs: Annotated[int, Option(min=1)] = 12,
    on: Annotated[str, Option(help="Score on the test lots, or, while tuning, the validation lots.")] = "test",
) -> None:
    """Train the nine-pattern model, and three short runs that each lack a pattern, and score them."""
    wafers = [wafer for wafer in load_labelled(data)[0] if not why_unusable(wafer)]
    split = lots(wafers, seed=0)
    held_out = [wafers[row] for row in choose("part", on, {"test": split.test, "validation": split.validation})]
    classifier = _train(wafers, split, 1, epochs, out / "nine-patterns")
    scores: dict[str, Any] = {
        "scored_on": on,
        "unseen_lots": shipped_checks.on_lots(classifier, held_out),
        "similar_precision_at_5": shipped_checks.precision_at_5(classifier, held_out),
        "generated": shipped_checks.on_generated(classifier),
        "novelty_auroc": {},
        **describe(),
    }
    for pattern in _LEFT_OUT:
        lacking = _train(
            wafers, _without(pattern, wafers, split), _SHORT_RUN, min(epochs, 6), out / f"without-{pattern}"
        )
        scores["novelty_auroc"][pattern] = shipped_checks.novelty_auroc(lacking, held_out, pattern)
    write_whole(out / "scores.json", json.dumps(scores, indent=2) + "\n")
    print(json.dumps(scores, indent=2))


if __name__ == "__main__":
    run(app, "python -m experiments.shipped")
