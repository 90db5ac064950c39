"""Model text with its names bound to columns: response, distribution and parameters."""

from .matching import model_for
from .model import Model, Parameter
from .response import Response
from .values import Values

__all__ = ["Model", "Parameter", "Response", "Values", "model_for"]
