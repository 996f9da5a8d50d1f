"""The page that `classify --report` writes, built from a stream of predictions in bounded memory."""

import heapq
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import numpy as np

from wafer_jax.evaluation.page import failure_notices, render_page
from wafer_jax.wafer.classifier import Prediction, WaferClassifier
from wafer_jax.wafer.pictures import heat_picture, map_picture, stack_picture
from wafer_jax.wafer.render import render

MOST_WAFERS, MOST_LOTS = 5000, 500
_STACK_SIZE = 64


@dataclass
class _Lot:
    patterns: Counter[str] = field(default_factory=Counter)
    passes_and_fails: np.ndarray = field(default_factory=lambda: np.zeros((_STACK_SIZE, _STACK_SIZE, 2), np.float32))


class Report:
    """Counts every wafer, and keeps pictures of the flagged ones first, then of a random sample."""

    def __init__(self, classifier: WaferClassifier) -> None:
        self._classifier = classifier
        self._patterns: Counter[str] = Counter()
        self._flagged: Counter[str] = Counter()
        self._lots: dict[str, _Lot] = {}
        self._more_lots = False
        self._kept: list[tuple[tuple[bool, float], int, dict[str, Any]]] = []
        self._random = random.Random(0)

    def add(self, prediction: Prediction) -> None:
        """Take in the next wafer."""
        wafer, pattern = prediction.wafer, prediction.pattern or "no pattern given"
        lot = wafer.lot or "/".join(PurePath(wafer.source).parts[-2:])
        self._patterns[pattern] += 1
        self._flagged[pattern] += prediction.review
        if prediction.pattern:
            self._stack(lot, prediction)
        priority, full = (prediction.review, self._random.random()), len(self._kept) == MOST_WAFERS
        if not full or priority > self._kept[0][0]:
            shown = {
                **prediction.record(),
                "lot": lot,
                "pattern": pattern,
                "picture": map_picture(wafer.cells),
            }
            if prediction.pattern not in (None, "none"):
                shown["image"] = self._classifier.render([wafer])[0]
            (heapq.heapreplace if full else heapq.heappush)(self._kept, (priority, self._patterns.total(), shown))

    def _stack(self, name: str, prediction: Prediction) -> None:
        if name not in self._lots and len(self._lots) == MOST_LOTS:
            self._more_lots = True
            return
        lot = self._lots.setdefault(name, _Lot())
        lot.patterns[str(prediction.pattern)] += 1
        lot.passes_and_fails += render([prediction.wafer.cells], "areas", _STACK_SIZE)[0, ..., :2]

    def html(self, failures: Sequence[str]) -> str:
        """The page, with `failures` (what could not be read) at its top."""
        total, flagged = self._patterns.total(), self._flagged.total()
        wafers = [shown for _, _, shown in sorted(self._kept, key=lambda kept: kept[1])]
        if patterned := [shown for shown in wafers if "image" in shown]:
            images, patterns = ([shown[name] for shown in patterned] for name in ("image", "pattern"))
            for shown, heat in zip(patterned, self._classifier.explain(np.stack(images), patterns), strict=True):
                shown["heat"] = heat_picture(heat)
        notices = failure_notices(failures)
        if total > len(wafers):
            which = "all flagged wafers and a random sample of the rest"
            which = which if flagged <= len(wafers) else "a random sample of the flagged wafers"
            notices.append(f"The gallery shows {len(wafers):,} of {total:,}: {which}. The Pareto counts them all.")
        if self._more_lots:
            notices.append(f"Only the first {MOST_LOTS} lots are stacked.")
        lots = [
            {
                "name": name,
                "patterns": lot.patterns.most_common(),
                "picture": stack_picture(lot.passes_and_fails[..., 1], lot.passes_and_fails.sum(-1)),
            }
            for name, lot in self._lots.items()
        ]
        return render_page(
            "wafers.html",
            title=f"Failure patterns: {total:,} wafer{'s' * (total != 1)}, {flagged:,} to review",
            notices=notices,
            total=total,
            pareto=[(name, count, self._flagged[name]) for name, count in self._patterns.most_common()],
            lots=lots,
            wafers=wafers,
        )
