"""Race likeliest against its peers, and print the results as Markdown.

Races, each a ratio to the fastest peer that gives the same answer:
  families    every family, plain and right-censored
  closed      the fits that SciPy has in closed form
  models      censoring, truncation, written densities, mixtures, regressions, curves, frames
  questions   intervals, bootstrap, gof, compare, crlb, derive, simulate, plots
  batches     fit_many and study
  commands    whole processes, with the cache warm
  cold        the first use of each, which compiles
Measurements:
  limit       one pass of a kernel, against memory bandwidth and vector exp and log
  processors  results and speed with AVX-512 off, and with generic code
  growth      time and peak memory at ten times the size

The peers come with `pip install -e '.[benchmark]'`. The exit status is 0 if every goal is met.
"""

import argparse
import re
import sys
import time
from importlib import import_module

from threadpoolctl import threadpool_limits

from likeliest.solver import capped

from . import racing, tables

RACES = ["families", "closed", "models", "questions", "batches", "commands", "cold"]
MEASUREMENTS = ["limit", "processors", "growth"]


def options():
    parser = argparse.ArgumentParser(
        "python -m benchmarks.speed",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help="all of them by default")
    add("--only", type=re.compile, default="", metavar="REGEX", help="the rows with such a name")
    add("--threads", type=int, help="the most for likeliest and BLAS, within this process")
    add("--clock", choices=racing.CLOCKS, default="wall", help="processor suits a busy machine")
    add("--seed", type=int, default=1)
    add("--chart", metavar="FILE.svg", help="draw the headline races of this run")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - {*RACES, *MEASUREMENTS}:
        parser.error(f"there is no group {', '.join(sorted(unknown))}")
    return arguments


def run_races(races, arguments):
    for race in races:
        if arguments.only.search(race.name):
            began = time.perf_counter()
            result = racing.run(race, arguments.seed, racing.CLOCKS[arguments.clock])
            spent = time.perf_counter() - began
            print(f"{race.name}: {tables.ratio(result)} ({spent:.1f} s)", file=sys.stderr)
            yield result


def main():
    arguments, everything, began = options(), [], time.perf_counter()
    for name in arguments.groups or RACES + MEASUREMENTS:
        group = import_module(f".{name}", __package__)
        with capped(arguments.threads), threadpool_limits(arguments.threads):
            if name in MEASUREMENTS:
                text = group.measure(arguments.only.search, racing.CLOCKS[arguments.clock])
            else:
                everything += (results := list(run_races(group.races(), arguments)))
                text = results and getattr(group, "table", tables.by_gap)(results)
        if text:
            print(f"## {name}\n\n{text}\n", flush=True)
    missed = [each for each in everything if each.share_of_goal < 1]
    if missed:
        print(f"## Short of the goal\n\n{tables.by_gap(missed)}\n")
    met, seconds = len(everything) - len(missed), time.perf_counter() - began
    print(f"{met} of {len(everything)} goals met, in a run of {seconds:.0f} s.")
    if arguments.chart:
        from .chart import draw

        draw(everything, arguments.chart)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
