"""Functions of the parameters, with their derivatives, for many values at once."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from ...errors import ModelError
from ...expression import Derivative, Expr, primitive, substitute, symbol
from ...expression.tree import SYMBOL
from ...fitting.climbs import unpacked
from ...kernel import Floats
from ...model import Model
from ...model.custom import customs
from ...model.normalisation import check_tails
from ...model.template import each_of, template
from ...solver.pipeline import Pipeline
from .long_sums import jet_kernel
from .reading import Given, Reading, Settings, read, settings_for
from .routines import linked
from .saturation import Link, margin_of, saturates, unwrapped


def compiled(model: Model, text: str, given: Given = None) -> "Quantity":
    """The same object for the same model, text and covariates."""
    reading = read(model, text)
    return _quantity(model, reading, settings_for(model, text, reading.columns, given))


def compiled_at_limit(whole: "Quantity", simpler: Model, limits: Mapping[str, float]) -> "Quantity":
    """With some parameters at their limits, as a function of those that the simpler model keeps."""
    held = ((symbol(name), _unfolded(value)) for name, value in limits.items())
    return _quantity(simpler, whole.reading, whole.settings, tuple(held))


@primitive()
def _unfolded(number: Expr) -> Expr:
    """Keeps a product of 0 and infinity from being taken for 0."""
    return number


class Quantity:
    """Its methods take `thetas`, an array with all of the model's parameters in each row."""

    def __init__(
        self, model: Model, reading: Reading, settings: Settings, limits: Settings = ()
    ) -> None:
        self._model, self.reading, self.settings = model, reading, settings
        self.text, self.is_stepped = reading.text, reading.is_stepped
        (formula,) = substitute(substitute([reading.formula], dict(settings)), dict(limits))
        self.formula, self._symbols = formula, [*map(symbol, model.names)]
        #: The positions of the parameters that it uses.
        self.used = np.flatnonzero([each in formula.inputs for each in self._symbols])
        #: If it is just a parameter, its position.
        self.position = int(self.used[0]) if formula.op is SYMBOL else None
        self._variables = [self._symbols[k] for k in self.used]
        self._customs = customs(model.distribution) if reading.calls else []

    @property
    def is_costly(self) -> bool:
        """A moment of a written density takes milliseconds, in a fine integral."""
        return bool(self._customs and self.reading.calls & {"mean", "std"})

    @cached_property
    def saturates(self) -> bool:
        """Whether some part of it can level off or overflow, and so lose its slope."""
        return saturates(self.formula)

    def has_levelled(self, values: Floats | float, is_fixed: np.ndarray) -> np.ndarray:
        """Whether a value that does not move may be one to which a tail or the like is rounded."""
        can_level = self.saturates and not is_fixed[self.used].all()
        return can_level & np.isin(np.abs(values), (0, 1, np.inf))

    @cached_property
    def core(self) -> "tuple[Quantity, Link] | None":
        """What it is a monotone function of, on a scale that keeps its slope; and that function."""
        found = unwrapped(self.formula)
        return found and (self._part(found[0]), found[1])

    @cached_property
    def margin(self) -> "Quantity | None":
        """For the core of `cdf(x)` or `sf(x)`, how far inside the support x lies."""
        formula = margin_of(self.formula)
        return None if formula is None else self._part(formula)

    def _part(self, formula: Expr) -> "Quantity":
        return Quantity(self._model, replace(self.reading, formula=formula, sole_call=None), ())

    @cached_property
    def _value_kernel(self) -> Pipeline:
        return linked([self.formula], self._symbols)

    @cached_property
    def _gradient_kernel(self) -> Pipeline:
        slopes = (Derivative(each)(self.formula) for each in self._variables)
        return linked([self.formula, *slopes], self._symbols)

    @cached_property
    def kernel(self) -> Pipeline:
        """From all the parameters to the packed jet by those that it uses."""
        return jet_kernel(self.formula, self._variables, self._symbols)

    def values(self, thetas: Floats) -> Floats:
        return self._value_kernel(thetas)[:, 0]

    def gradients(self, thetas: Floats) -> tuple[Floats, Floats]:
        """Arrays of (rows,) and (rows, used)."""
        if self.position is not None:
            return thetas[:, self.position], np.ones((len(thetas), 1))
        out = self._gradient_kernel(thetas)
        return out[:, 0], out[:, 1:]

    def jets(self, thetas: Floats) -> tuple[Floats, Floats, Floats]:
        """Values, gradients by all the parameters, and Hessians by those that it uses."""
        gradient, size = np.zeros(thetas.shape), len(self.used)
        if self.position is not None:
            gradient[:, self.position] = 1
            return thetas[:, self.position], gradient, np.zeros((len(thetas), 1, 1))
        out = self.kernel(thetas)
        gradient[:, self.used] = out[:, 1 : 1 + size]
        return out[:, 0], gradient, unpacked(out[:, 1 + size :], size)

    def at(self, theta: Floats) -> tuple[float, Floats]:
        """The value and the gradient by all the parameters. A NaN value is an error."""
        for distribution, slots in map(template, self._customs):
            arguments = substitute(slots.formulas.values(), dict(self.settings))
            found = each_of(arguments, dict(zip(self._symbols, theta, strict=True)))
            filled = zip(slots.formulas, found, strict=True)
            check_tails(distribution, {slot: x[None] if slot.per_row else x for slot, x in filled})
        (value,), (slopes,) = self.gradients(theta[None])
        if math.isnan(value):
            reason = "it is not a number there"
            if self.reading.calls & {"mean", "std"}:
                reason = "the tails are too heavy for such a moment, or it cannot be integrated"
            raise ModelError(f"`{self.text}` does not exist at these parameters: {reason}.")
        gradient = np.zeros(len(theta))
        gradient[self.used] = slopes
        return float(value), gradient


_quantity = lru_cache(maxsize=256)(Quantity)
