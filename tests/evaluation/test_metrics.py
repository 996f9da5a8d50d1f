import numpy as np
import pytest
from scipy.special import softmax

from wafer_jax.evaluation.calibration import fit_scaling, sure_threshold
from wafer_jax.evaluation.likeness import balanced_sample, novelty
from wafer_jax.evaluation.metrics import score

LABELS, SAID = np.array([0, 0, 0, 0, 1, 1]), np.eye(3)[[0, 0, 0, 1, 1, 2]]


def test_scores_match_a_count_by_hand_and_an_absent_class_is_null():
    scores = score(LABELS, SAID, "abc")
    assert scores["accuracy"] == pytest.approx(4 / 6)
    assert scores["per_class"]["a"] == pytest.approx(
        {"precision": 1, "recall": 0.75, "f1": 6 / 7, "auc": 0.875, "support": 4}
    )
    assert scores["macro_f1"] == pytest.approx((6 / 7 + 1 / 2) / 2)
    assert (scores["per_class"]["c"], scores["absent_classes"]) == (None, ["c"])


def test_shares_score_as_if_examples_were_repeated():
    repeated = [0, 1, 2, 3, *[4, 5] * 3]
    weighted, plain = (
        score(LABELS, SAID, "abc", {"a": 4, "b": 6, "c": 1}),
        score(LABELS[repeated], SAID[repeated], "abc"),
    )
    for name in ("accuracy", "macro_f1", "macro_precision", "auc"):
        assert weighted[name] == pytest.approx(plain[name])


def test_the_interval_is_wilsons():
    labels = np.arange(100) % 2
    said = np.where(np.arange(100) < 90, labels, 1 - labels)
    assert score(labels, np.eye(2)[said], "ab")["accuracy_interval"] == pytest.approx([0.8256, 0.9448], abs=1e-4)


def test_calibration_finds_a_known_temperature_and_shift():
    rng = np.random.default_rng(0)
    logits = 4 * rng.standard_normal((20_000, 3))
    labels = (logits / 2 + [1, 0, -1] + rng.gumbel(size=logits.shape)).argmax(1)
    temperature, shift = fit_scaling(logits, labels, np.ones(len(labels)), np.zeros(3))
    assert [temperature, *shift] == pytest.approx([2, 1, 0, -1], abs=0.08)
    assert not fit_scaling(logits, labels, np.ones(len(labels)), None)[1].any()


def test_the_threshold_lies_just_above_the_mistakes():
    confidence = np.linspace(0.51, 0.99, 49)
    probabilities = softmax(np.log(np.c_[confidence, 1 - confidence]), 1)
    assert sure_threshold(probabilities, (confidence < 0.805).astype(int), np.ones(49)) == pytest.approx(0.81)


def test_novelty_is_the_distance_to_the_nearest_references():
    references = np.repeat(np.eye(3)[:2], 3, 0)
    assert novelty(np.eye(3), references) == pytest.approx([0, 0, 1])


def test_a_balanced_sample_keeps_rare_classes():
    labels = np.array([0] * 100 + [1] * 3 + [2] * 50)
    assert np.bincount(labels[balanced_sample(labels, 23, 0)]).tolist() == [10, 3, 10]
