import numpy as np
import pytest
from scipy import optimize, stats

import likeliest as lk
from likeliest.inference.sampling.empirical import empirical_cdf

RNG = np.random.default_rng(3)
LIFE, LIMIT = np.ceil(10 * RNG.weibull(1.5, 80)), RNG.integers(1, 25, 80)


def estimate(model, data, **options):
    return empirical_cdf(lk.fit(model, data, **options).solution)


def test_weights_count_as_repeats():
    found = estimate("weibull", [3.0, 1.0, 2.0, 9.0], weights=[1, 2, 5, 0])
    assert found.method == "empirical"
    assert found.x.tolist() == [1, 2, 3]
    assert found.cdf == pytest.approx([2 / 8, 7 / 8, 1])


def test_kaplan_meier_with_ties_is_scipys():
    t, failed = np.minimum(LIFE, LIMIT), LIFE <= LIMIT
    found = estimate("right(t, observed=failed) ~ weibull", {"t": t, "failed": failed})
    expected = stats.ecdf(stats.CensoredData.right_censored(t, ~failed)).cdf
    assert found.cdf == pytest.approx(expected.evaluate(found.x))
    assert set(found.x) == set(t[failed])


def test_left_censoring_is_the_mirror_image():
    t, seen = np.maximum(LIFE, LIMIT / 3), LIFE >= LIMIT / 3
    found = estimate("left(t, observed=seen) ~ weibull", {"t": t, "seen": seen})
    mirror = stats.ecdf(stats.CensoredData.right_censored(-t, ~seen)).sf
    assert found.cdf == pytest.approx(mirror.evaluate(-found.x - 1e-9))
    assert found.start == pytest.approx(mirror.evaluate(-found.x[0]))


def test_late_entry_leaves_a_row_out_of_the_earlier_risk_sets():
    data = {"t": [2.0, 4.0, 6.0, 7.0], "entry": [0.0, 1.0, 3.0, 5.0]}
    found = estimate("t ~ truncated(weibull, lower=entry)", data)
    assert found.cdf == pytest.approx([1 / 2, 3 / 4, 7 / 8, 1])


def test_turnbull_on_current_status_is_isotonic_regression():
    rng = np.random.default_rng(0)
    seen = np.sort(rng.uniform(1, 20, 200))
    dead = 10 * rng.weibull(1.5, 200) < seen
    data = {"lower": np.where(dead, 0, seen), "upper": np.where(dead, seen, np.inf)}
    found = estimate("interval(lower, upper) ~ weibull", data)
    at_visits = np.r_[0, found.cdf][found.x.searchsorted(seen, "right")]
    assert at_visits == pytest.approx(optimize.isotonic_regression(dead).x, abs=2e-3)


def test_bins_that_touch_do_not_overlap():
    data = {"lower": [0, 1, 2], "upper": [1, 2, 4]}
    found = estimate("interval(lower, upper) ~ weibull", data, weights=[2, 5, 3])
    assert (found.low.tolist(), found.x.tolist()) == ([0, 1, 2], [1, 2, 4])
    assert found.cdf == pytest.approx([0.2, 0.7, 1])


def test_windows_on_both_sides_are_undone():
    rng = np.random.default_rng(1)
    x, lower = rng.normal(size=6000), rng.uniform(-5, 1, 6000)
    kept = (lower < x) & (x < lower + 3)
    data = {"x": x[kept], "lower": lower[kept], "upper": lower[kept] + 3}
    found = estimate("x ~ truncated(normal, lower=lower, upper=upper)", data)
    assert abs(found.cdf - stats.norm.cdf(found.x)).max() < 0.04
