import numpy as np
import pytest

from tests.wafer.formats.writers import KLARF_START, OTHER, WAFER, klarf, klarf_wafer
from wafer_jax.errors import InputError

IMAGES = " IMAGECOUNT IMAGELIST"


@pytest.mark.parametrize(
    "content",
    [
        klarf(WAFER, images=(IMAGES, " 0 0")),
        klarf(WAFER, images=(IMAGES, " 0")),
        klarf(WAFER, images=(IMAGES, " 2 2\n 7 0\n 8 0")),
        klarf(WAFER, images=(IMAGES, " 4 4\n 7 0 8 0 9 0 10 0")),
        klarf(WAFER, images=(IMAGES, " 2 7 0 8 0")),
        klarf(WAFER, images=(IMAGES, " 1 1 1 0;\nTiffFileName a.jpg;\nDefectList")),
        klarf(WAFER, images=(IMAGES, " 1 1 1 0\nTiffFileName a.jpg;")),
        klarf(WAFER, images=(" XSIZE YSIZE", "\n 1.0 2.0")),
        klarf(WAFER).replace("\n", " "),
        klarf(WAFER).upper(),
        klarf(WAFER).replace('"LOT1"', '"A;B"'),
    ],
    ids=range(11),
)
def test_dialects(cells, content):
    assert cells(content) == WAFER.tolist()


def test_wafers_share_a_plan_and_may_be_clean(read):
    clean = np.minimum(WAFER, 1)
    wafers = read(KLARF_START + klarf_wafer(WAFER) + klarf_wafer(clean, "02", plan=False) + "EndOfFile;")
    assert [(w.wafer, w.cells.tolist(), w.problem) for w in wafers] == [
        ("01", WAFER.tolist(), None),
        ("02", clean.tolist(), None),
    ]
    assert wafers[0].note == "a die with a defect counts as a fail"


def test_with_no_plan_the_outline_is_the_dies_that_fit(read):
    content = klarf(np.array([[2]]), plan=False)
    (wafer,) = read(content)
    fitting = 4 * sum(x * x + y * y <= 100 for x in range(1, 11) for y in range(1, 11))
    assert (wafer.dies, wafer.fails, "estimated" in wafer.note) == (fitting, 1, True)
    for unusable in (content.replace("DiePitch", "Other"), content.replace("Location 0 0", "Location 9e5 0")):
        assert "no SampleTestPlan" in read(unusable)[0].problem


def test_a_cut_in_the_second_wafer(read):
    wafers = read(KLARF_START + klarf_wafer(WAFER) + klarf_wafer(OTHER, "02")[:-200])
    assert [wafer.problem is None for wafer in wafers] == [True, False]


def test_defects_that_are_counted_but_not_listed_are_a_problem(read):
    (wafer,) = read(klarf(np.minimum(WAFER, 1)).replace("SummaryList 1 0", "SummaryList 1 40"))
    assert "does not list" in wafer.problem


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('Record FileRecord "1.8" {}', "KLARF 1.8"),
        (klarf(WAFER).replace("XINDEX", "X"), "no XINDEX"),
        (klarf(WAFER).replace("SampleTestPlan ", "SampleTestPlan 1"), "announces"),
    ],
    ids=["version", "columns", "plan"],
)
def test_refusals(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
