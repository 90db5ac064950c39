"""Expectations under a model: its information, and the bias of its estimates."""
