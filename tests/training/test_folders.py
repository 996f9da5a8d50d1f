import json

import numpy as np
import pytest

from wafer_jax import InputError
from wafer_jax.training.model_folder import load_model, save_model
from wafer_jax.training.run_folder import claim


def test_a_folder_serves_one_run_at_a_time_and_that_run_only(tmp_path):
    with claim(tmp_path, {"seed": 0, "model": "a"}):  # noqa: SIM117
        with pytest.raises(InputError, match="in use"), claim(tmp_path, {"seed": 0, "model": "a"}):
            pass
    with (
        pytest.raises(InputError, match=r"different run \(other seed\)"),
        claim(tmp_path, {"seed": 1, "model": "a"}),
    ):
        pass
    with claim(tmp_path, {"seed": 0, "model": "a"}):
        assert json.loads((tmp_path / "run.json").read_text())["seed"] == 0


@pytest.mark.parametrize("name", ["thesis.txt", "run.json"])
def test_a_folder_of_other_files_is_left_as_it_is(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="holds other files"), claim(tmp_path, {}):
        pass
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_a_model_comes_back_as_it_was_saved(tmp_path):
    weights = np.arange(6.0).reshape(2, 3).T
    save_model(tmp_path, {"classes": ["é"]}, {"a": {"b": weights}})
    card, arrays = load_model(tmp_path)
    assert card == {"classes": ["é"]}
    np.testing.assert_array_equal(arrays["a"]["b"], weights)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.json", None, "not a finished model"),
        ("model.json", "[]", "damaged"),
        ("model.json", '{"format_version": 2}', "model format 2.*upgrade"),
        ("weights.safetensors", "cut", "damaged"),
        ("weights.safetensors", None, "damaged"),
    ],
)
def test_a_broken_or_newer_model_is_refused_by_name(tmp_path, name, content, message):
    save_model(tmp_path, {}, {"a": np.ones(2)})
    (tmp_path / name).write_text(content) if content else (tmp_path / name).unlink()
    with pytest.raises(InputError, match=message):
        load_model(tmp_path)
