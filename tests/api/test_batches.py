import pickle
import re
import threading

import numpy as np
import pytest

import likeliest as lk
from likeliest.scale import batches
from likeliest.solver import threads

CENSORED = "right(y, observed=failed) ~ weibull"
FACTOR = "y ~ normal(a + b[site], s)"


def groups(count=12):
    """Groups of unequal size, shuffled. The first six are awkward, each in its own way."""
    rng = np.random.default_rng(1)
    part = rng.permutation(np.arange(count).repeat(rng.integers(20, 60, count)))
    y, failed = rng.weibull(2, len(part)), rng.random(len(part)) < 0.7
    site = rng.choice(["east", "north", "west"], len(part))
    state = np.where(failed, "failed", "running")
    y[part == 0], y[part == 1], failed[part == 3] = 2.0, np.nan, False
    y[np.argmax(part == 2)] = np.nan
    site[(part == 4) & (site == "east")], site[(part == 5) & (site == "west")] = "west", "north"
    state[(part == 4) & failed] = "removed"
    times = rng.integers(0, 4, len(part))
    return {"part": part, "y": y, "failed": failed, "site": site, "state": state, "times": times}


def unplaced(message):
    """A batch names a row by its place in the whole table."""
    return re.sub(r"row \d+ \(index \d+\)", "a row", message)


def assert_as_alone(fits, k, data, **options):
    try:
        alone = lk.fit(fits.model, data, **options)
    except lk.Error as error:
        assert fits.status[k] == fits[k].status == "failed"
        assert unplaced(fits.message[k]) == unplaced(str(error))
        assert np.isnan([each[k] for each in fits.params.values()]).all()
        return
    assert (fits.status[k], fits[k].message, fits.n[k]) == (alone.status, alone.message, alone.n)
    assert fits[k].params == pytest.approx(alone.params, rel=1e-12)
    assert fits.loglik[k] == pytest.approx(alone.loglik, rel=1e-12)
    for name in fits.params:
        expected = alone.params.get(name, np.nan), alone.se.get(name, np.nan)
        found = fits.params[name][k], fits.se[name][k]
        assert found == pytest.approx(expected, rel=1e-10, nan_ok=True)


@pytest.mark.parametrize("options", [{}, {"missing": "drop", "weights": "times"}])
@pytest.mark.parametrize(
    "model", ["y ~ gamma", "y ~ student_t", "y ~ normal(A, s); A > 0.9", CENSORED, FACTOR]
)
def test_each_group_is_fitted_as_it_is_alone(model, options):
    table = groups()
    fits = lk.fit_many(model, table, by="part", **options)
    for k in range(len(fits)):
        own = {name: column[table["part"] == k] for name, column in table.items()}
        assert_as_alone(fits, k, own, **options)
    assert {"ok", "failed"} <= set(fits.status)


def test_samples_of_any_length():
    rng = np.random.default_rng(0)
    samples = [rng.weibull(2, size) for size in (30, 0, 1, 40_000, 2, 6000, 50)]
    fits = lk.fit_many("weibull", samples)
    for k, sample in enumerate(samples):
        assert_as_alone(fits, k, sample)


def test_weights_are_laid_out_like_a_column():
    rng = np.random.default_rng(0)
    x, weights = rng.weibull(2, (3, 20)), rng.integers(0, 4, (3, 20))
    for given, own in [
        (weights, weights),
        (list(weights), weights),
        (weights[0], weights[[0] * 3]),
    ]:
        fits = lk.fit_many("weibull", x, weights=given)
        for k in range(3):
            assert_as_alone(fits, k, x[k], weights=own[k])
    table = groups()
    named, given = (
        lk.fit_many(CENSORED, table, "part", weights=w) for w in ("times", table["times"])
    )
    np.testing.assert_array_equal(named.loglik, given.loglik)
    with pytest.raises(lk.DataError, match="`weights` has 19"):
        lk.fit_many("weibull", x, weights=weights[:, 1:])


