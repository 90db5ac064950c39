"""A figure that needs neither pyplot nor a screen."""

from matplotlib.figure import Figure


class NotebookFigure(Figure):
    """Shows as a cell's result, which a plain figure does only once pyplot has drawn."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        from .canvas import figure_bytes

        return figure_bytes(self, ".png"), {"width": round(self.get_figwidth() * 96)}
