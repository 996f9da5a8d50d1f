"""A wafer as a grid of bins, which is what the text and XML maps hold, and its way to pass and fail."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wafer_jax.wafer.formats.bins import bin_code, passing_bins
from wafer_jax.wafer.formats.geometry import place, radius
from wafer_jax.wafer.formats.limits import check_size
from wafer_jax.wafer.formats.remarks import joined
from wafer_jax.wafer.map import FAIL, NO_DIE, PASS, WaferMap


@dataclass(slots=True)
class BinMap:
    """One wafer, and what its file says of it."""

    grid: NDArray[np.int32]
    """Places in `codes`."""
    codes: list[str]
    """The first is empty, and stands for no die."""
    stated: dict[str, int] = field(default_factory=dict)
    """PASS, FAIL or NO_DIE for the bins of which the file says so."""
    passes: int | None = None
    """How many dies pass, by the file's count."""
    lot: str | None = None
    wafer: str | None = None
    problem: str | None = None
    note: str | None = None

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[str]]) -> Self:
        """Rows of bins as written, top first. Short rows are padded."""
        width = max(map(len, rows), default=0)
        check_size((len(rows), width))
        places = _Places()
        grid = np.zeros((len(rows), width), np.int32)
        for line, row in zip(grid, rows, strict=True):
            line[: len(row)] = [places[code] for code in row]
        return cls(grid, list(places.of_code))

    @classmethod
    def from_dies(cls, right: Sequence[int], down: Sequence[int], bins: Sequence[str]) -> Self:
        """Bins as written, each with its coordinates."""
        places = _Places()
        values = np.array([places[code] for code in bins], np.int32)
        return cls(place(np.array(right), np.array(down), values), list(places.of_code))

    def tested(self) -> NDArray[np.bool_]:
        """Where the tested dies are."""
        return np.array([bool(code) and self.stated.get(code) != NO_DIE for code in self.codes])[self.grid]

    def counts(self) -> Counter[str]:
        """How many tested dies are in each bin."""
        counts = np.bincount(self.grid[self.tested()], minlength=len(self.codes))
        return +Counter(dict(zip(self.codes, counts.tolist(), strict=True)))

    def check_shape(self, rows: Sequence[Sequence[str]], height: int | None, width: int | None) -> None:
        """Record a problem if the rows are not as many and as long as the file says."""
        lengths = set(map(len, rows))
        # Some writers swap the two counts, which harms nothing.
        if (len(rows), lengths) == (width, {height}):
            return
        if height and len(rows) != height:
            self.problem = f"incomplete or damaged: the map has {len(rows)} rows, but the file says {height}"
        elif width and (odd := lengths - {width}):
            self.problem = f"incomplete or damaged: a row has {min(odd)} dies, but the file says {width}"

    def clear_corners(self) -> None:
        """Where no bin is known to mean no die, take the one that fills the corners around a round wafer."""
        if min(self.grid.shape) < 5 or not self.tested()[0, 0]:
            return
        corner, distance = self.grid[0, 0], radius(self.grid.shape)
        outside, inside = self.grid[distance > 1.1] == corner, self.grid[distance < 0.9] == corner
        code = self.codes[corner]
        if outside.size and outside.mean() > 0.95 and inside.mean() < 0.5 and code not in self.stated:
            self.stated[code] = NO_DIE
            self.note = joined(self.note, f"{code} fills the corners, so is taken to mean no die")


class _Places(dict[str, int]):
    """Numbers the bins as they come, giving one number to all spellings of a bin."""

    def __init__(self) -> None:
        self.of_code = {"": 0}

    def __missing__(self, text: str) -> int:
        self[text] = self.of_code.setdefault(bin_code(text), len(self.of_code))
        return self[text]


def judged(maps: Sequence[BinMap], source: str, pass_bins: frozenset[str]) -> Iterator[WaferMap]:
    """The wafers of one file, which share what it says about bins."""
    counts = [bin_map.counts() for bin_map in maps]
    everything: Counter[str] = Counter()
    stated: dict[str, int] = {}
    totals = []
    for bin_map, count in zip(maps, counts, strict=True):
        check_size(bin_map.grid.shape, count.total())
        everything.update(count)
        stated |= {code: verdict for code, verdict in bin_map.stated.items() if verdict != NO_DIE}
        if bin_map.passes and not bin_map.problem:
            totals.append((count, bin_map.passes))
    # A map that gets no pattern is better named for its fault than for a doubt about its bins.
    broken = all(bin_map.problem for bin_map in maps)
    chosen = pass_bins & everything.keys()
    guess = frozenset(code for code, _ in everything.most_common(1)) if broken and not chosen else pass_bins
    passing, note = passing_bins(everything, stated, pass_bins if PASS in stated.values() else guess, totals)
    for index, bin_map in enumerate(maps):
        own = {} if chosen else bin_map.stated
        verdicts = [own.get(code, PASS if code in passing else FAIL) for code in bin_map.codes]
        cells = np.array(verdicts, np.uint8)[bin_map.grid] * bin_map.tested()
        notes = joined(bin_map.note, note)
        yield WaferMap(cells, source, index, bin_map.lot, bin_map.wafer, problem=bin_map.problem, note=notes)
