import gzip

import numpy as np
import pytest

from tests.wafer.formats.stdf_writer import FAILED, NO_VERDICT, Records, stdf_bytes
from tests.wafer.formats.writers import OTHER, WAFER
from wafer_jax.errors import InputError

R = Records()


def file(*records, lot="LOT1"):
    return R.start(lot) + b"".join(records) + R.mrr()


def test_a_second_pass_that_retests_the_fails_merges(read):
    retest = np.where(WAFER == 2, OTHER, 0)
    wafers = read(file(R.wafer("01", WAFER), R.wafer("02", OTHER), R.wafer("01", retest)))
    assert [wafer.wafer for wafer in wafers] == ["01", "02"]
    assert wafers[0].cells.tolist() == np.where(WAFER == 2, OTHER, WAFER).tolist()


def test_the_same_id_in_another_lot_and_wafers_with_no_id_stay_apart(read):
    content = file(R.wafer("01", WAFER)) + file(*[R.wafer(name, OTHER) for name in ("01", "", "")], lot="B")
    assert [(w.lot, w.wafer) for w in read(content)] == [
        ("LOT1", "01"),
        ("B", "01"),
        ("B", None),
        ("B", None),
    ]


@pytest.mark.parametrize("into_record", [0, 2, 9])
def test_a_cut_wafer_is_named_and_the_finished_one_kept(read, into_record):
    dies = R.dies(OTHER)
    whole, cut = read(R.start() + R.wafer("01", WAFER) + R.wir("02") + b"".join(dies[:200]) + dies[200][:into_record])
    assert (whole.cells.tolist(), whole.problem) == (WAFER.tolist(), None)
    assert (cut.wafer, cut.problem.startswith("incomplete")) == ("02", True)


@pytest.mark.parametrize("damage", [lambda data: gzip.compress(data)[:-300], lambda data: data[:-900] + bytes(9999)])
def test_a_cut_gzip_or_a_tail_of_zeros_keeps_the_finished_wafer(read, damage):
    wafers = read(damage(stdf_bytes({"01": WAFER, "02": OTHER})))
    assert [wafer.problem is None for wafer in wafers] == [True, False]


def test_a_cut_between_wafers_is_reported(read):
    content, errors = R.start() + R.wafer("01", WAFER), []
    assert "wafers may be missing" in read(content)[0].note
    assert len(read(content + R.wir("02")[:5], on_error=errors.append)) == 1
    assert "cut off" in str(errors[0])


def test_spare_bytes_unknown_records_and_odd_characters(read):
    dies = [R.prr(x, 0, 1, 0, tail=b"\x05\x14spare") for x in range(3)]
    text = R.record(50, 30, tail=b"\x01\x96") + R.record(201, 7, tail=b"\x02\x00\x05\x14")
    (wafer,) = read(file(R.wir("01"), text, *dies, R.wrr(None, 3), lot=b"A\x961"))
    assert (wafer.lot, wafer.wafer, wafer.cells.tolist()) == ("A\\x961", "01", [[1, 1, 1]])


@pytest.mark.parametrize(("axes", "flip"), [((b"R", b"D"), 0), ((b"L", b"U"), 1), ((b"L", b"D"), (0, 1))])
def test_the_axes_are_honoured(cells, axes, flip):
    assert cells(file(R.wafer("01", np.flip(WAFER, flip)), R.wcr(*axes))) == WAFER.tolist()


def test_two_heads_probe_at_once(read):
    dies = [a + b for a, b in zip(R.dies(WAFER, head=1), R.dies(OTHER, head=2), strict=True)]
    wafers = read(file(R.wir("A", 1), R.wir("B", 2), *dies, R.wrr("B", 0, 2), R.wrr("A", 0, 1)))
    assert [(w.wafer, w.cells.tolist()) for w in wafers] == [("A", WAFER.tolist()), ("B", OTHER.tolist())]


@pytest.mark.parametrize("flags", [(NO_VERDICT, NO_VERDICT), (0, 0)])
def test_where_flags_say_nothing_the_bin_table_decides(cells, flags):
    content = file(R.wafer("01", WAFER, flags=flags, bins=(7, 1)), R.bin(7, b"P"), R.bin(1, b"F"))
    assert cells(content) == WAFER.tolist()


def test_the_soft_bin_table_serves_too(cells):
    dies = [R.prr(x, 0, 9, NO_VERDICT, soft=x) for x in range(2)]
    tables = R.bin(0, b"F", soft=True), R.bin(1, b"P", soft=True)
    assert cells(file(R.wir("01"), *dies, R.wrr("01", 2), *tables)) == [[2, 1]]


def test_with_no_flags_or_table_bin_1_passes_or_the_user_is_asked(read, cells):
    silent = (NO_VERDICT, NO_VERDICT)
    assert "bin 1 is taken" in read(file(R.wafer("01", WAFER, flags=silent)))[0].note
    content = file(R.wafer("01", WAFER, flags=silent, bins=(3, 1)))
    with pytest.raises(InputError, match=r"--pass-bins.* 3 \(\d+\), 1 \(\d+\)"):
        read(content)
    assert cells(content, pass_bins=[3]) == WAFER.tolist()


def test_pass_bins_override_flags_only_where_they_occur(read):
    content = stdf_bytes({"01": WAFER})
    assert read(content, pass_bins=[1, "05"])[0].fails == 0
    assert read(content, pass_bins=["C"])[0].fails == np.sum(WAFER == 2)


def test_dies_with_no_coordinates(read):
    lost = [R.prr(-32768, -32768, 5, FAILED)] * 3
    with pytest.raises(InputError, match="coordinates"):
        read(file(*lost))
    wafers = read(file(R.wir("01"), *R.dies(WAFER), *lost, R.wrr("01", 0), R.wir("02"), *lost, R.wrr("02", 3)))
    assert (wafers[0].cells.tolist(), wafers[0].note) == (
        WAFER.tolist(),
        "3 results with no coordinates are left out",
    )
    assert "no coordinates" in wafers[1].problem


def test_dies_outside_wafer_records_make_one_wafer(cells):
    assert cells(file(*R.dies(WAFER))) == WAFER.tolist()


def test_limits_and_versions(read):
    with pytest.raises(InputError, match="over the limit"):
        read(file(R.prr(-30000, -30000, 1, 0), R.prr(30000, 30000, 1, 0)))
    with pytest.raises(InputError, match="version 3"):
        read(R.record(0, 10, "BB", 2, 3))
