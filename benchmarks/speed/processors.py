"""The same fits, compiled for this processor, for it without AVX-512, and for any of its kind."""

import numpy as np
from llvmlite import binding

import likeliest as lk

from .isolation import in_a_new_process
from .racing import timed
from .tables import figure, markdown

ROWS = 100_000
MODELS = [
    "normal", "gamma", "weibull", "gev", "student_t", "right(x, at=4) ~ gamma",
    "left(x, at=1) ~ lognormal", "mixture(normal, normal)", "x ~ weibull(scale=exp(a + b*t))",
]  # fmt: skip
#: A fit is promised to be this close to the maximum, in standard errors.
TOLERANCE = 1e-4


def settings():
    """The environment for each processor, by name."""
    features = binding.get_host_cpu_features().flatten()
    chosen = {"generic code": {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}}
    if "+avx512" in features:
        chosen["AVX-512 off"] = {"NUMBA_CPU_FEATURES": features.replace("+avx512", "-avx512")}
    return chosen


def fit_all(models, clock):
    """For each model: the seconds, the estimates and their errors."""
    rng = np.random.default_rng(0)
    x, t = 3 * rng.weibull(1.7, ROWS), rng.normal(size=ROWS)

    def fit(model):
        return lk.fit(model, {"x": x, "t": t} if "~" in model else x, threads=1)

    found = [timed(fit, [model], clock, calls=3) for model in models]
    return [(t, *np.array([[*x.params.values()], [*x.se.values()]])) for t, x in found]


def measure(wanted, clock):
    if not (models := list(filter(wanted, MODELS))):
        return ""
    native, others = fit_all(models, clock), settings()
    header, notes = ["model", "ms"], []
    rows = [[f"`{model}`", figure(1e3 * x[0])] for model, x in zip(models, native, strict=True)]
    for name, environment in others.items():
        found, gaps = in_a_new_process(fit_all, models, clock, environment=environment), []
        for row, (before, theta, se), (after, *answers) in zip(rows, native, found, strict=True):
            gaps.append(np.max(abs(np.array(answers) - [theta, se]) / se))
            row += [f"{before / after:.0%}", f"{gaps[-1]:.0e}"]
        header += [f"{name}: speed left", "change, in errors"]
        holds = np.max(gaps) < TOLERANCE
        notes.append(f"With {name}, the results {'hold' if holds else 'DO NOT HOLD'}.")
    if "AVX-512 off" not in others:
        notes.append("This processor has no AVX-512 to switch off.")
    return f"Fits of {ROWS:,} rows on one thread. {' '.join(notes)}\n\n{markdown(header, rows)}"
