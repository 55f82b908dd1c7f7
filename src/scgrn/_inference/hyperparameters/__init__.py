"""Estimation of the hyperparameters that all targets share."""
