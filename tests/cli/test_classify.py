import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from tests.make_examples import FOLDER, PATTERNS
from tests.wafer.formats import writers
from tests.wafer.formats.stdf_writer import stdf_bytes
from wafer_jax import read_wafers
from wafer_jax.cli import app
from wafer_jax.wafer import report
from wafer_jax.wafer.formats import write_table

FIELDS = [
    "source",
    "index",
    "lot",
    "wafer",
    "dies",
    "fails",
    "yield",
    "pattern",
    "confidence",
    "review",
    "reason",
]


def test_the_examples_get_the_patterns_that_they_were_drawn_with(command):
    status, out, _ = command(app, "classify", FOLDER, "--format", "json")
    records = json.loads(out)
    assert status == 0 and [*records[0]][: len(FIELDS)] == FIELDS
    assert [record["pattern"] for record in records] == [name for names in PATTERNS.values() for name in names]
    assert all(record["yield"] == pytest.approx(1 - record["fails"] / record["dies"], abs=1e-6) for record in records)


def test_what_cannot_be_used_is_named_gets_no_pattern_and_stops_nothing(command, tmp_path):
    whole = stdf_bytes({"01": writers.disc(), "02": writers.disc()})
    (tmp_path / "a.stdf").write_bytes(b"not STDF at all")
    (tmp_path / "b.stdf").write_bytes(whole[: len(whole) * 3 // 4])
    (tmp_path / "c.sinf").write_text(writers.sinf(writers.disc(9, 9)))
    (tmp_path / "d.csv").write_text(writers.separated(writers.die_table(writers.disc())))
    status, out, err = command(app, "classify", tmp_path, "--format", "json")
    records = json.loads(out)
    assert status == 1
    assert [record["pattern"] is None for record in records] == [False, True, True, False]
    assert all(record["review"] and record["reason"] for record in records[1:3])
    assert [line.split(":")[0] for line in err.splitlines()] == ["error", "error", "note"]
    assert "bin 1" in records[3]["note"].lower()


def test_nothing_readable_is_still_valid_json(command):
    status, out, err = command(app, "classify", "missing.stdf", "--format", "json")
    assert (status, json.loads(out)) == (1, []) and "missing.stdf" in err


@pytest.mark.parametrize(
    "options", [("--columns", "x"), ("--columns", "z=Z"), ("--format", "xml"), ("--report", "lot.stdf")]
)
def test_wrong_usage_exits_2(command, options):
    assert command(app, "classify", FOLDER, *options)[:2] == (2, "")


def test_a_lots_name_stays_text_everywhere(command, tmp_path, open_page):
    names = ["<script>alert(1)</script>", "=1+1", '"><img src=x onerror=alert(1)>', "\x1b[2J"]
    write_table(
        [replace(w, lot=n) for w, n in zip(read_wafers(FOLDER), names, strict=False)],
        path := tmp_path / "t.parquet",
    )
    assert "\x1b" not in command(app, "classify", path)[1]
    _, out, _ = command(app, "classify", path, "--format", "csv", "--report", tmp_path / "r.html")
    assert [row["lot"] for row in csv.DictReader(out.splitlines())][:2] == [names[0], "'=1+1"]
    assert open_page(tmp_path / "r.html").locator(".lots b").all_text_contents() == names


def test_the_report_filters_by_lot_pattern_and_review(command, tmp_path, open_page):
    (tmp_path / "small.sinf").write_text(writers.sinf(writers.disc(9, 9)))
    _, out, _ = command(app, "classify", FOLDER, tmp_path, "--format", "json", "--report", tmp_path / "r.html")
    page = open_page(tmp_path / "r.html")
    shown, heat = page.locator("#wafers figure:visible"), page.locator(".heat:visible")
    assert (shown.count(), heat.count(), page.locator(".lots figure").count()) == (14, 9, 3)
    page.select_option("[name=pattern]", "Scratch")
    assert shown.count() == 2
    page.click(".lots [data-lot=LOT-C]")
    assert shown.count() == 1
    page.uncheck("[name=heat]")
    assert heat.count() == 0
    for name, value in (("pattern", ""), ("lot", ""), ("review", "yes")):
        page.select_option(f"[name={name}]", value)
    assert shown.count() == sum(record["review"] for record in json.loads(out)) > 0


def test_a_large_report_keeps_the_flagged_wafers_and_says_what_it_left_out(command, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_WAFERS", 5)
    np.save(tmp_path / "clean.npy", np.minimum(writers.disc(), 1)[None].repeat(30, 0))
    (tmp_path / "small.sinf").write_text(writers.sinf(writers.disc(9, 9)))
    command(app, "classify", tmp_path, "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "shows 5 of 31" in page and page.count('data-pattern="') == 5 and 'data-pattern="no pattern given"' in page
