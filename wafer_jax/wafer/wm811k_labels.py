"""WM-811K's labels, which copies of the data spell in different letter case."""

from collections.abc import Iterable
from dataclasses import replace

from wafer_jax.wafer.map import PATTERNS, WaferMap

_SPELLING = {name.lower(): name for name in (*PATTERNS, "Training", "Test")}


def split_labelled(wafers: Iterable[WaferMap]) -> tuple[list[WaferMap], int]:
    """The maps that have a label, with WM-811K's names spelt one way, and the number that have none."""
    labelled, unlabelled = [], 0
    for wafer in wafers:
        label, split = _respell(wafer.label), _respell(wafer.official_split)
        if label is None:
            unlabelled += 1
        elif (label, split) == (wafer.label, wafer.official_split):
            labelled.append(wafer)
        else:
            labelled.append(replace(wafer, label=label, official_split=split))
    return labelled, unlabelled


def _respell(name: str | None) -> str | None:
    name = (name or "").strip()
    return _SPELLING.get(name.lower(), name) or None
