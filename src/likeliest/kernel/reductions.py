"""Sums and extremes over the rows. Each lane keeps its own until the end."""

import math

from ..expression import Expr, column, log1p
from ..expression.elementary import LOG
from ..expression.tree import ADD, LARGEST, LESS, MULTIPLY, SMALLEST, TOTAL, WHERE
from .assembly import LANES, State, Value, real
from .function import Function, Lanes
from .plan import Sweep

_NEUTRAL = {TOTAL: 0.0, SMALLEST: math.inf, LARGEST: -math.inf}


class Reducer:
    """The reductions of one sweep.

    Its state has a vector for each, and then a running product for each sum of logarithms, which
    so costs a multiplication a row. A product joins its sum before it could overflow.
    """

    def __init__(self, code: Function, sweep: Sweep) -> None:
        self._code, self._sweep = code, sweep
        neutral = [_NEUTRAL[each.op] for each in sweep.reductions]
        neutral += [float(each.args[0].op is LOG) for each in sweep.logarithms]
        self.starts = [code.spread(real(each)) for each in neutral]
        code.compute_shared([*sweep.terms, sweep.among])

    def step(self, lanes: Lanes, state: State) -> State:
        code, sweep = self._code, self._sweep
        sums, products = self._split(state)
        terms = dict(zip(sweep.reductions, map(code.compute, sweep.terms), strict=True))
        for each, term in terms.items():
            if each in products:
                factor = code.spread(code.real(term))
                sums[each], products[each] = self._multiply(
                    each, sums[each], products[each], factor
                )
            else:
                sums[each] = self._combine(each, sums[each], term)
        return [*sums.values(), *products.values()]

    def results(self, state: State) -> dict[Expr, Value]:
        code, (sums, products) = self._code, self._split(state)
        for each, product in products.items():
            sums[each] = self._with_log(each, sums[each], product)
        for each in sums:
            for half in (LANES >> shift for shift in range(1, LANES.bit_length())):
                swapped = code.shuffle(sums[each], [lane ^ half for lane in range(LANES)])
                sums[each] = self._combine(each, sums[each], swapped)
        return {each: code.first_lane(lanes) for each, lanes in sums.items()}

    def _split(self, state: State) -> tuple[dict[Expr, Value], dict[Expr, Value]]:
        reductions, logarithms = self._sweep.reductions, self._sweep.logarithms
        return (
            dict(zip(reductions, state, strict=False)),
            dict(zip(logarithms, state[len(reductions) :], strict=True)),
        )

    def _combine(self, reduction: Expr, a: Value, b: Value) -> Value:
        if reduction.op is TOTAL:
            return self._code.apply(ADD, a, b)
        better = self._code.apply(LESS, *((b, a) if reduction.op is SMALLEST else (a, b)))
        return self._code.apply(WHERE, better, b, a)

    def _multiply(self, reduction: Expr, total: Value, product: Value, factor: Value) -> State:
        code = self._code
        grown, least = code.apply(MULTIPLY, product, factor), real(1e-300)
        if reduction.args[0].op is log1p:
            # The product is held less 1, so that small terms keep their digits.
            grown, least = code.apply(ADD, grown, code.apply(ADD, product, factor)), real(-0.75)
        risky = code.compare("ule", factor, least)
        for limit in (code.compare("ule", grown, least), code.compare("uge", grown, real(1e300))):
            risky = code.binary("or", risky, limit)
        return code.rarely(
            code.any(risky),
            lambda: [self._with_log(reduction, total, product), factor],
            lambda: [total, grown],
        )

    def _with_log(self, reduction: Expr, total: Value, product: Value) -> Value:
        stand_in = column(product)
        self._code.known[stand_in] = product
        return self._code.apply(ADD, total, self._code.compute(reduction.args[0].op(stand_in)))
