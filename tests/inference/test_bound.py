import json
import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from families.bench import Bench, every_family, generator, typical
from scipy import integrate, special, stats

from likeliest.errors import ModelError
from likeliest.families import FAMILIES
from likeliest.inference.bound import crlb
from likeliest.inference.information.bound_kernel import bound_kernel
from likeliest.inference.information.total import expected_information
from likeliest.inference.truth import truth

EULER = np.euler_gamma
NORMAL = {"mu": 1, "sigma": 2}


def close(expected, rel=1e-8):
    return pytest.approx(np.array(expected), rel=rel, abs=rel * 1e-3 * np.abs(expected).max())


def scores(log_f, theta, step=1e-5):
    theta = np.array(theta, float)
    moves = step * np.eye(len(theta))
    return np.array([log_f(*theta + d) - log_f(*theta - d) for d in moves]) / (2 * step)


def summed(log_masses, theta):
    s = scores(log_masses, theta)
    return (s * np.exp(log_masses(*theta))) @ s.T


def integrated(log_pdf, theta, *ends):
    def term(x):
        return summed(lambda *values: np.array([log_pdf(x, *values)]), theta)

    return integrate.quad_vec(term, ends[0], ends[-1], points=ends[1:-1], epsrel=1e-8)[0]


def test_textbook_bounds():
    assert crlb("normal", NORMAL, 20).cov == close(np.diag([4 / 20, 4 / 40]), 1e-12)
    level = crlb("x ~ normal(A, sigma)", {"A": 1, "sigma": 2}, 10**12, known=["sigma"])
    assert level.var == {"A": close(4e-12)}
    assert crlb("x ~ normal(A, sqrt(A)); A > 0", {"A": 3}, 5).var["A"] == close(9 / (5 * 3.5))
    power = crlb("x ~ normal(0, sigma)", {"sigma": 7}, 5).of("10*log10(sigma**2)")
    assert power == close(2 * (10 / math.log(10)) ** 2 / 5)


def test_the_frequency_of_a_complex_tone():
    model = "z ~ complex_normal(A*exp(1j*(2*pi*f*t + phi)), sigma); A > 0; -0.5 < f < 0.5"
    bound = crlb(model, {"A": 2, "f": 0.2, "phi": 1, "sigma": 3}, design={"t": range(64)})
    assert bound.var["f"] == close(6 * 9 / ((4 * math.pi) ** 2 * 64 * (64**2 - 1)))
    assert bound.var["sigma"] == close(9 / (4 * 64))


@every_family
def test_every_family_has_the_variance_of_its_simulated_score(name):
    bench, domains = Bench(name), FAMILIES[name].domains
    at = dict(zip(domains, typical(name, 1)[0], strict=True))
    at |= {"gev": {"shape": 0.2}, "gpd": {"shape": 0.2}}.get(name, {})
    at |= {"shape": 6} if name in ("weibull3", "gamma3") else {}
    values = tuple(at.values())
    text = f"{name}(n={at.pop('n')})" if "n" in at else name
    if name in ("uniform", "pareto"):
        with pytest.raises(ModelError, match="not regular"):
            crlb(text, at, 1)
        return
    x = bench.sample(values, 20_000, generator(name))
    score = bench.jets(values, x)[1][0]
    products = score[:, None] * score
    error = products.std(2) / math.sqrt(len(x)) + 1e-9 * abs(products).mean(2)
    assert (abs(crlb(text, at, 1).information - products.mean(2)) <= 5 * error).all()


@pytest.mark.parametrize("name", [name for name, family in FAMILIES.items() if family.discrete])
def test_counts_in_closed_form_agree_with_their_sums(name):
    at = dict(zip(FAMILIES[name].domains, typical(name, 1)[0], strict=True))
    text = f"{name}(n={at.pop('n')})" if "n" in at else name
    summed_up = crlb(f"right(x, at=1e9) ~ {text}", at, 1, known=list(at)[1:]).information
    assert crlb(text, at, 1, known=list(at)[1:]).information == close(summed_up)


