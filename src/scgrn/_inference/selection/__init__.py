"""Model selection: gate search, posterior weights and edge probabilities."""
