"""What every contender is given alike."""

from typing import TYPE_CHECKING

import numpy as np

from wafer_jax.wafer.map import WaferMap
from wafer_jax.wafer.render import render
from wafer_jax.wafer.simulator import simulate

if TYPE_CHECKING:
    from wafer_jax.wafer.splits import Rows

CLASSES = 8
Labelled = tuple[np.ndarray, np.ndarray]


def generated_batch(batch: int, size: int) -> Labelled:
    """uint8 images of simulated wafers, and labels."""
    maps = [wafer.cells for wafer in simulate(batch, seed=0, dies=(500, 3000))]
    return render(maps, "states", size), np.arange(batch, dtype=np.int32) % CLASSES


def paper_split(data: str, size: int) -> list[Labelled]:
    """DieNet's training, validation and test images under the paper's protocol, with seed 0."""
    from wafer_jax.wafer.splits import paper
    from wafer_jax.wafer.wm811k import load_labelled

    wafers, _ = load_labelled(data)
    split = paper(wafers, seed=0)

    def part(rows: "Rows") -> Labelled:
        chosen: list[WaferMap] = [wafers[row] for row in rows]
        labels = np.array([split.classes.index(str(wafer.label)) for wafer in chosen], np.int32)
        return render([wafer.cells for wafer in chosen], "areas", size), labels

    return [part(rows) for rows in (split.train, split.validation, split.test)]
