"""Fitting a network: configuration, pipeline and optimizer."""
