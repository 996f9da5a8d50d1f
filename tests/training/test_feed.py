import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wafer_jax.training.feed import epoch_blocks


def counted_rows(blocks):
    return np.concatenate([rows[weights == 1] for rows, weights in blocks])


@given(st.integers(1, 200), st.integers(1, 40), st.integers(0, 7), st.integers(1, 9))
def test_every_row_counts_once_an_epoch_in_an_order_that_no_padding_changes(count, batch, padding, steps):
    blocks = epoch_blocks(3, 1, count, batch, batch + padding, steps)
    assert sorted(counted_rows(blocks)) == list(range(count))
    assert counted_rows(blocks).tolist() == counted_rows(epoch_blocks(3, 1, count, batch, batch, 1)).tolist()
    assert {rows.shape[1] for rows, _ in blocks} == {batch + padding}


def test_seed_and_epoch_both_shuffle():
    orders = {tuple(counted_rows(epoch_blocks(seed, epoch, 50, 8, 8, 1))) for seed in (0, 1) for epoch in (0, 1)}
    assert len(orders) == 4
