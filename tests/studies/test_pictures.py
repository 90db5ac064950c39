"""The pictures show the study's own figures."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import likeliest as lk
from likeliest.plots.canvas import figure_bytes


@pytest.fixture(scope="module")
def study():
    median = {"$median": lambda x: {"mu": np.median(x, axis=1)}}
    at = {"mu": 1, "sigma": [1, 2, 8]}
    return lk.study("normal", at, [5, 50], 4000, of="sigma**2", estimators=median, epsilon=0.5)


def lines(figure):
    return {line.get_label(): line.get_xydata().T for line in figure.axes[0].lines}


def figures(study, key, **chosen):
    chosen |= {"estimator": "mle", "target": "mu"}
    return [row[key] for row in study.rows if all(row[k] == chosen[k] for k in chosen)]


def test_errors_against_the_sweep_or_against_n(study):
    swept = lines(study.plot("mse", "mu"))
    assert swept["mle, n = 50: mse"].tolist() == [[1, 2, 8], figures(study, "mse", n=50)]
    assert swept["bound"][1] == pytest.approx(np.array([1, 4, 64]) / 5)
    by_size = lines(study.plot("misses", "mu", at=2))
    assert by_size["mle"].tolist() == [[5, 50], figures(study, "exceeds", at={"sigma": 2})]


def test_an_exactly_normal_estimate_lies_on_the_normal_curve(study):
    z, density = lines(study.plot("normality", "mu", at=8))["n = 5"]
    assert density == pytest.approx(np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), abs=0.06)


def test_the_expected_loglik_peaks_at_the_truth(study):
    sigma, expectation = lines(study.plot("likelihood", "sigma", at=2))["expectation"]
    assert sigma[expectation.argmax()] == 2


def test_paths_call_an_estimator_only_where_it_was_written_to_work(study):
    assert "\\$median" in lines(study.plot("paths", "mu"))
    t = np.arange(1.0, 21)
    slope = {"slope": lambda y: {"b": y @ t / (t @ t)}}
    tied = lk.study("y ~ normal(b*t, 1)", {"b": 1}, None, 20, design={"t": t}, estimators=slope)
    assert {"mle", "slope"} & lines(tied.plot("paths")).keys() == {"mle"}


def test_panels_and_the_callers_axes(study):
    assert len(study.plot("mse").axes) == 3
    assert len(study.plot(target="sigma**2").axes) == 4
    ax = Figure().add_subplot()
    assert study.plot(ax=ax) is ax.figure
    assert ax.get_title("left") == "Error of mu"


@pytest.mark.parametrize(
    ("model", "at", "n"),
    [
        ("x ~ uniform(0, high)", {"high": 1}, [5, 20]),
        ("bernoulli", {"p": 0.1}, 10),
        ("normal", {"mu": 0, "sigma": 1}, 1),
    ],
)
def test_awkward_studies_still_draw(model, at, n):
    figure = lk.study(model, at, n, 30).plot()
    assert len(figure.axes) == 5
    assert figure_bytes(figure, "svg").startswith(b"<?xml")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "pie"}, "`normality`"),
        ({"target": "Mu"}, "Did you mean `mu`"),
        ({"at": 3}, "`1`, `2` and `8`"),
        ({"kind": "likelihood", "target": "sigma**2"}, "along a parameter"),
    ],
)
def test_bad_choices_are_refused(study, options, message):
    with pytest.raises(lk.Error, match=message):
        study.plot(**options)
