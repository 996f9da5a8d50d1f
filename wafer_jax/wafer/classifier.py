"""A trained network with all that it needs to name patterns, and to know when to ask."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from wafer_jax.errors import InputError
from wafer_jax.evaluation.familiarity import Familiarity
from wafer_jax.evaluation.likeness import unit
from wafer_jax.evaluation.review import doubt
from wafer_jax.models import create_model
from wafer_jax.training.devices import Layout, place
from wafer_jax.training.forward import Outputs, apply_model, in_batches
from wafer_jax.training.model_folder import check_head, load_model, save_model
from wafer_jax.wafer.augment import other_views
from wafer_jax.wafer.formats import wafer_from_array
from wafer_jax.wafer.heat import heat
from wafer_jax.wafer.map import WaferMap
from wafer_jax.wafer.render import Images, render

SHIPPED = Path(__file__).with_name("shipped")
FEWEST_DIES = 100
_SECOND_LOOK_BELOW = 0.9
_CHUNK_WAFERS, _CHUNK_DIES = 2048, 1 << 26


@dataclass(frozen=True)
class Card:
    """What `model.json` holds."""

    architecture: str
    classes: list[str]
    rendering: str
    image_size: int
    flips: bool
    """Whether a doubtful first answer is averaged over the eight flips and turns."""
    shift: list[float]
    """Added to the logits, to move from the training set's class shares to those expected in use."""
    trained_on: dict[str, Any]
    temperature: float = 1.0
    sure: float = 0.0
    """Confidence below which a wafer is for review."""
    familiar: float = 2.0
    """Novelty above which a wafer is for review."""


class Assessment(NamedTuple):
    """A row for each image."""

    probabilities: np.ndarray
    first_probabilities: np.ndarray
    """Before any flips."""
    embeddings: np.ndarray
    novelty: np.ndarray


@dataclass(frozen=True)
class Prediction:
    """What the classifier says of one wafer. `pattern` is None, with a `reason`, where none can be given."""

    wafer: WaferMap
    pattern: str | None
    confidence: float | None
    review: bool
    reason: str | None

    def record(self) -> dict[str, Any]:
        """The fields that `wafer-jax classify` prints."""
        dies, fails = self.wafer.dies, self.wafer.fails
        return {
            **self.wafer.identity(),
            "dies": dies,
            "fails": fails,
            "yield": round(1 - fails / dies, 6) if dies else None,
            "pattern": self.pattern,
            "confidence": None if self.confidence is None else round(self.confidence, 4),
            "review": self.review,
            "reason": self.reason,
            "note": self.wafer.note,
        }


def why_unusable(wafer: WaferMap) -> str | None:
    """Why no pattern can be given, if so."""
    if wafer.problem or (dies := wafer.dies) >= FEWEST_DIES:
        return wafer.problem
    return f"only {dies} dies: a pattern needs {FEWEST_DIES}"


def chunks(wafers: Iterable[WaferMap]) -> Iterator[list[WaferMap]]:
    """Runs of wafers small enough to hold, with their images, at once."""
    chunk, dies = [], 0
    for wafer in wafers:
        chunk.append(wafer)
        dies += wafer.cells.size
        if len(chunk) == _CHUNK_WAFERS or dies > _CHUNK_DIES:
            yield chunk
            chunk, dies = [], 0
    if chunk:
        yield chunk


