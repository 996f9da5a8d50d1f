"""Files' headers as numbers for the fusion network."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from wafer_jax.fa.images import Header


@dataclass(frozen=True)
class Encoder:
    """Width and height as z-scores; colour mode and format one-hot, all zero if unseen. Unfitted, it gives nothing."""

    means: list[float] = field(default_factory=list)
    deviations: list[float] = field(default_factory=list)
    modes: list[str] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, headers: Sequence[Header]) -> Self:
        """Take statistics and vocabulary from the training images."""
        sides = np.array([(header.width, header.height) for header in headers])
        modes, formats = sorted({header.mode for header in headers}), sorted({header.format for header in headers})
        # Where all training images have one size, another size must not come out as hundreds of deviations.
        deviations = np.where(sides.std(0) > 0, sides.std(0), sides.mean(0))
        return cls(sides.mean(0).tolist(), deviations.tolist(), modes, formats)

    def encode(self, headers: Sequence[Header]) -> np.ndarray:
        """A float32 row for each."""
        rows = [
            [
                *(
                    (side - mean) / spread
                    for side, mean, spread in zip(header[:2], self.means, self.deviations, strict=False)
                ),
                *(header.mode == mode for mode in self.modes),
                *(header.format == name for name in self.formats),
            ]
            for header in headers
        ]
        return np.array(rows, np.float32).reshape(len(rows), len(self.means) + len(self.modes) + len(self.formats))
