import sys

import pytest


@pytest.fixture(autouse=True)
def _close_figures():
    """Once any test has loaded pyplot, it keeps every figure that later ones draw."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
