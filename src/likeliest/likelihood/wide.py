"""The likelihood of a model with factors or long linear predictors.

Only the family's part is compiled for the model, so compile time does not grow with its width.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..expression import ONE, Expr, add_up, column, symbol, terms, walk, where
from ..expression.tree import COLUMN
from ..kernel import Floats, Program, address
from ..model import Model, Values
from ..model.leaves import Predictor, unshifted
from ..solver import Kernel, Rows
from ..solver.compiled import wide_kernel
from .chain import EXACT, inner_formulas, row_jet
from .compiled import Likelihood
from .kinks import softened
from .predictors import Predictors, Term
from .row import row_is_valid, support_terms

#: 1 in the rows where a predictor's data is missing or infinite.
_BROKEN = column(("broken",))
_STEADY = symbol(("steady",))


class _WideKernel:
    finish: int | None = None
    sorted_width = 0

    def __init__(
        self,
        row_kernel: Program,
        sizes: Sequence[int],
        terms: Sequence[int],
        first: int,
        apart: int,
    ) -> None:
        """The arguments are in the order of `solver.native.layout`."""
        self._plan = np.array([row_kernel.entry, row_kernel.context, *sizes, first, apart, *terms])
        self._row_kernel = row_kernel
        width, _, _, extras, *_ = sizes
        self.inputs = width + extras
        self.outputs = 1 + width + (width * (width + 1) - apart * (apart - 1)) // 2
        self.context, self.entry = address(self._plan), wide_kernel()
        self.stages = [self.entry]
        self.combinations = [np.zeros(self.outputs, np.int64)]


class WideLikelihood(Likelihood):
    def _scalar_model(self) -> Model:
        self.predictors = Predictors(self.model)
        return self.predictors.scalar_model

    @property
    def _faults(self) -> Expr:
        return super()._faults + self.sample.maximum(_BROKEN)

    def _compile(self) -> Kernel:
        model, positions = self.predictors.model, self.model.positions
        row = model.response.log_likelihood(model.distribution)
        leaves = [node for node in walk([row]) if node.op is COLUMN]
        placeholders = [x for x in leaves if isinstance(unshifted(x.value), Predictor)]
        scalars = [each.leaf for each in model.parameters]
        slots = [*scalars, *placeholders]
        self._note_columns([*(x for x in leaves if x not in placeholders), self.sample.weight])

        #: For each term of a predictor that has a multiplier, that column's position.
        self.multipliers: dict[tuple[Expr, Term], int] = {}
        plan = [entry for k, leaf in enumerate(scalars) for entry in (k, positions[leaf], -1, -1)]
        for slot, placeholder in enumerate(placeholders, len(scalars)):
            for term in self.predictors.terms_of(placeholder):
                multiplier = codes = -1
                if term.multiplier is not ONE:
                    self.multipliers[placeholder, term] = multiplier = self._added(term.multiplier)
                if term.codes is not None:
                    codes = self._added(term.codes)
                plan += [slot, positions[term.leaf], multiplier, codes]

        # What no parameter changes is summed once. Each row then adds its mean.
        steady = [x for x in terms(row) if x.per_row and x.inputs.isdisjoint(slots)]
        if steady:
            self.statistics[_STEADY] = self.sample.mean(add_up(steady))
            row = add_up([_STEADY, *(x for x in terms(row) if x not in steady)])
        soft_row, *inner = softened(model, [row, *inner_formulas(model, slots)], row, slots)
        outputs = row_jet(soft_row + support_terms(model, None)[0], slots, inner)
        outputs[0] += where(row_is_valid(model), 0, math.nan)
        if self.weighted:
            outputs = [where(self.sample.weight > 0, self.sample.weight * x, 0) for x in outputs]
        extras = [EXACT, *self.statistics]
        kernel = Program(outputs, [*scalars, *extras], [*self.columns, *placeholders])
        sizes = self.width, len(scalars), len(slots), len(extras), len(self.columns), len(plan) // 4
        self.apart = self._levels_apart(placeholders)
        self._sparse = _WideKernel(kernel, sizes, plan, self.widest_factor, self.apart)
        return _WideKernel(kernel, sizes, plan, 0, 0)

    def _levels_apart(self, placeholders: Sequence[Expr]) -> int:
        """Those of the widest factor, unless a row meets two of them, as in a series."""
        leaf = self.model.parameters[self.widest_factor].leaf
        found = [term for each in placeholders for term in self.predictors.terms_of(each)]
        if len({term.codes for term in found if term.leaf is leaf}) != 1:
            return 0
        return sum(each.leaf is leaf for each in self.model.parameters)

    @property
    def climbing_kernel(self) -> Kernel:
        return self._sparse if self.apart else self.kernel

    def _added(self, formula: Expr) -> int:
        """A column of its own for a term, which only the chain rule reads."""
        self.columns.append(column(("term", len(self.columns), formula)))
        return len(self.columns) - 1

    @np.errstate(all="ignore")
    def read(self, values: Values, weights: Floats | None) -> list[Floats]:
        broken, columns = np.zeros(values.table.rows), []

        def checked(numbers: Floats) -> Floats:
            if math.isfinite(np.add.reduce(numbers)):
                return numbers
            broken[~np.isfinite(numbers)] = 1
            return np.nan_to_num(numbers, posinf=0, neginf=0)  # a code is an index

        for leaf in self.columns:
            if isinstance(leaf.value, tuple) and leaf.value[0] == "term":
                formula = leaf.value[2]
                for each in formula.inputs if formula.args else ():
                    checked(values.column(each.value))
                columns.append(checked(values.column(formula)))
            elif leaf is self.sample.weight and weights is not None:
                columns.append(weights)
            else:
                columns.append(broken if leaf is _BROKEN else values.column(leaf.value))
        return columns

    def survey(self, rows: Rows, values: Floats, with_starts: bool) -> Floats:
        narrow, extras = self.scalar_model, len(self.statistics)
        own = super().survey(rows, self.scalar_values(values), with_starts)
        blocks = own[:, extras:-2].reshape(len(own), -1, len(narrow.parameters))
        limits, (shared, mine) = np.tile(self._limits[1:], (len(own), 1, 1)), self._shared
        limits[..., mine] = blocks[:, :2, shared]
        starts = self.widened(blocks[:, 2:], values)
        parts = (
            own[:, :extras],
            limits.reshape(len(own), -1),
            starts.reshape(len(own), -1),
            own[:, -2:],
        )
        return np.concatenate(parts, axis=1)

    @cached_property
    def _limits(self) -> Floats:
        """By parameter: the low end of its domain, that of the search, and the high end."""
        return np.array(
            [(x.low, max(x.low, x.search_above), x.high) for x in self.model.parameters]
        ).T

    @cached_property
    def _intercepts(self) -> list[tuple[int, list[int], bool]]:
        """For each predictor: its stand-in, the parameters of its base term, and if it is bare."""
        found, parameters = [], self.model.parameters
        for placeholder in self.predictors.terms:
            term = self.predictors.base_term(placeholder)
            stand_in = self.scalar_model.positions[self.predictors.stand_in(placeholder)]
            levels = [k for k, each in enumerate(parameters) if each.leaf is term.leaf]
            found.append((stand_in, levels, term.multiplier is ONE))
        return found

    @cached_property
    def _shared(self) -> tuple[list[int], list[int]]:
        """The positions of the scalar parameters, in the scalar model and in ours."""
        both = [leaf for leaf in self.scalar_model.positions if leaf in self.model.positions]
        return [self.scalar_model.positions[x] for x in both], [
            self.model.positions[x] for x in both
        ]

    def scalar_values(self, values: Floats) -> Floats:
        shared, mine = self._shared
        narrow = np.full(len(self.scalar_model.parameters), np.nan)
        narrow[shared] = values[mine]
        return narrow

    def widened(self, starts: Floats, values: Floats) -> Floats:
        """Each predictor's start goes to its intercept. Its other coefficients begin at 0."""
        wide = np.zeros((*starts.shape[:-1], self.width))
        for stand_in, levels, is_bare in self._intercepts:
            level = starts[..., stand_in, None]
            wide[..., levels] = level if is_bare else 1e-3 * np.sign(level)
        shared, mine = self._shared
        wide[..., mine] = starts[..., shared]
        wide = np.where(np.isnan(values), wide, values)
        low, _, high = self._limits
        gap = np.minimum(0.01, (high - low) / 4)
        return np.where(wide <= low, low + gap, np.where(wide >= high, high - gap, wide))
