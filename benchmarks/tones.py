"""Tones: is the maximum the global one, and how fast are it and the bound found?

Run as `python benchmarks/tones.py [records per level]`. It exits with 1 if a fit falls short.
"""

import sys
import timeit
from functools import partial
from itertools import combinations

import numpy as np
from scipy import optimize

import likeliest as lk

N, TAU = 64, 2 * np.pi
T = np.arange(N, dtype=float)
REAL = "y ~ normal(A*cos(2*pi*f*t + phi), sigma)"
COMPLEX = "y ~ complex_normal(A*exp(1j*(2*pi*f*t + phi)), sigma); A > 0; -0.5 < f < 0.5"
PAIR = "y ~ complex_normal(A*exp(1j*(2*pi*f*t + p)) + B*exp(1j*(2*pi*g*t + q)), sigma)"


def bases(frequencies, is_complex):
    """Orthonormal columns for each row of frequencies."""
    waves = np.exp(1j * TAU * (T - T.mean())[:, None] * frequencies[..., None, :])
    return np.linalg.qr(waves if is_complex else np.concatenate([waves.real, waves.imag], -1))[0]


def squares(frequencies, y):
    basis = bases(np.atleast_1d(frequencies), np.iscomplexobj(y))
    return (abs(y - basis @ (basis.conj().T @ y)) ** 2).sum()


def one_tone(records):
    """The least sums of squares: 32 grid points to a lobe, and Brent's method on 4 peaks."""
    is_complex = np.iscomplexobj(records)
    grid = np.linspace(-0.5 if is_complex else 0, 0.5, 16 * N * (1 + is_complex) + 1)
    grid = grid if is_complex else grid.clip(1e-7, 0.5 - 1e-7)
    basis = bases(grid[:, None], is_complex).conj()
    for y in records:
        power = np.pad((abs(y @ basis) ** 2).sum(axis=1), 1)
        peaks = np.flatnonzero((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]))
        yield min(
            optimize.minimize_scalar(
                squares, bounds=grid[[max(k - 1, 0), min(k + 1, len(grid) - 1)]], args=(y,),
                options={"xatol": 1e-10},
            ).fun
            for k in peaks[np.argsort(-power[peaks + 1])[:4]]
        )  # fmt: skip


def two_tones(records):
    """Every pair from 4 grid points to a lobe, and Nelder-Mead from the best."""
    grid = np.arange(4 * N) / (4 * N)
    waves = np.exp(-1j * TAU * np.outer(grid, T))
    first, second = np.array([*combinations(range(len(grid)), 2)]).T
    overlap = (waves @ waves.conj().T)[first, second]
    for y in records:
        u, v = (waves @ y)[[first, second],]
        power = N * (abs(u) ** 2 + abs(v) ** 2) - 2 * (u.conj() * overlap * v).real
        best = (power / (N**2 - abs(overlap) ** 2)).argmax()
        start = grid[[first[best], second[best]]]
        simplex = start + np.array([[0, 0], [1e-3, 0], [0, 1e-3]])
        options = {"initial_simplex": simplex, "xatol": 1e-8, "fatol": 1e-10}
        yield optimize.minimize(squares, start, (y,), "Nelder-Mead", options=options).fun


def compare(name, model, records, reference):
    began = timeit.default_timer()
    fits = lk.fit_many(model, {"t": T, "y": records})
    seconds = timeit.default_timer() - began
    least = np.fromiter(reference(records), float)
    if np.iscomplexobj(records):
        best = -N * (np.log(np.pi * least / N) + 1)
    else:
        best = -N / 2 * (np.log(TAU * least / N) + 1)
    alone = [lk.fit(model, {"t": T, "y": y}).loglik for y in records]
    loglik = np.minimum(fits.loglik, alone)
    short = ~(loglik >= best - 1e-6)
    print(
        f"{name:18} short {short.sum():3}  worst {np.nanmax(best - loglik):8.1e}  "
        f"boundary {(fits.status == 'boundary').sum():3}  "
        f"{1e6 * seconds / len(records):6.0f} µs a fit"
    )
    return short.sum()


def microseconds(*calls):
    rounds = [[timeit.timeit(call, number=10) / 10 for call in calls] for _ in range(30)]
    return 1e6 * np.min(rounds, axis=0)


