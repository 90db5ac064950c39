"""True values, covariates and data that suit a model of which nothing else is known."""

import math
from dataclasses import replace

import numpy as np

from ..data import Table, as_table
from ..errors import Error
from ..expression import Expr, tree, walk
from ..inference.sampling.draws import Sampler
from ..inference.simulate import Simulator
from ..inference.truth import Truth, check_rows
from ..model import Model, Parameter, Response
from ..model.leaves import Matches, source, sources
from ..special.complex import real_and_imaginary
from .problem import Problem

ROWS = 60
#: So many attempts in a row differ in the signs of the values, and not in their sizes.
WANTED = 4


def sample_for(problem: Problem, attempt: int) -> tuple[np.ndarray, dict[str, np.ndarray], Table]:
    """The true values, the design, and the whole sample. Each attempt gives others."""
    model, rng = problem.model, np.random.default_rng(attempt)
    symbols = list(problem.parameters)
    signs = [(-1) ** (attempt >> (k % 2) & 1) for k in range(len(symbols))]
    theta = np.array([
        _typical(each, 1 if symbol.is_positive else sign, rng) * _reach(model, each, attempt)
        for symbol, each, sign in zip(symbols, model.parameters, signs, strict=True)
    ])  # fmt: skip
    theta[np.isin(model.names, problem.references)] = 0
    given = [name for name in model.columns if name not in _drawn_columns(model)]
    design = {name: _column(model, name, attempt, rng) for name in given}
    return theta, design, as_table(design | _responses(model, theta, design, rng))


def _typical(parameter: Parameter, sign: int, rng: np.random.Generator) -> float:
    low, high = parameter.low, parameter.high
    if math.isfinite(high - low):
        return low + (high - low) * rng.uniform(0.2, 0.8)
    size = rng.uniform(0.6, 2.5)
    return low + size if math.isfinite(low) else high - size if math.isfinite(high) else sign * size


def _reach(model: Model, parameter: Parameter, attempt: int) -> float:
    """Later attempts shrink the values, or stretch them to the size of the model's numbers."""
    turn = attempt // WANTED % 3
    if not turn or not {parameter.low, parameter.high} <= {0, math.inf, -math.inf}:
        return 1
    return 0.25 if turn == 1 else max([3.0, *map(abs, _numbers(model.formulas))])


def _numbers(formulas: list[Expr]) -> list[float]:
    found = (each.value for each in walk(formulas) if each.op is tree.NUMBER)
    return [value for value in found if math.isfinite(value)]


def _drawn_columns(model: Model) -> list[str]:
    response = model.response
    names = [name for name in sources(walk([response.recorded])) if name not in model.covariates]
    if response.kind == "interval":
        return list(sources(walk(response.formulas)))
    return names if model.noise and model.noise.is_complex else names[:1]


def _column(model: Model, name: str, attempt: int, rng: np.random.Generator) -> np.ndarray:
    """Values that suit what the model does with a column."""

    def reads_it(formula: Expr | None) -> bool:
        return formula is not None and name in map(source, formula.inputs)

    if name in model.levels:
        cells = rng.permutation(np.resize(model.levels[name], ROWS))
        is_text = tuple(as_table({name: cells}).levels(name)[0]) == model.levels[name]
        return cells if is_text else cells.astype(float)  # numbers have another order
    keys = (leaf.value for leaf in model.leaves if source(leaf) == name)
    if labels := [key.label for key in keys if isinstance(key, Matches)]:
        return rng.choice([*labels, f"not {' or '.join(labels)}"], ROWS)
    if any(each.domain.given and reads_it(each.value) for each in model.distribution.arguments):
        return rng.integers(3, 12, ROWS).astype(float)
    tests = [each for each in walk(model.formulas) if each.op in tree.CONDITIONS and reads_it(each)]
    if marks := _numbers(tests):
        return rng.choice(marks, ROWS) + rng.integers(-1, 2, ROWS)
    if reads_it(model.response.flag):
        return rng.integers(0, 2, ROWS).astype(float)
    return rng.uniform(0.1, 2, ROWS) * (1, 0.3, 5)[attempt // (2 * WANTED) % 3]


def _responses(
    model: Model, theta: np.ndarray, design: dict[str, np.ndarray], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    names, response = _drawn_columns(model), model.response
    table = as_table(design | dict.fromkeys(names, np.full(ROWS, np.nan)))
    check_rows(model, theta, table)
    if len(names) == 1:
        # Any flags make a valid sample, so they stay as the design has them.
        plain = (
            model
            if response.flag is None
            else replace(model, response=Response("exact", response.recorded))
        )
        simulator = Simulator(Truth(plain, theta, table, np.ones(len(theta), bool), tuple(names)))
        return {names[0]: simulator.draw(rng, 1)[0]}
    (x,) = Sampler(model, theta, table).draw(rng, 1)
    if response.kind == "interval":
        columns, values = response.formulas, [x, x + rng.integers(0, 2, ROWS)]
    else:
        columns, values = list(real_and_imaginary(response.recorded)), [x.real, x.imag]
    if any(each.op is not tree.COLUMN for each in columns):
        raise Error("A response that is made from several columns cannot be simulated.")
    return {each.value: value for each, value in zip(columns, values, strict=True)}
