"""Venzon and Moolgavkar's iteration: Newton's method on an end itself, from the Wald end.

Each step finds the height, slope and curvature of the profile in the local quadratic model, and
goes to where that model meets the cut-off.

The step is written once, on arrays. For a few parameters they hold formulas, and the whole
iteration is one kernel. For many, or for data that are not in memory, they hold numbers.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...expression import Expr, pairs, symbol
from ...fitting import Problem
from ...fitting.climbs import unpacked
from ...kernel import Floats, Program
from ...likelihood import Likelihood, remembered
from ...likelihood.function import FunctionLikelihood
from ...solver.pipeline import Pipeline
from ..quantities.quantity import Quantity
from .arithmetic import FORMULAS, NUMBERS, Arithmetic, dot, every
from .bordered import Levels, solve_bordered

_STEPS = 14
#: The last step is taken unseen. Below this change in log-likelihood, it is good to about 1e-6.
_LAST_STEP, _WALD_ALLOWANCE = 1e-2, 15
#: What the other parameters have left to gain counts so many times as much.
_DECREMENT_WEIGHT = 100
#: In standard errors. Farther off, the iteration may have jumped to another peak.
_FARTHEST = 20
#: The most parameters whose linear algebra is written out as formulas.
_FEW = 10


class Course(NamedTuple):
    """For each sample, where to seek an end."""

    #: A point inside the interval, and the first step from it.
    anchor: Floats
    shift: Floats
    #: The standard errors, which are 0 for fixed parameters.
    errors: Floats
    #: The quantity at the anchor, the side of it (-1 or 1), and the log-likelihood at the end.
    centre: Floats
    side: Floats
    cut: Floats

    def select(self, samples: np.ndarray) -> "Course":
        return Course(*(each[samples] for each in self))


class _State(NamedTuple):
    theta: np.ndarray
    #: The last point that had a likelihood.
    safe: np.ndarray
    steps: np.ndarray
    is_going: np.ndarray
    end: np.ndarray


#: A value, its gradient and its Hessian.
_Jet = tuple[np.ndarray, np.ndarray, np.ndarray]


def solve_ends(problem: Problem, quantity: Quantity, course: Course) -> Floats:
    """For each sample, the end; or NaN, if it was not verified."""
    likelihood, zeros = problem.likelihood, np.zeros((problem.count, 1))
    course = Course(*course[:3], *(each[:, None] for each in course[3:]))
    state = _State(course.anchor + course.shift, course.anchor, zeros, zeros + 1, zeros)
    is_compiled = problem.has_all_rows and not isinstance(likelihood, FunctionLikelihood)
    if is_compiled and likelihood.width <= _FEW and not problem.rows.is_long:
        inputs = [*state, *course, problem.lower, problem.upper, problem.statistics]
        return problem.rows.run(_iteration(likelihood, quantity), np.concatenate(inputs, 1))[:, -1]
    jobs, ends = np.arange(problem.count), np.full(problem.count, np.nan)
    each, first = np.arange(likelihood.width), likelihood.widest_factor
    is_gone = (first <= each) & (each < first + likelihood.apart)
    is_gone[quantity.used] = False
    kept, gone = each[~is_gone], each[is_gone]
    used = kept.searchsorted(quantity.used)
    while len(jobs):
        loglik, score, entries = problem.sparse_jets(state.theta)
        hessian, levels = entries(kept[:, None], kept), Levels(kept, gone, entries)
        value, gradient, bend = quantity.jets(state.theta)
        wide = np.zeros_like(hessian)
        wide[:, used[:, None], used] = bend
        jets = (loglik[:, None], score, hessian), (value[:, None], gradient, wide)
        state = _step(
            NUMBERS,
            state,
            course,
            problem.lower,
            problem.upper,
            *jets,
            levels if len(gone) else None,
        )
        ends[jobs], (left,) = state.end[:, 0], state.is_going[:, 0].nonzero()
        if len(left) < len(jobs):
            jobs, problem, course = jobs[left], problem.select(left), course.select(left)
            state = _State(*(each[left] for each in state))
    return ends


def _step(
    by: Arithmetic, state: _State, course: Course,
    lower: np.ndarray, upper: np.ndarray, of_likelihood: _Jet, of_quantity: _Jet,
    levels: Levels | None = None,
) -> _State:  # fmt: skip
    (loglik, score, hessian), (value, gradient, bend) = of_likelihood, of_quantity
    anchor, shift, errors, centre, side, cut = course
    # In units of standard errors: the curvature, bordered by the quantity's gradient.
    is_free, size = by.less(0, errors), errors.shape[1]
    score, border = (by.where(is_free, each * errors, 0) for each in (score, gradient))
    length = by.sqrt(dot(border, border))
    border = border / length
    bent = (dot(score, border) / length)[:, None] * bend - hessian
    system, solved = solve_bordered(by, bent, errors, score, border, levels)
    settle, along = solved[:, :size, 0], solved[:, :size, 1]
    slope, curvature = solved[:, size:, 0], solved[:, size:, 1]

    decrement = dot(score, settle)
    excess = 2 * (loglik - cut) + decrement
    square = slope * slope - curvature * excess
    move = excess / (side * by.sqrt(by.where(by.less(square, 0), 0, square)) - slope)
    is_sound = by.less(abs(move), np.inf)
    after = state.theta + (settle + move * along) * errors
    theta = by.where(is_sound, after, (state.theta + state.safe) / 2)
    # A Wald end that comes so close shows that the likelihood is all but quadratic.
    leap = by.where(is_free, shift / errors, 0)
    is_wald = by.less(state.steps, 1) & by.less(1, dot(leap, leap))
    allowed = _LAST_STEP * by.where(is_wald, _WALD_ALLOWANCE, 1)
    is_done = by.less(abs(excess), allowed) & by.less(_DECREMENT_WEIGHT * abs(decrement), allowed)

    # The profile must fall outward, not far from the Wald end, at a maximum over all else, and
    # not beyond a fold or a pole of the quantity.
    end, is_far = value + move * length, by.less(_FARTHEST * errors, abs(theta - anchor))
    is_good = is_done & is_sound & every(~(by.less(theta, lower) | by.less(upper, theta) | is_far))
    onward = dot(by.where(is_free, gradient * shift, 0), side)
    is_good &= by.less(slope * side, 0) & by.less(0, onward) & by.less(0, (end - centre) * side)
    # The border brings one negative eigenvalue. A second is a direction in which to rise.
    is_good &= by.has_one_negative(system, is_good)
    steps, safe = state.steps + 1, by.where(is_sound, state.theta, state.safe)
    is_going = ~is_done & by.less(steps, _STEPS)
    return _State(theta, safe, steps, is_going, by.where(is_good, end, np.nan))


@remembered
def _iteration(likelihood: Likelihood, quantity: Quantity) -> Pipeline:
    """From the state, the course, the bounds and the statistics, to the last state."""
    width, step = likelihood.width, _compiled_step(likelihood.width)
    changing, given = step.outputs, step.outputs + 5 * width + 3
    pipeline = Pipeline(given + len(likelihood.statistics), changing)
    inputs, state = pipeline.input_places, pipeline.output_places
    zero, one = inputs[2 * width : 2 * width + 2]  # as the steps and `is_going` begin
    pipeline.copy(inputs[:changing], state)
    with pipeline.repeated_while(state[-2]):
        of_likelihood = pipeline.call(likelihood.kernel, [*state[:width], one, *inputs[given:]])
        used = quantity.used.tolist()
        entries = [(), *zip(used), *((used[a], used[b]) for a, b in pairs(len(used)))]
        own = dict(zip(entries, pipeline.call(quantity.kernel, state), strict=True))
        of_quantity = [own.get(each, zero) for each in [(), *zip(range(width)), *pairs(width)]]
        pipeline.call(step, [*state, *inputs[changing:given], *of_likelihood, *of_quantity], state)
    return pipeline.seal()


@cache
def _compiled_step(width: int) -> Program:
    inputs: list[Expr] = []

    def take(size: int) -> np.ndarray:
        inputs.extend([symbol(("end", len(inputs) + k)) for k in range(size)])
        return np.array([inputs[-size:]], object)

    def take_jet() -> _Jet:
        return take(1), take(width), unpacked(take(width * (width + 1) // 2), width)

    state = _State(*map(take, (width, width, 1, 1, 1)))
    course = Course(*map(take, (width, width, width, 1, 1, 1)))
    after = _step(FORMULAS, state, course, take(width), take(width), take_jet(), take_jet())
    return Program(np.concatenate(after, axis=1)[0].tolist(), inputs, [])