def gev_shape_information(k):
    p, g = (1 + k) ** 2 * special.gamma(1 + 2 * k), special.gamma(2 + k)
    q = g * (special.digamma(1 + k) + (1 + k) / k)
    return (math.pi**2 / 6 + (1 - EULER + 1 / k) ** 2 - 2 * q / k + p / k**2) / k**2


def trigamma(x):
    return special.polygamma(1, x)


@pytest.mark.parametrize(
    ("model", "at", "name", "expected"),
    [
        ("gamma", {"shape": 0.005, "scale": 1e-9}, "shape", trigamma(0.005)),
        ("gamma", {"shape": 1e9, "scale": 1}, "shape", trigamma(1e9)),
        ("beta", {"a": 0.05, "b": 0.1}, "b", trigamma(0.1) - trigamma(0.15)),
        ("lognormal", {"mu": 50, "sigma": 12}, "sigma", 2 / 144),
        ("student_t", {"df": 0.1, "loc": 1e12, "scale": 1}, "loc", 1.1 / 3.1),
        ("laplace", {"loc": 1, "scale": 2}, "loc", 1 / 4),
        ("gev", {"loc": 0, "scale": 1, "shape": -0.45}, "shape", gev_shape_information(-0.45)),
        ("gev", {"loc": 0, "scale": 1, "shape": 2}, "shape", gev_shape_information(2)),
        ("gpd", {"scale": 1, "shape": -0.49}, "scale", 1 / 0.02),
        ("gamma3", {"shape": 2.01, "scale": 1, "loc": 1e6}, "loc", 100),
        ("von_mises", {"mu": 3.1, "kappa": 1e4}, "mu", 1e4 * special.i1e(1e4) / special.i0e(1e4)),
        ("negative_binomial", {"mu": 1e6, "size": 0.5}, "mu", 1 / (1e6 + 2e12)),
        ("negative_binomial", {"mu": 1e-30, "size": 2}, "mu", 1e30),
        ("density(-abs(x - m)/s - log(2*s))", {"m": 1e9, "s": 1e-3}, "m", 1e6),
        ("density(log(where(abs(x - m) < 1, 1, exp(1 - abs(x - m)))/4))", {"m": 1}, "m", 0.5),
        ("density(-abs(x - 3*m) - log(2))", {"m": 0.7}, "m", 9),
        (
            "density(log(3) + 2*log(x - m) - (x - m)**3); x > m",
            {"m": 1},
            "m",
            4 * math.gamma(1 / 3),
        ),
        (
            "density(log(a*b) + (a-1)*log(x) + (b-1)*log(1 - x**a)); 0 < x < 1",
            {"a": 0.3, "b": 0.5},
            "b",
            4,
        ),
        (
            "mixture(normal(m, 1e-6), normal(0, 1e3), weights=[0.5, 0.5])",
            {"m": 500},
            "m",
            0.5e12,
        ),
    ],
)
def test_singular_ends_heavy_tails_and_narrow_peaks(model, at, name, expected):
    bound = crlb(model, at, 1, known=set(at) - {name})
    assert bound.information[0, 0] == close(expected, 1e-5)


def test_written_masses():
    zeta = "log(1 + 2**-s + 3**-s + 4**-s)"
    bound = crlb(f"mass(-s*log(x) - {zeta}); 1 <= x <= 4", {"s": 2}, 1)
    expected = mpmath.diff(lambda s: mpmath.log(sum(k**-s for k in range(1, 5))), 2, 2)
    assert bound.information == close([[float(expected)]])
    yule = "mass(log(r) + loggamma(r + 1) + loggamma(x) - loggamma(x + r + 1)); x >= 1"
    k = np.arange(1, 10**6)
    expected = summed(lambda r: stats.yulesimon.logpmf(k, r), [3])
    assert crlb(yule, {"r": 3}, 1).information == close(expected, 1e-5)


