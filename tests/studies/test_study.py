"""What a study promises whatever the model: its samples, counts, options, errors and views."""

import json
import math
import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import likeliest as lk
from likeliest.data import as_table
from likeliest.inference.quantities.angles import periods
from likeliest.model import model_for
from likeliest.report.strict_json import dumps

AT = {"mu": 1.0, "sigma": 2.0}
TONE = "y ~ normal(a*cos(2*pi*f*t + p), 1)"
MEDIAN = {"median": lambda x: {"mu": np.median(x, axis=1)}}


def test_the_estimates_are_those_of_fit_many_on_simulate():
    model, at = "right(y, at=4) ~ weibull(shape, exp(a + b*t))", {"shape": 2, "a": 1, "b": 0.3}
    design = {"t": np.linspace(-1, 1, 30)}
    study = lk.study(model, at, replications=2500, seed=5, design=design)
    fits = lk.fit_many(model, lk.simulate(model, at, design=design, replications=2500, seed=5))
    for row in study.rows:
        errors = fits.params[row["target"]] - at[row["target"]]
        assert study.estimates["mle", row["target"], 30] == pytest.approx(errors + row["truth"])
        assert row["coverage"] == np.mean(abs(errors) <= 1.959964 * fits.se[row["target"]])
        distance = stats.kstest(errors / math.sqrt(row["crlb"]), "norm").statistic
        assert row["normality"] == pytest.approx(distance)


def test_joined_blocks_keep_their_samples_in_order():
    study = lk.study("normal", AT, 100, 45_000)
    means = lk.simulate("normal", AT, 100, replications=45_000, seed=0).mean(axis=1)
    assert np.allclose(study.estimates["mle", "mu", 100], means)


def test_monte_carlo_errors_are_the_spread_over_seeds():
    rows = [lk.study("normal", AT, 8, 1000, seed, epsilon=0.5).rows[1] for seed in range(100)]
    for figure in ("bias", "variance", "mse", "efficiency", "coverage", "median_bias", "exceeds"):
        claimed = np.mean([row[f"{figure}_se"] for row in rows])
        assert np.std([row[figure] for row in rows]) == pytest.approx(claimed, rel=0.25), figure


def test_threads_and_workers_give_the_same_rows():
    def rows(**how):
        study = lk.study("normal", AT, [7, 300], 5000, 3, estimators=MEDIAN, of="sigma**2", **how)
        return dumps(study.rows)

    alone = rows(threads=1)
    assert rows(threads=2) == alone
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert rows(client=client) == alone


