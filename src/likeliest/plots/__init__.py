"""Pictures of fits and studies. Matplotlib is loaded only when one is drawn."""

from .canvas import figure_bytes

__all__ = ["figure_bytes"]
