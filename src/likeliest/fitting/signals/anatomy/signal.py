"""A formula as a background plus tones and pulses, and the roles of its parameters."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from ....expression import Expr
from ....model import Model
from .components import Component, Pulse
from .tone import Tone


@dataclass(frozen=True, eq=False)
class Signal:
    """A formula in one of a model's arguments: a background plus components."""

    model: Model
    formula: Expr
    background: Expr
    components: tuple[Component, ...]
    is_free: np.ndarray

    @cached_property
    def is_complex(self) -> bool:
        return bool(self.model.noise and self.model.noise.is_complex)

    @cached_property
    def free(self) -> list[Expr]:
        return free_leaves(self.model, self.is_free)

    @cached_property
    def tones(self) -> list[Tone]:
        return [each for each in self.components if isinstance(each, Tone)]

    @cached_property
    def pulses(self) -> list[Pulse]:
        return [each for each in self.components if isinstance(each, Pulse)]

    @cached_property
    def sought(self) -> np.ndarray:
        """For each parameter, whether it is a frequency or a location."""
        knobs = [knob for each in self.components for knob in each.knobs]
        leaves = [knob.leaf for knob in knobs if knob.kind in ("location", "sweep", "depth")]
        return self.flags([*leaves, *(tone.frequency for tone in self.tones)])

    @cached_property
    def is_width(self) -> np.ndarray:
        return self.flags([knob.leaf for each in self.components for knob in each.widths])

    @cached_property
    def covered(self) -> np.ndarray:
        """For each parameter, whether the scan tries all that it can do to a tone's angle."""
        rates = (x for tone in self.tones if tone.frequency is not None for x in tone.rate.inputs)
        return self.sought | self.flags([x for x in rates if not x.per_row])

    def flags(self, leaves: list[Expr | None]) -> np.ndarray:
        return np.array([each.leaf in leaves for each in self.model.parameters], bool)


def free_leaves(model: Model, is_free: np.ndarray) -> list[Expr]:
    """A factor is listed once for all its levels."""
    return list(dict.fromkeys(each.leaf for each in compress(model.parameters, is_free)))
