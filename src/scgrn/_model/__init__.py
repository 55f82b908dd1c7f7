"""The model: gates, their parser and encoding, named parameters, priors and networks."""
