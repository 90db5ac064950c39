"""Time likeliest against a peer on the same inputs, and print the ratios as a Markdown table."""

import argparse
import math
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

#: How many times faster than an iterative peer a fit of each size should be.
GOALS = {100: 5, 10_000: 10, 1_000_000: 20}
CLOCKS = {"wall": time.perf_counter, "processor": time.process_time}
#: Calls are repeated for this many seconds.
BUDGET = 0.15


def same_maximum(ours, theirs):
    """For log-likelihoods: ours is at least as high, and the peer's is close behind."""
    return -1e-6 - 1e-9 * abs(theirs) < ours - theirs < 0.5


@dataclass
class Race:
    name: str
    goal: float
    draw: Callable  # a generator in, one input out
    ours: Callable  # an input in, an answer out
    peer: Callable
    agree: Callable = same_maximum
    #: How many inputs are drawn and taken in turn.
    inputs: int = 3


@dataclass
class Result:
    race: Race
    ours: float = math.nan
    peer: float = math.nan
    #: Why the race does not count.
    fault: str = ""

    @property
    def ratio(self):
        return 0 if self.fault else self.peer / self.ours

    @property
    def share_of_goal(self):
        return self.ratio / self.race.goal


def minuit(loglik, start):
    """Migrad's search for the maximum. Its `fval` is minus the log-likelihood."""
    from iminuit import Minuit

    def cost(parameters):
        value = -loglik(parameters)
        return value if math.isfinite(value) else 1e30

    solver = Minuit(cost, start)
    solver.errordef = Minuit.LIKELIHOOD
    return solver.migrad()


def timed(function, inputs, clock):
    """The median time of a call, and the answer for the first input."""
    times, answers = [], []
    while sum(times) < BUDGET:
        began = clock()
        answers.append(function(inputs[len(times) % len(inputs)]))
        times.append(clock() - began)
    return statistics.median(times), answers[0]


def run(race, seed, clock):
    rng = np.random.default_rng(seed)
    inputs = [race.draw(rng) for _ in range(race.inputs)]
    try:
        for data in inputs:  # each may need kernels that the others do not
            race.ours(data)
    except ValueError as error:
        return Result(race, fault=str(error))
    ours, answer = timed(race.ours, inputs, clock)
    with warnings.catch_warnings(action="ignore"):
        peer, theirs = timed(race.peer, inputs, clock)
    fault = "" if race.agree(answer, theirs) else f"ours gave {answer}, the peer {theirs}"
    return Result(race, ours, peer, fault)


def table(results):
    """The furthest from its goal comes first."""
    lines = ["| race | likeliest, ms | peer, ms | ratio | goal |", "| --- |" + " ---: |" * 4]
    for each in sorted(results, key=lambda each: each.share_of_goal):
        times = f"{1e3 * each.ours:,.3f} | {1e3 * each.peer:,.3f}"
        ratio = each.fault or f"{each.ratio:.1f}x"
        lines.append(f"| {each.race.name} | {times} | {ratio} | {each.race.goal:g}x |")
    met = sum(each.share_of_goal >= 1 for each in results)
    return "\n".join([*lines, "", f"{met} of {len(results)} goals met."])


def options(description):
    """A parser with the options that `report` reads."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--clock", choices=CLOCKS, default="wall", help="processor time suits a busy machine"
    )
    return parser


def report(races, arguments):
    """Run the races and print their table. The exit status is 0 if every goal is met."""
    import iminuit  # noqa: F401  (or its first race would pay for the import)

    results = []
    for race in races:
        results.append(result := run(race, arguments.seed, CLOCKS[arguments.clock]))
        print(f"{race.name}: {result.ratio:.1f}x", file=sys.stderr)
    print(table(results))
    return int(any(each.share_of_goal < 1 for each in results))
