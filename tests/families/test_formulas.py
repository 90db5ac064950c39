"""Densities, tails, quantiles, moments and samplers against SciPy and mpmath."""

from functools import partial

import mpmath
import numpy as np
import pytest
from families.bench import Bench, every_family, generator, typical
from families.exact import declared_density, exact_density
from families.textbook import DENSITIES, EXTREMES
from numpy.testing import assert_allclose
from scipy import stats

from likeliest.expression import pairs
from likeliest.families import FAMILIES

EPSILON = np.finfo(float).eps
LEVELS = np.array([1e-4, 0.03, 0.31, 0.52, 0.83, 0.999])
SMALL = np.array([1e-100, 1e-9, 0.3])
NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)


def cases(name, count):
    return typical(name, count) + [tuple(map(float, each)) for each in EXTREMES.get(name, [])]


def far_points(bench, values):
    """Points in each tail, with whether it is the lower, that rounding keeps off the ends."""
    x = bench.quantile(values, np.r_[SMALL, 1 - SMALL], np.r_[1 - SMALL, SMALL])
    assert not np.isnan(x).any()
    low, high = bench.summary(values)[:2]
    with np.errstate(invalid="ignore"):
        inside = (x - low > 1e-11 * abs(x)) & (high - x > 1e-11 * abs(x))
    keep = x < high if bench.family.discrete else inside & (abs(x) > 1e-150) & (abs(x) < 1e150)
    return x[keep], (np.arange(len(x)) < len(SMALL))[keep]


def test_every_family_has_a_description():
    assert all(kind.__doc__ for kind in FAMILIES.values())


@pytest.mark.parametrize("name", DENSITIES)
@mpmath.workdps(40)
def test_a_declaration_read_in_mpmath_is_the_books_density(name):
    for values in typical(name, 2):
        for x in Bench(name).quantile(values, LEVELS):
            declared = declared_density(name)(*map(mpmath.mpf, (x, *values)))
            assert abs(declared / exact_density(name, values, x) - 1) < 1e-12


@every_family
def test_agrees_with_scipy(name):
    bench = Bench(name)
    for values in typical(name, 4):
        if (twin := bench.family.to_scipy(*values)) is None:
            continue
        twin = getattr(stats, twin[0])(*twin[1], **twin[2])
        x = bench.quantile(values, LEVELS)
        density, below, above = np.exp(bench.logs(values, x))
        assert_allclose(density, twin.pmf(x) if bench.family.discrete else twin.pdf(x), rtol=1e-8)
        # SciPy's CDF of an angle starts opposite the mode.
        cdf = twin.cdf(x) - (twin.cdf(-np.pi) if bench.family.extent.low.value == -np.pi else 0)
        assert_allclose([below, above], [cdf, 1 - cdf], rtol=1e-8, atol=1e-11)


@every_family
def test_quantile_inverts_the_tails(name):
    bench = Bench(name)
    for values in cases(name, 4):
        p, q = np.r_[SMALL, 1 - SMALL], np.r_[1 - SMALL, SMALL]
        x = bench.quantile(values, p, q)
        x, p, q = (
            each[(abs(x) < 1e150) & ((abs(x) > 1e-150) | bench.family.discrete)]
            for each in (x, p, q)
        )
        step = (1, 0) if bench.family.discrete else (1e-11 * abs(x),) * 2
        before, after = bench.logs(values, x - step[0]), bench.logs(values, x + step[1])
        rising = [np.where(p < q, each[1], -each[2]) for each in (before, after)]
        target = np.where(p < q, np.log(p), -np.log(q))
        assert (rising[0] <= target + 1e-10).all() and (target - 1e-10 <= rising[1]).all(), values


@every_family
def test_quantiles_0_and_1_are_the_ends(name):
    bench = Bench(name)
    for values in typical(name, 4):
        assert_allclose(bench.quantile(values, [0.0, 1.0]), bench.summary(values)[:2], rtol=1e-14)


@every_family
def test_mass_and_moments_by_integration(name):
    bench = Bench(name)
    for values in typical(name, 4):
        if bench.family.discrete:
            x = np.arange(bench.summary(values)[0], bench.quantile(values, 1, 1e-20) + 1)
            mass = np.exp(bench.logs(values, x)[0])
        else:
            # Panels that halve in probability toward each end, so each is smooth.
            small = 0.5 ** np.arange(1, 200, 0.25)
            ends = bench.quantile(values, np.r_[small, 1 - small], np.r_[1 - small, small])
            ends = np.unique(ends)[:, None]
            half = np.diff(ends, axis=0) / 2
            x = ends[:-1] + half * (1 + NODES)
            mass = np.nan_to_num(np.exp(bench.logs(values, x)[0]), posinf=0) * half * WEIGHTS
        assert_allclose(mass.sum(), 1, rtol=1e-7)
        mean, variance = bench.summary(values)[2:]
        centre = bench.quantile(values, 0.5)
        for order, moment in ((1, mean - centre), (2, variance + (mean - centre) ** 2)):
            terms = (mass * (x - centre) ** order).reshape(len(x), -1).sum(axis=1)
            last = abs(terms[-8:]).sum() / abs(terms).sum()
            if bench.family.discrete or last < 1e-10:
                if bench.family.mean() is not None:
                    assert_allclose(terms.sum(), moment, atol=1e-6 * abs(terms).sum())
            elif last > 0.02:  # the integral diverges
                assert np.isnan(moment)


@every_family
def test_draws_follow_the_cdf(name):
    bench, rng = Bench(name), generator(name)
    for values in typical(name, 3):
        drawn, x = bench.sample(values, 4000, rng), bench.quantile(values, LEVELS)
        assert drawn.dtype == float
        shares = (drawn[:, None] <= x).mean(axis=0)
        assert_allclose(shares, np.exp(bench.logs(values, x)[1]), atol=0.033)


