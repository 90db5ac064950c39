"""Whole processes, from a file to an answer, against scripts that do the same."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

import likeliest as lk

from .batches import CENSORED, fleet
from .models import lifetimes
from .questions import CENSORED as CUT_AT_3
from .questions import VARIANCE_IS_MEAN, as_good_as_five
from .racing import Race, same_maximum, within

# An installed package has its bytecode, as the peers do. A checkout may not.
compileall.compile_dir(Path(lk.__file__).parent, quiet=1)
SCRATCH = tempfile.TemporaryDirectory()
#: How a script reads the file, as `x` or as `table`.
READERS = {
    "loadtxt": "x = np.loadtxt(sys.argv[1], skiprows=1)",
    "csv": "import polars; table = polars.read_csv(sys.argv[1]); x = table[:, 0].to_numpy()",
    "parquet": "import polars; x = polars.read_parquet(sys.argv[1])[:, 0].to_numpy()",
}


def python(*arguments, cache=None):
    """What a new process prints."""
    environment = os.environ | ({"LIKELIEST_CACHE": cache} if cache else {})
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL, text=True)


def likeliest(*arguments, cache=None):
    return json.loads(python("-m", "likeliest", *arguments, "--json", cache=cache))


def script(call, reader="loadtxt"):
    """A process that reads a file, if there is one, and prints the result of a call."""

    def run(path):
        lines = ["import json, sys, numpy as np", "from benchmarks.speed.peers import *"]
        lines += [READERS[reader] if path else "", f"print(json.dumps({call}))"]
        return json.loads(python("-c", "\n".join(lines), path))

    return run


def file_of(draw, ending="csv"):
    def write(rng):
        path = Path(SCRATCH.name, f"data.{ending}")
        table = pl.DataFrame(draw(rng))
        table.write_csv(path) if ending == "csv" else table.write_parquet(path)
        return path

    return write


def command(name, draw, arguments, read, peers, agree=same_maximum):
    """`read` finds the answer in our JSON. `FILE` among the arguments stands for the data."""

    def ours(path, cache=None):
        return read(likeliest(*(path if x == "FILE" else x for x in arguments), cache=cache))

    return Race(name, 1, draw or (lambda _: ""), ours, peers, agree)


def loglik(result):
    return result["loglik"]


def fit(n, ending="csv"):
    reader = "loadtxt" if n == 100 else ending
    peers = {"an iminuit script": script("weibull_loglik(x)", reader)}
    if n == 100:
        peers["a SciPy script"] = script("by_scipy('weibull_min', x)", reader)
    name = f"`fit` on {ending} of {n:,} rows"
    return command(name, file_of(lifetimes(n), ending), ["fit", "weibull", "FILE"], loglik, peers)


def small_fit(name, options, read, peers, agree=same_maximum):
    arguments = ["fit", "weibull", "FILE", *options]
    return command(name, file_of(lifetimes(100)), arguments, read, peers, agree)


def interval():
    def ends(result):
        return [result["estimates"]["quantile(0.1)"][end] for end in ("low", "high")]

    peers = {"an iminuit script": script("b10_interval(x)")}
    return small_fit("`fit --ci`", ["--ci", "quantile(0.1)"], ends, peers, within(0.01))


def plot():
    options = ["--plot", Path(SCRATCH.name, "plot.png"), "--kind", "density"]
    peers = {"a SciPy and Matplotlib script": script("saved(density_plot(x), 'png', 150)")}
    return small_fit("`fit --plot`", options, bool, peers, within(0))


def report():
    peers = {"stand-in: an iminuit and Matplotlib script": script("report(x)")}
    return small_fit("`fit --report`", ["--report", Path(SCRATCH.name, "fit.html")], loglik, peers)


def groups(count):
    return command(
        f"`fit --by` on {count:,} groups", file_of(fleet(count)),
        ["fit", CENSORED, "FILE", "--by", "part"], lambda result: sum(result["loglik"]),
        {"an iminuit script": script("each_group(table)", "csv")},
    )  # fmt: skip


def compare(n):
    return command(
        f"`compare` on {n:,} rows", file_of(lifetimes(n)), ["compare", "FILE"],
        lambda result: result["rows"][0]["loglik"],
        {"stand-in: five families in SciPy": script("best_of_five(x)")}, as_good_as_five,
    )  # fmt: skip


def crlb():
    return command(
        "`crlb`", None, ["crlb", CUT_AT_3, "--at", "shape=1.7,scale=3", "-n", 100],
        lambda result: result["var"]["shape"],
        {"stand-in: a SciPy script": script("censored_weibull_bound(1.7, 3, 3, 100)")},
        within(1e-6),
    )  # fmt: skip


def derive():
    return command(
        "`derive`", None, ["derive", VARIANCE_IS_MEAN], lambda result: result["crlb"]["A"],
        {"stand-in: a SymPy script": script("bound_by_sympy()")},
        lambda ours, theirs: bool(ours and theirs),  # the group `questions` compares the bounds
    )  # fmt: skip


def study():
    return command(
        "`study`", None,
        ["study", "weibull", "--at", "shape=1.7,scale=1", "-n", 100, "--replications", 2000],
        lambda result: next(x["variance"] for x in result["rows"] if x["target"] == "shape"),
        {"an iminuit script": script("variance_of_shape(100, 2000)")}, within(0.2),
    )  # fmt: skip


def from_python():
    def ours(path, cache=None):
        code = f"import sys, likeliest, numpy as np; {READERS['loadtxt']}"
        return float(
            python("-c", f"{code}; print(likeliest.fit('weibull', x).loglik)", path, cache=cache)
        )

    small = fit(100)
    return Race("a Python script that fits 100 rows", 1, small.draw, ours, small.peers)


def races():
    yield from (from_python(), fit(100), fit(2_000_000), fit(2_000_000, "parquet"), interval())
    yield from (groups(2000), compare(100), compare(10_000), crlb(), derive(), study())
    yield from (plot(), report())
