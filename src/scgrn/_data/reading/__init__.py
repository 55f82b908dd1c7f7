"""Inference of the measurement from the values: scale, count units, size factors and independence of cells."""
