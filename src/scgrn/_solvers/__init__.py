"""Integrators of the target ODE, the network ODE and the network SDE."""