def test_a_group_that_lacks_a_level():
    table = groups()
    fits = lk.fit_many(FACTOR, table, by="part")
    assert "No row has the level of `b[east]`" in fits.message[4]
    assert "reference: `b[north]`" in fits.message[4]
    for each in (fits, pickle.loads(pickle.dumps(fits))):
        low, high = each.ci("b[west]")
        assert np.isnan(low[5]) and np.isnan(each.estimate("b[west]").value[5])
        for k in (4, 6):
            assert (low[k], high[k]) == pytest.approx(each[k].ci("b[west]"), rel=1e-6)
    with pytest.raises(lk.ModelError, match="south"):
        fits.ci("b[south]")


def test_a_group_that_lacks_a_label_fails_alone():
    fits = lk.fit_many('right(y, observed=state == "failed") ~ weibull', groups(), by="part")
    assert "censored" in fits[4].message and fits.status[5] == "ok"


@pytest.mark.parametrize("model", ["gev", "mixture(normal, normal)"])
def test_chunks_and_threads_change_nothing(monkeypatch, model):
    x = np.random.default_rng(0).gumbel(size=(60, 40))
    whole = lk.fit_many(model, x, threads=1)
    monkeypatch.setattr(batches, "_LEAST_COST", 100)
    monkeypatch.setattr(batches, "_MOST_COST", 400)
    assert lk.fit_many(model, x).table().equals(whole.table())


@pytest.mark.parametrize(
    ("model", "size"),
    [
        ("y ~ laplace(a + b*t, s)", 30),
        ("y ~ laplace(a + b*t, s)", 2100),
        ("right(y, observed=seen) ~ uniform", 12),
        ("left(exp(y), observed=seen) ~ pareto", 12),
    ],
)
def test_no_digit_depends_on_the_other_samples(model, size):
    t, y, chance = np.random.default_rng(0).laplace(size=(3, 12, size))
    data = {"t": t, "y": y, "seen": chance < 1}
    together = lk.fit_many(model, data)
    for k in range(len(together)):
        alone = lk.fit_many(model, {name: each[k : k + 1] for name, each in data.items()})
        assert alone[0].params == together[k].params


def test_an_interrupt_stops_every_thread(monkeypatch):
    solved, solve = [], batches.solve

    def interrupted(problem):
        solved.append(problem.count)
        if len(solved) == 2:
            raise KeyboardInterrupt
        return solve(problem)

    monkeypatch.setattr(batches, "solve", interrupted)
    monkeypatch.setattr(batches, "_MOST_COST", 5000)
    with pytest.raises(KeyboardInterrupt):
        lk.fit_many("weibull", np.random.default_rng(0).weibull(2, (50_000, 20)), threads=2)
    assert sum(solved) < 25_000


def test_an_interrupt_stops_another_thread_within_its_chunk(monkeypatch):
    monkeypatch.setattr(threads, "available", lambda: 2)
    problem = lk.fit_many("weibull", np.ones((2, 1)) * [1, 2, 4]).solutions.problem
    began, climbs = threading.Event(), []

    def work(_):
        if threading.current_thread() is threading.main_thread():
            began.wait()
            raise KeyboardInterrupt
        began.set()
        for _ in range(100_000):
            climbs.append(problem.climb())

    with pytest.raises(KeyboardInterrupt):
        threads.in_parallel(work, range(2))
    assert len(climbs) < 100_000


@pytest.mark.parametrize("text", ["mixture(normal, normal)", "gev"])
def test_long_samples_among_short_ones_are_fitted_as_alone(text):
    rng = np.random.default_rng(0)
    samples = [rng.gumbel(3 * k, 1, size) for k, size in enumerate([300, 6000, 200, 9000])]
    for together, x in zip(lk.fit_many(text, samples).loglik, samples, strict=True):
        assert together == pytest.approx(lk.fit(text, x).loglik, rel=1e-11)