def test_memory_follows_the_estimates_and_not_the_samples():
    lk.study("normal", AT, 2000, 10)
    tracemalloc.start()
    try:
        lk.study("normal", AT, 2000, 4000, threads=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2000 * 4000 * 8 / 4


def test_boundary_fits_are_counted_and_kept():
    (row,) = (study := lk.study("bernoulli", {"p": 0.1}, 10, 2000, epsilon=0.1)).rows
    ones = lk.simulate("bernoulli", {"p": 0.1}, 10, replications=2000, seed=0).sum(axis=1)
    assert row["boundary"] == (ones == 0).sum() > 0
    assert row["bias"] == pytest.approx(ones.mean() / 10 - 0.1)
    assert row["exceeds"] == np.mean(ones != 1)
    assert row["coverage"] == np.mean((ones >= 1) & (ones <= 4))
    assert f"boundary: {row['boundary']} at n = 10" in study.verdicts["p"]


def test_failures_are_counted_and_explained():
    model, at = "right(x, at=0.2) ~ exponential", {"rate": 1}
    (row,) = (study := lk.study(model, at, 8, 300)).rows
    censored = (lk.simulate(model, at, 8, replications=300, seed=0) == 0.2).all(axis=1)
    assert row["failures"] + row["boundary"] == censored.sum() > 0
    assert np.isnan(study.estimates["mle", "rate", 8]).sum() == row["failures"]
    assert "censored" in study.verdicts["rate"]
    assert "failures" in repr(study)


def test_a_study_in_which_every_fit_fails():
    study = lk.study("normal", AT, 1, 20, epsilon=1)
    assert [row["failures"] for row in study.rows] == [20, 20]
    assert math.isnan(study.rows[0]["mse"])
    assert "The first failure" in study.verdicts["mu"]


def test_a_design_that_grows():
    model, at = "y ~ normal(b*t, 1)", {"b": 2}
    study = lk.study(
        model, at, [20, 5], 10, design=lambda n: {"t": np.arange(n)}, of="mean()", given={"t": 3}
    )
    bounds = [scale / (np.arange(n) ** 2).sum() for n in (5, 20) for scale in (1, 9)]
    assert [row["crlb"] for row in study.rows] == pytest.approx(bounds)


@pytest.mark.parametrize(
    ("model", "angles"),
    [
        ("y ~ von_mises", ["mu"]),
        ("y ~ von_mises(a + b*t, k)", ["a"]),
        ("y ~ normal(a*cos(2*pi*f*t - phi) + sin(t + b), 1)", ["phi", "b"]),
        ("y ~ normal(a*cos(t + phi) + phi, 1)", []),
        ("y ~ normal(a*cos(t + 2*phi) + sin(b*t + b), 1)", []),
        ("y ~ complex_normal(a*exp(-d*t + 1j*(w*t + phi)), 1)", ["phi"]),
        ("y ~ complex_normal(exp(a + 1j*phi), 1)", ["phi"]),
    ],
)
def test_which_parameters_are_angles(model, angles):
    y = np.ones(4, complex if "complex" in model else float)
    bound = model_for(model, as_table({"t": np.arange(4.0), "y": y}))
    assert [bound.names[k] for k in periods(bound)] == angles


def test_errors_in_a_direction_are_wrapped():
    own = {"own": lambda x: {"mu": np.angle(np.exp(1j * x).sum(axis=1))}}

    def figures(mu):
        at = {"mu": mu, "kappa": 2}
        study = lk.study("von_mises", at, 20, 500, of="mu*180/pi", estimators=own)
        return [row[key] for row in study.rows for key in ("bias", "mse", "coverage")]

    assert figures(3.1) == pytest.approx(figures(0), rel=1e-4, nan_ok=True)


def test_an_estimator_may_overwrite_its_samples():
    def spoiler(x):
        x[:] = 0
        return {"mu": np.ma.masked_array(x[:, 0], np.arange(len(x)) == 0)}

    estimators = {"spoiler": spoiler, "mean": lambda x: {"mu": x.mean(axis=1)}}
    study = lk.study("normal", AT, 5, 50, estimators=estimators)
    assert study.estimates["mean", "mu", 5] == pytest.approx(study.estimates["mle", "mu", 5])
    assert [row["failures"] for row in study.rows] == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (lambda x: 1 / 0, "raised ZeroDivisionError"),
        (lambda x: x.mean(axis=1), "must return a dict"),
        (lambda x: {"mu": x.mean(axis=0)}, r"shape \(5,\)"),
        (lambda x: {"mu": x.mean()}, r"shape \(\)"),
        (lambda x: {"mu": x[:, 0] * 1j}, "real numbers"),
        (lambda x: {"Sigma": x[:, 0]}, "Did you mean `sigma`"),
        (lambda x: {"mu" if len(x) > 100 else "sigma": x[:, 0]}, "some samples only"),
        (3, "must be a function"),
    ],
)
def test_a_faulty_estimator_is_named(estimator, message):
    with pytest.raises(lk.Error, match=f"estimator `mine` .*{message}"):
        lk.study("normal", AT, 5, 2100, estimators={"mine": estimator})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": []}, "`n` needs"),
        ({"n": [10, 2.5]}, "whole number"),
        ({"n": range(1, 10**12)}, "`n` needs"),
        ({"n": 10**8, "replications": 10**6}, "the limit is"),
        ({"replications": 0}, "`replications`"),
        ({"seed": -1}, "`seed`"),
        ({"at": {"mu": [0, 1], "sigma": [1, 2]}}, "sweeps one parameter"),
        ({"at": {"mu": 0, "sigma": [1, -2]}}, "`sigma` = -2"),
        ({"known": ["mu", "sigma"]}, "nothing to study"),
        ({"of": ["sgima**2"]}, "`sigma`"),
        ({"epsilon": 0}, "`epsilon`"),
        ({"level": 95}, "`level`"),
        ({"interval": "bootstrap"}, "`interval`"),
        ({"estimators": {"mle": min}}, "another name"),
        ({"client": "cluster"}, "`client`"),
        ({"design": {"t": [1, 2, 3]}, "n": 5}, "3 rows"),
        ({"model": "x ~ uniform(0, b)", "at": {"b": 1}, "bias_corrected": True}, "first-order"),
        (
            {"model": "mixture(normal(a, 1), normal(b, 1))", "at": {"a": 3, "b": 0, "w": 0.5}},
            "equivalent form, with `a` = 0, `b` = 3",
        ),
        (
            {"model": TONE, "at": {"a": -2, "f": 0.2, "p": 1}, "design": {"t": np.arange(30)}},
            "equivalent form, with `a` = 2",
        ),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(lk.Error, match=message):
        lk.study(**{"model": "normal", "at": AT, "replications": 10} | options)


def test_views_of_a_sweep():
    study = lk.study("normal", AT | {"sigma": np.array([2, 1])}, [5, 50], 200, estimators=MEDIAN)
    assert study.table()["at_sigma"].to_list() == [1] * 6 + [2] * 6
    assert study.estimates["median", "mu", 50, 2].shape == (200,)
    record = json.loads(dumps(study.to_dict()))
    assert record["at"] == {"mu": 1, "sigma": [1, 2]}
    assert record["rows"][0]["crlb"] == pytest.approx(1 / 5)
    assert "mu: At sigma = 2: The bias" in repr(study)
    copy = pickle.loads(pickle.dumps(study))
    assert (repr(copy), dumps(copy.to_dict())) == (repr(study), dumps(record))


def test_a_random_seed_is_reported():
    study = lk.study("normal", AT, 5, 20, seed=None)
    assert lk.study("normal", AT, 5, 20, seed=study.to_dict()["seed"]).rows == study.rows
