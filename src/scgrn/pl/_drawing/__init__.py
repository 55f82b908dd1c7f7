"""The drawing components from which the public plots are built."""
