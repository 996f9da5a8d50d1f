"""Wafer files, a module for each format. `reader.FORMATS` is the table of them."""

from wafer_jax.wafer.formats.map_table import write_table
from wafer_jax.wafer.formats.npy import wafer_from_array
from wafer_jax.wafer.formats.reader import iter_wafers, read_wafers

__all__ = ["iter_wafers", "read_wafers", "wafer_from_array", "write_table"]