class WaferClassifier:
    """Names the failure pattern of wafers.

    >>> [found.pattern for found in WaferClassifier.load().predict([np.ones((30, 30), int)])]
    ['none']
    """

    def __init__(self, card: Card, variables: dict[str, Any], familiarity: Familiarity | None = None) -> None:
        """`familiarity` is missing only until a new network is calibrated."""
        self.card, self.variables, self.familiarity = card, variables, familiarity
        layout = Layout(jax.local_devices())
        self._placed = place(variables, layout.copied)
        model = create_model(card.architecture, len(card.classes))
        self._forward = in_batches(partial(apply_model, model), layout)
        self._heat = in_batches(partial(heat, model), layout)

    @classmethod
    def load(cls, folder: str | Path | None = None) -> Self:
        """A model folder's classifier; by default the one that ships in the package."""
        fields, arrays = load_model(Path(folder or SHIPPED))
        try:
            card = Card(**fields)
            check_head(folder, arrays["variables"]["params"].get("head"), card.classes)
            return cls(card, arrays["variables"], Familiarity(**arrays["familiarity"]))
        except (TypeError, KeyError) as error:
            raise InputError(f"{folder} is not a wafer model: {error}") from error

    def save(self, folder: str | Path) -> None:
        """Write a model folder."""
        assert self.familiarity
        arrays = {"variables": self.variables, "familiarity": self.familiarity._asdict()}
        save_model(Path(folder), asdict(self.card), arrays)

    def render(self, wafers: Iterable[WaferMap]) -> Images:
        """The wafers as this network was trained to see them."""
        return render([wafer.cells for wafer in wafers], self.card.rendering, self.card.image_size)

    def run(self, images: Images) -> Outputs:
        """The network's raw outputs, with embeddings at length 1."""
        outputs = self._forward(self._placed, images)
        return outputs._replace(embeddings=unit(outputs.embeddings))

    def explain(self, images: Images, patterns: Sequence[str]) -> np.ndarray:
        """(n, size, size): how much the fails at each place speak for each image's pattern."""
        return self._heat(self._placed, images, np.array([*map(self.card.classes.index, patterns)], np.int32))

    def _calibrated(self, outputs: Outputs) -> np.ndarray:
        return softmax(outputs.logits / self.card.temperature + self.card.shift, 1)

    def assess(self, images: Images, outputs: Outputs | None = None) -> Assessment:
        """Calibrated probabilities, with a second look from every side where the first leaves doubt."""
        assert self.familiarity
        outputs = outputs or self.run(images)
        first = self._calibrated(outputs)
        probabilities = first.copy()
        doubtful = np.flatnonzero(self.card.flips & (first.max(1) < _SECOND_LOOK_BELOW))
        for start in range(0, len(doubtful), 256):
            rows = doubtful[start : start + 256]
            others = self._calibrated(self.run(np.concatenate(other_views(images[rows]))))
            probabilities[rows] = (first[rows] + others.reshape(7, len(rows), -1).sum(0)) / 8
        return Assessment(
            probabilities, first, outputs.embeddings, self.familiarity.novelty(outputs.profiles, outputs.logits)
        )

    def stream(self, wafers: Iterable[WaferMap]) -> Iterator[Prediction]:
        """Predictions in input order, holding only a chunk of wafers at a time."""
        for chunk in chunks(wafers):
            problems = [why_unusable(wafer) for wafer in chunk]
            seen = self.assess(self.render(itertools.compress(chunk, [not problem for problem in problems])))
            rows = zip(seen.probabilities, seen.novelty, strict=True)
            for wafer, problem in zip(chunk, problems, strict=True):
                if problem:
                    yield Prediction(wafer, None, None, True, problem)
                    continue
                chances, distance = next(rows)
                reason = doubt("wafer", distance > self.card.familiar, chances, self.card.classes, self.card.sure)
                pattern = self.card.classes[chances.argmax()]
                yield Prediction(wafer, pattern, float(chances.max()), reason is not None, reason)

    def predict(self, wafers: Iterable[WaferMap | ArrayLike] | WaferMap) -> list[Prediction]:
        """A prediction for each wafer, or 2-D array of 0 (no die), 1 (pass) and 2 (fail). One alone will do."""
        each: Any = [wafers] if isinstance(wafers, WaferMap) or getattr(wafers, "ndim", None) == 2 else wafers
        maps = (w if isinstance(w, WaferMap) else wafer_from_array(w, index=i) for i, w in enumerate(each))
        return list(self.stream(maps))
