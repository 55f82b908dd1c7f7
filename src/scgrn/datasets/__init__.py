"""Simulated and real snapshots."""
