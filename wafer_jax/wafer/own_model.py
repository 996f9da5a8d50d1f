"""Training a model folder on a fab's own wafers."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from wafer_jax.evaluation.metrics import score
from wafer_jax.training.loop import History, Session
from wafer_jax.training.run_folder import CHECKPOINTS, carry_out_once, read_metrics, write_metrics
from wafer_jax.wafer.classifier import WaferClassifier
from wafer_jax.wafer.fit import Setup, adapt, data_hash, default_recipe, fit
from wafer_jax.wafer.map import WaferMap
from wafer_jax.wafer.splits import by_lot


def train_own_model(
    wafers: Sequence[WaferMap],
    out: Path,
    base: WaferClassifier | None,
    epochs: int | None,
    on_progress: Callable[[int, int, History], None],
) -> dict[str, Any]:
    """Train into `out`, or finish what was begun there, and return the scores on held-out lots."""
    split = by_lot(wafers, seed=0)
    setup = Setup("dienet", "areas", default_recipe(len(split.train)))
    if base:
        card, recipe = base.card, default_recipe(len(split.train), images_seen=20_000)
        gentler = replace(recipe, learning_rate=recipe.learning_rate / 4, image_size=card.image_size)
        setup = Setup(card.architecture, card.rendering, gentler)
    if epochs:
        setup = replace(setup, recipe=replace(setup.recipe, epochs=epochs))

    def work() -> None:
        start_from = partial(adapt, base, split.classes) if base else None
        classifier, _ = fit(wafers, split, setup, 0, Session(out / CHECKPOINTS, on_progress=on_progress), start_from)
        images, labels = setup.examples(wafers, split.test, split.classes)
        classifier.save(out)
        write_metrics(out, score(labels, classifier.assess(images).probabilities, split.classes))

    carry_out_once(out, {"data_hash": data_hash(wafers), **asdict(setup), "from": base and base.card.trained_on}, work)
    return read_metrics(out)
