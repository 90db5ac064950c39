"""Write the fitted polynomials of `likeliest.special`: python scripts/coefficients.py"""

import textwrap
from pathlib import Path

import mpmath as mp

TARGET = Path(__file__).parents[1] / "src/likeliest/special/coefficients.py"
mp.mp.dps = 120


def arctangent(square):
    return (mp.atan(mp.sqrt(square)) / mp.sqrt(square) - 1) / square


def sine(square):
    return (mp.sinc(mp.sqrt(square)) - 1) / square


def cosine(square):
    return (mp.cos(mp.sqrt(square)) - 1) / square


def mills_remainder(t):
    z = 5 * (1 + t) / (1 - t)
    return (1 / (mp.npdf(z) / mp.ncdf(-z) - z) - z) * (z + 5)


def central_quantile(shifted):
    gap = mp.sqrt(-mp.expm1(-(shifted + 3)))
    return mp.sqrt(2) * mp.erfinv(gap) / gap


def loggamma_near_two(f):
    return mp.loggamma(2 + f) / f


#: name, what it stands for, function, interval, number of terms
FITS = [
    ("ARCTANGENT", "(atan(t)/t - 1)/t² in t², to tan(π/8)", arctangent, (0, 0.1716), 11),
    ("SINE", "(sin(r)/r - 1)/r² in r², to a little past π/4", sine, (0, 0.64), 7),
    ("COSINE", "(cos(r) - 1)/r² likewise", cosine, (0, 0.64), 7),
    (
        "MILLS",
        "(z + 5) * 2/(z + 3/(z + ...)) in (z - 5)/(z + 5)",
        mills_remainder,
        (-1, 1 - 1e-15),
        24,
    ),
    ("QUANTILE", "z/(p - q) in -log(4pq) - 3, from -3 to 3", central_quantile, (-3, 3), 24),
    ("LOGGAMMA", "loggamma(2 + f)/f, for |f| to ½", loggamma_near_two, (-0.5, 0.5), 18),
]


def main():
    lines = ['"""Chebyshev fits, lowest power first. Written by scripts/coefficients.py."""', ""]
    for name, meaning, function, interval, terms in FITS:
        fit = mp.chebyfit(function, interval, terms)[::-1]
        points = mp.linspace(*interval, 102)[1:-1]
        error = max(abs(mp.polyval(fit[::-1], x) / function(x) - 1) for x in points)
        numbers = ", ".join(repr(float(each)) for each in fit) + ","
        lines += [f"#: {meaning}. Relative error {float(error):.0e}.", f"{name} = ("]
        lines += textwrap.wrap(numbers, 100, initial_indent="    ", subsequent_indent="    ")
        lines += [")  # fmt: skip"]
    TARGET.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
