"""Formulas to vector machine code, its cache, and running it over rows."""

from .program import KERNEL, Floats, Program, address, evaluate, inputs_of, pointers

__all__ = ["KERNEL", "Floats", "Program", "address", "evaluate", "inputs_of", "pointers"]
