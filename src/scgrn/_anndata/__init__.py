"""The only code that reads and writes the fields of an AnnData. `inputs` imports `results`, never the reverse."""
