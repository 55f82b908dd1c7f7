"""From cells to bins: time grid, binning, noise models and emulators."""
