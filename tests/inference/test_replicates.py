import numpy as np
import pytest
from scipy import stats

import likeliest as lk
from likeliest.inference.sampling.empirical import Records
from likeliest.inference.sampling.replicates import Replicates

RNG = np.random.default_rng(5)
LIFE, LIMIT = 10 * RNG.weibull(1.5, 300), RNG.uniform(0, 30, 300)
BINNED = "interval(lower, upper) ~ weibull"


def drawn(model, data, count=200, **options):
    fit = lk.fit(model, data, **options)
    return fit, Records.of(Replicates(fit.solution).draw(np.random.default_rng(0), count))


@pytest.mark.parametrize("side", ["right", "left"])
def test_flagged_rows_keep_their_limits_and_others_draw_one_beyond(side):
    sign = 1 if side == "right" else -1
    t, seen = sign * np.minimum(LIFE, LIMIT), LIFE < LIMIT
    family = "weibull" if side == "right" else "gumbel"
    _, rows = drawn(f"{side}(t, observed=seen) ~ {family}", {"t": t, "seen": seen})
    rows = rows if side == "right" else rows.mirrored()
    t, again, cut = sign * t, rows.low.reshape(200, -1), rows.is_censored.reshape(200, -1)
    assert (again <= t)[:, ~seen].all()
    assert (again == t)[cut & ~seen].all()
    assert (again > t)[cut & seen].all()
    assert np.isin(again[cut], t[~seen]).all()
    assert cut.mean() == pytest.approx(1 - seen.mean(), abs=0.03)


def test_each_row_keeps_its_window():
    entry = LIFE * np.linspace(0, 0.9, 300)
    _, rows = drawn("t ~ truncated(weibull, lower=entry)", {"t": LIFE, "entry": entry})
    assert (rows.low.reshape(200, -1) >= entry).all()


def test_draws_fall_into_the_shared_bins():
    edges = np.array([0, 2, 5, 10, 20, np.inf])
    place = edges.searchsorted(LIFE)
    fit, rows = drawn(BINNED, {"lower": edges[place - 1], "upper": edges[place]})
    expected = np.diff(stats.weibull_min.cdf(edges, fit.params["shape"], 0, fit.params["scale"]))
    assert [np.mean(rows.high == end) for end in edges[1:]] == pytest.approx(expected, abs=0.01)


def test_rounding_goes_on_where_the_data_left_bins_empty():
    _, rows = drawn("interval(x - 0.05, x + 0.05) ~ weibull", {"x": LIFE[:30].round(1)})
    assert rows.high - rows.low == pytest.approx(0.1)
    assert len(np.unique(rows.low.round(6))) > 200


def test_overlapping_intervals_are_refused():
    fit = lk.fit(BINNED, {"lower": 0.8 * LIFE, "upper": 1.3 * LIFE})
    for ask in (fit.gof, fit.check, lambda: fit.ci("shape", method="bootstrap")):
        with pytest.raises(lk.ModelError, match="profile interval"):
            ask()


def test_weights_are_repeats():
    weights = np.arange(300) % 3
    weighted = lk.fit("weibull", LIFE, weights=weights).gof(49)
    repeated = lk.fit("weibull", LIFE.repeat(weights)).gof(49)
    assert weighted.statistic == pytest.approx(repeated.statistic, rel=1e-4)
    assert weighted.pvalue == repeated.pvalue


def test_huge_frequencies_stay_collapsed():
    counts = np.arange(25)
    weights = np.round(1e12 * stats.poisson.pmf(counts, 3))
    (row,) = lk.fit("poisson", counts, weights=weights).check(500).rows
    assert row["sd"] == pytest.approx(np.sqrt(3e-12), rel=0.1)
    assert abs(row["bias"]) < 4 * row["bias_se"]


@pytest.mark.parametrize(("weight", "words"), [(0.5, "whole number"), (1e9, "limit")])
def test_weights_that_cannot_be_repeated_are_refused(weight, words):
    with pytest.raises(lk.DataError, match=words):
        lk.fit("weibull", LIFE, weights=np.full(300, weight)).gof()


def test_a_seed_gives_one_result_on_any_number_of_threads():
    fit = lk.fit("weibull", LIFE)
    assert fit.gof(threads=1) == fit.gof(threads=2)
    assert fit.check(600, threads=1) == fit.check(600, threads=2) != fit.check(600, seed=1)


def test_a_direction_is_not_split_across_its_turn():
    angles = np.random.default_rng(1).vonmises(0, 4, 60)
    fit = lk.fit("von_mises", angles - stats.circmean(angles, np.pi, -np.pi) + 3.13)
    low, high = fit.ci("mu", method="bootstrap", replications=399)
    assert high - low == pytest.approx(4 * fit.se["mu"], rel=0.2)


def test_a_python_likelihood_cannot_be_simulated():
    fit = lk.fit(lk.Likelihood(lambda p, x: -((x - p["m"]) ** 2) / 2, {"m": 0}), np.arange(5.0))
    for ask in (fit.gof, fit.check, lambda: fit.ci("m", method="bootstrap")):
        with pytest.raises(lk.ModelError, match="gives only a total"):
            ask()
