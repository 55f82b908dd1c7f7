"""Time and memory, measured beside a peer where one exists."""
