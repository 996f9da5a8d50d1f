import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wafer_jax import InputError, WaferMap
from wafer_jax.files.spreadsheet import as_text, from_text
from wafer_jax.wafer.labels import apply_labels, trainable

CELLS = np.ones((1, 1), np.uint8)
WAFERS = [WaferMap(CELLS, "é/=a.stdf", index, label="kept") for index in range(3)]


@pytest.mark.parametrize(
    "text",
    [
        "source,index,pattern\né/=a.stdf,0,Loc\né/=a.stdf,2,Donut\n",
        "\ufeffWeek 3\r\n\r\nPattern;SOURCE;Index\r\nDonut;.\\é\\=a.stdf;2.0\r\n;;\r\n"
        ";é/=a.stdf;1\r\n Loc ;e\u0301/=a.stdf;0\r\n",
    ],
)
def test_labels_join_on_source_and_index_however_the_file_was_saved(tmp_path, text):
    (path := tmp_path / "labels.csv").write_bytes(text.encode())
    assert [wafer.label for wafer in apply_labels(WAFERS, path, pytest.fail)] == ["Loc", "kept", "Donut"]


def test_two_labels_for_one_wafer_are_refused(tmp_path):
    (path := tmp_path / "labels.csv").write_text("source,index,pattern\né/=a.stdf,0,Loc\né/=a.stdf,0,Donut\n", "utf-8")
    with pytest.raises(InputError, match="both Loc and Donut"):
        apply_labels(WAFERS, path, pytest.fail)


def test_spellings_merge_and_what_is_left_out_is_told():
    labels, told = ["edge ring"] * 4 + ["Edge_ring."] + ["Ink"] * 4 + ["INK", "Donut", None], []
    kept = trainable([WaferMap(CELLS, label=label) for label in labels], [], told.append)
    assert [wafer.label for wafer in kept] == ["Edge-Ring"] * 5 + ["Ink"] * 5
    assert len(told) == 2 and "no label" in told[0] and "Donut" in told[1]


@given(st.text("=+-@'\t\ra1", max_size=4))
def test_text_for_a_spreadsheet_is_no_formula_and_reads_back(text):
    assert as_text(text)[:1] not in ("=", "+", "-", "@", "\t", "\r")
    assert from_text(as_text(text)) == text
