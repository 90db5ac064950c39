"""Among values that give the same distribution, the one to report."""