def by_hand(t, y):
    """A padded FFT, then `curve_fit`."""
    is_complex = np.iscomplexobj(y)

    def tone(t, amplitude, frequency, phase):
        angle = TAU * frequency * t + phase
        return (amplitude * (np.exp(1j * angle) if is_complex else np.cos(angle))).view(float)

    spectrum = (np.fft.fft if is_complex else np.fft.rfft)(y, 4 * len(t))
    k = abs(spectrum).argmax()
    start = (2 - is_complex) * abs(spectrum[k]) / len(t), k / (4 * len(t)), np.angle(spectrum[k])
    return optimize.curve_fit(tone, t, y.view(float), start)


def race(name, model, t, records):
    """The number of steps that `curve_fit` takes differs from record to record."""
    theirs, ours = np.transpose(
        [
            microseconds(partial(by_hand, t, y), partial(lk.fit, model, {"t": t, "y": y}))
            for y in records
        ]
    )
    ratios = theirs / ours
    print(
        f"{name:18} {np.median(ours):.0f} µs; FFT and curve_fit {np.median(theirs):.0f} µs; "
        f"median {np.median(ratios):.1f}x, least {ratios.min():.1f}x"
    )


def race_bound(name, model, at):
    """Each bound is at new values, so that none finds its integral in a cache."""
    design = {"t": np.linspace(0, 5, 1000), "g": np.arange(1000) % 10}
    data = lk.simulate(model, at, design=design, seed=0)
    points = iter([{x: value + 1e-6 * k for x, value in at.items()} for k in range(300)])
    bound, fit = microseconds(
        lambda: lk.crlb(model, next(points), design=design), lambda: lk.fit(model, data)
    )
    print(f"{name:18} crlb {bound:.0f} µs; one fit {fit:.0f} µs")


def main(count):
    rng, short = np.random.default_rng(0), 0

    def waves(frequencies):
        return np.exp(1j * TAU * (frequencies * T + rng.random((count, 1))))

    def noise(decibels):
        return rng.normal(size=(count, 2 * N)).view(complex) * 10 ** (-decibels / 20) / np.sqrt(2)

    for level in range(-10, 21, 5):
        records = waves(rng.uniform(0, 0.5, (count, 1))) + noise(level)
        short += compare(f"real, {level} dB", REAL, records.real.copy(), one_tone)
        records = waves(rng.uniform(-0.5, 0.5, (count, 1))) + noise(level)
        short += compare(f"complex, {level} dB", COMPLEX, records, one_tone)
    lower = rng.uniform(-0.5, 0.5, (count, 1))
    records = waves(lower) + waves(lower + rng.uniform(1, 1.5, (count, 1)) / N) + noise(10)
    short += compare("two tones, 10 dB", PAIR, records, two_tones)
    t = np.arange(1024.0)
    records = np.exp(1j * TAU * (rng.uniform(0.05, 0.45, (11, 1)) * t + rng.random((11, 1))))
    records += rng.normal(size=(11, 2048)).view(complex)
    race("real, 1,024", REAL, t, records.real.copy())
    race("complex, 1,024", COMPLEX, t, records)
    race_bound("tone, 1,000", REAL, {"A": 1, "f": 3.3, "phi": 1, "sigma": 1})
    race_bound("line, 1,000", "y ~ normal(a + b*t, s)", {"a": 1, "b": 2, "s": 1})
    race_bound("logistic, 1,000", "y ~ bernoulli(expit(a + b*t))", {"a": -1, "b": 0.5})
    race_bound("Poisson, 1,000", "y ~ poisson(exp(a + b*t))", {"a": -1, "b": 0.5})
    at = {"a": 0.5, "b": 0.4, "k": 1.5}
    race_bound("AR(1), 1,000", "y ~ ar1_normal(a + b*t, k, rho)", at | {"rho": 0.5})
    race_bound("gamma, 1,000", "y ~ gamma(k, exp(a + b*t))", at)
    race_bound("Weibull, 1,000", "y ~ weibull(k, exp(a + b*t))", at)
    race_bound("neg. bin., 1,000", "y ~ negative_binomial(exp(a + b*t), k)", at)
    race_bound("censored, 1,000", "right(y, at=3) ~ normal(a + b*t, k)", at)
    levels = {f"a[{k}]": k for k in range(10)}
    race_bound("factor, 1,000", "y ~ normal(a[g] + b*t, s)", levels | {"b": 1, "s": 1})
    return int(short > 0)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000))
