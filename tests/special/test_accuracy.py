"""Every function's value, gradient and Hessian against mpmath."""

import itertools
from dataclasses import dataclass

import mpmath as mp
import numpy as np
import pytest

from likeliest import special as sp
from likeliest.expression import column, exp, jet, pairs
from likeliest.kernel import evaluate


@dataclass
class Case:
    formula: object
    truth: object
    points: list
    relative: float = 2e-13
    #: Allowed besides, for results that pass through 0; by the logs of the arguments.
    absolute: float = 0.0
    digits: int = 150


def spread(low, high, count=25):
    return list(np.geomspace(low, high, count))


def both_signs(low, high, count=25):
    return [side * x for x in spread(low, high, count) for side in (-1, 1)]


def grid(*axes):
    return list(itertools.product(*axes))


def true_jet(function, point):
    """By central differences, at a precision that leaves them exact to a float."""
    point = mp.matrix([float(each) for each in point])
    steps = [
        mp.eye(len(point))[:, i] * (abs(x) or 1) * mp.mpf(10) ** -(mp.mp.dps // 4)
        for i, x in enumerate(point)
    ]
    sizes = [mp.norm(step) for step in steps]
    value = function(*point)
    up, down = ([function(*(point + side * step)) for step in steps] for side in (1, -1))

    def second(i, j):
        if i == j:
            return (up[i] - 2 * value + down[i]) / sizes[i] ** 2
        both = sum(function(*(point + side * (steps[i] + steps[j]))) for side in (1, -1))
        return (both - up[i] - down[i] - up[j] - down[j] + 2 * value) / (2 * sizes[i] * sizes[j])

    gradient = [(a - b) / (2 * size) for a, b, size in zip(up, down, sizes, strict=True)]
    return [float(x) for x in (value, *gradient, *(second(i, j) for i, j in pairs(len(point))))]


def log_ncdf(z):
    return mp.log(mp.ncdf(z)) if z < 0 else mp.log1p(-mp.ncdf(-z))


def expit(z):
    return 1 / (1 + mp.exp(-z))


def deviance(x, m):
    return x * mp.log(x / m) + m - x


def log_binomial(k, j, p):
    ways = mp.loggamma(k + j + 1) - mp.loggamma(k + 1) - mp.loggamma(j + 1)
    return ways + k * mp.log(p) + j * mp.log1p(-p)


def normal_quantile(p):
    with mp.extradps(150):
        return mp.sqrt(2) * mp.erfinv(2 * p - 1)


def log_gamma_above(a, x):
    if x < a:
        return mp.log1p(-mp.gammainc(a, 0, x, regularized=True))
    return mp.log(mp.gammainc(a, x, mp.inf, regularized=True))


def log_gamma_below(a, x):
    if x < a:
        return mp.log(mp.gammainc(a, 0, x, regularized=True))
    return mp.log1p(-mp.gammainc(a, x, mp.inf, regularized=True))


def log_owen_complement(z, a):
    """With t = a + u/rate, where the integrand falls at about that rate."""
    rate = 1 / (1 + a) + z + a * z * z

    def integrand(u):
        return mp.exp(-z * z * (u / rate) * (a + u / rate / 2)) / (1 + (a + u / rate) ** 2)

    area = mp.quad(integrand, [0, 3, 30, mp.inf]) / rate
    return mp.log(area / mp.pi) - z * z * (1 + a * a) / 2


def log_marcum(a, b):
    """The smaller tail, by the series of Bessel functions."""
    ratio, k = (b / a, 1) if b * b < a * a + 1.4 else (a / b, 0)
    total = 0
    while (term := ratio**k * mp.besseli(k, a * b)) > 1e-20 * total:
        total, k = total + term, k + 1
    return mp.log(total) - (a * a + b * b) / 2


def log_beta_below(a, b, z):
    """At x = expit(z), by the hypergeometric series of positive terms."""
    x, y = expit(z), expit(-z)
    if x > (a + 1) / (a + b + 2):
        return mp.log1p(-mp.exp(log_beta_below(b, a, -z)))
    total = mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6)
    return a * mp.log(x) + b * mp.log(y) + mp.log(total / (a * mp.beta(a, b)))


