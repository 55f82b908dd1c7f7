"""Trajectory inference on arrays: features, the diffusion kernel, branches and Wanderlust pseudotime."""
