"""`wafer-jax fa train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wafer_jax.cli.console import Failures, say
from wafer_jax.cli.options import NewModel, TaxonomyFile, Weights


def train(
    source: Annotated[Path, Argument(metavar="DIR|MANIFEST", help="Images filed by method, or a table of them.")],
    out: NewModel,
    start: Annotated[
        Path | None, Option("--from", metavar="DIR", help="A model to teach a new lab or new methods.")
    ] = None,
    recipe: Annotated[str, Option(help="quick, or paper to train the paper's whole network.")] = "quick",
    taxonomy: TaxonomyFile = None,
    weights: Weights = None,
    min_count: Annotated[int | None, Option(min=1, help="A rarer method merges into its family. Default: 5.")] = None,
) -> None:
    """Train a model on your own images, and score it on a fifth that is held out."""
    from wafer_jax.cli.progress import training_progress
    from wafer_jax.cli.scores import print_scores
    from wafer_jax.fa.own_model import train_own_model
    from wafer_jax.fa.records import Messages
    from wafer_jax.fa.taxonomy import FEWEST_IMAGES

    failures = Failures()
    with training_progress("train") as on_progress:
        scores = train_own_model(
            source,
            out,
            Messages(say, failures.fail),
            recipe=recipe,
            start=start,
            taxonomy_file=taxonomy,
            weights=weights,
            fewest=min_count or FEWEST_IMAGES,
            on_progress=on_progress,
        )
    if scores:
        print_scores(scores, "images")
    else:
        say("There are too few images to hold any out, so there are no scores.")
    say(f"Use it with: wafer-jax fa label PATH... --model {out}")
    failures.finish()
