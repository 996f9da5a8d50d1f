"""Wafer maps: reading, rendering, splitting, simulating and classifying them."""
