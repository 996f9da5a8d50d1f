import pickle
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.files.frames import write_frame, write_lswmd
from wafer_jax.errors import InputError
from wafer_jax.wafer.formats import wm811k_pickle
from wafer_jax.wafer.formats.map_table import write_table
from wafer_jax.wafer.map import WaferMap
from wafer_jax.wafer.wm811k import load_labelled

MAPS = [np.array([[0, 1, 2], [1, 1, 0]], np.uint8), np.ones((2, 2), np.uint8), np.full((3, 1), 2, np.uint8)]
REAL_PANDAS = sorted((Path(__file__).parents[1] / "files" / "pickles").glob("*.pkl"))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WAFER_JAX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def facts(wafers):
    return [(w.index, w.cells.tolist(), w.lot, w.wafer, w.label, w.official_split) for w in wafers]


def test_rows_keep_their_place_and_labels_get_one_spelling(tmp_path):
    labels = ["EDGE-LOC", None, "None"]
    write_table([WaferMap(m, label=label) for m, label in zip(MAPS, labels, strict=True)], tmp_path / "t")
    wafers, dropped = load_labelled(str(tmp_path / "t"))
    assert ([(w.index, w.label) for w in wafers], dropped) == ([(0, "Edge-Loc"), (2, "none")], 1)


def test_kaggle_layout(tmp_path):
    path = write_lswmd(tmp_path / "LSWMD.pkl", MAPS, ["Donut", None, "none"])
    wafers, dropped = load_labelled(str(path))
    assert facts(wafers) == [
        (0, MAPS[0].tolist(), "lot1", "1", "Donut", "Training"),
        (2, MAPS[2].tolist(), "lot1", "3", "none", "Training"),
    ]
    assert (dropped, wafers[0].source) == (1, str(path))


@pytest.mark.parametrize("path", REAL_PANDAS, ids=lambda path: path.stem)
def test_mir_layout_as_real_pandas_writes_it(path):
    wafers, dropped = load_labelled(str(path))
    assert facts(wafers) == [
        (0, [[0, 1, 2], [1, 1, 0]], "lot1", "1", "Edge-Loc", "Training"),
        (2, [[1]], "lot2", "25", "none", "Test"),
    ]
    assert dropped == 1


def test_the_archive_need_not_be_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("MATLAB/readme.txt", "words")
        archive.write(write_lswmd(tmp_path / "p", MAPS, ["Loc"] * 3), "Python/WM811K.pkl")
    assert len(load_labelled(str(tmp_path / "a.zip"))[0]) == 3


def test_a_pickle_is_converted_once_and_again_when_it_changes(tmp_path, monkeypatch):
    path = write_lswmd(tmp_path / "p.pkl", MAPS, ["Loc"] * 3)
    first = facts(load_labelled(str(path))[0])
    with monkeypatch.context() as patch:
        patch.delattr(wm811k_pickle, "read")
        assert facts(load_labelled(str(path))[0]) == first
    write_lswmd(path, MAPS, ["Loc", None, None])
    assert load_labelled(str(path))[1] == 2


def test_a_failed_conversion_leaves_nothing_in_the_cache(tmp_path, cache):
    path = write_lswmd(tmp_path / "p.pkl", [*MAPS, np.full((2, 2), 7)], ["Loc"] * 4)
    with pytest.raises(InputError, match="row 3 holds the value 7"):
        load_labelled(str(path))
    assert list(cache.iterdir()) == []


def test_a_cache_that_cannot_be_written_names_the_setting(tmp_path, cache):
    cache.write_text("a file in the folder's place")
    with pytest.raises(InputError, match="WAFER_JAX_CACHE"):
        load_labelled(str(write_lswmd(tmp_path / "p.pkl", MAPS, ["Loc"] * 3)))


class Call:
    def __init__(self, function, *args):
        self.reduced = (function, args)

    def __reduce__(self):
        return self.reduced


@pytest.mark.parametrize(
    "hostile",
    [
        lambda mark: Call(open, mark, "w"),
        lambda mark: Call(exec, f"open({mark!r}, 'w')"),
        lambda mark: Call(np.savetxt, mark, [1]),
    ],
)
def test_a_pickle_never_runs_code(tmp_path, hostile):
    mark = tmp_path / "mark"
    (tmp_path / "p.pkl").write_bytes(pickle.dumps(hostile(str(mark))))
    with pytest.raises(InputError, match="pickle"):
        load_labelled(str(tmp_path / "p.pkl"))
    assert not mark.exists()


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "No such file"),
        (Path.mkdir, "is a folder"),
        (lambda path: path.write_text("a,b\n1,2\n"), "neither a Parquet table"),
        (lambda path: pq.write_table(pa.table({"cells": [b"1"]}), path), "no column height, width"),
        (lambda path: write_frame(path, image=MAPS), "no column waferMap"),
        (lambda path: path.write_bytes(write_frame(path, waferMap=MAPS).read_bytes()[:-40]), "cut off"),
        (lambda path: write_table([WaferMap(MAPS[0])], path), "none of its 1 maps has a label"),
    ],
)
def test_bad_data_gets_one_line(tmp_path, write, cause):
    write(tmp_path / "data")
    with pytest.raises(InputError, match=cause) as raised:
        load_labelled(str(tmp_path / "data"))
    assert str(raised.value).startswith(str(tmp_path / "data"))
    assert "\n" not in str(raised.value)


def test_real_table_and_pickle(shared_data):
    wafers, dropped = load_labelled(str(shared_data / "wm811k" / "wm811k.parquet"))
    counts = Counter(wafer.label for wafer in wafers)
    assert (len(wafers), dropped, counts["Near-full"], counts["none"]) == (55401, 0, 137, 33166)
    wafers, dropped = load_labelled(str(shared_data / "wm811k" / "LSWMD_sample.pkl"))
    assert len(wafers) + dropped == 124
    assert (wafers[0].cells.shape, wafers[0].dies) == ((45, 48), 1683)
