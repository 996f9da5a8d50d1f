"""`python -m experiments.fa`: the experiments of the paper on failure-analysis methods."""

from pathlib import Path
from typing import Annotated

from typer import Option

from experiments.options import Epochs, Feed, FromScratch, Optimizer, Out, Precision, Seed, Seeds, recipe_changes
from wafer_jax.cli.console import make_app, run
from wafer_jax.cli.options import TaxonomyFile, Weights

app = make_app()


@app.command()
def main(
    data: Annotated[
        Path | None, Option(metavar="DIR|MANIFEST", help="Labelled images, with a lab column. Default: generated.")
    ] = None,
    experiment: Annotated[
        str | None,
        Option(
            help="1 to 5, or an ablation; several, with commas; ablations; or all. Default: 1 to 5; 1,2 if generated."
        ),
    ] = None,
    backbone: Annotated[str, Option(help="Any row of the model table.")] = "resnet18",
    seed: Seed = 0,
    seeds: Seeds = 1,
    epochs: Epochs = None,
    optimizer: Optimizer = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    image_size: int | None = None,
    precision: Precision = None,
    from_scratch: FromScratch = False,
    weights: Weights = None,
    taxonomy: TaxonomyFile = None,
    feed: Feed = "tfdata",
    out: Out = None,
) -> None:
    """Train and score the fusion network. The same command resumes a run that was cut short."""
    changes = recipe_changes(locals())

    from experiments.fa_sweep import Settings, sweep

    settings = Settings(backbone.lower(), not from_scratch, weights, changes, feed)
    sweep(data, taxonomy, experiment, range(seed, seed + seeds), settings, out)


if __name__ == "__main__":
    run(app, "python -m experiments.fa")