def test_censoring_and_truncation_row_by_row():
    design = {"t": [0, 1, 1, 2], "end": [2, 3, 3, math.inf], "entry": [0.5, 1, 1, 2]}
    model = "right(y, at=end) ~ truncated(weibull(k, exp(a + b*t)), lower=entry)"
    expected, theta = 0, [1.7, 0.2, 0.4]
    for t, end, entry in zip(*design.values(), strict=True):

        def log_sf(y, k, a, b, t=t, entry=entry):
            return (entry**k - y**k) * math.exp(-k * (a + b * t))

        def log_pdf(y, k, a, b, t=t):
            return math.log(k * y ** (k - 1)) - k * (a + b * t) + log_sf(y, k, a, b)

        expected += integrated(log_pdf, theta, entry, min(end, 60))
        if end < math.inf:
            expected += summed(lambda *at, end=end: np.array([log_sf(end, *at)]), theta)
    bound = crlb(model, dict(zip("kab", theta, strict=True)), design=design)
    assert bound.information == close(expected, 1e-6)


def censored_normal(z):
    """One row's information about the mean and sigma, if sigma is 1 and the limit is z above."""
    density, below = stats.norm.pdf(z), stats.norm.cdf(z)
    atom = density * np.exp(stats.norm.logpdf(z) - stats.norm.logsf(z))
    mixed = z * atom - (z**2 + 1) * density
    last = 2 * below - z * (z**2 + 1) * density + z**2 * atom
    return np.array([[below - z * density + atom, mixed], [mixed, last]])


def chained(information, slopes):
    return np.einsum("ain,ijn,bjn->ab", slopes, information, slopes)


@pytest.mark.parametrize(
    ("a", "b", "rows"),
    [(-3, 4, 30), (-3, 4, 1000), (-30, 45, 5000), (9, 9, 1000), (-400, 900, 300)],
)
def test_a_censored_regression_from_no_censoring_to_nearly_all(a, b, rows):
    t = np.linspace(0, 1, rows)
    end = np.where(np.arange(rows) % 7, 0, math.inf if a < 0 else 1)
    bound = crlb(
        "right(y, at=e) ~ normal(a + b*t, s)", {"a": a, "b": b, "s": 1}, None, {"t": t, "e": end}
    )
    slopes = np.array([[t**0, 0 * t], [t, 0 * t], [0 * t, t**0]])
    expected = chained(censored_normal(np.minimum(end - a - b * t, 40)), slopes)
    assert bound.information == pytest.approx(expected, rel=1e-8, abs=0)


def test_a_level_that_is_nearly_always_censored_keeps_its_digits():
    z = np.linspace(-12, 3, 3000)
    at, design = {"m[0]": 0, "m[1]": 0}, {"z": z, "g": (z > -11).astype(int)}
    bound = crlb("right(y, at=z) ~ normal(m[g], 1)", at, design=design)
    expected = 1 / censored_normal(z[z <= -11])[0, 0].sum()
    assert bound.var["m[0]"] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(("a", "b", "size"), [(0.5, 2, 2), (-9, 12, 0.7), (4, 2, 30)])
def test_a_negative_binomial_regression(a, b, size):
    t, k = np.linspace(0, 1, 200), np.arange(1500)[:, None]
    mu = np.exp(a + b * t)
    about_size = (stats.nbinom.sf(k, size, size / (mu + size)) / (size + k) ** 2).sum(0)
    rows = [[mu * size / (mu + size), 0 * t], [0 * t, about_size - mu / size / (mu + size)]]
    expected = chained(np.array(rows), np.array([[t**0, 0 * t], [t, 0 * t], [0 * t, t**0]]))
    bound = crlb(
        "y ~ negative_binomial(exp(a + b*t), k)", {"a": a, "b": b, "k": size}, None, {"t": t}
    )
    assert bound.cov == close(np.linalg.inv(expected))


