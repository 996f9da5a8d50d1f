import numpy as np
import pytest

from tests.wafer.formats.writers import OTHER, WAFER, disc, grid, rows, sinf
from wafer_jax.errors import InputError

PASSES, FAILS = np.sum(WAFER == 1), np.sum(WAFER == 2)
RINGED = np.where(np.pad(WAFER, 1) == 0, 3 * (disc(19, 23) > 0), np.pad(WAFER, 1))
UNITS = "".join(str(n % 10) for n in range(1, 22))
TENS = "".join(str(n // 10) for n in range(1, 22))


def text(*parts):
    return "\n".join(line for part in parts for line in ([part] if isinstance(part, str) else part)) + "\n"


def numbered(lines, label):
    return [label.format(n) + line for n, line in enumerate(lines, 1)]


def cropped(cells):
    cells = np.array(cells)
    return cells[cells.any(1)][:, cells.any(0)].tolist()


LAYOUTS = {
    "bare": text(rows(WAFER)),
    "spaces, short rows": text("Wafer: 7", [row.rstrip() for row in rows(WAFER, " 1X")]),
    "bare header and trailer": text("DEVICE7", "A1234", "07", rows(WAFER), "END", "25"),
    "double spaced": "\n\n".join(rows(WAFER)),
    "pass total": text(f"Good Die : {PASSES}", rows(WAFER, ".C1")),
    "several pass bins": text(f"PASS DIE = {PASSES}", [r.replace("AA", "AB") for r in rows(WAFER, ".A1")]),
    "case matters": text("Pass bin: a", rows(WAFER, ".aA")),
    "legend": text("G = good", "X = reject", "E = edge die", rows(RINGED, ".GXE")),
    "bin table": text('BIN12 = "C" 9 "Pass"', 'BIN1 = "1" 9 "Fail"', "MAP = {", rows(WAFER, " C1"), "}"),
    "bin counts": text(
        "Rows: 17",
        "Cols: 21",
        f"Pass: {PASSES}",
        [f"BIN {n} 0 0 0 0 0" for n in range(9)],
        "",
        rows(WAFER, ".C1"),
    ),
    "letters by number": text("Bin 1: 0 Fail", "Bin 12: 9 Pass", rows(WAFER, ".C1")),
    "SINF's header": text("ROWCT:17", "COLCT:21", "BCEQU:G", rows(WAFER, ".G1")),
    "untested symbols": text(rows(RINGED, ".15#")),
    "untested letter": text(f"Tested: {PASSES + FAILS}", rows(RINGED, ".15M")),
    "symbols as bins": text("Good bin: /", rows(WAFER, "./X")),
    "rulers": text("    " + "0" * 21, "    " + TENS, "    " + UNITS, " ", numbered(rows(WAFER, " 15"), "{:03} ")),
    "column rulers only": text(TENS, UNITS, rows(WAFER), TENS, UNITS),
    "barred": text("   +" + "-" * 21, numbered([f"{row}|" for row in rows(WAFER)], "{:3}|")),
    "left-aligned labels": text(numbered([row.rstrip() for row in rows(WAFER, " 15")], "{:<3}")),
    "prefixed": text([f"RowData:{row}" for row in rows(WAFER, ("__", "01", "0B"), " ")]),
    "spaced": text(rows(WAFER, ".15", " ")),
    "fields": text(
        "   " + "".join(f"{n:4}" for n in range(21)),
        numbered(rows(WAFER, ("    ", "   1", "  12")), "{:3}"),
    ),
    "commas": text(rows(WAFER, ("", "1", "12"), ",")),
    "two characters": text(rows(WAFER, ("__", "01", "1A"))),
    "named rows": text(
        "ROWCNT 17",
        "COLCNT 21",
        "PASBIN 01",
        "SKIPDI 00,XX",
        numbered(rows(WAFER, ("00", "01", "07")), "MAP{:03} "),
    ),
    "zeros in the corners": text(rows(WAFER, "012")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_grid_layouts(cells, layout):
    assert cropped(cells(LAYOUTS[layout])) == WAFER.tolist()


def test_grids_of_low_yield(cells):
    half, dead = disc(fails=0.5), disc(fails=1)
    assert cells(text(rows(half, ("..", "01", "12"))), pass_bins=[1]) == half.tolist()
    assert cells(grid(dead)) == dead.tolist()


def test_grids_with_only_an_id_between_them(read):
    wafers = read(text("01", rows(WAFER), "02", rows(OTHER)))
    assert [wafer.cells.tolist() for wafer in wafers] == [WAFER.tolist(), OTHER.tolist()]


def test_a_symbol_inside_the_wafer_is_remarked_on(read):
    (wafer,) = read(text(rows(WAFER, ".1#")))
    assert (wafer.dies, "# inside the wafer" in wafer.note) == (PASSES, True)


def test_each_grid_keeps_its_own_header_and_trailer(read):
    def one(cells, name):
        return text(f"Lot: A  Wafer: {name}", rows(cells, ".C1"), f"Pass: {np.sum(cells == 1)}")

    wafers = read(one(WAFER, "01") + one(OTHER, "02"))
    assert [(w.lot, w.wafer, w.cells.tolist()) for w in wafers] == [
        ("A", "01", WAFER.tolist()),
        ("A", "02", OTHER.tolist()),
    ]


@pytest.mark.parametrize("content", [text(rows(WAFER, ".C1")), text(f"Pass: {PASSES - 3}", rows(WAFER))])
def test_a_grid_whose_pass_bin_is_in_doubt_is_asked_about(read, content):
    with pytest.raises(InputError, match="--pass-bins"):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        grid(WAFER)[:-60],
        text("Rows: 17", rows(WAFER)[:-2]),
        text(rows(WAFER)[:11]),
        text(rows(WAFER)[:8], "\x01garbled=", rows(WAFER)[9:]),
    ],
    ids=["totals", "rows", "shape", "broken in two"],
)
def test_part_of_a_grid_has_a_problem(read, content):
    assert all(wafer.problem.startswith("incomplete") for wafer in read(content))


@pytest.mark.parametrize(
    "content",
    [
        text(["The lot was probed twice and then sent on to assembly"] * 9),
        text("wafer,pass,a,b,c,d", [f"{n},{500 + n},0,0,0,1" for n in range(1, 26)]),
        text(["0.11 1.01 0.10 1.11 0.01 1.10"] * 9),
    ],
    ids=["prose", "summary", "measurements"],
)
def test_other_text_is_no_grid(read, content):
    with pytest.raises(InputError, match="no wafer map"):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        sinf(WAFER, ("___", "000", "001"), passing="000"),
        sinf(WAFER, ("__", "0a", "01"), passing="02,0A"),
        sinf(WAFER, ("__", "03", "01"), passing="0203"),
        sinf(WAFER, passing="1").replace("RowData:", ""),
        sinf(WAFER, passing=""),
        sinf(WAFER).replace(" ", ""),
        *(sinf(RINGED, ("__", "01", "05", code)) for code in ("@@", "FF", "FE", "FD")),
    ],
    ids=range(10),
)
def test_sinf_dialects(cells, content):
    assert cropped(cells(content)) == WAFER.tolist()


def test_sinf_whose_pass_bin_never_occurs(read):
    assert read(sinf(WAFER, ("__", "07", "08")))[0].fails == PASSES + FAILS
    with pytest.raises(InputError, match="names 0 as passing"):
        read(sinf(WAFER, passing="00"))


def test_sinf_cut_in_its_second_wafer(read):
    wafers = read(sinf(WAFER) + sinf(OTHER, wafer="02")[:400])
    assert [(w.wafer, w.problem is None) for w in wafers] == [("01", True), ("02", False)]
