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


def mills(t):
    z = 4 * (1 + t) / (1 - t)
    return (1 / (mp.npdf(z) / mp.ncdf(-z) - z) - z) * (z + 4)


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
    ("MILLS", "(z + 4) * 2/(z + 3/(z + ...)) in (z - 4)/(z + 4)", mills, (-1, 1 - 1e-15), 30),
    ("QUANTILE", "z/(p - q) in -log(4pq) - 3, from -3 to 3", central_quantile, (-3, 3), 23),
    ("LOGGAMMA", "loggamma(2 + f)/f, for |f| to ½", loggamma_near_two, (-0.5, 0.5), 18),
]


def write(folder, fits):
    lines = ['"""Chebyshev fits, lowest power first. Written by scripts/coefficients.py."""', ""]
    for name, meaning, function, interval, terms in fits:
        fit = mp.chebyfit(function, interval, terms)[::-1]
        points = mp.linspace(*interval, 102)[1:-1]
        error = max(abs(mp.polyval(fit[::-1], x) / function(x) - 1) for x in points)
        numbers = ", ".join(repr(float(each)) for each in fit) + ","
        lines += [f"#: {meaning}. Relative error {float(error):.0e}.", f"{name} = ("]
        lines += textwrap.wrap(numbers, 100, initial_indent="    ", subsequent_indent="    ")
        lines += [")  # fmt: skip"]
    (PACKAGE / folder / "coefficients.py").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write("expression", ELEMENTARY)
    write("special", SPECIAL)
