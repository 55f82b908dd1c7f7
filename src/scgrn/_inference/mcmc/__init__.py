"""Posterior sampling, diagnostics and evidence."""
