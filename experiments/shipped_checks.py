"""The measurements on the shipped model's card."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from wafer_jax.evaluation.metrics import score, share_weights
from wafer_jax.wafer.classifier import Assessment, WaferClassifier
from wafer_jax.wafer.map import FAIL, PASS, WaferMap
from wafer_jax.wafer.splits import NATURAL_COUNTS

DIE_COUNTS = (150, 300, 1000, 3000, 10_000, 30_000, 100_000)


def on_lots(classifier: WaferClassifier, wafers: Sequence[WaferMap]) -> dict[str, Any]:
    """Scores, calibration and what `review` catches, all at WM-811K's natural class shares."""
    classes, predictions = classifier.card.classes, classifier.predict(wafers)
    labels = np.array([classes.index(str(wafer.label)) for wafer in wafers])
    probabilities = classifier.assess(classifier.render(wafers)).probabilities
    weights, said = share_weights(labels, classes, NATURAL_COUNTS), probabilities.argmax(1)
    flagged, patterned = np.array([found.review for found in predictions]), labels != classes.index("none")
    tenth, gap = (10 * probabilities.max(1)).astype(int), weights * ((said == labels) - probabilities.max(1))

    def share(counted: np.ndarray, among: np.ndarray) -> float:
        return float(weights[counted & among].sum() / weights[among].sum())

    return {
        **score(labels, probabilities, classes, NATURAL_COUNTS),
        "calibration_error": float(np.abs(np.bincount(tenth, gap)).sum() / weights.sum()),
        "flagged": float(np.average(flagged, weights=weights)),
        "right_when_not_flagged": share(said == labels, ~flagged),
        "patterned_flagged": share(flagged, patterned),
        "patterned_passed_as_none": share((said == classes.index("none")) & ~flagged, patterned),
    }


def _patterned(classifier: WaferClassifier, wafers: Sequence[WaferMap]) -> tuple[list[WaferMap], Assessment]:
    patterned = [wafer for wafer in wafers if wafer.label != "none"]
    return patterned, classifier.assess(classifier.render(patterned))


def precision_at_5(classifier: WaferClassifier, wafers: Sequence[WaferMap]) -> float:
    """Of each patterned map's five nearest patterned maps in other lots, the share with its label."""
    patterned, seen = _patterned(classifier, wafers)
    lots, labels = np.array([str(w.lot) for w in patterned]), np.array([w.label for w in patterned])
    nearest = np.argpartition(np.where(lots[:, None] == lots, np.inf, -seen.embeddings @ seen.embeddings.T), 5)[:, :5]
    return float((labels[nearest] == labels[:, None]).mean())


def novelty_auroc(classifier: WaferClassifier, wafers: Sequence[WaferMap], unseen: str) -> float:
    """How well novelty tells a pattern that was never trained on from the other patterned maps."""
    patterned, seen = _patterned(classifier, wafers)
    return float(roc_auc_score([wafer.label == unseen for wafer in patterned], seen.novelty))


def generated_wafer(rng: np.random.Generator, dies: int, scratched: bool) -> np.ndarray:
    """A wafer with 0 to 2% scattered fails, and perhaps a straight line one die wide over half of it or more.

    It is drawn apart from the simulator, so that the model is not checked on its own training distribution.
    """
    height, width = (
        round((dies * 4 / np.pi * stretch) ** 0.5) for stretch in rng.choice([1, 1, 1.5, 2]) ** np.r_[1, -1]
    )
    rows, columns = np.ogrid[:height, :width]
    inside = np.hypot((2 * rows + 1) / height - 1, (2 * columns + 1) / width - 1) <= 1
    cells = np.where(rng.random((height, width)) < rng.uniform(0, 0.02), FAIL, PASS)
    if scratched:
        angle, half = rng.uniform(0, np.pi), rng.uniform(0.25, 0.4)
        middle, reach = rng.uniform(0.35, 0.65, 2), half * np.array([np.sin(angle), np.cos(angle)])
        start, end = (np.clip(middle + side * reach, 0, 0.999) * (height, width) for side in (-1, 1))
        cells[tuple(np.linspace(start, end, int(np.abs(end - start).max()) + 1).astype(int).T)] = FAIL
    return np.rot90(cells * inside, int(rng.integers(4)))


def on_generated(classifier: WaferClassifier, count: int = 200) -> dict[int, dict[str, float]]:
    """By die count: the share of plain wafers given a pattern or flagged, and of scratches called Scratch."""
    rng, shares = np.random.default_rng(1), {}
    for dies in DIE_COUNTS:
        plain, scratched = (
            classifier.predict([generated_wafer(rng, dies, s) for _ in range(count)]) for s in (False, True)
        )
        shares[dies] = {
            "false_alarms": sum(found.pattern != "none" for found in plain) / count,
            "plain_flagged": sum(found.review for found in plain) / count,
            "scratches_found": sum(found.pattern == "Scratch" for found in scratched) / count,
        }
    return shares
