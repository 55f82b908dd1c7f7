"""The likelihood of one target, as a sum of terms."""
