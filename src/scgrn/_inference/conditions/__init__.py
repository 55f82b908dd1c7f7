"""Differences of edges and rates between two conditions on one trajectory."""
