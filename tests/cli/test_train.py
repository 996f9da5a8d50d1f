import csv
import json
from dataclasses import replace

from tests.make_examples import FOLDER
from wafer_jax.cli import app
from wafer_jax.wafer.formats import write_table
from wafer_jax.wafer.simulator import simulate

OWN = {"Donut": "=Ring mitte", "Scratch": "Kratzer", "none": "none"}


def test_a_corrected_csv_teaches_a_fabs_own_names(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, count, seed in (("old", 150, 1), ("new", 12, 2)):
        write_table((replace(w, label=None) for w in simulate(count, seed, [*OWN], (900, 2000))), f"{name}.parquet")
    rows = list(csv.DictReader(command(app, "classify", "old.parquet", "--format", "csv")[1].splitlines()))
    with open("labels.csv", "w", newline="") as file:  # noqa: PTH123
        writer = csv.DictWriter(file, [*rows[0]], delimiter=";")
        writer.writeheader()
        writer.writerows({**row, "pattern": [*OWN.values()][int(row["index"]) % 3]} for row in reversed(rows))
        writer.writerow({"source": "gone.stdf", "index": 3, "pattern": "Kratzer"})

    arguments = (
        "train",
        tmp_path / "old.parquet",
        "--labels",
        "labels.csv",
        "--from",
        "default",
        "--out",
        "model",
    )
    status, out, err = command(app, *arguments, "--epochs", 12)
    assert status == 1 and "gone.stdf, index 3 matches no wafer" in err
    assert "Kratzer" in out and "held-out lots" in out
    found = json.loads(command(app, "classify", "new.parquet", "--model", "model", "--format", "json")[1])
    assert [record["pattern"] for record in found] == [*OWN.values()] * 4

    assert command(app, *arguments, "--epochs", 12)[1] == out
    assert "different run" in command(app, *arguments, "--epochs", 13)[2]


def test_wafers_with_no_labels_are_refused(command, tmp_path):
    status, _, err = command(app, "train", FOLDER, "--out", tmp_path / "model")
    assert status == 1 and "give --labels" in err and not (tmp_path / "model").exists()
