import numpy as np
import pytest
from scipy import stats

import likeliest as lk
from likeliest.data import as_table
from likeliest.errors import ModelError
from likeliest.model import model_for
from likeliest.model.normalisation import check_normalised


def check(text, theta, data):
    table = as_table(data)
    return check_normalised(model_for(text, table), np.array(theta, float), table)


@pytest.mark.parametrize(
    ("shape", "theta", "data"),
    [
        ("density({}log(exp(-((x - 3*m)/s)**2/2)/s/sqrt(2*pi)))", [1e9, 0.01], [3e9, 3e9 + 0.01]),
        ("density({}(a - 1)*log(x) - x - loggamma(a)); x > 0", [0.05], [1, 2]),
        ("density({}log(r) - r*x); x > 0", [1e25], [1e-25]),
        ("density({}log(exp(x - m)/(1 + exp(x - m))**2))", [2], [1]),
        ("density({}-log(b)); 0 < x < b", [3], [1]),
        ("mass({}x*log(m) - m - loggamma(x + 1))", [1e5], [1e5]),
        ("y ~ density({}log(r*t) - r*t*y); y > 0", [2], {"y": [1, 2], "t": [1, 9]}),
        ("mixture(normal(0, 1), density({}-abs(x) - log(2)))", [0.5], [1, 2]),
    ],
)
def test_a_total_of_one_passes_and_any_other_does_not(shape, theta, data):
    check(shape.format(""), theta, data)
    with pytest.raises(ModelError, match=r"to 1\.001"):
        check(shape.format("log(1.001) + "), theta, data)


def test_a_forgotten_range():
    with pytest.raises(ModelError, match="does not converge"):
        check("density(log(r) - r*x)", [1], [1, 2])


def test_distant_peaks_are_refused_only_where_the_cdf_is_needed():
    peaks = "density(log(exp(-(x - m)**2/2) + exp(-(x + m)**2/2)) - log(2*sqrt(2*pi)))"
    check(peaks, [30], [-30, 30])
    check(f"right(x, at=1) ~ {peaks}", [2], [-2, 1])
    check("right(x, at=9) ~ mass(x*log(m) - m - loggamma(x + 1))", [4], [2, 9])
    with pytest.raises(ModelError, match="several peaks"):
        check(f"right(x, at=29) ~ {peaks}", [30], [-30, 29])


@pytest.mark.parametrize(
    ("shape", "data"),
    [
        ("density({}-((x - 1e6)/k)**2/2 - log(k*sqrt(2*pi)))", [1e6 + 1, 1e6 - 2]),
        ("density({}-abs(x)/k - log(2*k))", [1, -2]),
        ("density({}-log(pi*k*(1 + (x/k)**2)))", [9, -2]),
        ("density({}log(k) - k*(x - 3)); x > 3", [3.5, 4]),
        ("density({}log(k) + k*x); x < 0", [-1, -0.1]),
        ("density({}log(k) + (k - 1)*log(x)); 0 < x < 1", [0.5, 0.9]),
        ("mass({}x*log(k) - k - loggamma(x + 1))", [1, 4]),
        ("y ~ density({}log(k*t) - k*t*y); y > 0", {"y": [1, 0.1], "t": [1, 9]}),
    ],
)
def test_passing_at_one_value_excuses_no_other(shape, data, monkeypatch):
    text = shape.format("log(1.001)*(k > 2) + ")
    with monkeypatch.context() as patch:  # the fixed rule is enough
        patch.delattr("likeliest.model.normalisation.expected_products")
        check(text, [1], data)
        check(text, [2], data)
    with pytest.raises(ModelError, match=r"to 1\.001"):
        check(text, [3], data)


def test_a_cdf_that_held_at_one_value_is_checked_at_the_next():
    peaks = "density(log(exp(-(x - m)**2/2) + exp(-(x + m)**2/2)) - log(2*sqrt(2*pi)))"
    check(f"right(x, at=40) ~ {peaks}", [2], [-2, 2])
    with pytest.raises(ModelError, match="several peaks"):
        check(f"right(x, at=40) ~ {peaks}", [30], [-30, 30])


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("right(x, at=3) ~ density(log(k) - k*x); x > 0", [0.5, 3]),
        ("left(x, at=-3) ~ density(log(k) + k*x); x < 0", [-0.5, -3]),
        ("truncated(density(-(x - k)**2/2 - log(2*pi)/2), lower=0)", [0.5, 2]),
        ("right(x, at=4) ~ mass(x*log(k) - k - loggamma(x + 1))", [1, 4]),
    ],
)
def test_censoring_and_truncation_need_no_adaptive_integral(text, data, monkeypatch):
    monkeypatch.delattr("likeliest.model.normalisation.expected_products")
    assert check(text, [1.5], data) is None


