"""Failure-analysis images: which method made each, and which look alike."""
