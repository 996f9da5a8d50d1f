import io

import numpy as np
import pytest

from tests.files.frames import write_lswmd
from tests.wafer.formats.writers import OTHER, WAFER, npy, parquet
from wafer_jax.errors import InputError
from wafer_jax.wafer.formats import read_wafers, wafer_from_array, write_table
from wafer_jax.wafer.map import WaferMap

STACK = np.stack([WAFER, OTHER])


@pytest.mark.parametrize(
    "array",
    [
        STACK,
        STACK.astype(">f4"),
        np.asfortranarray(STACK),
        STACK[..., None],
        STACK[:, None],
        np.fromiter(STACK, object),
    ],
    ids=["bytes", "floats", "fortran", "channel last", "channel first", "objects"],
)
def test_stacks(read, array):
    assert [(w.index, w.cells.tolist()) for w in read(npy(array))] == [
        (0, WAFER.tolist()),
        (1, OTHER.tolist()),
    ]


def test_npz_passes_over_its_labels(read):
    content, skipped = io.BytesIO(), []
    np.savez_compressed(content, labels=np.eye(8)[np.zeros(200, int)], maps=STACK, names=["a", "b"], one=WAFER)
    wafers = read(content.getvalue(), name="a.npz", on_skip=skipped.append)
    assert [(w.source.rpartition("/")[2], w.index) for w in wafers] == [
        ("maps.npy", 0),
        ("maps.npy", 1),
        ("one.npy", 0),
    ]
    assert len(skipped) == 2


@pytest.mark.parametrize("value", [3, -1, 0.5, 258, np.nan])
def test_a_stray_value_is_named(read, value):
    array = np.where(WAFER == 2, value, WAFER.astype(int))
    with pytest.raises(InputError, match=f"the value {value}"):
        read(npy(array))
    with pytest.raises(InputError, match=f"the value {value}"):
        wafer_from_array(array)


@pytest.mark.parametrize("array", [WAFER == 1, WAFER == 2, np.eye(20)], ids=["passes", "fails", "scratch"])
def test_only_0_and_1_with_zeros_inside_is_ambiguous(read, array):
    with pytest.raises(InputError, match="--pass-bins"):
        read(npy(array))
    with pytest.raises(InputError, match="only 0 and 1"):
        wafer_from_array(array)


def test_what_settles_an_array_of_0_and_1(read, cells):
    notched = np.minimum(WAFER, 1)
    notched[-1, 10] = 0
    assert wafer_from_array(notched.tolist()).cells.tolist() == notched.tolist()
    assert read(npy(np.stack([WAFER == 1, WAFER])))[0].fails == 0
    assert cells(npy(WAFER == 2), pass_bins=[0]) == WAFER.tolist()
    assert read(npy(WAFER == 1), pass_bins=[1])[0].cells[4:-4, 4:-4].tolist() == WAFER[4:-4, 4:-4].tolist()


@pytest.mark.parametrize("array", [STACK, [1, 2], [[1], [1, 2]], [["1"]], np.ones((1, 5000))], ids=range(5))
def test_what_is_no_map_is_refused(array):
    with pytest.raises(InputError, match=r"^mine: has"):
        wafer_from_array(array, "mine")


def test_a_header_that_promises_too_much(read):
    with pytest.raises(InputError, match="cut off"):
        read(npy(STACK).replace(b"(2, 17, 21), }      ", b"(2000000, 17, 21), }"))


def test_a_table_of_maps_keeps_everything_and_never_merges(tmp_path):
    def facts(w):
        return w.cells.tolist(), w.lot, w.wafer, w.label, w.official_split, w.problem, w.note

    written = [WaferMap(WAFER.T, "", 0, "é", "01", "Loc", "Test", "cut", "guess"), WaferMap(OTHER[:3])] * 600
    write_table(iter(written), tmp_path / "t")
    wafers = read_wafers(tmp_path / "t")
    assert list(map(facts, wafers)) == list(map(facts, written))
    assert [wafer.index for wafer in wafers] == list(range(1200))


@pytest.mark.parametrize("data", [b"\0\1\2\1", [0, 1, 2, 1]])
def test_a_table_needs_only_three_columns(cells, data):
    assert cells(parquet([("cells", "height", "width"), (data, 2, 2)])) == [[0, 1], [2, 1]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [((b"\1\7", 1, 2), "row 1 holds the value 7"), ((b"\1", 1, 2), "row 1: cells"), ((None, 1, 1), "row 1")],
)
def test_a_bad_row_is_named(read, row, cause):
    with pytest.raises(InputError, match=cause):
        read(parquet([("cells", "height", "width"), (b"\1", 1, 1), row]))


def test_the_pickle_gives_unlabelled_maps_too(tmp_path):
    wafers = read_wafers(write_lswmd(tmp_path / "p", [WAFER, OTHER], [None, "Loc"]))
    assert [(w.cells.tolist(), w.label) for w in wafers] == [(WAFER.tolist(), None), (OTHER.tolist(), "Loc")]
