"""Frequencies: their scan by FFT, their aliases, and the limits that tones approach."""
