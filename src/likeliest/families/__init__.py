"""Distributions as declarations. Importing a module lists its families in `FAMILIES`."""

from . import (  # noqa: F401
    bounded,
    com_poisson,
    counts,
    extremes,
    generalized,
    lifetimes,
    noise,
    positive,
    real,
    signals,
    skewed,
    thresholds,
)
from .distribution import Argument, Distribution, Edge, Irregularity, Start
from .domains import Domain, Support
from .family import FAMILIES, Family
from .sample import Sample

__all__ = [
    "FAMILIES", "Argument", "Distribution", "Domain", "Edge", "Family", "Irregularity", "Sample",
    "Start", "Support",
]  # fmt: skip
