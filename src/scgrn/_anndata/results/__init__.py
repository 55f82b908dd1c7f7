"""Arrays to AnnData and back: the stored format of each result, and its provenance."""
