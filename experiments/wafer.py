"""`python -m experiments.wafer`: train and score wafer-map classifiers."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wafer_jax.cli.console import make_app, run

app = make_app()


@app.command()
def main(
    data: Annotated[
        str | None,
        Option(help="A Parquet table of maps, LSWMD.pkl, WM811K.pkl, or wm811k to download. Default: simulated."),
    ] = None,
    model: Annotated[str, Option(help="dienet, dcnn or dcnn1 to dcnn4; several, with commas; or all.")] = "dienet",
    protocol: Annotated[str | None, Option(help="paper, lots or official. Default: paper; lots if simulated.")] = None,
    seed: Annotated[int, Option(min=0, max=2**30, help="Draws the sample, the split and the weights.")] = 0,
    seeds: Annotated[int, Option(min=1, help="How many seeds to run, from --seed up.")] = 1,
    epochs: Annotated[int | None, Option(help="This and the next five default to the model's recipe.")] = None,
    optimizer: Annotated[str | None, Option(help="adam or sgd.")] = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    image_size: int | None = None,
    precision: Annotated[str | None, Option(help="float32 or bfloat16.")] = None,
    feed: Annotated[str, Option("--input", help="tfdata, or device to keep the maps on the accelerator.")] = "tfdata",
    out: Annotated[Path | None, Option(help="Default: a folder of its own under runs/.")] = None,
) -> None:
    """Train and score wafer-map classifiers. The same command resumes a run that was cut short."""
    from experiments.wafer_sweep import sweep

    settings = {
        "epochs": epochs,
        "optimizer": optimizer,
        "learning_rate": learning_rate,
        "batch_size": batch_size,
        "image_size": image_size,
        "precision": precision,
    }
    changes = {name: value for name, value in settings.items() if value is not None}
    sweep(data, model, protocol or ("paper" if data else "lots"), range(seed, seed + seeds), changes, feed, out)


if __name__ == "__main__":
    run(app, "python -m experiments.wafer")
