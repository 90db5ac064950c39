"""What the user asked for besides the model and the data, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Real

import numpy as np

from ..errors import ModelError
from ..kernel import Floats
from ..model import Model


@dataclass(frozen=True, eq=False)
class Request:
    #: For each parameter: its start or its fixed value, or NaN.
    values: Floats
    is_fixed: np.ndarray
    #: The levels of factors that are held at 0 without the user's asking.
    references: tuple[str, ...] = ()
    #: How many rows were left out for their missing values.
    dropped: int = 0
    weights_name: str = "`weights`"

    @cached_property
    def is_unknown(self) -> np.ndarray:
        return np.isnan(self.values)

    @cached_property
    def fixes_any(self) -> bool:
        return bool(np.count_nonzero(self.is_fixed))

    @property
    def has_start(self) -> np.ndarray:
        return ~np.isnan(self.values) & ~self.is_fixed

    def for_model(self, model: Model, other: Model) -> "Request":
        """The same for a model with some of the parameters. Only fixed values carry over."""
        if not self.fixes_any:
            return _plain(other)
        own = [model.names.index(name) for name in other.names]
        values = np.where(self.is_fixed, self.values, np.nan)
        return Request(values[own], self.is_fixed[own], self.references)


def request_for(
    model: Model, start: Mapping[str, float] | None, fixed: Mapping[str, float] | None
) -> Request:
    if start is None and fixed is None:
        return _plain(model)
    values, is_fixed = np.full(len(model.names), np.nan), np.zeros(len(model.names), bool)
    for role, chosen in (("`start`", start), ("`fixed`", fixed)):
        if not (chosen is None or isinstance(chosen, (dict, Mapping))):
            raise ModelError(f"{role} must be a dict from parameter names to numbers.")
        for name, value in (chosen or {}).items():
            position = model.position(name, role)
            parameter = model.parameters[position]
            if not isinstance(value, (float, int, Real)) or not parameter.allows(value):
                raise ModelError(
                    f"{role} gives `{name}` the value {value!r}, but it must be {parameter.range}."
                )
            values[position], is_fixed[position] = value, role == "`fixed`"
    references = model.reference_levels(fixed or ()) if model.factors else []
    for name in references:
        values[model.names.index(name)], is_fixed[model.names.index(name)] = 0, True
    return _interned(values.tobytes(), is_fixed.tobytes(), tuple(references))


@lru_cache(maxsize=256)
def _interned(values: bytes, is_fixed: bytes, references: tuple[str, ...]) -> Request:
    """Equal requests are one object, so that what follows from one is worked out once."""
    return Request(np.frombuffer(values), np.frombuffer(is_fixed, bool), references)


@lru_cache(maxsize=256)
def _plain(model: Model) -> Request:
    return request_for(model, {}, {})
