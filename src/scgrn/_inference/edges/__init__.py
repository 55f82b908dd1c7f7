"""The posterior of the network: evidence on single edges, joined with the evidence of each gate."""
