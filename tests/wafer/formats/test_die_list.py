import gzip

import numpy as np
import pytest

from tests.wafer.formats.writers import OTHER, WAFER, die_table, dies, separated, xlsx
from wafer_jax.errors import InputError

HEADER = ("x", "y", "bin")
PLAIN = [HEADER, *dies(WAFER)]


@pytest.mark.parametrize(
    "header",
    [
        ("X: Descending", "Y: Up", "Hard Bin"),
        ("DIE_X", "DIE_Y", "SOFT_BIN"),
        ("#x_coord", "y_coord", "bin (hw)"),
    ],
)
@pytest.mark.parametrize("separator", ",;\t|")
def test_headings_and_separators(cells, header, separator):
    assert cells(separated([header, *dies(WAFER)], separator)) == WAFER.tolist()


@pytest.mark.parametrize(
    "text",
    [
        separated(PLAIN, "   "),
        separated([HEADER, *((f"{x},0", f"{y},00", f"0{code}") for x, y, code in dies(WAFER))], ";"),
        separated([HEADER, *((x * 5, y * 3, code) for x, y, code in dies(WAFER))]),
        separated([("Sort results, final",), (), HEADER, ("die", "die", ""), *dies(WAFER), (), ("Total", "", 9)]),
        separated([*PLAIN[:50], ("", "", ""), *PLAIN, (0, 0, ""), (1, 1, "untested")]),
        separated([("col", "row", "bin"), *((x, -y, code) for x, y, code in dies(WAFER))]),
    ],
    ids=["spaces", "decimal commas", "millimetres", "title units total", "untested", "rows grow down"],
)
def test_as_people_save_them(cells, text):
    assert cells(text) == WAFER.tolist()


@pytest.mark.parametrize(
    ("heading", "words"),
    [
        ("G/N", ("GO", "NG")),
        ("Result", ("Pass", "FAIL_OPEN")),
        ("P/F", "PF"),
        ("passed", ("True", "False")),
        ("fail", (0, 1)),
        ("bin", ("good", "reject")),
    ],
)
def test_verdicts(read, heading, words):
    (wafer,) = read(separated([("x", "y", heading), *dies(WAFER, words)]))
    assert (wafer.cells.tolist(), wafer.note) == (WAFER.tolist(), None)


def test_a_row_of_totals_is_no_wafer_and_a_title_no_id(read):
    assert len(read(separated([*die_table(WAFER), ("Total", "", 3, 4, 500)]))) == 1
    (wafer,) = read(separated([("Wafer map",), ("Lot report for May",), *PLAIN]))
    assert (wafer.lot, wafer.wafer) == (None, None)


def test_a_verdict_outranks_the_bin_but_not_the_user(cells, read):
    text = separated([(*HEADER, "pf"), *((x, y, code, "FP"[code == 7]) for x, y, code in dies(WAFER, (7, 1)))])
    assert cells(text) == WAFER.tolist()
    assert read(text, pass_bins=[1, 7])[0].fails == 0


@pytest.mark.parametrize(("heading", "value"), [("pass", 1), ("status", "OK"), ("result", 0.25)])
def test_a_column_that_only_sounds_like_a_verdict(cells, heading, value):
    assert cells(separated([(*HEADER, heading), *((*die, value) for die in dies(WAFER))])) == WAFER.tolist()


@pytest.mark.parametrize("codes", [(1, 0), (2, 1), (0, 1)])
def test_doubtful_bins_are_asked_about(read, cells, codes):
    text = separated([HEADER, *dies(WAFER, codes)])
    with pytest.raises(InputError, match=rf"--pass-bins.*{codes[0]} \({np.sum(WAFER == 1)}\)"):
        read(text)
    assert cells(text, pass_bins=[codes[0]]) == WAFER.tolist()


def test_the_pass_bin_is_decided_once_a_file(read):
    mostly_failed = np.array([0, 2, 1], np.uint8)[WAFER]
    table = die_table(WAFER) + die_table(OTHER, wafer="02")[1:] + die_table(mostly_failed, wafer="03")[1:]
    wafer = read(separated(table))[2]
    assert (wafer.cells.tolist(), "bin 1 is taken to pass" in wafer.note) == (mostly_failed.tolist(), True)


