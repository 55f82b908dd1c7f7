"""Tools: each step computes one result and stores it in the AnnData."""
