"""`python -m experiments.fa_new_lab`: how `fa train`'s default does in a lab that it has not seen."""

import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from wafer_jax.cli.console import Failures, make_app, run, say
from wafer_jax.cli.options import Weights
from wafer_jax.evaluation.likeness import balanced_sample
from wafer_jax.fa.classifier import FaClassifier, Known
from wafer_jax.fa.fit import embed, fit_probe, split, with_earlier
from wafer_jax.fa.records import Messages, labelled_records
from wafer_jax.fa.taxonomy import Taxonomy
from wafer_jax.files.whole import write_whole
from wafer_jax.training.devices import describe

app = make_app()

_SHOTS, _DRAWS = 5, 5


def _scores(classifier: FaClassifier, images: Known) -> dict[str, float | None]:
    """Review is by the model's own doubt alone, as for images that are filed under no method."""
    methods, _, reasons = zip(*classifier.judge(classifier.answer(images.embeddings)), strict=True)
    right, flagged = np.array(methods) == images.methods, np.array([*map(bool, reasons)])
    return {
        "images": len(right),
        "accuracy": right.mean(),
        "flagged": flagged.mean(),
        "wrong_flagged": None if right.all() else flagged[~right].mean(),
    }


def new_lab(blank: FaClassifier, old: Known, new: Known) -> dict[str, Any]:
    """Train on four fifths of `old`, and score on `new` before and after learning five of its images a method."""
    trained, tested = (old.take(rows) for rows in split(old, seed=0))
    base, draws = fit_probe(blank, trained), []
    for draw in range(_DRAWS):
        shots = balanced_sample(new.methods, _SHOTS * len({*new.methods}), draw)
        adapted = fit_probe(base, with_earlier(base, new.take(shots)))
        others = new.take(~np.isin(new.groups, new.groups[shots]))
        draws.append({"new_lab": _scores(adapted, others), "old_labs": _scores(adapted, tested)})
    return {"known_labs": _scores(base, tested), "unseen_lab": _scores(base, new), "five_a_method": draws}


@app.command()
def main(
    data: Annotated[Path, Option(metavar="MANIFEST", help="Labelled images, with a lab column.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Also write the figures here.")] = None,
    weights: Weights = None,
) -> None:
    """Meet each lab in turn, having trained on those before it."""
    taxonomy, failures = Taxonomy.load(), Failures()
    blank, messages = FaClassifier.untrained(taxonomy, weights), Messages(say, failures.fail)
    records, images = embed(blank, labelled_records(data, taxonomy, messages), messages)
    names, place = np.unique([record.lab for record in records], return_inverse=True)
    labs = {
        f"{'+'.join(names[:i])} to {names[i]}": new_lab(blank, images.take(place < i), images.take(place == i))
        for i in range(1, len(names))
    }
    print(figures := json.dumps({"labs": labs, **describe()}, indent=2))
    if out:
        write_whole(out, figures + "\n")
    failures.finish()


if __name__ == "__main__":
    run(app, "python -m experiments.fa_new_lab")
