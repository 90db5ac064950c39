"""The search for the maximum: starts, edges, and the diagnosis when there is none."""

from .entry import fit_table, solve_one
from .problem import Problem
from .search import solve
from .solutions import Solution, Solutions, Verdict

__all__ = [
    "Problem",
    "Solution",
    "Solutions",
    "Verdict",
    "fit_table",
    "solve",
    "solve_one",
]