@pytest.mark.parametrize("rows", [50, 8000])
def test_rows_that_differ_in_two_arguments(rows):
    t, u = np.random.default_rng(0).uniform(-1, 1, (2, rows))
    p, q = np.exp(1 + 1.5 * t), np.exp(1 + u / 2)
    information = np.array([[trigamma(p), 0 * p], [0 * p, trigamma(q)]]) - trigamma(p + q)
    expected = chained(information, np.array([[t * p, 0 * t], [0 * t, u * q]]))
    bound = crlb(
        "y ~ beta(exp(1 + a*t), exp(1 + b*u))", {"a": 1.5, "b": 0.5}, None, {"t": t, "u": u}
    )
    assert bound.cov == close(np.linalg.inv(expected))


@pytest.mark.parametrize(
    ("model", "at"),
    [
        ("right(y, at=3 + (t > 0.5)) ~ poisson(m)", {"m": 3}),
        ("right(y, at=6*t - 2) ~ laplace(m, s)", {"m": 0, "s": 1}),
        ("y ~ mixture(normal(t + m, 1e-3), normal(0.53, 1e-3), weights=[0.5, 0.5])", {"m": 0}),
        ("y ~ truncated(normal(m, 1), lower=4*t, upper=4*t + 1)", {"m": 0}),
    ],
)
def test_steps_kinks_and_narrow_dips_between_rows_are_not_smoothed_over(model, at):
    t = np.linspace(0, 1, 1200 if "truncated" in model else 200)
    parts = [crlb(model, at, design={"t": few}).information for few in t.reshape(-1, 40)]
    assert crlb(model, at, design={"t": t}).information == close(sum(parts))


@pytest.mark.parametrize("shape", [0.3, 1.7, 40])
def test_a_weibull_of_any_shape(shape):
    mixed = EULER - 1
    expected = [[(mixed**2 + math.pi**2 / 6) / shape**2, mixed], [mixed, shape**2]]
    assert crlb("weibull", {"shape": shape, "scale": 1}, 1).information == close(expected, 1e-10)


@pytest.mark.parametrize("shape", [-0.3, -0.36, -0.4, -0.42])
def test_information_that_lies_close_to_an_end_is_not_dropped(shape):
    bound = crlb("gpd", {"scale": 1, "shape": shape}, 1, known="shape")
    assert bound.information == close([[1 / (1 + 2 * shape)]])


def test_censored_counts_with_extra_zeros():
    def masses(rate, p):
        return (1 - p) * stats.poisson.pmf(np.arange(80), rate) + p * (np.arange(80) == 0)

    for side, groups in [("right", [0, 1, 2, 3]), ("left", [0, *range(4, 80)])]:
        bound = crlb(f"{side}(x, at=3) ~ zero_inflated(poisson)", {"rate": 4, "p_zero": 0.2}, 1)
        expected = summed(lambda *at, g=groups: np.log(np.add.reduceat(masses(*at), g)), [4, 0.2])
        assert bound.information == close(expected, 1e-6)


def test_a_mixture_of_different_supports():
    def log_pdf(x, mu, rate, w):
        return np.logaddexp(
            math.log(w) + stats.norm.logpdf(x, mu),
            math.log(1 - w) + stats.expon.logpdf(x, 0, 1 / rate),
        )

    bound = crlb("mixture(normal(sigma=1), exponential)", {"mu": 1, "rate": 2, "w": 0.3}, 1)
    assert bound.information == close(integrated(log_pdf, [1, 2, 0.3], -12, 0, 25), 1e-6)


