"""Joining a table of labels to wafers, and settling the classes to train on."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from wafer_jax.errors import InputError
from wafer_jax.files.spreadsheet import from_text
from wafer_jax.files.table import read_rows
from wafer_jax.wafer.map import PATTERNS, WaferMap, origin
from wafer_jax.wafer.splits import FEWEST_MAPS_A_CLASS

Tell = Callable[[str], None]


def _origin(row: dict[str, str]) -> tuple[str, int] | None:
    index = re.fullmatch(r"(\d{1,12})([.,]0{1,2})?", row["index"])
    return origin(from_text(row["source"]), int(index[1])) if index else None


def apply_labels(wafers: Sequence[WaferMap], path: Path, on_unmatched: Tell) -> list[WaferMap]:
    """Label the wafers from a table of `source`, `index` and `pattern`. A row with no pattern is passed over."""
    places: dict[object, list[int]] = defaultdict(list)
    for place, wafer in enumerate(wafers):
        places[wafer.origin()].append(place)
    labels: dict[int, str] = {}
    for row in read_rows(path, ("source", "index", "pattern")):
        if not (label := from_text(row["pattern"])):
            continue
        if not (matched := places.get(_origin(row))):
            on_unmatched(f"{path}: {row['source']}, index {row['index']} matches no wafer that was read")
        for place in matched or ():
            if _plain(labels.setdefault(place, label)) != _plain(label):
                raise InputError(f"{path}: {wafers[place].name} is labelled both {labels[place]} and {label}")
    return [replace(wafer, label=labels.get(place, wafer.label)) for place, wafer in enumerate(wafers)]


def _plain(label: str) -> str:
    return " ".join(re.sub(r"[-_]|\.$", " ", unicodedata.normalize("NFKC", label).casefold()).split())


def trainable(wafers: Sequence[WaferMap], known_classes: Sequence[str], tell: Tell) -> list[WaferMap]:
    """The labelled wafers of classes large enough to learn, with one spelling for each class.

    `edge ring` is `Edge-Ring`. A known class keeps its spelling, and a new one takes its commonest.
    """
    written = Counter(wafer.label for wafer in wafers if wafer.label)
    if not written:
        raise InputError("no wafer has a label: give --labels, a table of source, index and pattern")
    if unlabelled := len(wafers) - written.total():
        tell(f"left out: {unlabelled:,} wafers with no label")
    spelling = {_plain(name): name for name in (*sorted(written, key=written.__getitem__), *PATTERNS, *known_classes)}
    labelled = [replace(wafer, label=spelling[_plain(wafer.label)]) for wafer in wafers if wafer.label]
    rare = {name: n for name, n in Counter(wafer.label for wafer in labelled).items() if n < FEWEST_MAPS_A_CLASS}
    for name, count in rare.items():
        tell(f"left out: the class {name}, which has {count} of the {FEWEST_MAPS_A_CLASS} wafers that a class needs")
    return [wafer for wafer in labelled if wafer.label not in rare]
