import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import likeliest as lk
from likeliest.plots import figure_bytes
from likeliest.plots.canvas import canvas, label


@pytest.fixture(scope="module")
def fit():
    return lk.fit("normal", np.random.default_rng(0).normal(size=30))


@pytest.mark.parametrize(
    ("suffix", "magic"), [(".png", b"\x89PNG"), (".SVG", b"<?xml"), ("pdf", b"%PDF")]
)
def test_a_picture_always_gives_the_same_bytes(fit, suffix, magic):
    first, second = (figure_bytes(fit.plot("qq"), suffix) for _ in range(2))
    assert first.startswith(magic)
    assert first == second


@pytest.mark.parametrize("text", ["$x$", r"$\nonsense{$", "_hidden", "a$b", r"a\$b\$"])
def test_a_label_is_shown_as_written(text):
    with canvas() as (figure, (ax,)):
        ax.plot([0, 1], label=label(text))
        ax.legend()
    assert f"{text}</text>" in figure_bytes(figure, ".svg").decode()


def test_global_settings_stay_as_they_are(fit):
    before = {key: value for key, value in dict.items(matplotlib.rcParams) if key != "backend"}
    figure_bytes(fit.plot(), ".svg")
    assert all(matplotlib.rcParams[key] == value for key, value in before.items())


def test_the_callers_axes_are_used(fit):
    figure = Figure()
    single, pair = figure.add_subplot(), figure.subplots(1, 2)
    assert fit.plot(ax=single) is fit.plot(ax=pair) is figure
    assert [ax.get_title("left") for ax in figure.axes] == ["Density", "Density", "QQ plot"]
    with pytest.raises(lk.Error, match="one Matplotlib Axes"):
        fit.plot("qq", ax=pair)


def test_pyplot_gets_the_figure_only_if_the_caller_loaded_it():
    script = """
import sys
import likeliest as lk, likeliest.plots
fit = lk.fit("normal", [1.0, 2.0, 4.0])
assert "matplotlib" not in sys.modules
assert fit.plot("density")._repr_png_()[0].startswith(b"\\x89PNG")
assert "matplotlib.pyplot" not in sys.modules
import matplotlib.pyplot as plt
plt.switch_backend("agg")
assert fit.plot("density") is plt.gcf()
try:
    fit.plot("curve")
except lk.Error:
    pass
assert len(plt.get_fignums()) == 1
"""
    subprocess.run([sys.executable, "-c", script], check=True)