def test_a_series_has_the_information_of_its_joint_normal():
    t, g = np.arange(7.0), np.array([0, 1, 1, 0, 1, 0, 0])
    theta = np.array([1, 2, 0.1, 0.6])

    def covariance(*at):
        spread, rho = np.exp(at[2] * t), at[3]
        spread[0] /= math.sqrt(1 - rho**2)
        root = np.linalg.inv(np.eye(7) - rho * np.eye(7, k=-1)) * spread
        return root @ root.T

    inverse, slopes = np.linalg.inv(covariance(*theta)), scores(covariance, theta)
    means = scores(lambda *at: np.where(g, at[1], at[0]), theta)
    expected = means @ inverse @ means.T
    expected += np.einsum("aij,bji->ab", inverse @ slopes, inverse @ slopes) / 2
    at = dict(zip(["m[0]", "m[1]", "c", "rho"], theta, strict=True))
    bound = crlb("y ~ ar1_normal(m[g], exp(c*t), rho)", at, design={"t": t, "g": g})
    assert bound.information == close(expected, 1e-7)


def test_factors_weights_and_certain_rows():
    design = {"g": list("abcabc"), "t": [0, 1, 2, 3, 900, -60]}
    at = {"c": 0.1, "b[b]": 0.5, "b[c]": -1, "s": 1}
    true = truth("y ~ bernoulli(expit(c + b[g] + s*t))", at, design=design)
    assert true.fixed == {"b[a]": 0}
    matrix = np.c_[np.ones(6), np.tile(np.eye(3)[:, 1:], (2, 1)), design["t"]]
    eta, weights = matrix @ list(at.values()), np.array([1, 2, 0, 3, 1, 1.0])
    expected = matrix.T * (weights * special.expit(eta) * special.expit(-eta)) @ matrix
    found = expected_information(true.model, true.theta, true.table, true.free, weights)
    assert found == close(expected)


@pytest.mark.parametrize(
    ("model", "at", "known"),
    [
        ("y ~ normal(a + b*t + c*t**2, s)", {"a": 1, "b": 2, "c": 0.1, "s": 3}, ["b"]),
        ("y ~ normal(a*exp(-k*t), s*t)", {"a": 1, "k": 0.3, "s": 3}, []),
        ("y ~ complex_normal(a*exp(1j*(w*t + p)), s)", {"a": 1, "w": 2, "p": 0.1, "s": 3}, []),
        ("y ~ bernoulli(expit(a + b*t))", {"a": -1, "b": 0.5}, []),
        ("y ~ poisson(t*exp(a + b*t))", {"a": -1, "b": 0.5}, []),
        ("y ~ gev(a + b*t, s, k)", {"a": 1, "b": 2, "s": 3, "k": 0.2}, []),
        ("y ~ gamma", {"shape": 2, "scale": 3}, []),
        ("right(y, at=3) ~ weibull(k, exp(a + b*t))", {"k": 2, "a": 0.1, "b": 0.3}, []),
        ("right(y, at=3 + 0*t) ~ normal(a, s)", {"a": 2, "s": 1}, []),
        ("y ~ ar1_normal(a*exp(b*t), s, r)", {"a": 1, "b": 0.2, "s": 3, "r": -0.6}, []),
    ],
)
def test_one_kernel_agrees_with_the_general_method(model, at, known):
    for factor in (1, 1.5):  # nothing may be left over from the first values
        values = {name: factor * value for name, value in at.items()}
        true = truth(model, values, design={"t": np.linspace(0.5, 5, 37)}, known=known)
        information, root, cov = bound_kernel(true.model, true.free.tobytes())(true)
        expected = expected_information(true.model, true.theta, true.table, true.free)
        assert information == pytest.approx(expected, rel=1e-12, abs=1e-12)
        assert cov @ expected == pytest.approx(np.eye(len(cov)), abs=1e-9)
        assert root @ root.T == pytest.approx(cov, rel=1e-12, abs=1e-12)


@pytest.mark.parametrize("shape", ["k - 3", "log(k - 3)", "1/(k - 2)"])
def test_an_argument_outside_its_range_is_named(shape):
    with pytest.raises(ModelError, match="the argument `shape`"):
        crlb(f"gamma({shape}, s)", {"k": 2, "s": 1}, n=10)


def test_a_row_without_a_distribution_is_named_before_any_is_integrated(monkeypatch):
    monkeypatch.delattr("likeliest.inference.information.moments.interpolated")
    with pytest.raises(ModelError, match=r"`mu` is 0 in .*row"):
        crlb("y ~ negative_binomial(a - t, k)", {"a": 5, "k": 2}, design={"t": range(1000)})


