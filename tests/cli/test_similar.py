import json

from tests.make_examples import FOLDER
from wafer_jax.cli import app
from wafer_jax.wafer import classifier


def test_the_nearest_wafer_shares_the_pattern_and_is_never_the_query(command, monkeypatch):
    arguments = ("similar", FOLDER / "lot-c.sinf", "--among", *sorted(FOLDER.iterdir()), "--format", "json")
    status, out, _ = command(app, *arguments, "--top", 50)
    matches = json.loads(out)
    assert status == 0 and len(matches) == 12
    assert (matches[0]["lot"], matches[0]["wafer"], matches[0]["pattern"]) == ("LOT-A", "04", "Scratch")
    assert [match["likeness"] for match in matches] == sorted((match["likeness"] for match in matches), reverse=True)

    monkeypatch.setattr(classifier, "_CHUNK_WAFERS", 2)
    in_chunks = json.loads(command(app, *arguments, "--top", 3)[1])
    assert [(m["lot"], m["index"]) for m in in_chunks] == [(m["lot"], m["index"]) for m in matches[:3]]
