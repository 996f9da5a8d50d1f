from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.shipped_checks import DIE_COUNTS, generated_wafer, on_lots
from wafer_jax import InputError, WaferClassifier, WaferMap
from wafer_jax.wafer.classifier import SHIPPED, why_unusable
from wafer_jax.wafer.simulator import simulate_wafer
from wafer_jax.wafer.splits import lots
from wafer_jax.wafer.wm811k import load_labelled


@pytest.fixture(scope="module")
def shipped():
    return WaferClassifier.load()


def wafer(pattern, dies=2000):
    return simulate_wafer(np.random.default_rng(5), pattern, dies, 1, 0.02)


def test_the_shipped_model_is_small():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 3_000_000


@given(st.sampled_from(["Center", "Donut", "Edge-Ring", "Scratch", "none"]), st.integers(0, 3), st.integers(0, 9))
def test_neither_the_notch_nor_a_margin_changes_a_pattern(shipped, pattern, turns, margin):
    (found,) = shipped.predict(np.pad(np.rot90(wafer(pattern), turns), ((margin, 0), (0, 2))))
    assert found.pattern == pattern


@pytest.mark.parametrize("dies", DIE_COUNTS)
def test_wafers_of_every_size(shipped, dies):
    rng = np.random.default_rng(2)
    plain, scratched = ([generated_wafer(rng, dies, scratch) for _ in range(10)] for scratch in (False, True))
    assert {found.pattern for found in shipped.predict([*plain, np.minimum(plain[0], 1)])} == {"none"}
    assert sum(found.pattern == "Scratch" for found in shipped.predict(scratched)) >= 8


def test_a_pattern_that_it_never_saw_is_for_review(shipped):
    cells = np.minimum(wafer("none"), 1)
    cells[::5] *= 2
    (found,) = shipped.predict(cells)
    assert found.review and "unlike any" in found.reason


def test_unusable_wafers_keep_their_place_and_get_no_pattern(shipped):
    found = shipped.predict([wafer("none", 70), wafer("Donut"), WaferMap(wafer("none"), problem="cut off")])
    assert [(each.pattern, each.review) for each in found] == [(None, True), ("Donut", False), (None, True)]
    assert "needs 100" in found[0].reason and found[2].reason == "cut off"
    assert shipped.predict([]) == []


def test_an_array_of_other_values_is_refused(shipped):
    with pytest.raises(InputError, match="255"):
        shipped.predict([np.full((20, 20), 255)])


def test_the_heat_lies_on_the_pattern(shipped):
    cells = np.minimum(wafer("none"), 1)
    cells[13:20, 30:37] = cells[35, 10] = 2
    heat = shipped.explain(shipped.render([WaferMap(cells)]), ["Loc"])[0].clip(0)
    assert heat[14:28, 36:50].sum() > 0.9 * heat.sum()


def test_a_model_folder_of_format_1_still_gives_its_answers():
    (found,) = WaferClassifier.load(Path(__file__).with_name("model-format-1")).predict(wafer("Donut"))
    assert (found.pattern, found.confidence) == ("Donut", pytest.approx(0.9838, abs=1e-3))


def test_the_shipped_model_on_real_lots_that_it_never_saw(shipped, shared_data):
    wafers = [w for w in load_labelled(str(shared_data / "wm811k" / "wm811k.parquet"))[0] if not why_unusable(w)]
    scores = on_lots(shipped, [wafers[row] for row in lots(wafers, 0).test[::3]])
    assert scores["macro_f1"] > 0.87 and scores["flagged"] < 0.08 and scores["right_when_not_flagged"] > 0.99


def test_a_card_that_lost_a_class_is_refused(tmp_path):
    classifier = WaferClassifier.load()
    del classifier.card.classes[1]
    classifier.save(tmp_path)
    with pytest.raises(InputError, match="names 8 classes, for 9 outputs"):
        WaferClassifier.load(tmp_path)
