"""Peaks and steps: their scan over places and widths, and the collapse of a width."""
