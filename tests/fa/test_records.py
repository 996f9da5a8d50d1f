from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wafer_jax.fa.fit import describe_images, split
from wafer_jax.fa.records import Messages, Record, labelled_records, merge_rare
from wafer_jax.fa.taxonomy import Taxonomy

TAXONOMY = Taxonomy.load()


def read(source):
    told, failed = [], []
    records = labelled_records(source, TAXONOMY, Messages(told.append, failed.append))
    return records, "\n".join(told), failed


@pytest.mark.parametrize(
    "text",
    [
        "path,method,group\nä/1.png,SEM,01\n2.png,Röntgen,1\n",
        "\ufeffArchive export\r\n\r\nGroup;METHOD;Path\r\n01;SEM;ä\\1.png\r\n;;\r\n1; Röntgen ;2.png\r\n",
    ],
)
def test_a_manifest_as_people_save_it(tmp_path, text):
    (tmp_path / "list.csv").write_text(text, encoding="utf-8", newline="")
    found = [(record.path, record.method, record.group) for record in read(tmp_path / "list.csv")[0]]
    assert found == [(tmp_path / "ä" / "1.png", "sem", "01"), (tmp_path / "2.png", "xray", "1")]


def test_dropped_records_are_counted_and_named(tmp_path):
    rows = "path,method\na.png,SEM\na.png,REM\nb.png,SIM\nc.png,SIM\nd.png,\n,TEM\ne.png,SEM\ne.png,TEM\n"
    (tmp_path / "manifest.csv").write_text(rows)
    records, told, failed = read(tmp_path)
    assert [record.path.name for record in records] == ["a.png"]
    assert "2 with 'SIM' (perhaps" in told and "c.png" in told and "1 with no label" in told and "3 in all" in told
    assert "record 6 has no path" in failed[0] and "both sem and tem" in failed[1]


def test_folders_above_the_archive_name_no_method(tmp_path):
    for name in ("job1/REM/a.png", "job1/b_xray.png", "job2/c.png", "job2/report.pdf"):
        (path := tmp_path / "sam" / "archive" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    records, told, _ = read(tmp_path / "sam" / "archive")
    assert [record.method for record in records] == ["sem", "xray"] and "1 with 'job2'" in told
    assert [record.method for record in read(tmp_path / "sam" / "archive" / "job1" / "REM")[0]] == ["sem"]


def records_of(methods, groups=None):
    return [Record(Path(), i, "", method, True, str(groups[i]) if groups else "") for i, method in enumerate(methods)]


def test_rare_methods_merge_into_their_family():
    told = []
    merged = merge_rare(records_of(["xray"] * 3 + ["tem", "fib"]), TAXONOMY, 3, Messages(told.append, print))
    assert [record.method for record in merged] == ["xray"] * 3 + ["electron-microscopy"] * 2
    assert len(told) == 2 and "tem into electron-microscopy" in told[0]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 15), st.integers(0, 60)), min_size=1, max_size=60))
def test_a_split_keeps_groups_and_copies_together_and_trains_on_every_method(rows):
    methods, groups, digests = zip(*rows, strict=True)
    train, test = split(describe_images(records_of(methods, groups), digests), seed=0)
    assert sorted([*train, *test]) == list(range(len(rows)))
    assert {methods[i] for i in train} == {*methods}
    assert all({key[i] for i in train}.isdisjoint(key[i] for i in test) for key in (groups, digests))


def test_a_split_is_a_fifth_of_each_method():
    methods = np.repeat(["a", "b"], [50, 10])
    _, test = split(describe_images(records_of(methods), range(60)), seed=0)
    assert sorted(methods[test]) == ["a"] * 10 + ["b"] * 2
