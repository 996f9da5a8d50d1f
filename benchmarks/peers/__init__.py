"""Twins of our networks in other frameworks, at their best settings."""