def test_a_far_peak_counts_however_often_it_is_asked():
    far = "density(log(exp(-(x/s)**2/2)/s + exp(-(x - 1e4)**2/2)) - log(sqrt(2*pi)))"
    for _ in range(2):
        with pytest.raises(ModelError, match="integrates to 2"):
            lk.fit(far, [-1, 0.5, 1])


def test_a_second_part_is_seen_after_the_first_has_passed():
    peaks = "w*exp(-(x - m)**2/2) + v*exp(-(x - c)**2/2)"
    model = f"x ~ density(log({peaks}) - log(2*pi)/2); 0 < w < 1; 0 < v < 1"
    x = np.random.default_rng(0).normal(size=200)
    assert lk.fit(model, x, fixed={"w": 0.5, "v": 0.5, "c": 1}).status == "ok"
    with pytest.raises(lk.ModelError, match="integrates to 2"):
        lk.fit(model, np.r_[x, x[:50] + 100, x], start={"m": 0, "c": 100})


def test_a_mass_at_one_far_count_is_seen():
    counts = np.r_[np.random.default_rng(0).geometric(0.3, 100) - 1, [999] * 5]
    with pytest.raises(lk.ModelError, match="must sum to 1"):
        lk.fit("k ~ mass(log(p*(1 - p)**k + (k == 999))); k >= 0; 0 < p < 1", {"k": counts})


@pytest.mark.parametrize("apart", [40, 3e3, 1e9])
@pytest.mark.parametrize(
    "formula",
    [
        "-(abs(x) - m)**2/2 - log(2*pi)/2",
        "-min(x**2, (x - m)**2)/2 - log(2*pi)/2",
        "max(-(x + m)**2, -(x - m)**2)/2 - log(2*pi)/2",
        "-(sqrt(x**2) - m)**2/2 - log(2*pi)/2",
    ],
)
def test_a_twin_peak_with_no_data_is_seen_after_one_peak_has_passed(formula, apart):
    noise = np.random.default_rng(0).normal(size=50)
    check(f"density({formula})", [0], noise)
    with pytest.raises(ModelError, match="integrates to 2"):
        check(f"density({formula})", [apart], apart + noise)


def test_a_narrow_peak_on_a_heavy_tail_is_seen():
    bump = "w*exp(-(x + 5000)**2/2)/sqrt(2*pi)"
    text = f"density(log(1/(pi*(1 + x**2)) + {bump}))"
    check(text, [0], [-1, 0.2, 2])
    with pytest.raises(ModelError, match=r"integrates to 1\.1"):
        check(text, [0.1], [-1, 0.2, 2])


def test_a_constant_that_is_wrong_only_in_a_rare_group_is_seen():
    treated = np.arange(200) % 10 == 3
    y = np.random.default_rng(0).exponential(size=200)
    with pytest.raises(ModelError, match=r"integrates to 0\.5"):
        lk.fit(
            "y ~ density(log(r) - r*(1 + treated)*y); y > 0; r > 0", {"y": y, "treated": treated}
        )


def test_a_row_of_weight_0_is_not_checked():
    data = {"y": [1, 2, 4, 3], "x": [1, 2, -1, 4], "n": [1, 1, 0, 1]}
    fit = lk.fit("y ~ density(log(r*x) - r*x*y); y > 0; r > 0", data, weights="n")
    assert fit.params["r"] == pytest.approx(3 / 17)


def test_a_power_keeps_its_digits_next_to_1():
    formula = "log(a*b) + (a - 1)*log(x) + (b - 1)*log(1 - x**a)"
    x = (1 - np.linspace(0.03, 0.97, 20) ** (1 / 0.6)) ** (1 / 0.1)
    fit = lk.fit(f"right(x, at=0.02) ~ density({formula}); 0 < x < 1; a > 0; b > 0", {"x": x})
    powered, seen = stats.beta(1, fit.params["b"]), x[x < 0.02]
    a = fit.params["a"]
    exact = (powered.logpdf(seen**a) + np.log(a * seen ** (a - 1))).sum()
    assert fit.loglik == pytest.approx(exact + (x >= 0.02).sum() * powered.logsf(0.02**a))


def test_rounding_next_to_an_end_is_no_divergence():
    formula = "log(a*k) + (k - 1)*log(x) - x**k + (a - 1)*log(1 - exp(-x**k))"
    for a in (0.05, 0.4):
        check(f"density({formula}); x > 0", [a, 5], [1e-3, 0.2, 0.5, 1])
