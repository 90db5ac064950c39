"""Time and memory at a job's usual size and at ten times that. Memory is read from Linux."""

from functools import partial
from pathlib import Path

import numpy as np

import likeliest as lk

from . import batches, commands, families, models, questions
from .isolation import in_a_new_process, megabytes
from .racing import Race, timed
from .tables import figure, markdown


def from_file(ending, n):
    draw = commands.file_of(models.lifetimes(n), ending)
    return Race("", 1, draw, lambda path: lk.fit("weibull", path), {})


def interval_among(levels):
    def ours(data):
        return lk.fit("y ~ poisson(exp(b[g] + c*x))", data).ci("c")

    return Race("", 1, models.factor(200 * levels, levels).draw, ours, {})


#: By name: the race at any size, and its usual size.
JOBS = {
    "Weibull, rows": (partial(families.race, "weibull", False), 1_000_000),
    "censored lognormal, rows": (partial(families.race, "lognormal", True), 1_000_000),
    "mixture, rows": (models.two_normals, 1_000_000),
    "tone, rows": (models.tone, 100_000),
    "factor, levels of 200 rows": (lambda levels: models.factor(200 * levels, levels), 400),
    "the same, with a profile interval": (interval_among, 400),
    "100 covariates, rows": (partial(models.covariates, width=100), 50_000),
    "profile interval, rows": (questions.profile, 1_000_000),
    "bootstrap, replications": (partial(questions.bootstrap, 100), 9999),
    "compare, rows": (questions.compare, 10_000),
    "plot, rows": (questions.plot, 100_000),
    "`fit_many`, groups": (batches.groups, 5000),
    "study, replications": (partial(batches.study, n=100), 20_000),
    "CSV file, rows": (partial(from_file, "csv"), 1_000_000),
    "Parquet file, rows": (partial(from_file, "parquet"), 1_000_000),
}


def at_both_sizes(name, clock):
    """For each: the seconds, and the most megabytes beyond those that hold the data."""
    make, usual = JOBS[name]
    found = []
    for size in (usual, 10 * usual):
        data = (race := make(size)).draw(np.random.default_rng(0))
        if not found:
            race.ours(data)  # to compile and import
        before = megabytes("VmRSS")
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
        found.append((timed(race.ours, [data], clock)[0], megabytes("VmHWM") - before))
    return found


def measure(wanted, clock):
    rows = []
    for name in filter(wanted, JOBS):
        (short, small), (long, large) = in_a_new_process(at_both_sizes, name, clock)
        times = figure(1e3 * short), figure(1e3 * long), f"{long / short:.1f}x"
        rows.append([name, f"{JOBS[name][1]:,}", *times, f"{small:,.0f}", f"{large:,.0f}"])
    header = ["job, and what grows", "from", "ms", "ms at 10x", "growth", "extra MB", "at 10x"]
    return markdown(header, rows)
