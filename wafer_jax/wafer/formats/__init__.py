"""Wafer files, a module for each format."""
