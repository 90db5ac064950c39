"""A model's two kernels: a survey of the data, and the log-likelihood with its derivatives."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..expression import (
    ONE,
    ZERO,
    Expr,
    add_up,
    substitute,
    total,
    walk,
)
from ..expression.build import written_out
from ..expression.tree import COLUMN, LOOP
from ..families import Sample, Start
from ..kernel import Floats, Program
from ..model import Model, Values
from ..model.checks import all_hold, presence_checks, value_checks
from ..model.leaves import WEIGHT
from ..solver import Indices, Kernel, Rows
from .chain import EXACT, inner_formulas, nonlinear_variables
from .jets import Statistics, sample_jet
from .kinks import SOFTNESS, corners
from .row import has_barrier
from .starts import bounds, given, parameter_starts, usable_rows, with_room


class Likelihood:
    """For a model with a few parameters, whose derivatives are all summed in one loop.

    A survey has one row for each sample: the statistics, the lower and the upper bounds, the
    starts, the sum of the weights, and the number of rows at fault. The kernel's inputs are the
    parameters, `EXACT` and the statistics.
    """

    #: The relative error of its Hessian, which no smaller pivot can be told from.
    roughness = 0.0
    #: How many parameters from `widest_factor` on have no entries between them in a climb.
    apart = 0

    def __init__(self, model: Model, weighted: bool) -> None:
        self.model, self.weighted = model, weighted
        self.sample = Sample(WEIGHT if weighted else ONE)
        self.width = len(model.parameters)
        #: The model that starts are made for.
        self.scalar_model = self._scalar_model()
        self.row = self.scalar_model.response.log_likelihood(self.scalar_model.distribution)
        self._corners = corners(self.scalar_model, self.row, list(self.scalar_model.positions))
        own_row = model.response.log_likelihood(model.distribution)
        self.is_kinked = bool(corners(model, own_row, list(model.positions))) or has_barrier(model)
        self.statistics: Statistics = {SOFTNESS: ZERO} if self.is_kinked else {}
        self.columns: list[Expr] = []
        self.kernel = self._compile()

    @cached_property
    def caches(self) -> dict[object, Callable[..., Any]]:
        """For `remembered`."""
        return {}

    def with_kernel(self, kernel: Kernel) -> Self:
        other = copy(self)
        other.kernel, other.apart, other.caches = kernel, 0, {}
        return other

    @property
    def climbing_kernel(self) -> Kernel:
        """As `kernel`, without the entries between the parameters that are `apart`."""
        return self.kernel

    def _scalar_model(self) -> Model:
        return self.model

    def _compile(self) -> Kernel:
        outputs = sample_jet(self.model, self.row, self.sample, self.statistics)
        self._note_columns([*outputs, *self.statistics.values()])
        moving = [*(each.leaf for each in self.model.parameters), EXACT]
        return Program(outputs, [*moving, *self.statistics], self.columns, moving)

    def _note_columns(self, formulas: Sequence[Expr]) -> None:
        """Every kernel of a likelihood reads the same columns, so they share one table."""
        model = self.scalar_model
        used = [*formulas, self._faults, self.row, *self._guesses_as_list, *model.formulas]
        self.columns = [node for node in walk(used) if node.op is COLUMN]

    @property
    def _faults(self) -> Expr:
        model, weight = self.scalar_model, self.sample.weight
        present, possible = all_hold([*presence_checks(model)]), all_hold([*value_checks(model)])
        if self.weighted:
            return total(
                ~(present & (weight >= 0) & (weight < math.inf) & (possible | (weight <= 0)))
            )
        return total(~(present & possible))

    @cached_property
    def guesses(self) -> list[Start]:
        model = self.scalar_model
        sample = usable_rows(model, self.sample)
        guesses = model.distribution.starts(model.response.typical, sample)
        return with_room(model, guesses, sample) if has_barrier(self.model) else guesses

    @property
    def _guesses_as_list(self) -> list[Expr]:
        return [x for each in self.guesses for x in each.values() if isinstance(x, Expr)]

    @cached_property
    def _bounds(self) -> tuple[list[Expr], list[Expr]]:
        return bounds(self.scalar_model, self.sample)

    def start_formulas(self, guesses: Start) -> list[Expr]:
        sample = usable_rows(self.scalar_model, self.sample)
        return parameter_starts(self.scalar_model, guesses, sample, self._bounds)

    def program(self, outputs: Sequence[Expr], extra: Sequence[Expr] = ()) -> Program:
        """A kernel on the same columns, whose inputs are the given values and then `extra`."""
        return Program(outputs, [*map(given, self.scalar_model.parameters), *extra], self.columns)

    def _survey(self, guesses: Sequence[Start]) -> Program:
        starts = [self.start_formulas(each) for each in guesses]
        statistics = dict(self.statistics)
        if self.is_kinked:
            sizes = add_up(map(abs, self._corners.values())) if self._corners else ONE
            first = self.start_formulas(self.guesses[0])
            at_start = dict(
                zip((each.leaf for each in self.scalar_model.parameters), first, strict=True)
            )
            statistics[SOFTNESS] = self.sample.mean(substitute([sizes], at_start)[0])
        flat = [value for start in starts for value in start]
        lows, highs = self._bounds
        return self.program(
            [
                *statistics.values(),
                *lows,
                *highs,
                *flat,
                self.sample.size,
                self._faults + (self.sample.size <= 0),
            ]
        )

    @cached_property
    def _with_starts(self) -> Program:
        return self._survey(self.guesses)

    @cached_property
    def _without_starts(self) -> Program:
        return self._survey([])

    def survey(self, rows: Rows, values: Floats, with_starts: bool) -> Floats:
        """`values` holds each parameter's start or fixed value, or NaN."""
        return rows.run(self._with_starts if with_starts else self._without_starts, values)

    def scalar_values(self, values: Floats) -> Floats:
        """Values of the parameters, as those of the scalar model."""
        return values

    def widened(self, starts: Floats, values: Floats) -> Floats:
        """Starts of the scalar model, as ours."""
        return starts

    def rows(self, values: Values, weights: Floats | None, spans: Indices) -> Rows:
        return Rows(self.read(values, weights), spans)

    def read(self, values: Values, weights: Floats | None) -> list[Floats]:
        """The numbers of the columns."""
        return [
            weights if leaf is WEIGHT and weights is not None else values.column(leaf.value)
            for leaf in self.columns
        ]

    @cached_property
    def nonlinear(self) -> np.ndarray:
        """For each parameter, whether it shapes a curve, and may so give it several maxima."""
        leaves = list(dict.fromkeys(each.leaf for each in self.model.parameters))
        curved = nonlinear_variables(inner_formulas(self.model, leaves), leaves)
        return np.array([each.leaf in curved for each in self.model.parameters], bool)

    @cached_property
    def work(self) -> int:
        """Roughly how many operations a row takes in one pass."""
        nodes = walk([self.row], written_out)
        return self.width**2 + sum(100 if x.op is LOOP else x.per_row for x in nodes)

    @cached_property
    def widest_factor(self) -> int:
        """Where the factor with the most levels begins among the parameters; 0 with none."""
        levels = Counter(each.leaf for each in self.model.parameters)
        return next((self.model.positions[leaf] for leaf, _ in levels.most_common(1)), 0)

    @cached_property
    def in_curve(self) -> np.ndarray:
        """For each parameter, whether it is in an argument that varies by row."""
        by_row = [each.value for each in self.model.distribution.arguments if each.value.per_row]
        inputs = {leaf for value in by_row for leaf in value.inputs}
        return np.array([each.leaf in inputs for each in self.model.parameters], bool)

    @cached_property
    def is_curved(self) -> bool:
        return bool(self.nonlinear.any())

    @cached_property
    def scanned(self) -> np.ndarray:
        """For each parameter, whether it tells the family's starts apart."""
        distribution = self.model.distribution
        values = [
            each.value for each in distribution.arguments if each.name in distribution.scanned
        ]
        return np.array(
            [any(each.leaf in value.inputs for value in values) for each in self.model.parameters],
            bool,
        )
