import numpy as np
import pytest
from scipy import stats

from likeliest.expression import column, exp, lift
from likeliest.kernel import evaluate
from likeliest.model.binding import bind

X, P = column("point"), column("probability")
PROBABILITIES = np.array([1e-6, 0.1, 0.37, 0.83, 0.999])
COUNTS = np.arange(60)


def counts(masses):
    return stats.rv_discrete(values=(COUNTS, masses / masses.sum()))


class Blend:
    def __init__(self, share, first, second):
        self.pdf = lambda x: share * first.pdf(x) + (1 - share) * second.pdf(x)
        self.cdf = lambda x: share * first.cdf(x) + (1 - share) * second.cdf(x)


class Window:
    def __init__(self, base, low, high):
        kept = base.cdf(high) - base.cdf(low)
        self.pdf = lambda x: base.pdf(x) / kept
        self.cdf = lambda x: (base.cdf(x) - base.cdf(low)) / kept


POISSON = stats.poisson.pmf(COUNTS, 3)
BLEND = Blend(0.3, stats.norm(-2, 1), stats.expon(0, 2))
MIXTURE = "mixture(normal(-2, 1), exponential(0.5), weights=[0.3, 0.7])"


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("truncated(normal(1, 2), 0, 4)", stats.truncnorm(-0.5, 1.5, 1, 2)),
        ("truncated(normal(0, 1), upper=-50)", stats.truncnorm(-np.inf, -50)),
        ("truncated(von_mises(1, 2), lower=0)", Window(stats.vonmises(2, 1), 0, np.pi)),
        (MIXTURE, BLEND),
        (f"truncated({MIXTURE}, -1, 3)", Window(BLEND, -1, 3)),
        ("truncated(poisson(3), 1.5, 7)", counts(POISSON * (COUNTS >= 2) * (COUNTS <= 7))),
        ("zero_inflated(poisson(3), 0.2)", counts(0.8 * POISSON + 0.2 * (COUNTS == 0))),
        (
            "zero_inflated(geometric(0.5), 0.2)",
            counts(0.8 * stats.geom.pmf(COUNTS, 0.5) + 0.2 * (COUNTS == 0)),
        ),
        ("density(2*log(x) - x - log(2)); x > 0", stats.gamma(3)),
        ("density(-abs(x - 5) - log(2))", stats.laplace(5)),
        (
            "density(log(exp(-(x - 6)**2/2) + exp(-(x + 6)**2/2)) - log(2*sqrt(2*pi)))",
            Blend(0.5, stats.norm(6), stats.norm(-6)),
        ),
        ("mass(x*log(3) - 3 - loggamma(x + 1))", stats.poisson(3)),
    ],
)
def test_density_tails_and_quantile_agree_with_scipy(text, reference):
    distribution = bind(text, {}).distribution
    (x,) = evaluate([distribution.quantile(P, 1 - P)], {P: PROBABILITIES})
    logs = [distribution.log_pdf(X), distribution.log_at_most(X), distribution.log_above(X)]
    density, below, above, _ = evaluate([*map(exp, logs), X], {X: x})
    if distribution.discrete:
        assert (x == reference.ppf(PROBABILITIES)).all()
        assert density == pytest.approx(reference.pmf(x))
    else:
        assert reference.cdf(x) == pytest.approx(PROBABILITIES)
        assert density == pytest.approx(reference.pdf(x))
    assert below == pytest.approx(reference.cdf(x)) and above == pytest.approx(1 - below)


def test_moments_of_a_mixture_and_of_extra_zeros():
    mixture = bind(MIXTURE, {}).distribution
    inflated = bind("zero_inflated(poisson(3), 0.2)", {}).distribution
    moments = [mixture.mean(), mixture.variance(), inflated.mean(), inflated.variance()]
    expected = [0.8, 0.3 * 5 + 0.7 * 8 - 0.8**2, 2.4, 0.8 * 12 - 2.4**2]
    assert evaluate(list(map(lift, moments)), {}) == pytest.approx(expected)
