"""What every family's fit must do."""

import numpy as np
import pytest
from pytest import approx

import likeliest as lk
from likeliest.families import FAMILIES, Family
from likeliest.families.noise import GaussianNoise
from likeliest.kernel import evaluate

NAMES = sorted(name for name, family in FAMILIES.items() if not issubclass(family, GaussianNoise))
SIZES = (12, 60, 60, 400)


def text_of(name):
    given = [f"{key}=20" for key, domain in FAMILIES[name].domains.items() if domain.given]
    return f"{name}({', '.join(given)})"


def samples_of(name):
    rng = np.random.default_rng(list(name.encode()))
    for seed, size in enumerate(SIZES):
        free = {key: each.typical for key, each in FAMILIES[name].domains.items() if not each.given}
        truth = {key: low + (high - low) * rng.random() ** 2 for key, (low, high) in free.items()}
        yield truth, lk.simulate(text_of(name), truth, size, seed=seed)


def outcome(name, x, **options):
    try:
        return lk.fit(text_of(name), x, **options)
    except lk.FitError:
        return None


def assert_same(fit, other, params=None, loglik_shift=0.0, slack=0.0):
    """An equal error is an equal outcome."""
    assert (fit and fit.status) == (other and other.status)
    if fit is not None:
        assert other.loglik == approx(fit.loglik + loglik_shift, abs=1e-7 + 100 * slack, rel=1e-11)
    if fit is not None and fit.status == "ok" and not fit.solution.problem.likelihood.is_kinked:
        for name, value in (params or fit.params).items():
            error = np.nan_to_num(other.se[name])
            assert other.params[name] == approx(value, rel=1e-9, abs=(1e-5 + 100 * slack) * error)


def moved(fit, name, how):
    """The estimates after a change of the data, by the family's own rule."""
    if fit is None or fit.status != "ok":
        return None
    values = how(FAMILIES[name](*fit.params.values())).values
    return dict(zip(fit.params, evaluate(values, {}).tolist(), strict=True))


def having(rule):
    return [x for x in NAMES if rule(FAMILIES[x](*[0.5] * len(FAMILIES[x].domains))) is not None]


@pytest.mark.parametrize("name", NAMES)
def test_order_of_rows_and_weights_for_repeats(name):
    for _, x in samples_of(name):
        rng = np.random.default_rng(0)
        assert_same(outcome(name, x), outcome(name, rng.permutation(x)))
        counts = rng.integers(0, 4, len(x))
        assert_same(outcome(name, x.repeat(counts)), outcome(name, x, weights=counts))


@pytest.mark.parametrize("name", having(lambda family: family.rescaled(2)))
def test_a_change_of_units(name):
    for _, x in samples_of(name):
        fit = outcome(name, x)
        for factor in (1e-12, 1e12):
            expected = moved(fit, name, lambda family, by=factor: family.rescaled(by))
            assert_same(fit, outcome(name, x * factor), expected, -len(x) * np.log(factor))


@pytest.mark.parametrize(
    "name", having(lambda family: family.shifted(2) if family.extent is family.support else None)
)
def test_a_shift_of_a_billion_scales(name):
    for _, x in samples_of(name):
        offset = 2.0 ** round(np.log2(1e9 * np.median(abs(x - np.median(x)))))
        x = (x + offset) - offset  # rounded as the shifted values will be
        fit = outcome(name, x)
        expected = moved(fit, name, lambda family, by=offset: family.shifted(by))
        assert_same(fit, outcome(name, x + offset), expected, slack=1e-6)


@pytest.mark.parametrize("name", [name for name in NAMES if not FAMILIES[name].unbounded])
def test_the_fit_is_at_least_as_likely_as_the_truth(name):
    for truth, x in samples_of(name):
        assert lk.fit(text_of(name), x).loglik >= lk.fit(text_of(name), x, fixed=truth).loglik


@pytest.mark.parametrize("name", NAMES)
def test_the_log_likelihood_is_that_of_scipy(name):
    *_, (_, x) = samples_of(name)
    fit = outcome(name, x)
    family = FAMILIES[name]
    if fit and fit.status == "ok" and family.to_scipy is not Family.to_scipy:
        peer = fit.to_scipy()
        terms = peer.logpmf(x) if family.discrete else peer.logpdf(x)
        assert fit.loglik == approx(terms.sum(), rel=1e-9)


@pytest.mark.parametrize("name", having(lambda family: family.rescaled(2)))
@pytest.mark.parametrize("response", ["x", "right(x, observed=seen)"])
def test_errors_hold_to_the_ends_of_the_range_of_units(name, response):
    x, seen = list(samples_of(name))[-1][1], np.arange(SIZES[-1]) % 4 > 0
    model, reach = f"{response} ~ {name}", {"nakagami": 65}.get(name, 130)
    fit = lk.fit(model, {"x": x, "seen": seen})
    for power in (-reach, reach):
        far = lk.fit(model, {"x": x * 10.0**power, "seen": seen})
        assert far.status == fit.status
        orders = np.nan_to_num([np.log10(far.se[key] / fit.se[key]) / power for key in fit.se])
        assert orders == approx(orders.round(), abs=1e-6)


@pytest.mark.parametrize("name", having(lambda family: family.rescaled(2)))
def test_past_the_range_of_units_a_fit_is_right_or_blames_the_unit(name):
    x = list(samples_of(name))[-1][1]
    fit = lk.fit(name, x)
    for power in (-160, -105, -79, 79, 105, 155, 160):
        try:
            far = lk.fit(name, x * 10.0**power)
        except lk.DataError as error:
            assert "Change the unit" in str(error)
            continue
        for key in (key for key in fit.se if not np.isnan(fit.se[key])):
            order = np.log10(far.se[key] / fit.se[key]) / power
            assert order == approx(round(order), abs=1e-6)


@pytest.mark.parametrize("unit", [1e-200, 1e-158, 1e160])
def test_a_covariate_past_the_range_of_units_is_named(unit):
    t, y = np.random.default_rng(0).normal(size=(2, 50))
    with pytest.raises(lk.DataError, match=r"`[tb]`.*Change the unit"):
        lk.fit("y ~ normal(a + b*t)", {"y": y, "t": t * unit})
