"""A finished model on disk: `weights.safetensors` and `model.json`. Loading one runs no code."""

import hashlib
import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from wafer_jax.errors import InputError
from wafer_jax.files.whole import write_whole

FORMAT_VERSION = 1
_CARD, _WEIGHTS = "model.json", "weights.safetensors"


def save_model(folder: Path, card: dict[str, Any], arrays: dict[str, Any]) -> None:
    """The card is written last and in one move, so a half-written model never loads."""
    from flax.traverse_util import flatten_dict  # not above: `model_hash` must not wait for JAX

    folder.mkdir(parents=True, exist_ok=True)
    (folder / _CARD).unlink(missing_ok=True)
    # safetensors stores an array's memory as it lies, whatever its strides.
    flat = {name: array.copy(order="C") for name, array in flatten_dict(arrays, sep="/").items()}
    write_whole(folder / _WEIGHTS, save(flat))
    write_whole(folder / _CARD, json.dumps({"format_version": FORMAT_VERSION, **card}, indent=2) + "\n")


def _require_card(folder: Path) -> None:
    if not (folder / _CARD).is_file():
        raise InputError(f"{folder} is not a finished model: it has no {_CARD}")


def model_hash(path: Path) -> str:
    """Changes with anything in a model folder, or a file of weights."""
    digest = hashlib.sha256()
    if path.is_dir():
        _require_card(path)
    for file in (path / _CARD, path / _WEIGHTS) if path.is_dir() else (path,):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def load_model(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """What `save_model` was given."""
    from flax.traverse_util import unflatten_dict

    _require_card(folder)
    try:
        card = json.loads((folder / _CARD).read_text(encoding="utf-8"))
        version = card.pop("format_version")
        arrays = load_file(folder / _WEIGHTS) if version == FORMAT_VERSION else None
    except (ValueError, KeyError, TypeError, AttributeError, OSError, SafetensorError) as error:
        raise InputError(f"{folder} holds a damaged model: {error}") from error
    if arrays is None:
        raise InputError(
            f"{folder} has model format {version}, and this release reads format {FORMAT_VERSION}: upgrade wafer-jax"
        )
    return card, unflatten_dict(arrays, sep="/")


def check_head(folder: object, head: dict[str, Any] | None, classes: list[str]) -> None:
    """A class can be renamed in the card, but one that is added or deleted would shift the names of the rest."""
    if head and (outputs := len(head["bias"])) != len(classes):
        raise InputError(f"{folder} holds a damaged model: {_CARD} names {len(classes)} classes, for {outputs} outputs")
