"""One wafer's dies, and where they came from."""

import os
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wafer_jax.files.walk import absolute

NO_DIE, PASS, FAIL = 0, 1, 2

PATTERNS = ("Center", "Donut", "Edge-Loc", "Edge-Ring", "Loc", "Near-full", "Random", "Scratch", "none")

Cells = NDArray[np.uint8]


def origin(source: str, index: int) -> tuple[str, int]:
    """A wafer's place, with its path made absolute. Windows' slashes and macOS's accents make no difference."""
    return os.path.normcase(unicodedata.normalize("NFC", absolute(source.replace("\\", "/")))), index


@dataclass(frozen=True, eq=False, slots=True)
class WaferMap:
    """A wafer as seen from above, top row first."""

    cells: Cells
    """(rows, columns) of NO_DIE, PASS and FAIL. Untested, edge and reference dies are NO_DIE."""
    source: str = ""
    index: int = 0
    """Position in the source, from 0."""
    lot: str | None = None
    wafer: str | None = None
    label: str | None = None
    official_split: str | None = None
    """WM-811K's own `Training` or `Test`."""
    problem: str | None = None
    """Why the map must get no pattern, such as a file that ends in the middle of it."""
    note: str | None = None
    """What the reader assumed, such as which bin passes."""

    @property
    def dies(self) -> int:
        """How many dies were tested."""
        return int(np.count_nonzero(self.cells))

    @property
    def fails(self) -> int:
        """How many of them failed."""
        return int(np.count_nonzero(self.cells == FAIL))

    @property
    def name(self) -> str:
        """How a message refers to it."""
        return f"{self.source}, " + (f"wafer {self.wafer}" if self.wafer else f"index {self.index}")

    def origin(self) -> tuple[str, int]:
        """Equal for two readings of one wafer, however the path was spelt."""
        return origin(self.source, self.index)

    def identity(self) -> dict[str, str | int | None]:
        """The fields that name this wafer in a command's output."""
        return {"source": self.source, "index": self.index, "lot": self.lot, "wafer": self.wafer}
