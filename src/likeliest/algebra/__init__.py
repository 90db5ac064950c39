"""Derivations in closed form. Only this package imports SymPy, so import it on demand."""

from .derivation import Derivation, derive
from .printing import formula

__all__ = ["Derivation", "derive", "formula"]