def test_time_stamps_are_ill_conditioned_but_not_singular():
    t = [1_700_000_000 + k for k in range(20)]
    bound = crlb("y ~ normal(a + b*t, 1)", {"a": 0, "b": 0}, design={"t": t})
    mean = Fraction(sum(t), 20)
    spread = sum((each - mean) ** 2 for each in t)
    assert bound.var["b"] == close(float(1 / spread), 1e-6)
    at_first = float(Fraction(1, 20) + (t[0] - mean) ** 2 / spread)
    assert bound.of("mean()", {"t": t[0]}) == close(at_first, 1e-6)


@pytest.mark.parametrize(
    ("model", "at", "message"),
    [
        ("x ~ uniform(0, high)", {"high": 1}, "not regular.*`high`"),
        ("gev", {"loc": 0, "scale": 1, "shape": -0.5}, "not regular"),
        ("weibull3", {"shape": 2, "scale": 1, "loc": 0}, "not regular.*`loc`"),
        ("density(m - x); x > m", {"m": 1}, "not regular.*`m`"),
        ("density(log(0.6*(1 - (x - m)**2/2))); m - 1 < x < m + 1", {"m": 1}, "not regular"),
        ("density(log(2*(x - m)) - (x - m)**2); x > m", {"m": 1}, "infinite"),
        ("density(log(1.5) + log(x - m)/2 - (x - m)**1.5); x > m", {"m": 1}, "infinite"),
        ("density(-a*x); x > 0", {"a": 1}, "score of `a` does not have mean 0"),
        ("density(-a*x); x > 0", {"a": 2}, "integrates to 0.5"),
        ("density(log(where(abs(x - m) < 1, 0.4, exp(1 - abs(x - m))/10)))", {"m": 1}, "jumps"),
        ("zero_inflated(poisson)", {"rate": 2, "p_zero": 0}, "`p_zero` is on the edge"),
        ("poisson", {"rate": 0}, "`rate` is not finite"),
        ("normal(a + b, s)", {"a": 1, "b": 2, "s": 1}, "singular.* `a` and `b` can"),
        ("normal(a**2, s)", {"a": 0, "s": 1}, "singular.*about `a`"),
        ("normal(a + (abs(m) < 3), 1)", {"a": 0, "m": 1}, "singular.*about `m`"),
        ("skew_normal", {"loc": 0, "scale": 1, "shape": 0}, "singular.* `loc` and `shape` can"),
        ("mixture(normal(a, 1), normal(b, 1))", {"a": 1, "b": 1, "w": 0.3}, "singular"),
        ("mixture(bernoulli(a), bernoulli(b))", {"a": 0.1, "b": 0.6, "w": 0.3}, "singular"),
        ("right(y, observed=d) ~ normal", NORMAL, "known limit"),
    ],
)
def test_refusals_give_the_reason(model, at, message):
    with pytest.raises(ModelError, match=message):
        crlb(model, at, 10)


def test_a_known_edge_is_regular_and_the_result_reads_well():
    bound = crlb("pareto", {"shape": 2, "scale": 3}, 40, known="scale")
    assert json.loads(json.dumps(bound.to_dict()))["var"] == {"shape": pytest.approx(0.1)}
    assert "known: scale = 3" in str(bound) and "0.316228" in str(bound)
    with pytest.raises(ModelError, match="moves in steps"):
        crlb("poisson", {"rate": 3}, 5).of("quantile(0.5)")


def test_a_pickled_bound_answers_new_questions():
    bound = crlb("y ~ poisson(exp(a + b*t))", {"a": 1, "b": 0.1}, design={"t": [0, 1, 2, 5]})
    again = pickle.loads(pickle.dumps(bound))
    assert again.of("mean()", {"t": 3}) == bound.of("mean()", {"t": 3})
