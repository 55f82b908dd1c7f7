"""Results scored against a known truth or an independent method."""