def integrate_tail(density, x, end, width):
    """In a variable in which power laws and exponentials both fall about as exp(-s)."""
    x, end, width = map(mpmath.mpf, (x, end, width))
    peak = density(x)
    length = abs(end - x) if mpmath.isfinite(end) else abs(x) + width

    def integrand(s):
        if mpmath.isfinite(end):
            left = mpmath.exp(-s * width / length)
            return density(end + (x - end) * left) * left if left > 1e-70 or end == 0 else 0
        grown = mpmath.exp(s * width / length)
        return density(x + mpmath.sign(end) * length * (grown - 1)) * grown

    def panel(a, b):
        return (
            (b - a)
            / 2
            * WEIGHTS
            @ [float(integrand(a + (b - a) / 2 * (1 + s)) / peak) for s in NODES]
        )

    def refined(a, b, whole, depth=0):
        middle = (a + b) / 2
        left, right = panel(a, middle), panel(middle, b)
        if abs(left + right - whole) < 1e-11 or depth == 40:
            return left + right
        return refined(a, middle, left, depth + 1) + refined(middle, b, right, depth + 1)

    total, a, b = 0, 0, 2
    circular = abs(end) == np.pi  # then the density may rise again
    while (part := refined(a, b, panel(a, b))) > 1e-11 or (circular and a * width < 10 * length):
        total, a, b = total + part, b, 3 * b
    return (total + part) * width * peak


def add_tail(mass, first, last, step):
    """None if it takes too many terms."""
    total = 0
    for k in np.arange(first, first + 300 * step, step):
        total += (term := mass(mpmath.mpf(k)))
        if k == last or term < 1e-13 * total:
            return total
    return None


@every_family
@mpmath.workdps(90)
def test_far_tails_and_extreme_shapes_against_mpmath(name):
    bench = Bench(name)
    for values in cases(name, 1):
        density = partial(exact_density, name, values)
        low, high = bench.summary(values)[:2]
        for x, lower in zip(*far_points(bench, values), strict=True):
            log_pdf, *tails = bench.logs(values, x)
            tail, other = tails if lower else tails[::-1]
            width = np.exp(tail - log_pdf)
            allowed = 1e-12 * (1 + abs(log_pdf)) + 20 * EPSILON * abs(x) / width
            assert abs(log_pdf - mpmath.log(density(mpmath.mpf(x)))) < allowed, (values, x)
            if not bench.family.discrete:
                true = integrate_tail(density, x, low if lower else high, width)
            else:
                true = add_tail(density, x, low, -1) if lower else add_tail(density, x + 1, high, 1)
            if true is not None:
                assert abs(tail - mpmath.log(true)) < allowed + 1e-9, (values, x)
                assert abs(other / mpmath.log1p(-true) - 1) < allowed + 1e-8, (values, x)


@every_family
@mpmath.workdps(90)
def test_derivatives_of_the_density_against_mpmath(name):
    bench, h = Bench(name), mpmath.mpf(10) ** -22
    for values in cases(name, 1):
        for x in bench.quantile(values, [0.03, 0.8]):

            def moved(*moves, x=x, values=values):
                exact = list(map(mpmath.mpf, values))
                for k, step in moves:
                    exact[bench.free[k]] += step
                return mpmath.log(exact_density(name, exact, x))

            size = range(len(bench.free))
            gradient = np.array([(moved((i, h)) - moved((i, -h))) / (2 * h) for i in size], float)
            hessian = np.zeros((len(size), len(size)))
            for i, j in pairs(len(size)):
                corners = [a * b * moved((i, a * h), (j, b * h)) for a in (1, -1) for b in (1, -1)]
                hessian[i, j] = hessian[j, i] = sum(corners) / (4 * h * h)
            _, found, curvature = (each[0] for each in bench.jets(values, x))
            unit = abs(gradient) + np.sqrt(abs(np.diag(hessian))) + 1e-12
            assert (abs(found - gradient) < 1e-8 * unit).all(), (values, x)
            assert (abs(curvature - hessian) < 1e-7 * np.outer(unit, unit)).all(), (values, x)


@every_family
def test_derivatives_of_the_tails_against_differences(name):
    bench = Bench(name)
    moves, weights = np.array([-2, -1, 1, 2]), np.array([1, -8, 8, -1]) / 12
    for values in cases(name, 2):
        for x, lower in zip(*far_points(bench, values), strict=True):
            side = 1 if lower else 2
            value, gradient, hessian = bench.jets(values, x)
            assert np.isfinite(gradient[1:]).all() and np.isfinite(hessian[1:]).all(), (values, x)
            value, gradient, hessian = value[side], gradient[side], hessian[side]
            # The change in each argument that matters, or that would leave its domain.
            domains = [bench.family.arguments[k].domain for k in bench.free]
            at = np.array(values)[bench.free]
            room = np.array(
                [min(v - d.low, d.high - v, 1 + abs(v)) for v, d in zip(at, domains, strict=True)]
            )
            if not room.all():
                continue
            unit = 1 / (abs(gradient) + np.sqrt(abs(np.diag(hessian))) + 1 / room)
            allowed = 1e-6 + 1e4 * EPSILON * (abs(value) + ((abs(at) + 1) / unit).max())
            for i, k in enumerate(bench.free):
                h = 2e-3 * unit[i]
                near = [each + h * moves * (j == k) for j, each in enumerate(values)]
                slope, bend = (each[side] @ weights / h for each in bench.jets(near, x)[:2])
                assert abs(slope - gradient[i]) * unit[i] < allowed, (values, x)
                assert (abs(bend - hessian[i]) * unit * unit[i] < 10 * allowed).all(), (values, x)
