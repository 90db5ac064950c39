"""Which signals are found in a formula, however it is spelled, and the noises made for them."""

import numpy as np
import pytest
from fitting.records import (
    NUMPY,
    UNEVEN,
    T,
    assert_reaches_the_truths_maximum,
    noise,
    red_noise,
    squares_loglik,
)
from scipy import optimize

import likeliest as lk

SPELLINGS = [
    ("A*cos(2*pi*f*t + phi)", {"A": 1, "f": 0.31, "phi": -2.5}),
    ("A*sin(w*t - phi)", {"A": 1, "w": 2.2, "phi": 3.0}),
    ("c + a*cos(2*pi*t/P) + b*sin(2*pi*t/P)", {"c": 9, "a": -1, "b": 0.5, "P": 7.3}),
    ("A*sin(2*pi*f*(t - d))", {"A": 1, "f": 0.11, "d": 3}),
    ("exp(g)*cos(2*pi*f*t + phi)", {"g": 0.2, "f": 0.41, "phi": 1}),
    ("A*sin(w*t)", {"A": -1, "w": 1.3}),
    ("cos(2*pi*f*t + phi)", {"f": 0.23, "phi": 2}),
    ("c + b*t + A*cos(w*t + phi)", {"c": 50, "b": -0.4, "A": 1, "w": 0.4, "phi": 1}),
    ("c*exp(-k*t) + A*cos(w*t + phi)", {"c": 20, "k": 0.03, "A": 1, "w": 0.9, "phi": 1}),
    ("A*exp(-t/tau)*cos(w*t + phi)", {"A": 4, "tau": 15, "w": 1.9, "phi": -1}),
    ("A*cos(w*t + p) + B*cos(2*w*t + q)", {"A": 0.6, "w": 0.7, "p": 1, "B": 1.5, "q": -2}),
    ("A*cos(u*t + p) + B*cos(v*t + q)", {"A": 1, "u": 0.7, "p": 1, "B": 9, "v": 2, "q": -2}),
    ("A*cos(w*t + k*t**2 + phi)", {"A": 1, "w": 0.5, "k": 0.004, "phi": 1}),
    ("c + A*exp(-(t - m)**2/(2*s**2))", {"c": 3, "A": -2, "m": 101, "s": 2}),
    ("A/s*exp(-0.5*((t - m)/s)**2)", {"A": 8, "m": 17, "s": 3}),
    ("c + A*g**2/((t - m)**2 + g**2)", {"c": 1, "A": 3, "m": 40, "g": 2}),
    ("A*sinc((t - m)/w)", {"A": 3, "m": 90, "w": 3}),
    ("c + A/(1 + exp(-k*(t - m)))", {"c": 1, "A": 2, "m": 110, "k": 0.5}),
    ("A*exp(-(t - m)**2/50)*cos(w*t + p)", {"A": 4, "m": 30, "w": 1.5, "p": 1}),
    (
        "A*exp(-((t - m)/s)**2) + B*exp(-((t - n)/r)**2)",
        {"A": 2, "m": 20, "s": 3, "B": 4, "n": 95, "r": 6},
    ),
    ("A*exp(1j*(2*pi*f*t + phi))", {"A": 1, "f": -0.31, "phi": 2}),
    ("(a + 1j*b)*exp(-1j*w*t)", {"a": -1, "b": 0.4, "w": 2}),
    ("A*exp(1j*phi)*exp((1j*w - d)*t)", {"A": 3, "phi": -2, "w": -1, "d": 0.05}),
    (
        "A*exp(1j*(u*t + p)) + B*exp(1j*(v*t + q))",
        {"A": 1, "u": 1, "p": 1, "B": 1.5, "v": 1.06, "q": -2},
    ),
]


@pytest.mark.parametrize("t", [T, UNEVEN], ids=["even", "uneven"])
@pytest.mark.parametrize(("mean", "truth"), SPELLINGS, ids=[mean for mean, _ in SPELLINGS])
def test_finds_what_least_squares_finds_from_the_truth(mean, truth, t):
    def signal(values):
        return eval(mean, NUMPY | dict(zip(truth, values, strict=True)) | {"t": t})

    is_complex = "1j" in mean
    y = signal(truth.values()) + 0.3 * noise(len(t), is_complex=is_complex)
    best = optimize.least_squares(
        lambda values: (y - signal(values)).view(float), [*truth.values()], xtol=1e-14, ftol=1e-14
    )
    family = "complex_normal" if is_complex else "normal"
    fit = lk.fit(f"y ~ {family}({mean}, sigma)", {"t": t, "y": y})
    assert fit.status == "ok"
    assert fit.loglik == pytest.approx(squares_loglik(2 * best.cost, len(t), is_complex), abs=1e-6)
    assert [fit.params[name] for name in truth] == pytest.approx(best.x, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize(
    ("mean", "truth"),
    [
        ("A*cos(w[g]*t + p)", {"A": 1, "w": [0.5, 1.3], "p": 1}),
        ("c[h] + A*cos(w[g]*t + p)", {"c": [0, 1, 2], "A": 1, "w": [0.5, 1.3], "p": 1}),
        ("A*cos(w*t + p[g])", {"A": 1, "w": 0.9, "p": [1, -2.1]}),
        ("c[g] + A*exp(-((t - m[g])/s)**2)", {"c": [0, 3], "A": 2, "m": [20, 83], "s": 3}),
    ],
)
def test_a_signal_for_each_level(mean, truth):
    data = {"t": T.repeat(2), "g": np.arange(256) % 2, "h": np.arange(256) % 3}
    assert_reaches_the_truths_maximum(mean, truth, data)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("normal(A*cos(w*t**a), s)", "`w` and `a` cannot be searched for"),
        ("normal(A*cos(w*t), exp(b*cos(v*t)))", "`v` cannot be searched for"),
        ("normal(A*(abs(t - m) < 3), s)", "piecewise constant in `m`"),
        ("normal(A*sign(sin(w*t + p)), s)", "piecewise constant in `w` and `p`"),
    ],
)
def test_what_cannot_be_searched_is_named(model, cause):
    with pytest.raises(lk.FitError, match=cause):
        lk.fit(f"y ~ {model}", {"t": T + 1, "y": np.cos(T) + noise(128)})


@pytest.mark.parametrize("response", ["z", "re + 1j*im"])
def test_complex_noise_has_its_closed_form(response):
    z = 1 - 2j + 3 * noise(50, is_complex=True)
    data = {"z": z, "re": z.real, "im": z.imag}
    fit = lk.fit(f"{response} ~ complex_normal(a + 1j*b, sigma)", data)
    assert fit.params == pytest.approx({"a": z.real.mean(), "b": z.imag.mean(), "sigma": z.std()})
    assert [*fit.se.values()] == pytest.approx(z.std() / np.sqrt([100, 100, 200]), rel=1e-5)
    assert fit.loglik == pytest.approx(squares_loglik(50 * z.var(), 50, True))


def test_ar1_noise_agrees_with_statsmodels():
    from statsmodels.tsa.arima.model import ARIMA

    y = 3 + 0.05 * T + red_noise(np.random.default_rng(0))
    fit = lk.fit("y ~ ar1_normal(a + b*t, sigma, rho)", {"t": T, "y": y})
    a, b, sigma, rho = (fit.params[name] for name in ("a", "b", "sigma", "rho"))
    theirs = ARIMA(y, exog=T, order=(1, 0, 0), trend="c")
    assert fit.loglik == pytest.approx(theirs.loglike(np.array([a, b, rho, sigma**2])))
    assert fit.loglik >= theirs.fit().llf - 1e-8
