"""Simulation studies: how estimators behave at given sample sizes, beside what theory promises."""

from .plan import MLE, Case, Options, Target, plan
from .run import Outcome, run
from .summary import Row, rows_of
from .verdicts import verdicts_of

__all__ = [
    "MLE", "Case", "Options", "Outcome", "Row", "Target", "plan", "rows_of", "run", "verdicts_of",
]  # fmt: skip
