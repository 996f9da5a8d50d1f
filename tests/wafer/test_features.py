import numpy as np
import pytest

from wafer_jax.wafer.features import features


def test_a_square_of_fails_in_the_middle():
    cells = np.ones((40, 40), np.uint8)
    cells[16:24, 16:24] = cells[0, 0] = 2
    square, clean = features([cells, np.ones((9, 30), np.uint8)])
    assert square[:13] == pytest.approx([1 / 320, 0, 1 / 320, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0])
    assert 80 * square[13:33].sum() == pytest.approx(64, rel=0.02)  # every projection holds the whole square
    assert square[[53, 57, 58]] == pytest.approx([64 / 1600, 0, 1])
    assert not clean.any()