WIDE, MIDDLE = both_signs(1e-9, 700), both_signs(0.03, 12)
ANGLES = both_signs(1e-9, 1e13, 40) + MIDDLE + [np.pi, np.pi / 2, 1e6 * np.pi]
UNIT = [*both_signs(1e-9, 0.9), 1 - 1e-12, -1 + 1e-6]
SHAPES = spread(1e-6, 1e15, 30) + spread(0.3, 12, 30) + [1, 2, 7.999, 8]
NEGATIVE = [-1e-7, -0.3, -1.5, -2.999, -20.25, -1000.1]
NORMAL = both_signs(1e-9, 26) + MIDDLE + [0]
COUNTS = [(x, x * r) for x in (1e-3, 1, 7, 1e12) for r in (1e-9, 0.5, 0.82, 1 + 1e-7, 1.23, 1e4)]
GAMMA = [
    (a, x)
    for a in (1e-3, 0.2, 1, 2, 7.5, 44, 45, 101, 900)
    for x in (1e-30, a / 2, 0.55 * a, a, a + 1.01, a + 4.1, 1.29 * a + 5, 1.82 * a, 3 * a + 800)
]
BETA = [
    (a, b, np.log(a / b) + z * np.sqrt(1 / (a + 0.1) + 1 / (b + 0.1)))
    for a, b in [(1e-3, 0.5), (0.5, 0.5), (1, 1), (2, 3), (30, 0.5), (4, 200), (1100, 1500)]
    for z in (-30, -2.2, -0.4, 0.1, 1.7, 9)
]