def test_retests_replace_but_every_condition_must_pass(cells):
    def twice(heading, first, second):
        table = [(*die, first(n)) for n, die in enumerate(dies(WAFER))]
        table += [(*die, second(n)) for n, die in enumerate(dies(OTHER))]
        return separated([(*HEADER, heading), *table])

    both = np.maximum(WAFER, OTHER).tolist()
    assert cells(twice("Temp (C)", lambda n: 25, lambda n: 85)) == both
    assert cells(twice("temp", lambda n: 25 + n % 3 / 10, lambda n: 25.1)) == OTHER.tolist()
    assert cells(twice("vdd", lambda n: 1.2 + n / 1e4, lambda n: 1.21 + n / 1e4)) == OTHER.tolist()
    assert cells(twice("run", lambda n: 1, lambda n: 2)) == OTHER.tolist()
    assert cells(twice("run", lambda n: 1, lambda n: 2), columns={"condition": "RUN"}) == both


def test_ids_are_text_and_belong_to_their_lot(read):
    ids = [("A", "01"), ("A", "1"), ("B", "01")]
    table = [die_table(WAFER)[0], *(row for pair in ids for row in die_table(WAFER, *pair)[1:])]
    assert [(wafer.lot, wafer.wafer) for wafer in read(separated(table))] == ids


@pytest.mark.parametrize(
    "content",
    [
        separated([("Lot: A",), ("Wafer", "W1"), *PLAIN, (), ("Lot", "A1", "Wafer", "W2"), HEADER, *dies(OTHER)]),
        xlsx(about=[["notes"]], W1=PLAIN, W2=[HEADER, *dies(OTHER)]),
        separated(
            [("wafer", *HEADER)]
            + [("" if n else "W1", *die) for n, die in enumerate(dies(WAFER))]
            + [("" if n else "W2", *die) for n, die in enumerate(dies(OTHER))]
        ),
    ],
    ids=["titles", "sheets", "merged cells"],
)
def test_wafers_named_outside_the_rows(read, content):
    assert [(w.wafer, w.cells.tolist()) for w in read(content)] == [
        ("W1", WAFER.tolist()),
        ("W2", OTHER.tolist()),
    ]


def test_columns_can_be_named(read, cells):
    text = separated([("I", "J", "Cat"), *dies(WAFER)])
    with pytest.raises(InputError, match="--columns"):
        read(text)
    assert cells(text, columns={"x": "i", "y": "j", "bin": "cat"}) == WAFER.tolist()
    with pytest.raises(InputError, match=r"no column for K \(asked for as y\)"):
        read(text, columns={"x": "i", "y": "K", "bin": "cat"})


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ([("hbin", "vout"), (1, 2.5)], "X and Y coordinates"),
        ([("x", "y", "vout"), (1, 1, 2.5)], "a bin or verdict"),
        ([HEADER], "no row with coordinates"),
        ([HEADER, (1.5, 2, 1)], "row 2 has the coordinates '1.5' and '2'"),
        ([*PLAIN[:3], ("l", 2, 1), *PLAIN[3:]], "row 4 has the coordinates 'l'"),
        ([*PLAIN[:3], (1, 5, 2, 1), *PLAIN[3:]], "row 4 has 4 cells"),
        ([*PLAIN[:3], (1, 2, '"1'), *PLAIN[3:]], "row 4 has a quotation mark"),
        ([("x", "y", "X", "bin"), (1, 1, 2, 1)], "2 columns named"),
        ([("x", "y", "result"), (1, 1, "PASS"), (1, 2, "maybe")], "'maybe' under result"),
        ([*PLAIN, (99999, 0, 1)], "over the limit"),
        ([(*HEADER, "disc"), *((*die, n) for n in range(3) for die in dies(WAFER))], "--columns wafer="),
    ],
)
def test_refusals_name_the_cause(read, table, cause):
    with pytest.raises(InputError, match=cause):
        read(separated(table))


@pytest.mark.parametrize(
    "cut", [lambda data: data[:-3], lambda data: data[:-12], lambda data: gzip.compress(data)[:-60]]
)
def test_a_cut_inside_a_row_marks_the_last_wafer(read, cut):
    wafers = read(cut(separated(die_table(WAFER) + die_table(OTHER, wafer="02")[1:]).encode()))
    assert [wafer.problem is None for wafer in wafers] == [True, False]
