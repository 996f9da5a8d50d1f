"""`python -m benchmarks`: wafer_jax beside its peers, measured in one run."""