CASES = {
    "log1mexp": Case(sp.log1mexp, lambda d: mp.log1p(-mp.exp(d)), [-abs(x) for x in WIDE + MIDDLE]),
    "softplus": Case(sp.softplus, lambda x: mp.log1p(mp.exp(x)), [*WIDE, 0], digits=700),
    "logaddexp": Case(
        sp.logaddexp, lambda a, b: mp.log(mp.exp(a) + mp.exp(b)), grid(*[[-40, -1, 0.5, 30]] * 2)
    ),
    "log1p_ratio": Case(sp.log1p_ratio, lambda u: mp.log1p(u) / u, UNIT + spread(0.09, 1e30)),
    "log1p_over": Case(
        sp.log1p_over,
        lambda z, c: mp.log1p(c * z) / c,
        grid([-1.9, -0.3, 0.8, 5, 60], [-0.011, -1e-9, 1e-4, 0.0099, 0.0101, 0.5]),
        1e-10,
    ),
    "expm1_ratio": Case(sp.expm1_ratio, lambda u: mp.expm1(u) / u, WIDE + MIDDLE),
    "expm1_excess": Case(sp.expm1_excess, lambda u: (mp.expm1(u) - u) / u**2, WIDE + MIDDLE),
    "expit": Case(sp.expit, expit, both_signs(0.01, 700), digits=700),
    "logit": Case(sp.logit, lambda p: mp.log(p / (1 - p)), [*spread(1e-100, 0.9), 0.49, 1 - 1e-9]),
    "log10": Case(sp.log10, mp.log10, spread(1e-100, 1e99)),
    "xlogy": Case(sp.xlogy, lambda k, y: k * y, grid([0, 2], [-3, 0.5])),
    "kink": Case(sp.kink, abs, [-2, 3], absolute=1e-60),
    "log_of expit": Case(
        lambda z: sp.log_of(sp.expit(z)), lambda z: mp.log(expit(z)), WIDE, digits=700
    ),
    "log_complement expit": Case(
        lambda z: sp.log_complement(sp.expit(z)), lambda z: mp.log(expit(-z)), WIDE, digits=700
    ),
    "log_complement probit": Case(
        lambda z: sp.log_of(1 - sp.normal_cdf(z)), lambda z: log_ncdf(-z), NORMAL
    ),
    "log_of cloglog": Case(
        lambda z: sp.log_of(1 - exp(-exp(z))), lambda z: mp.log1p(-mp.exp(-mp.exp(z))), [-3, 0, 5]
    ),
    "log_of product": Case(
        lambda a, z: sp.log_of(-a * exp(z) / sp.expit(z)),
        lambda a, z: mp.log(-a * (1 + mp.exp(z))),
        [(-2, 1), (-0.1, 3)],
        absolute=1e-60,
    ),
    "complement share": Case(
        lambda a, b: sp.complement(a / (b + a)), lambda a, b: b / (a + b), [(1e20, 1), (2, 3)]
    ),
    "sin": Case(sp.sin, mp.sin, ANGLES, 1e-15),
    "cos": Case(sp.cos, mp.cos, ANGLES, 1e-15),
    "tan": Case(sp.tan, mp.tan, ANGLES, 2e-15),
    "asin": Case(sp.asin, mp.asin, UNIT, 2e-15),
    "acos": Case(sp.acos, mp.acos, UNIT, 2e-15),
    "atan": Case(sp.atan, mp.atan, ANGLES, 2e-15),
    "atan2": Case(sp.atan2, mp.atan2, grid([-3, -1e-5, 0.7, 1e9], [-2, -0.5, 1e-7, 1]), 2e-15),
    "sinc": Case(sp.sinc, mp.sincpi, both_signs(1e-9, 1e6) + MIDDLE),
    "sinh": Case(sp.sinh, mp.sinh, WIDE + MIDDLE, 2e-15),
    "sech": Case(sp.sech, mp.sech, WIDE + MIDDLE, 2e-15),
    "cosh": Case(sp.cosh, mp.cosh, WIDE + MIDDLE, 2e-15),
    "tanh": Case(sp.tanh, mp.tanh, both_signs(1e-9, 300) + MIDDLE, 2e-15, digits=700),
    "erf": Case(sp.erf, mp.erf, both_signs(1e-9, 9) + UNIT, 2e-15),
    "erfc": Case(sp.erfc, mp.erfc, [x for x in NORMAL if x > -9 and x], 2e-15),
    "erfcx": Case(sp.erfcx, lambda x: mp.exp(x * x) * mp.erfc(x), NORMAL + spread(30, 1e9), 1e-14),
    "normal_cdf": Case(sp.normal_cdf, mp.ncdf, [-37, *(x for x in NORMAL if x < 12 and x)], 2e-15),
    "log_normal_cdf": Case(sp.log_normal_cdf, log_ncdf, [*NORMAL, -1e4, -1e9, 37], 1e-14),
    "log_both_tails": Case(
        sp.log_both_tails, lambda z: mp.log(mp.erfc(z / mp.sqrt(2))), spread(1e-12, 1e9, 60)
    ),
    "normal_quantile": Case(
        lambda p: sp.normal_quantile(p, 1 - p),
        normal_quantile,
        [*spread(1e-100, 1e-4, 8), *spread(5e-4, 0.499, 12), 0.7, 1 - 1e-12],
        digits=80,
    ),
    "loggamma": Case(
        sp.loggamma, lambda a: mp.re(mp.loggamma(a)), SHAPES + NEGATIVE, 1e-14, 1e-15, 80
    ),
    "digamma": Case(sp.digamma, mp.digamma, SHAPES + NEGATIVE, 1e-13, 1e-15, 80),
    "stirling_error": Case(
        sp.stirling_error,
        lambda a: mp.loggamma(a) - (a - 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2,
        SHAPES,
        1e-12,
    ),
    "deviance": Case(sp.deviance, deviance, COUNTS),
    "deviance of exp": Case(
        lambda x, z: sp.deviance(x, 3 * exp(z)),
        lambda x, z: deviance(x, 3 * mp.exp(z)),
        grid([0.5, 4, 1000], [-2000, -30, 0.2, 2, 60]),
        absolute=1e-60,
    ),
    "log_binomial": Case(
        lambda k, j, p: sp.log_binomial(k, k + j, p), log_binomial,
        grid([0.3, 5, 900], [1, 12.5], [1e-9, 0.25, 0.99]), 1e-12, 1e-14
    ),
    "log_binomial of expit": Case(
        lambda z: sp.log_binomial(3, 12, sp.expit(z)),
        lambda z: mp.log(220 * expit(z) ** 3 * expit(-z) ** 9),
        [-800, -40, -1, 0.1, 40, 800],
        absolute=1e-60,
    ),
    "gamma below": Case(
        lambda a, x: sp.log_gamma_tails(a, x)[0], log_gamma_below, GAMMA, 1e-10, 1e-14, 60
    ),
    "gamma above": Case(
        lambda a, x: sp.log_gamma_tails(a, x)[1], log_gamma_above, GAMMA, 1e-10, 1e-14, 60
    ),
    "beta below": Case(
        lambda a, b, z: sp.log_beta_tails(a, b, sp.expit(z), sp.expit(-z))[0],
        log_beta_below, BETA, 1e-10, 1e-11, 60,
    ),
    "beta above": Case(
        lambda a, b, z: sp.log_beta_tails(a, b, sp.expit(z), sp.expit(-z))[1],
        lambda a, b, z: log_beta_below(b, a, -z), BETA[::3], 1e-10, 1e-11, 60,
    ),
    "log_i0e": Case(
        sp.log_i0e,
        lambda x: mp.log(mp.besseli(0, x)) - abs(x),
        [*both_signs(1e-3, 1e8), 19.99, 20],
        1e-12,
    ),
    "bessel_ratio": Case(
        sp.bessel_ratio,
        lambda x: mp.besseli(1, x) / mp.besseli(0, x),
        [*both_signs(1e-9, 1e8), 0, 19.99, 20],
        1e-11,
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_value_gradient_and_hessian(name):
    case = CASES[name]
    points = np.array(case.points, float).reshape(len(case.points), -1)
    variables = [column(i) for i in range(points.shape[1])]
    formulas = jet(case.formula(*variables), variables)
    found = evaluate(formulas, dict(zip(variables, points.T, strict=True))).T
    with mp.workdps(case.digits):
        truth = np.array([true_jet(case.truth, point) for point in points])
    units = 1 / np.where(points == 0, 1, abs(points)).T
    squares = [units[i] * units[j] for i, j in pairs(len(units))]
    floors = case.absolute * np.array([np.ones(len(points)), *units, *squares]).T
    excess = abs(found - truth) / (case.relative * abs(truth) + floors + 1e-300)
    row, entry = np.unravel_index(np.argmax(excess), excess.shape)
    assert excess.max() <= 1, (points[row], entry, found[row, entry], truth[row, entry])


@pytest.mark.parametrize(
    ("formula", "truth", "points"),
    [
        (
            sp.log_owen_complement,
            log_owen_complement,
            [(h / a, a) for a in (0.01, 0.7, 1, 1.01, 4, 1e3) for h in (0.1, 2, 2.99, 3.01, 30)],
        ),
        (
            lambda a, b: sp.log_marcum_tail(a, b, b - a)[1],
            log_marcum,
            grid([0.01, 1, 5, 7, 12], [1e-3, 1.1, 1.6, 4.2, 7.1, 7.2, 10.1, 13, 60]),
        ),
    ],
)
@mp.workdps(20)
def test_fixed_rules_hold_up_to_where_they_meet(formula, truth, points):
    first, second = column(0), column(1)
    [found] = evaluate(
        [formula(first, second)], dict(zip([first, second], np.transpose(points), strict=True))
    )
    expected = [float(truth(*map(mp.mpf, point))) for point in points]
    np.testing.assert_allclose(found, expected, rtol=1e-12)
