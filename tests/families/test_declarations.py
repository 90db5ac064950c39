"""Starts, edges and changes of units."""

import numpy as np
import pytest
from families.bench import NAMES, Bench, P, Q, X, every_family, generator, typical
from families.textbook import DENSITIES
from numpy.testing import assert_allclose

from likeliest.expression import ONE, column, exp, lift
from likeliest.families import FAMILIES, Sample

EDGES = [(name, k) for name in NAMES for k in range(len(Bench(name).family.edges()))]


def samples(name):
    """Awkward data that the family allows, each with arguments that hold the given ones."""
    bench, rng = Bench(name), generator(name)
    for values in typical(name, 6):
        for size in (3, 3, 10, 500):
            yield values, bench.sample(values, size, rng)
        if bench.family.rescaled(ONE) is None:
            continue
        x, heavy = bench.sample(values, 30, rng), rng.standard_cauchy(300) ** 3
        candidates = [1e100 * x, 1e-100 * x, x + 1e9 * x.std(), np.array([1.0, 1.0, 2.0])]
        candidates += [abs(heavy), np.r_[np.ones(5000), 2], np.r_[1, np.full(5000, 2)]]
        if bench.family.shifted(ONE) is not None:
            candidates += [heavy, -abs(heavy), x - 1e9 * x.std()]
        yield from ((values, each) for each in candidates)


@every_family
def test_starts_are_finite_and_keep_every_value_in_the_support(name):
    bench = Bench(name)
    family, starts = bench.family, bench.family.starts(X, Sample())
    assert len(starts) == 1 or (family.scanned and not family.single_peak)
    assert all(set(each) == {family.arguments[k].name for k in bench.free} for each in starts)
    formulas = [
        lift(start.get(each.name, each.value)) for start in starts for each in family.arguments
    ]
    valid = [family.support.holds(X), *(each.domain.holds(each.value) for each in family.arguments)]
    for values, x in samples(name):
        if np.ptp(x) == 0:
            continue
        for guess in bench.evaluate(formulas, values, x=x)[:, 0].reshape(len(starts), -1):
            assert bench.evaluate(valid, guess, x=x).all(), (guess, x)
            assert np.isfinite(bench.evaluate([family.log_pdf(X)], guess, x=x)).all(), (guess, x)


@every_family
def test_the_best_start_is_close_to_the_truth(name):
    bench, rng = Bench(name), generator(name)
    family, starts = bench.family, bench.family.starts(X, Sample())
    formulas = [
        lift(start.get(each.name, each.value)) for start in starts for each in family.arguments
    ]
    for values in typical(name, 6):
        x = bench.sample(values, 1000, rng)
        guesses = bench.evaluate(formulas, values, x=x)[:, 0].reshape(len(starts), -1)
        truth, *found = (
            bench.evaluate([family.log_pdf(X)], each, x=x).mean() for each in [values, *guesses]
        )
        assert max(found) > truth - 0.1, values


@pytest.mark.parametrize(("name", "index"), EDGES)
def test_an_edge_is_approached_from_inside(name, index):
    bench, distance = Bench(name), column("distance")
    family, edge = bench.family, bench.family.edges()[index]
    limit, way = edge.becomes, edge.inside(distance)
    near = type(family)(*(way.get(each.name, each.value) for each in family.arguments))
    assert set(edge.limits) <= set(way)
    # An argument that is used again has another range there.
    values = [
        np.clip(each, 0.2, 0.8) if each < 1 or k in bench.free else each
        for k, each in enumerate(typical(name, 1)[0])
    ]
    points = limit.quantile(P, Q)
    x = bench.evaluate([points], values, p=np.array([0.1, 0.5, 0.9]), q=np.array([0.9, 0.5, 0.1]))[
        0
    ]
    guess = limit.starts(X, Sample())[0]
    formulas = [
        near.log_pdf(X) - limit.log_pdf(X),
        exp(near.log_above(X)) - exp(limit.log_above(X)),
    ]
    formulas += [lift(way[each]) for each in edge.limits]
    coarse, fine = (bench.evaluate(formulas, values, x=x, distance=d) for d in (1e-3, 1e-6))
    assert abs(fine[0]).max() < min(1e-3, 0.02 * abs(coarse[0]).max())
    assert abs(fine[1]).max() < 1e-3
    for end, before, after in zip(edge.limits.values(), coarse[2:, 0], fine[2:, 0], strict=True):
        assert after / before < 1 if end == 0 else np.sign(end) * (after - before) > 0
    assert np.isfinite(bench.evaluate(list(map(lift, guess.values())), values, x=x)).all()


@every_family
def test_roles_follow_a_change_of_units_and_of_origin(name):
    bench, values = Bench(name), typical(name, 1)[0]
    family, x = bench.family, bench.quantile(values, [0.2, 0.7])
    for changed, factor, offset in ((family.rescaled(8.5), 8.5, 0), (family.shifted(2.5), 1, 2.5)):
        if changed is not None:
            moved = bench.evaluate(list(changed.values), values)
            log_pdf = bench.logs(moved, factor * x + offset)[0] + np.log(factor)
            assert_allclose(log_pdf, bench.logs(values, x)[0], atol=1e-9)
    if name in DENSITIES and not family.discrete:
        assert family.rescaled(2) is not None or name in ("beta", "von_mises")


@pytest.mark.parametrize(
    ("name", "values", "x"),
    [
        ("bernoulli", [0], 0),
        ("bernoulli", [1], 1),
        ("binomial", [5, 0], 0),
        ("binomial", [5, 1], 5),
        ("binomial", [0, 0.3], 0),
        ("beta_binomial", [0, 2, 3], 0),
        ("poisson", [0], 0),
        ("geometric", [1], 1),
    ],
)
def test_a_closed_end_puts_all_the_mass_on_one_value(name, values, x):
    assert FAMILIES[name].discrete
    logs, gradient, _ = Bench(name).jets(values, x)
    assert_allclose(np.exp(logs), [1, 1, 0], atol=1e-14)
    assert np.isfinite(gradient[0]).all()
    assert (Bench(name).quantile(values, [0.1, 0.9]) == x).all()
