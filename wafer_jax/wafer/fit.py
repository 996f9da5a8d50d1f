"""From labelled wafers to a calibrated classifier, and its held-out scores."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from wafer_jax.evaluation.calibration import fit_scaling, sure_threshold
from wafer_jax.evaluation.familiarity import Familiarity
from wafer_jax.evaluation.likeness import balanced_sample
from wafer_jax.evaluation.metrics import share_weights
from wafer_jax.models import check_fits, create_model
from wafer_jax.training.feed import Examples
from wafer_jax.training.loop import History, Session, train
from wafer_jax.training.recipe import Recipe
from wafer_jax.wafer.augment import turn_and_flip
from wafer_jax.wafer.classifier import Card, WaferClassifier
from wafer_jax.wafer.map import WaferMap
from wafer_jax.wafer.render import render
from wafer_jax.wafer.splits import Rows, Split

_MOST_REFERENCES = 4096
_FAMILIAR_SHARE = 0.97


def default_recipe(training_maps: int, images_seen: int = 96_000) -> Recipe:
    """DieNet's recipe. The more maps, the fewer epochs they need."""
    epochs = int(np.clip(round(images_seen / training_maps), 8, 40))
    return Recipe("adam", 3e-3, 32, epochs, 64, one_cycle=True, weight_decay=0.1, label_smoothing=0.1, augment=True)


@dataclass(frozen=True)
class Setup:
    """A network, how it sees wafers, and how it is trained."""

    model: str
    rendering: str
    recipe: Recipe

    def __post_init__(self) -> None:
        """Refuse an unknown model, or images too small for it, before any work."""
        check_fits(self.model, self.recipe.image_size)

    def examples(self, wafers: Sequence[WaferMap], rows: Rows, classes: Sequence[str]) -> Examples:
        """The wafers at `rows`, ready for the network."""
        images = render([wafers[row].cells for row in rows], self.rendering, self.recipe.image_size)
        return Examples(images, class_numbers(wafers, rows, classes))


def class_numbers(wafers: Sequence[WaferMap], rows: Rows, classes: Sequence[str]) -> np.ndarray:
    """The labels of the wafers at `rows`."""
    return np.array([classes.index(str(wafers[row].label)) for row in rows], np.int32)


def data_hash(wafers: Sequence[WaferMap]) -> str:
    """Changes with any die, label, lot or position, and not with the file's name or format."""
    digest = hashlib.sha256()
    for wafer in wafers:
        digest.update(repr((wafer.index, wafer.cells.shape, wafer.label, wafer.lot, wafer.official_split)).encode())
        digest.update(wafer.cells.tobytes())
    return digest.hexdigest()


def adapt(base: WaferClassifier, classes: Sequence[str], fresh: dict[str, Any]) -> dict[str, Any]:
    """`base`'s weights, with a last layer that keeps what it knows of the classes that it shares."""
    head = {name: np.array(weights) for name, weights in fresh["params"]["head"].items()}
    for new, label in enumerate(classes):
        if label in base.card.classes:
            for name, weights in head.items():
                weights[..., new] = base.variables["params"]["head"][name][..., base.card.classes.index(label)]
    return {**base.variables, "params": {**base.variables["params"], "head": head}}


def _calibrate(raw: WaferClassifier, examples: Examples, validation: Examples, split: Split) -> WaferClassifier:
    """Choose the scaling of the logits, and the two thresholds for review, on the validation maps."""
    images, labels = validation
    weights, prior = share_weights(labels, split.classes, split.shares), None
    if split.shares:
        prior = np.log([split.shares[name] / max(count, 1) for name, count in raw.card.trained_on["maps"].items()])
    outputs = raw.run(images)
    temperature, shift = fit_scaling(outputs.logits.astype(float), labels, weights, prior)
    raw.card = replace(raw.card, temperature=temperature, shift=shift.tolist())
    references = examples.take(balanced_sample(examples.labels, _MOST_REFERENCES, seed=0))
    # Each class counts alike here, or the bar would be set by plain wafers and flag every patterned one.
    evenly = share_weights(labels, split.classes, dict.fromkeys(split.classes, 1))
    familiarity = Familiarity.fit(raw.run(references.inputs).profiles, references.labels)
    raw.familiarity = familiarity.balanced(outputs.profiles, outputs.logits, evenly)
    seen = raw.assess(images, outputs)
    familiar = np.quantile(seen.novelty, _FAMILIAR_SHARE, weights=evenly, method="inverted_cdf")
    raw.card = replace(raw.card, sure=sure_threshold(seen.probabilities, labels, weights), familiar=float(familiar))
    return raw


def fit(
    wafers: Sequence[WaferMap],
    split: Split,
    setup: Setup,
    seed: int,
    session: Session,
    start_from: Callable[[dict[str, Any]], dict[str, Any]] | None = None,
) -> tuple[WaferClassifier, History]:
    """Train on the split's training maps, and calibrate on its validation maps."""
    classes, recipe = split.classes, setup.recipe
    examples, validation = (setup.examples(wafers, rows, classes) for rows in (split.train, split.validation))
    variables, history = train(
        create_model(setup.model, len(classes), recipe.precision),
        recipe,
        examples,
        validation,
        seed=seed,
        augment=turn_and_flip,
        session=session,
        start_from=start_from,
    )
    counts = np.bincount(examples.labels, minlength=len(classes))
    trained_on = {
        "maps": dict(zip(classes, counts.tolist(), strict=True)),
        "data_hash": data_hash(wafers),
        "seed": seed,
        "recipe": asdict(recipe),
    }
    no_shift = [0.0] * len(classes)
    card = Card(setup.model, [*classes], setup.rendering, recipe.image_size, recipe.augment, no_shift, trained_on)
    return _calibrate(WaferClassifier(card, variables), examples, validation, split), history
