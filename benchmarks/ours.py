"""wafer_jax's entries, through the same functions that the commands use."""

import contextlib
import itertools
import os
import tempfile
import time
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.harness import Figures, Work
from benchmarks.inputs import CLASSES, METADATA, generated_batch, paper_split


def _inputs(model: str, count: int, size: int) -> tuple[Any, np.ndarray]:
    from wafer_jax.models.fusion import Inputs

    images, labels = generated_batch(count, size)
    return Inputs(images, np.ones((count, METADATA), np.float32)) if model == "fusion" else images, labels


def _network(model: str, recipe: dict[str, Any]) -> tuple[Any, Any, Any, Any]:
    import jax

    from wafer_jax.fa.classifier import Design
    from wafer_jax.models import create_model
    from wafer_jax.training.devices import Layout
    from wafer_jax.training.recipe import Recipe
    from wafer_jax.training.step import init_state, make_steps
    from wafer_jax.wafer.augment import turn_and_flip

    settings = Recipe(**recipe)
    layout = Layout(jax.devices()[: settings.batch_size])
    make = Design().network if model == "fusion" else partial(create_model, model)
    network, optimizer = make(CLASSES, settings.precision), settings.make_optimizer(10**6)
    state = init_state(network, optimizer, _inputs(model, 1, settings.image_size)[0], 0, layout)
    return network, state, make_steps(network, optimizer, settings, turn_and_flip, layout), layout


def training(model: str, recipe: dict[str, Any], steps: int, feed: str = "device") -> Work:
    """`steps` steps, each with its batch brought by `feed`."""
    from wafer_jax.training.feed import FEEDS, Examples, epoch_blocks

    _, state, take_steps, layout = _network(model, recipe)
    batch = recipe["batch_size"]
    blocks = epoch_blocks(0, 0, batch * steps, batch, layout.pad(batch), steps)
    examples = Examples(*_inputs(model, batch * steps, recipe["image_size"]))
    batches = FEEDS[feed](examples, itertools.cycle(blocks), layout)
    waits: list[tuple[float, float]] = []

    def work() -> Figures:
        nonlocal state
        began, block, fed = time.perf_counter(), next(batches), time.perf_counter()
        state, totals = take_steps(state, block)
        totals.block_until_ready()
        waits.append((fed - began, time.perf_counter() - began))
        waited, in_all = map(sum, zip(*(waits[1:] or waits), strict=True))  # the first compiles
        return {"input_wait": waited / in_all}

    return work


def inference(model: str, recipe: dict[str, Any], steps: int) -> Work:
    """Logits for `steps` batches that lie on the device."""
    import jax

    from wafer_jax.training.devices import place
    from wafer_jax.training.forward import apply_model

    network, state, _, layout = _network(model, recipe)
    images = _inputs(model, recipe["batch_size"], recipe["image_size"])[0]
    images = place(images, layout.copied if recipe["batch_size"] % layout.devices else layout.batch)
    logits = jax.jit(lambda variables, images: apply_model(network, variables, images).logits)

    def work() -> None:
        jax.block_until_ready([logits(state.variables, images) for _ in range(steps)])

    return work


class _ReachedError(Exception):
    """Ends training early."""


def to_accuracy(data: str, recipe: dict[str, Any], target: float) -> Work:
    """Train DieNet until its validation accuracy reaches `target`."""
    from wafer_jax.models import create_model
    from wafer_jax.training.feed import Examples
    from wafer_jax.training.loop import History, Session, train
    from wafer_jax.training.recipe import Recipe
    from wafer_jax.wafer.augment import turn_and_flip

    def watch(_done: int, _total: int, history: History) -> None:
        if history and history[-1]["validation_accuracy"] >= target:
            raise _ReachedError(len(history))

    def work() -> Figures:
        examples, validation, _ = (Examples(*part) for part in paper_split(data, recipe["image_size"]))
        network, session = create_model("dienet", CLASSES, recipe["precision"]), Session(on_progress=watch)
        try:
            train(
                network,
                Recipe(**recipe),
                examples,
                validation,
                seed=0,
                augment=turn_and_flip,
                session=session,
            )
        except _ReachedError as reached:
            return {"reached": True, "epochs": reached.args[0]}
        return {"reached": False}

    return work


def command(module: str, arguments: list[str]) -> Work:
    """A whole command, with its output thrown away and its files in a temporary folder."""

    def work() -> None:
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.chdir(folder),
            open(os.devnull, "w") as nowhere,  # noqa: PTH123
            contextlib.redirect_stdout(nowhere),
            contextlib.redirect_stderr(nowhere),
        ):
            if status := import_module(module).app(arguments, standalone_mode=False):
                raise RuntimeError(f"{module} {' '.join(arguments)} ended with status {status}")

    return work
