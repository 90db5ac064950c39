"""Samples that are drawn from a model, and recorded as the data were."""
