"""Write the fitted polynomials of the kernels: python scripts/coefficients.py"""

import textwrap
from pathlib import Path

import mpmath as mp

PACKAGE = Path(__file__).parents[1] / "src/likeliest"
mp.mp.dps = 120


def exponential(r):
    return (mp.expm1(r) - r) / r**2


def logarithm(square):
    return 2 * (mp.atanh(mp.sqrt(square)) / mp.sqrt(square) - 1) / square


def arctangent(square):
    return (mp.atan(mp.sqrt(square)) / mp.sqrt(square) - 1) / square


def sine(square):
    return (mp.sinc(mp.sqrt(square)) - 1) / square


def cosine(square):
    return (mp.cos(mp.sqrt(square)) - 1) / square


def mills(z):
    return 1 / (mp.npdf(z) / mp.ncdf(-z) - z) - z


def central_quantile(shifted):
    gap = mp.sqrt(-mp.expm1(-(shifted + 3)))
    return mp.sqrt(2) * mp.erfinv(gap) / gap


def loggamma_near_two(f):
    return mp.loggamma(2 + f) / f


#: name, what it stands for, function, interval, number of terms
ELEMENTARY = [
    ("EXPONENTIAL", "(exp(r) - 1 - r)/r², for |r| to log(2)/2", exponential, (-0.3466, 0.3467), 10),
    ("LOGARITHM", "2(atanh(s)/s - 1)/s² in s², for |s| to 3 - √8", logarithm, (0, 0.02944), 7),
]
SPECIAL = [
    ("ARCTANGENT", "(atan(t)/t - 1)/t² in t², to tan(π/8)", arctangent, (0, 0.1716), 11),
    ("SINE", "(sin(r)/r - 1)/r² in r², to a little past π/4", sine, (0, 0.64), 6),
    ("COSINE", "(cos(r) - 1)/r² likewise", cosine, (0, 0.64), 7),
    ("QUANTILE", "z/(p - q) in -log(4pq) - 3, from -3 to 3", central_quantile, (-3, 3), 23),
    ("LOGGAMMA", "loggamma(2 + f)/f, for |f| to ½", loggamma_near_two, (-0.5, 0.5), 18),
]


def declared(name, comment, coefficients):
    numbers = ", ".join(repr(float(each)) for each in coefficients) + ","
    rows = textwrap.wrap(numbers, 100, initial_indent="    ", subsequent_indent="    ")
    return [f"#: {comment}", f"{name} = (", *rows, ")  # fmt: skip"]


def worst(fit, function, points):
    error = max(abs(fit(x) / function(x) - 1) for x in points)
    return f"Relative error {float(error):.0e}."


def polynomial(name, meaning, function, interval, terms):
    fit = mp.chebyfit(function, interval, terms)
    error = worst(lambda x: mp.polyval(fit, x), function, mp.linspace(*interval, 102)[1:-1])
    return declared(name, f"{meaning}. {error}", fit[::-1])


def ratio(name, meaning, function, middle, degree):
    """For a function that falls as 1/z: exact at Chebyshev's nodes, stretched over all z > 0."""

    def nodes(count):
        return [middle * mp.tan(mp.pi / 2 * (k + 0.5) / count) ** 2 for k in range(count)]

    rows = [
        [z**j * by for by in (1, -function(z)) for j in range(degree)] for z in nodes(2 * degree)
    ]
    solved = list(mp.lu_solve(rows, [function(z) * z**degree for z in nodes(2 * degree)]))
    top, bottom = solved[:degree], [*solved[degree:], 1]
    error = worst(
        lambda z: mp.polyval(top[::-1], z) / mp.polyval(bottom[::-1], z), function, nodes(200)
    )
    return [
        *declared(f"{name}_TOP", f"The numerator of {meaning}. {error}", top),
        *declared(f"{name}_BOTTOM", "Its denominator.", bottom),
    ]


def write(folder, fits):
    lines = ['"""Chebyshev fits, lowest power first. Written by scripts/coefficients.py."""', ""]
    lines += [line for fit in fits for line in fit]
    (PACKAGE / folder / "coefficients.py").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write("expression", [polynomial(*each) for each in ELEMENTARY])
    tail = ratio("MILLS", "2/(z + 3/(z + ...))", mills, 4.6, 11)
    write("special", [*(polynomial(*each) for each in SPECIAL), tail])
