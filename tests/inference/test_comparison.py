import numpy as np
import pytest
from scipy import stats

import likeliest as lk
from likeliest.families import FAMILIES

RNG = np.random.default_rng(13)
SKEWED, COUNTS = RNG.lognormal(1, 1, 500), RNG.negative_binomial(2, 0.4, 500)
FEW = ["exponential", "weibull", "lognormal"]


def test_every_family_is_ranked_or_has_a_reason():
    result = lk.compare(SKEWED)
    ranked = [row["family"] for row in result.rows]
    assert sorted([*ranked, *result.left_out]) == sorted(FAMILIES)
    assert result.rows[ranked.index("lognormal")]["rank"] == 1
    assert [fit.aic for fit in result] == sorted(row["aic"] for row in result.rows)
    assert "support" in result.left_out["beta"]
    assert "angles" in result.left_out["von_mises"]
    assert "counts" in result.left_out["poisson"]
    assert all(name in repr(result) for name in FAMILIES)


def test_differences_and_weights_follow_from_scipys_likelihoods():
    result = lk.compare(SKEWED[:20], families=FEW)
    aics = []
    for family, k in [(stats.expon, 1), (stats.weibull_min, 2), (stats.lognorm, 2)]:
        aics.append(2 * k + 2 * family.nnlf(family.fit(SKEWED[:20], floc=0), SKEWED[:20]))
    deltas = np.sort(aics) - min(aics)
    odds = np.exp(-deltas / 2)
    assert [row["delta"] for row in result.rows] == pytest.approx(deltas, abs=1e-4)
    assert [row["weight"] for row in result.rows] == pytest.approx(odds / odds.sum(), abs=1e-4)
    assert result[0] is result[FEW[np.argmin(aics)]]


def test_near_ties_are_ties_but_an_edge_is_not():
    life = stats.expon.ppf((np.arange(100) + 0.5) / 100)
    result = lk.compare(life, families=FEW)
    assert [(row["rank"], row["tied"]) for row in result.rows] == [(1, True), (1, True), (3, False)]
    assert "tie" in result.message
    edge = lk.compare(np.linspace(0, 1, 50), families=["student_t", "normal"])
    assert [(row["rank"], row["status"]) for row in edge.rows] == [(1, "ok"), (2, "boundary")]


def test_counts_meet_only_masses():
    result = lk.compare(COUNTS)
    assert result.kind == "counts"
    assert result[0].model == "negative_binomial"
    assert "density" in result.left_out["normal"]
    with pytest.raises(lk.ModelError, match="mass"):
        lk.compare(COUNTS, families=["poisson", "normal"])


def test_whole_numbers_far_apart_are_measurements():
    hours = np.ceil(1000 * SKEWED[:40])
    assert lk.compare(hours).kind == "continuous"
    assert "geometric" in [fit.model for fit in lk.compare(hours, families="counts")]


def test_censoring_weights_and_missing_values_reach_each_fit():
    data = {"t": np.r_[np.nan, SKEWED[1:]], "failed": SKEWED < 6, "w": COUNTS}
    response, options = "right(t, observed=failed)", {"weights": "w", "missing": "drop"}
    found = lk.compare(data, response, ["weibull"], **options)[0]
    assert found.params == lk.fit(f"{response} ~ weibull", data, **options).params


def test_a_column_may_have_any_name():
    result = lk.compare({"flow (m3/s)": SKEWED, "shape": COUNTS}, "flow (m3/s)", FEW)
    assert result["weibull"].loglik == lk.fit("weibull", SKEWED).loglik


@pytest.mark.parametrize(
    ("data", "options", "error", "words"),
    [
        ([1.5, np.nan, 2.0], {}, lk.DataError, "row 2"),
        ([], {}, lk.DataError, "empty"),
        ({"a": SKEWED, "b": SKEWED}, {}, lk.DataError, "response="),
        (SKEWED, {"families": ["weibul"]}, lk.ModelError, "Did you mean"),
        (SKEWED, {"families": []}, lk.Error, "`families`"),
        (SKEWED, {"families": ["log(x) ~ normal"]}, lk.ModelError, "after the `~`"),
        (SKEWED, {"response": "x ~ normal"}, lk.ModelError, "`response`"),
        (-SKEWED, {"families": FEW}, lk.FitError, "No family"),
    ],
)
def test_bad_input_is_named(data, options, error, words):
    with pytest.raises(error, match=words):
        lk.compare(data, **options)
