"""Wafer-map failure patterns in JAX and Flax."""
