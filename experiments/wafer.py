"""`python -m experiments.wafer`: train and score wafer-map classifiers."""

from typing import Annotated

from typer import Option

from experiments.options import Epochs, Feed, FromScratch, Optimizer, Out, Precision, Seed, Seeds, recipe_changes
from wafer_jax.cli.console import make_app, run
from wafer_jax.cli.options import Weights

app = make_app()


@app.command()
def main(
    data: Annotated[
        str | None,
        Option(help="A Parquet table of maps, LSWMD.pkl, WM811K.pkl, or wm811k to download. Default: simulated."),
    ] = None,
    model: Annotated[str, Option(help="dienet, or one of the paper's 13; several, with commas; or all.")] = "dienet",
    protocol: Annotated[str | None, Option(help="paper, lots or official. Default: paper; lots if simulated.")] = None,
    seed: Seed = 0,
    seeds: Seeds = 1,
    epochs: Epochs = None,
    optimizer: Optimizer = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    image_size: int | None = None,
    precision: Precision = None,
    augment: Annotated[bool | None, Option(help="Turn and flip the maps.")] = None,
    one_cycle: Annotated[bool | None, Option(help="Raise the learning rate, then lower it to nothing.")] = None,
    l2: Annotated[float | None, Option(min=0, help="The penalty on the convolutions' weights.")] = None,
    from_scratch: FromScratch = False,
    weights: Weights = None,
    feed: Feed = "tfdata",
    out: Out = None,
) -> None:
    """Train and score wafer-map classifiers. The same command resumes a run that was cut short."""
    changes, protocol = recipe_changes(locals()), protocol or ("paper" if data else "lots")

    from experiments.wafer_sweep import sweep

    chosen = range(seed, seed + seeds)
    sweep(data, model, protocol, chosen, changes, from_scratch=from_scratch, weights=weights, feed=feed, out=out)


if __name__ == "__main__":
    run(app, "python -m experiments.wafer")
