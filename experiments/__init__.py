"""The papers, reproduced: `python -m experiments.wafer` and `python -m experiments.fa`."""
