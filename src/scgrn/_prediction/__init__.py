"""Numerics of prediction: the fitted network, simulated under perturbations."""
