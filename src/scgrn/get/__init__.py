"""Stored results as tidy tables."""
