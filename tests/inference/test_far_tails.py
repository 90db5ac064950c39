"""Intervals of quantities whose slope is lost to rounding, or to the end of the support."""

import math

import numpy as np
import pytest
from scipy import optimize, special, stats

import likeliest as lk

X = np.array([91.0, 95, 98, 100, 102, 103, 107, 110])
FALL = stats.chi2.ppf(0.95, 1) / 2


def close(expected, rel=1e-3):
    return pytest.approx(expected, rel=rel, abs=0)


def crossing(loglik, bounds, cut, inside, outside):
    """The value at which the highest `loglik(value, other)` meets the cut-off."""

    def excess(value):
        found = optimize.minimize_scalar(
            lambda other: -loglik(value, other), bounds=bounds, options={"xatol": 1e-10}
        )
        return -found.fun - cut

    return optimize.brentq(excess, inside, outside)


@pytest.fixture(scope="module")
def weibull():
    return lk.fit("weibull", X)


def hazards(fit, x):
    """The ends of the interval of the Weibull's cumulative hazard."""

    def loglik(log_hazard, shape):
        return stats.weibull_min.logpdf(X, shape, scale=x * math.exp(-log_hazard / shape)).sum()

    best = fit.params["shape"] * math.log(x / fit.params["scale"])
    ends = [crossing(loglik, (3, 60), fit.loglik - FALL, best, best * k) for k in (0.3, 2)]
    return np.exp(sorted(ends))


@pytest.mark.parametrize("x", [10, 125, 130, 135, 142, 150])
def test_every_form_of_a_far_tail_has_the_interval_of_its_hazard(weibull, x):
    least, most = hazards(weibull, x)
    assert weibull.ci(f"log(sf({x}))") == close([-most, -least], 1e-4)
    assert weibull.ci(f"sf({x})") == close(np.exp([-most, -least]), 1e-2)
    assert weibull.ci(f"1 - cdf({x})") == weibull.ci(f"sf({x})")
    assert weibull.ci(f"cdf({x})")[0] == close(-math.expm1(-least))
    assert weibull.ci(f"1/sf({x})")[0] == close(math.exp(least))
    assert weibull.ci(f"100*sf({x})")[1] == close(100 * math.exp(-least))
    batch = lk.fit_many("weibull", [X, X]).ci(f"sf({x})")
    assert batch[1] == close([math.exp(-least)] * 2)


def test_an_interval_beyond_floating_point_is_rounded_outward(weibull):
    assert weibull.ci("sf(300)") == (0, math.ulp(0))
    assert weibull.ci("cdf(300)") == (math.nextafter(1, 0), 1)


def test_other_functions_that_level_off(weibull):
    assert weibull.ci("exp(-20*shape)") == close(np.exp(-20 * np.array(weibull.ci("shape")))[::-1])
    low, high = weibull.ci("shape")
    assert weibull.ci("expit(shape + 20)") == close(special.expit([low + 20, high + 20]), 1e-15)


def test_a_tail_that_is_folded_is_not_taken_for_monotone(weibull):
    high = weibull.ci("sf(110)")[1]
    assert weibull.ci("(sf(110) - 0.02)**2") == pytest.approx((0, (high - 0.02) ** 2), abs=1e-6)


def test_errors_too_small_or_large_to_square(weibull):
    error = weibull.estimate("shape").se
    for factor in (1e-200, 1e200):
        assert weibull.estimate(f"{factor}*shape").se == close(factor * error)
    tail, logged = weibull.estimate("sf(142)"), weibull.estimate("log(sf(142))")
    assert tail.se == close(tail.value * logged.se) and tail.se > 0
    assert weibull.predict("sf(142)").se[0] == close(tail.se)


@pytest.mark.parametrize(
    "text", ["sf(142) + sf(143)", "sf(150) + sf(160)", "cdf(900) - cdf(1)", "shape**-150"]
)
def test_a_lost_slope_is_refused(weibull, text):
    with pytest.raises(lk.FitError, match="floating point"):
        weibull.ci(text)
    assert np.isnan(lk.fit_many("weibull", [X, X]).ci(text)).all()


def test_no_other_method_gives_one_point(weibull):
    with pytest.raises(lk.ModelError, match="levelled off"):
        weibull.ci("sf(150)", method="wald")
    with pytest.raises(lk.ModelError, match="levelled off"):
        weibull.ci("sf(900) + sf(901)", method="bootstrap", replications=99)
    assert np.isnan(lk.fit_many("weibull", [X, X]).ci("sf(150)", method="wald")).all()
    found = weibull.predict("sf(150)")
    assert found.low[0] == 0 and found.high[0] > 0


def test_a_far_tail_gets_its_exact_bootstrap_interval():
    fit = lk.fit("exponential", X / 100)
    exact = -900 * stats.gamma.ppf(0.025, 8) / (X / 100).sum()
    low, high = fit.ci("sf(900)", method="bootstrap", replications=19_999)
    assert low == 0 and math.log(high) == close(exact, 0.03)


@pytest.mark.parametrize("text", ["sf(142)", "sf(150)", "cdf(125)"])
def test_the_curve_spans_the_interval(weibull, text):
    curve = weibull.profile(text, level=0.95)
    far = 0 if text.startswith("cdf") else -1
    assert curve.values[far] == close(curve.interval[far], 0.1)
    assert curve.deviance[far] == pytest.approx(2 * FALL, abs=0.02)
    assert (np.diff(curve.values) >= 0).all()


def test_a_tail_beyond_the_fitted_support():
    # The width may grow until its 2 degrees of freedom are spent.
    widest = np.ptp(X) * 0.05 ** (-1 / 8)
    fit = lk.fit("uniform", X)
    assert fit.ci("sf(111)") == close((0, 1 - 20 / widest))
    assert fit.ci("cdf(111)") == close((20 / widest, 1))
    assert fit.ci("sf(200)") == (0, 0) and 91 + widest < 200


def test_a_tail_beyond_a_regular_end_of_the_support():
    x = stats.genpareto.rvs(-0.3, size=60, random_state=1)
    fit = lk.fit("gpd", x)

    def loglik(log_tail, shape):
        scale = 10 * shape / math.expm1(-shape * log_tail)
        return stats.genpareto.logpdf(x, shape, scale=scale).sum()

    high = math.exp(crossing(loglik, (-0.3, 0.5), fit.loglik - FALL, -30, -4))
    assert fit.estimate("sf(10)").value == 0
    assert fit.ci("sf(10)") == close((0, high))


def test_a_far_tail_of_a_mixture():
    x = np.concatenate([X, X + 60])
    fit = lk.fit("x ~ mixture(normal(a, s), normal(b, s))", x)
    low, high = fit.ci("log(sf(420))")
    assert low < fit.estimate("log(sf(420))").value < high
    assert fit.ci("sf(420)") == close((0, math.exp(high)))
