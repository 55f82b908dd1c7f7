"""Utilities that every layer uses: types, validation, seeds, name lookup, interrupts, files and parallel tasks."""
