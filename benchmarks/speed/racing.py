"""Time likeliest and its peers on the same inputs."""

import math
import os
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import likeliest as lk

#: How many times faster than an iterative peer a fit of each size should be.
GOALS = {100: 5, 10_000: 10, 1_000_000: 20}
#: Seconds. Quick calls are repeated until they fill the first; slow ones stop at the second.
ENOUGH, TOO_LONG = 0.08, 0.4


def processor_time():
    """Of this process's threads, and of the commands that it has run."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


CLOCKS = {"wall": time.perf_counter, "processor": processor_time}


def goal_at(n):
    return GOALS[max(size for size in GOALS if size <= n)]


def inputs_at(n):
    return 3 if n <= 10_000 else 1


def same_maximum(ours, theirs):
    """For log-likelihoods: ours is at least as high, and the peer's is close behind."""
    return -1e-6 - 1e-9 * abs(theirs) < ours - theirs < 0.5


def within(tolerance):
    return lambda ours, theirs: np.allclose(ours, theirs, rtol=tolerance, atol=0)


def loglik_of(model, **settings):
    return lambda data: lk.fit(model, data, **settings).loglik


@dataclass
class Race:
    name: str
    goal: float
    draw: Callable  # a generator in, one input out
    ours: Callable  # an input in, an answer out
    peers: dict[str, Callable]
    agree: Callable = same_maximum
    #: How many are drawn and taken in turn. A peer's number of steps depends on the sample.
    inputs: int = 1
    #: The fewest calls to time, however slow. With two, one that compiles or imports is ignored.
    calls: int = 1
    #: Whether likeliest gets a call that is not timed, in which to compile.
    warm: bool = True


@dataclass
class Result:
    race: Race
    ours: float = math.nan
    theirs: float = math.nan
    #: The fastest of those that agree.
    peer: str = ""
    #: Why the race does not count.
    fault: str = ""

    @property
    def ratio(self):
        return 0 if self.fault else self.theirs / self.ours

    @property
    def share_of_goal(self):
        return self.ratio / self.race.goal


def timed(function, inputs, clock, calls=1):
    """The median time of a call, on the inputs in turn, and the answer for the first."""
    times, answers = [], []
    while len(times) < calls or sum(times) < (TOO_LONG if len(times) < 3 else ENOUGH):
        began = clock()
        answers[1:] = [function(inputs[len(times) % len(inputs)])]
        times.append(clock() - began)
    return statistics.median_low(times), answers[0]


def run(race, seed, clock):
    rng = np.random.default_rng(seed)
    inputs = [race.draw(rng) for _ in range(race.inputs)]
    try:
        for data in inputs * race.warm:  # each may need kernels that the others do not
            race.ours(data)
        ours, answer = timed(race.ours, inputs, clock, race.calls)
    except lk.Error as error:
        return Result(race, fault=str(error))
    with warnings.catch_warnings(action="ignore"):
        peers = {name: timed(peer, inputs, clock, race.calls) for name, peer in race.peers.items()}
    if times := [(t, name) for name, (t, theirs) in peers.items() if race.agree(answer, theirs)]:
        return Result(race, ours, *min(times))
    others = ", ".join(f"{name} {theirs}" for name, (_, theirs) in peers.items())
    return Result(race, ours, fault=" ".join(f"likeliest gave {answer}, {others}".split()))
