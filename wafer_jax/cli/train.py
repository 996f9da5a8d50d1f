"""`wafer-jax train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wafer_jax.cli.console import say
from wafer_jax.cli.options import NewModel
from wafer_jax.cli.reading import Columns, PassBins, Paths, Reader


def train(
    paths: Paths,
    out: NewModel,
    labels: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of source, index and pattern, such as classify's CSV."),
    ] = None,
    start: Annotated[
        str | None,
        Option("--from", metavar="DIR|default", help="A model to start from. Default: from scratch."),
    ] = None,
    epochs: Annotated[int | None, Option(min=1, help="Default: by the number of wafers.")] = None,
    pass_bins: PassBins = None,
    columns: Columns = None,
) -> None:
    """Train a model on your own labelled wafers, and score it on lots that it has not seen."""
    reader = Reader(pass_bins, columns)

    from wafer_jax.cli.progress import training_progress
    from wafer_jax.cli.scores import print_scores
    from wafer_jax.wafer.classifier import WaferClassifier
    from wafer_jax.wafer.labels import apply_labels, trainable
    from wafer_jax.wafer.own_model import train_own_model

    base = WaferClassifier.load(None if start == "default" else start) if start else None
    wafers = list(reader.usable_wafers(paths))
    if labels:
        wafers = apply_labels(wafers, labels, reader.fail)
    wafers = trainable(wafers, base.card.classes if base else [], say)
    with training_progress("train") as on_progress:
        scores = train_own_model(wafers, out, base, epochs, on_progress)
    print_scores(scores, "lots")
    say(f"Use it with: wafer-jax classify --model {out} PATH...")
    reader.finish()
