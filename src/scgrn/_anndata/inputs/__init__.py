"""AnnData and arguments to validated arrays: expression, scale, size factors, pseudotime and candidates."""
