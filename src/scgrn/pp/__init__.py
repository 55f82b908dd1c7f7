"""Preprocessing: from Ct values to expression."""
