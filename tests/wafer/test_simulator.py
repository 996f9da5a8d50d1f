import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wafer_jax.wafer.fit import data_hash
from wafer_jax.wafer.map import PATTERNS
from wafer_jax.wafer.simulator import simulate, simulate_wafer


def test_a_seed_decides_the_wafers():
    first, again, other = (list(simulate(18, seed)) for seed in (1, 1, 2))
    assert data_hash(first) == data_hash(again) != data_hash(other)
    assert [wafer.label for wafer in first] == [*PATTERNS] * 2


@given(st.integers(100, 30_000), st.floats(0.5, 2), st.sampled_from(PATTERNS))
def test_a_wafer_has_about_the_dies_asked_for(dies, aspect, pattern):
    cells = simulate_wafer(np.random.default_rng(0), pattern, dies, aspect, 0)
    assert np.count_nonzero(cells) == pytest.approx(dies, rel=0.15)
    assert (cells == 2).any() == (pattern != "none")


@pytest.mark.parametrize(
    ("pattern", "low", "high"),
    [
        ("Center", 0, 0.35),
        ("Donut", 0.35, 0.65),
        ("Loc", 0.3, 0.7),
        ("Edge-Loc", 0.7, 1),
        ("Edge-Ring", 0.88, 1),
    ],
)
def test_fails_lie_where_the_name_says(pattern, low, high):
    for seed in range(10):
        cells = simulate_wafer(np.random.default_rng(seed), pattern, 5000, 1, 0)
        assert low < np.hypot(*((np.argwhere(cells == 2) + 0.5) / len(cells) * 2 - 1).T).mean() < high
