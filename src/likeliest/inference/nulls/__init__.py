"""The two sides of a test: the maximum under its null, and whether two fits nest."""
