"""Tree ensembles that rank regulators (GENIE3)."""
