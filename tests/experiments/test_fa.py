import csv
import json

import chex
import numpy as np
import pytest

from experiments.fa import app
from experiments.fa_new_lab import new_lab
from wafer_jax import FaClassifier
from wafer_jax.fa.fit import embed
from wafer_jax.fa.records import Messages, labelled_records
from wafer_jax.fa.simulator import write_archive
from wafer_jax.fa.taxonomy import Taxonomy

QUICK = ("--backbone", "dienet", "--from-scratch", "--image-size", 16, "--batch-size", 14, "--input", "device")


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_archive(tmp_path_factory.mktemp("archive"), 5, labs=2)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_second_experiment_tests_the_firsts_model_on_the_next_lab(command, manifest, tmp_path, open_page):
    status, out, err = command(app, "--data", manifest, *QUICK, "--epochs", 2, "--out", tmp_path, "--experiment", "1,2")
    assert status == 0 and "context" in out and "66%" in out and "changed recipe" in out
    first, second = (tmp_path / f"experiment-{number}-seed0" for number in "12")
    assert err.count("epoch 1,") == 1
    chex.assert_trees_all_equal(*(FaClassifier.load(folder / "model").variables for folder in (first, second)))
    listed = rows(manifest)
    for folder, lab, count in ((first, "D1", 7), (second, "D2", 35)):
        answers = rows(folder / "predictions.csv")
        assert [(listed[int(a["row"])]["lab"], listed[int(a["row"])]["method"]) for a in answers] == [
            (lab, a["label"]) for a in answers
        ]
        assert len(answers) == count
        accuracy = json.loads((folder / "metrics.json").read_text())["accuracy"]
        assert accuracy == pytest.approx(np.mean([a["label"] == a["predicted"] for a in answers]))
    assert open_page(tmp_path / "report.html").locator("img").count() == 2


def test_ablations_change_the_network(command, manifest, tmp_path):
    arguments = ("--data", manifest, *QUICK, "--epochs", 1, "--out", tmp_path, "--experiment", "frozen,metadata-alone")
    assert command(app, *arguments)[0] == 0
    frozen, alone = (
        FaClassifier.load(tmp_path / f"{name}-seed0" / "model").variables for name in ("frozen", "metadata-alone")
    )
    assert "backbone" not in alone["params"] and frozen["params"]["Dense_0"]["kernel"].shape == (256, 256)
    for kind, name, first in (("params", "scale", 1), ("batch_stats", "mean", 0)):
        assert (frozen[kind]["backbone"]["BatchNorm_0"][name] == first).all()
    assert json.loads((tmp_path / "frozen-seed0" / "metrics.json").read_text())["next_lab"] is not None


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ((*QUICK, "--experiment", "4"), 1, "too few for experiment-4"),
        (("--experiment", "6"), 2, "unknown experiment"),
        (("--backbone", "dienet", "--image-size", 16), 2, "--from-scratch"),
        (("--backbone", "alexnet"), 2, "unknown model"),
    ],
)
def test_bad_input_gets_one_line_and_no_folder(command, manifest, tmp_path, arguments, status, message):
    ended, out, err = command(app, "--data", manifest, "--out", tmp_path / "out", *arguments)
    assert (ended, out) == (status, "") and message in err.splitlines()[-1] and not (tmp_path / "out").exists()


def test_a_real_lab_is_flagged_until_five_images_a_method_are_learnt(shared_data, imagenet, monkeypatch):
    monkeypatch.setattr("experiments.fa_new_lab._DRAWS", 1)
    taxonomy, messages = Taxonomy.load(), Messages(print, pytest.fail)
    blank, records = (
        FaClassifier.untrained(taxonomy, imagenet),
        labelled_records(shared_data / "fa", taxonomy, messages),
    )
    records, images = embed(blank, [record for record in records[::2] if record.lab != "D3"], messages)
    first = np.array([record.lab == "D1" for record in records])
    scores = new_lab(blank, images.take(first), images.take(~first))
    assert scores["known_labs"]["accuracy"] > 0.94 and scores["unseen_lab"]["wrong_flagged"] > 0.8
    assert min(part["accuracy"] for part in scores["five_a_method"][0].values()) > 0.94
