"""Data sets, peers, scores and timers that several benchmarks or tests use."""
