"""`fa-format-1/` holds a small model and an index by it, which every release must open."""

import hashlib
import json
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.inputs import write_random_weights
from wafer_jax import FaClassifier
from wafer_jax.cli import app
from wafer_jax.fa import archive, own_model
from wafer_jax.fa.classifier import Design
from wafer_jax.fa.index import Index, open_index
from wafer_jax.fa.simulator import METHODS, draw, write_archive

STORED = Path(__file__).with_name("fa-format-1")
MODEL = STORED / "model"


@pytest.fixture(autouse=True)
def in_an_archive(tmp_path, monkeypatch):
    """Two images of each method, in `D1/sem/0.jpg` and so on."""
    monkeypatch.chdir(tmp_path)
    write_archive(tmp_path, 2, labs=1, seed=2)


@pytest.fixture
def fa(command):
    def call(*arguments, status=0):
        ended, out, err = command(app, "fa", *arguments, *(() if arguments[0] == "train" else ("--format", "json")))
        assert ended == status, err
        return json.loads(out) if out.startswith("[") else out, err

    return call


def names(rows):
    return ["/".join(Path(row["path"]).parts[-2:]) for row in rows]


def contents(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in Path(folder).rglob("*") if path.is_file()}


def test_train_then_teach_a_new_method_without_losing_the_old(fa, tmp_path):
    write_archive(tmp_path / "old", 10, labs=1)
    shutil.move("old/D1/layout", "old/GDS")
    Path("old/D1/sem/cut.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    Path("old/D1/sem/Thumbs.db").write_text("x")
    weights = write_random_weights("resnet18-trunk", tmp_path / "weights")
    out, err = fa("train", "old/D1", "--out", "first", "--weights", weights, status=1)
    assert "accuracy 100.0%" in out and "cut.png: is" in err and "not images: 1" in err
    for path in sorted(Path("old/GDS").iterdir())[3:]:
        path.unlink()
    before = contents("first")
    _, err = fa("train", "old/GDS", "--from", "first", "--out", "second")
    assert "merged" not in err and contents("first") == before
    paths = sorted(Path("D1").glob("*/*"))
    assert [found.method for found in FaClassifier.load("second").predict(paths)] == [
        path.parent.name for path in paths
    ]
    assert "different run" in fa("train", "D1", "--from", "first", "--out", "second", status=1)[1]


def test_the_papers_recipe_makes_a_model_that_labels(fa, tmp_path, monkeypatch):

    monkeypatch.setattr(
        own_model, "PAPER_RECIPE", replace(own_model.PAPER_RECIPE, epochs=1, image_size=16, batch_size=4)
    )
    monkeypatch.setattr(own_model, "Design", lambda: Design("dienet", pretrained=False))
    out, err = fa("train", "manifest.csv", "--recipe", "paper", "--out", "model")
    assert "held-out" in out and "merged: sem into electron-microscopy" in err
    assert FaClassifier.load("model").card.encoder.formats and not Path("model/checkpoints").exists()
    assert all(row["method"] for row in fa("label", "D1", "--model", "model")[0])


def test_label_does_only_what_is_missing_and_never_changes_an_image(fa):
    before = contents("D1")
    first, err = fa("label", "D1", "--model", MODEL)
    assert [row["method"] for row in first] == [Path(row["path"]).parent.name for row in first] and len(first) == 14
    assert "labelled 14 " in err and contents("D1") == before
    again, err = fa("label", "D1")
    assert again == first and "labelled 0 " in err

    shutil.copy("D1/xray/0.bmp", "D1/sem/0.jpg")
    shutil.copy("D1/tem/0.tif", "D1/new.tif")
    Path("D1/sem/1.jpg").unlink()
    assert fa("find", "--method", "REM") == (
        [],
        "left out: 2 images that are gone or changed; wafer-jax fa label updates the index\nNo image matches.\n",
    )
    rows, err = fa("label", "D1")
    changed = rows[names(rows).index("sem/0.jpg")]
    assert "labelled 2 " in err and len(rows) == 14
    assert changed["review"] and "filed under sem, but looks like xray" in changed["reason"]
    assert "left out" not in fa("find")[1]


def test_label_goes_on_from_where_it_was_cut_short(fa, monkeypatch):
    whole, _ = fa("label", "D1", "--model", MODEL, "--index", "whole")
    put = Index.put

    def once(index, labelled):
        put(index, labelled)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(archive, "_IMAGES_A_COMMIT", 5)
        patch.setattr(Index, "put", once)
        fa("label", "D1", "--model", MODEL, status=130)
    rows, err = fa("label", "D1")
    assert rows == whole and "labelled 9 images; 5 were" in err


def test_with_no_model_it_indexes_for_likeness_and_a_model_then_labels_it_all(fa, tmp_path):
    rows, _ = fa("label", "D1", "--weights", write_random_weights("resnet18-trunk", tmp_path / "weights"))
    assert {(row["method"], row["review"]) for row in rows} == {(None, False)}
    assert names(fa("find", "--like", "D1/layout/0.jpg", "--top", 1)[0]) == ["layout/1.jpg"]
    assert names(fa("find", "--method", "Röntgen")[0]) == ["xray/0.bmp", "xray/1.bmp"]
    rows, err = fa("label", "D1/sem", "--model", MODEL)
    assert len(rows) == 2 and "labelled 14 " in err and all(row["method"] for row in fa("find")[0])


def test_find_by_family_and_by_likeness(fa):
    shutil.copytree(MODEL, "model")
    fa("label", "manifest.csv", "--model", "model")
    assert names(fa("find", "--method", "Elektronenmikroskopie")[0]) == [
        "sem/0.jpg",
        "sem/1.jpg",
        "tem/0.tif",
        "tem/1.tif",
    ]
    shutil.copy("D1/tem/1.tif", "query.tif")
    rows, _ = fa("find", "--like", "query.tif")
    assert names(rows)[0] == "tem/1.tif" and rows[0]["likeness"] > 0.999 and len(rows) == 10
    assert [row["likeness"] for row in rows] == sorted((row["likeness"] for row in rows), reverse=True)
    assert {row["method"] for row in fa("find", "--like", "query.tif", "--method", "optical")[0]} == {"optical"}
    assert "perhaps" in fa("find", "--method", "SIM", status=2)[1]
    Path("model/model.json").write_text(Path("model/model.json").read_text() + " ")
    assert "has changed" in fa("find", "--like", "query.tif", status=1)[1]


def test_an_empty_folder_loses_nothing_from_the_index(fa):
    fa("label", "D1", "--model", MODEL)
    Path("D1").rename("unmounted")
    Path("D1").mkdir()
    assert "no image was found" in fa("label", "D1", status=1)[1]
    Path("unmounted").replace("D1")
    assert len(fa("find")[0]) == 14


def test_the_gallery_filters_and_keeps_names_as_text(fa, tmp_path, open_page):
    noise = np.random.default_rng(0).integers(0, 2, (8, 8, 3), np.uint8) * 255

    Image.fromarray(noise).save("D1/<img src=x onerror=alert(1)>.png")
    shutil.copy("D1/sem/0.jpg", os.fsdecode(b"D1/sem/pr\xfcfung.jpg"))
    rows, _ = fa("label", "D1", "--model", MODEL, "--report", "page.html")
    assert "unlike any image" in rows[0]["reason"] and "labelled 0 " in fa("label", "D1")[1]
    page = open_page(tmp_path / "page.html")
    assert page.locator("#images figure").count() == 16 and "<img src=x" in page.locator("#images").text_content()
    page.select_option("[name=review]", "yes")
    assert page.locator("#images figure:visible").count() == sum(row["review"] for row in rows) < 16


def test_a_file_that_is_no_index_is_left_alone(fa):
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE mine (x)")
    shutil.copy(STORED / "index.sqlite", "newer.db")
    with closing(sqlite3.connect("newer.db")) as newer:
        newer.execute("PRAGMA user_version = 2")
    Path("one-byte").write_text("x")
    before = contents(".")
    for index, message in (
        ("other.db", "not an index"),
        ("D1/sem/0.jpg", "not a database"),
        ("newer.db", "format 2"),
        ("one-byte", "not an index"),
    ):
        assert message in fa("label", "D1", "--model", MODEL, "--index", index, status=1)[1]
    assert "no index" in fa("find", "--index", "missing.db", status=1)[1]
    assert contents(".") == before


def test_a_model_and_an_index_of_format_1_still_give_their_answers():
    draw(np.random.default_rng(7), "xray").save("query.png")
    (found,) = FaClassifier.load(MODEL).predict("query.png")
    with open_index(shutil.copy(STORED / "index.sqlite", Path("copy.sqlite"))) as index:
        assert sorted(entry.method for entry in index.entries()) == sorted(METHODS)
        entry, likeness = next(index.nearest(found.embedding, index.model().hash, None))
    assert (found.method, entry.method) == ("xray", "xray") and likeness > 0.9999
    assert found.confidence == pytest.approx(entry.confidence, abs=1e-3)
