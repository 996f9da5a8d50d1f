"""Scoring, calibration, likeness, plots and pages."""
