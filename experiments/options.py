"""The options that both papers' commands take."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

Seed = Annotated[int, Option(min=0, max=2**30, help="Draws the split and the weights.")]
Seeds = Annotated[int, Option(min=1, help="How many seeds to run, from --seed up.")]
Epochs = Annotated[int | None, Option(help="This and the recipe's other settings default to the model's own.")]
Optimizer = Annotated[str | None, Option(help="adam or sgd.")]
Precision = Annotated[str | None, Option(help="float32 or bfloat16.")]
FromScratch = Annotated[bool, Option("--from-scratch", help="Start without ImageNet weights.")]
Feed = Annotated[str, Option("--input", help="tfdata, or device to keep the images on the accelerator.")]
Out = Annotated[Path | None, Option(help="Default: a folder of its own under runs/.")]

_RECIPE = (
    "epochs",
    "optimizer",
    "learning_rate",
    "batch_size",
    "image_size",
    "precision",
    "augment",
    "one_cycle",
    "l2",
)


def recipe_changes(options: dict[str, Any]) -> dict[str, Any]:
    """The recipe's settings that a command was given."""
    return {name: options[name] for name in _RECIPE if options.get(name) is not None}
