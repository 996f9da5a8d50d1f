import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wafer_jax import InputError, WaferMap
from wafer_jax.wafer.map import PATTERNS
from wafer_jax.wafer.splits import PROTOCOLS, by_lot, paper
from wafer_jax.wafer.wm811k import load_labelled


def made_up(count):
    """Lots of 20, of which every fourth is officially Test. Some maps repeat one in another lot."""
    cells = np.random.default_rng(0).integers(1, 3, (count, 8, 8), np.uint8)
    cells[45::90] = cells[::90][: len(cells[45::90])]
    return [
        WaferMap(
            c,
            index=i,
            lot=f"L{i // 20}",
            label=PATTERNS[i % 9],
            official_split="Training" if i // 20 % 4 else "Test",
        )
        for i, c in enumerate(cells)
    ]


WAFERS = made_up(5400)


def assert_nothing_crosses(wafers, protocol, seed):
    split = PROTOCOLS[protocol](wafers, seed)
    keys = [lambda w: w.index, lambda w: (w.cells.shape, w.cells.tobytes())] + [lambda w: w.lot] * (protocol != "paper")
    for key, parts in itertools.product(keys, itertools.combinations((split.train, split.validation, split.test), 2)):
        one, other = ({key(wafers[row]) for row in part} for part in parts)
        assert one and other and not one & other


@pytest.mark.parametrize("protocol", PROTOCOLS)
@settings(max_examples=3)
@given(seed=st.integers(0, 10_000))
def test_no_map_or_lot_crosses_a_split(protocol, seed):
    assert_nothing_crosses(WAFERS, protocol, seed)


def test_nor_on_the_real_maps(shared_data):
    wafers, _ = load_labelled(str(shared_data / "wm811k" / "wm811k.parquet"))
    for protocol in PROTOCOLS:
        assert_nothing_crosses(wafers, protocol, 0)


def test_the_papers_split_is_300_100_100_of_eight_classes_drawn_by_the_seed():
    split = paper(WAFERS, 0)
    for part, count in ((split.train, 300), (split.validation, 100), (split.test, 100)):
        assert Counter(WAFERS[row].label for row in part) == dict.fromkeys(set(PATTERNS) - {"Near-full"}, count)
    assert split.test.tolist() == paper(WAFERS, 0).test.tolist() != paper(WAFERS, 1).test.tolist()


def test_the_official_test_set_is_exactly_the_marked_rows():
    assert PROTOCOLS["official"](WAFERS, 0).test.tolist() == [w.index for w in WAFERS if w.official_split == "Test"]


@pytest.mark.parametrize("lot", ["L0", "L1", "L2", "L3", "L4"])
def test_a_class_from_one_lot_is_trained_on(lot):
    wafers = [replace(w, label="odd") if w.lot == lot else w for w in WAFERS[:140]]
    assert "odd" in {wafers[row].label for row in by_lot(wafers, 0).train}


@pytest.mark.parametrize(
    ("protocol", "wafers", "message"),
    [
        ("paper", WAFERS[:900], "each class needs 500, but Center has"),
        ("lots", WAFERS[:20], "each class needs 5"),
        ("lots", [replace(w, lot="one") for w in WAFERS[:90]], "needs 3 lots"),
        ("lots", WAFERS[::9], "two classes or more"),
        ("official", [replace(w, official_split=None) for w in WAFERS[:90]], "official_split column"),
    ],
)
def test_too_little_data_is_named(protocol, wafers, message):
    with pytest.raises(InputError, match=message):
        PROTOCOLS[protocol](wafers, 0)
