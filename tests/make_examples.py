"""`python -m tests.make_examples` writes the simulated files in `examples/`."""

import gzip
from pathlib import Path

import numpy as np

from tests.wafer.formats import writers
from tests.wafer.formats.stdf_writer import stdf_bytes
from wafer_jax.wafer.simulator import simulate_wafer

FOLDER = Path(__file__).parents[1] / "examples"
PATTERNS = {
    "lot-a.stdf.gz": ["none", "Edge-Ring", "none", "Scratch", "Edge-Ring", "Center", "none", "Edge-Loc"],
    "lot-b.csv": ["Donut", "none", "Loc", "Random"],
    "lot-c.sinf": ["Scratch"],
}

if __name__ == "__main__":
    rng = np.random.default_rng(7)
    a, b, c = (
        {f"{slot:02}": simulate_wafer(rng, pattern, dies, aspect, 0.03) for slot, pattern in enumerate(patterns, 1)}
        for patterns, dies, aspect in zip(PATTERNS.values(), (2400, 700, 4000), (1, 1.4, 1), strict=True)
    )
    (FOLDER / "lot-a.stdf.gz").write_bytes(gzip.compress(stdf_bytes(a, lot="LOT-A"), mtime=0))
    rows = [("LOT-B", slot, *die) for slot, cells in b.items() for die in writers.dies(cells, ("PASS", "FAIL"))]
    (FOLDER / "lot-b.csv").write_text(writers.separated([("lot", "wafer", "x", "y", "result"), *rows]))
    (FOLDER / "lot-c.sinf").write_text(writers.sinf(c["01"]).replace("LOT1", "LOT-C"))
