"""Intervals that are calibrated by refitting simulated samples."""
