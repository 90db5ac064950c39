"""Intervals for a new observation, which allow for the error of the estimates.

The fitted quantiles alone cover too little. So samples are simulated from the fit and refitted,
and the tail probability is lowered until their quantiles, on average, cut off the right share of
the fitted population. For a location and a scale, that is exact but for the simulation's noise.
"""

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from ...data import Table
from ...errors import FitError, ModelError
from ...expression import Expr, column, exp
from ...fitting import Solution, Solutions
from ...kernel import Floats, evaluate
from ...model import Model, Values
from ...solver import in_parallel
from ..estimates import at_maximum, positions
from ..quantities.population import population
from ..sampling.replicates import Replicates

_BELOW, _ABOVE, _VALUE = (column((name,)) for name in ("below", "above", "value"))
#: The tail is sought by halving a range of normal deviates.
_DEEPEST, _HALVINGS = 8.0, 12
_BLOCK = 2**18


def new_observation(solution: Solution, table: Table, level: float) -> tuple[Floats, Floats]:
    if solution.basis == "sandwich":
        raise ModelError(
            "An interval for a new observation takes the model to be true, which sandwich errors "
            "do not. Ask the fit from before `robust()`."
        )
    solution = at_maximum(solution)
    model = solution.simplest.problem.model
    if model.noise and model.noise.is_complex:
        raise ModelError("Complex values have no order, so a new one has no interval.")
    if solution.verdict.status == "boundary" and not solution.triangle.any():
        raise FitError(
            f"Samples from this fit would not show its uncertainty. {solution.verdict.remarks} "
            "`ci` gives the range of the parameters."
        )
    refits = list(_refits(solution))
    fitted = _arguments(model, solution.simplest.theta[None], table)
    _, rows, which = np.unique(fitted[:, 0], axis=1, return_index=True, return_inverse=True)
    step = _BLOCK // sum(len(thetas) for _, thetas in refits)

    def ends_of(part: np.ndarray) -> list[Floats]:
        own = table.take(part)
        others = [(each, _arguments(each, thetas, own)) for each, thetas in refits]
        end = partial(_end, model, fitted[..., part], others, allowed=(1 - level) / 2)
        return in_parallel(end, (0, 1))

    ends = in_parallel(ends_of, np.split(rows, range(step, len(rows), step)))
    low, high = np.concatenate(ends, axis=1)[:, which.ravel()]
    return low, high


def _refits(solution: Solution) -> Iterator[tuple[Model, Floats]]:
    """The replicates' estimates, under each model that some came down to."""
    whole = solution.problem.model
    if solution.problem.request.is_fixed.all():
        yield whole, solution.theta[None]
        return
    kinds: dict[float, Model] = {}

    def tagged(solutions: Solutions) -> Floats:
        own = [verdict.limit or whole for verdict in solutions.verdicts]
        kinds.update({float(id(each)): each for each in own})
        return np.column_stack([[float(id(each)) for each in own], solutions.theta])

    # The noise in the coverage falls with the rows as well as with the replicates.
    count = int(np.clip(1e5 / solution.problem.sizes[0], 40, 2000))
    found, _ = Replicates(solution).measure(tagged, count, seed=0)
    for tag in dict.fromkeys(found[:, 0].tolist()):
        yield kinds[tag], found[found[:, 0] == tag, 1:][:, positions(whole, kinds[tag])]


@lru_cache(maxsize=64)
def _formulas(model: Model) -> tuple[dict[Expr, Expr], Expr, list[Expr]]:
    """Columns for the arguments, the quantile, and the chances of up to a value and above it."""
    slots: dict[Expr, Expr] = {}
    law = population(model).map(
        lambda x: slots.setdefault(x, column(("argument", len(slots)))) if x.inputs else x
    )
    tails = law.log_at_most(_VALUE), law.log_above(_VALUE)
    return slots, law.quantile(_BELOW, _ABOVE), [*map(exp, tails)]


def _arguments(model: Model, thetas: Floats, table: Table) -> Floats:
    """An array of (arguments, estimates, rows)."""
    formulas, values = list(_formulas(model)[0]), Values(model, table)
    return np.stack([values.formulas(formulas, theta) for theta in thetas], axis=1)


def _quantiles(model: Model, arguments: Floats, side: int, tail: Floats) -> Floats:
    slots, quantile, _ = _formulas(model)
    inputs = dict(zip(slots.values(), arguments, strict=True))
    outer, inner = (_ABOVE, _BELOW) if side else (_BELOW, _ABOVE)
    return evaluate([quantile], inputs | {outer: tail[None], inner: 1 - tail[None]})[0]


def _end(
    model: Model, fitted: Floats, refits: list[tuple[Model, Floats]], side: int, allowed: float
) -> Floats:
    from scipy.special import ndtr

    slots, _, tails = _formulas(model)
    inputs = dict(zip(slots.values(), fitted, strict=True))
    deviate = np.full(fitted.shape[-1], _DEEPEST)
    for step in 2 * _DEEPEST / 2.0 ** np.arange(1, _HALVINGS + 2):
        tail = ndtr(step - deviate)
        cuts = np.concatenate([_quantiles(*each, side, tail) for each in refits])
        cuts -= model.distribution.discrete and not side  # a count on the end is no miss
        missed = evaluate(tails, inputs | {_VALUE: cuts})[side]
        known = ~np.isnan(missed)  # a refit's arguments may be out of range in a far row
        is_enough = np.where(known, missed, 1).mean(axis=0) <= allowed
        deviate = np.where(is_enough, deviate - step, deviate)
    end = _quantiles(model, fitted, side, ndtr(-deviate))[0]
    if (deviate == _DEEPEST).any() or np.isnan(end).any():
        raise FitError(
            "No quantile of the fit is far enough out to hold a new value this often: the "
            "estimates are too uncertain. Ask for a lower `level`, or for rows nearer the data."
        )
    return end
