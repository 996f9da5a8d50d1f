"""Wafer-map failure patterns and failure-analysis images in JAX and Flax."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wafer_jax.errors import InputError
    from wafer_jax.fa.classifier import FaClassifier
    from wafer_jax.models import create_model
    from wafer_jax.wafer.classifier import WaferClassifier
    from wafer_jax.wafer.formats import iter_wafers, read_wafers
    from wafer_jax.wafer.map import WaferMap

__all__ = ["FaClassifier", "InputError", "WaferClassifier", "WaferMap", "create_model", "iter_wafers", "read_wafers"]

_HOMES = {
    "FaClassifier": "fa.classifier",
    "InputError": "errors",
    "WaferClassifier": "wafer.classifier",
    "WaferMap": "wafer.map",
    "create_model": "models",
    "iter_wafers": "wafer.formats",
    "read_wafers": "wafer.formats",
}


def __getattr__(name: str) -> Any:
    """Import a name when it is first used, so that `--help` and the readers do not wait for JAX."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
