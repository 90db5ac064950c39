"""How far one pass over the rows is from what one core can do.

A pass can be no faster than reading its columns, nor than the `exp`s and `log`s that its formula
cannot do without. All other arithmetic is taken to be free, so that floor is out of reach.
"""

import numpy as np

import likeliest as lk
from likeliest.expression import column, exp, log, total
from likeliest.kernel import evaluate
from likeliest.solver import capped

from . import families
from .racing import timed
from .tables import figure, markdown

#: One column of these is far larger than a processor's cache, and of those well within it.
MANY, FEW = 8_000_000, 30_000
#: By family and censoring: the `exp`s and `log`s of a row. A `log` that is only summed is left
#: out, since a product can take its place.
NEEDS = {
    ("normal", False): (0, 0),
    ("gamma", False): (0, 0),
    ("gumbel", False): (1, 0),
    ("student_t", False): (0, 0),
    ("logistic", False): (1, 0),
    ("weibull", False): (1, 1),
    ("weibull", True): (1, 1),
    ("gev", False): (1, 1),
    ("burr", False): (1, 1),
}
#: These have sufficient sums, so their one pass is the whole fit.
SUMMED = {"normal", "gamma"}


def measure(wanted, clock):
    def nanoseconds(function, data, rows):
        function(data)
        return 1e9 * timed(function, [data], clock, calls=3)[0] / rows

    def throughput(ours, numpy, rows):
        x, formula = np.random.default_rng(0).uniform(0.5, 2, rows), total(ours(column("x")))
        ways = lambda x: evaluate([formula], {column("x"): x}), numpy
        # The cost of a call is measured on a few rows, and taken off.
        return [nanoseconds(way, x, rows) - nanoseconds(way, x[:8], rows) for way in ways]

    def one_pass(name, censored):
        race = families.race(name, censored, 1_000_000)
        part = race.draw(np.random.default_rng(0))
        data = {
            key: np.tile(values, MANY // len(values)).astype(float) for key, values in part.items()
        }
        if name in SUMMED:
            return nanoseconds(race.ours, data, MANY), len(data)
        model = f"right(x, observed=seen) ~ {name}" if censored else f"x ~ {name}"
        solution = lk.fit(model, data).solution
        return nanoseconds(solution.problem.jets, solution.theta[None], MANY), len(data)

    titles = {case: f"`{case[0]}`{', censored' * case[1]}" for case in NEEDS}
    if not (cases := [case for case in NEEDS if wanted(titles[case])]):
        return ""
    with capped(1):
        basics = {
            "reading a column from memory": throughput(lambda x: x, np.max, MANY),
            "`exp`": throughput(exp, np.exp, FEW),
            "`log`": throughput(lambda x: x * log(x), np.log, FEW),
        }
        passes = {case: one_pass(*case) for case in cases}
    read, *functions = map(min, basics.values())
    rows = []
    for case, (spent, columns) in passes.items():
        floors = columns * read, np.dot(NEEDS[case], functions)
        name = titles[case] + ", the whole fit" * (case[0] in SUMMED)
        rows.append([name, *map(figure, (spent, *floors)), f"{spent / max(floors):.1f}x"])
    speeds = [[name, *map(figure, pair)] for name, pair in basics.items()]
    header = ["value, score and Hessian", "a pass", "memory", "`exp` and `log`", "over the floor"]
    return "\n\n".join([
        f"In ns a row, on one thread. Memory gives it {8 / read:.1f} GB/s.",
        markdown(["", "in a kernel", "in NumPy"], speeds),
        markdown(header, rows),
    ])  # fmt: skip
