"""The papers, reproduced: `python -m experiments.wafer`."""
