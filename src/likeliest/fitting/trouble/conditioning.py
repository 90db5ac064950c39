"""A second try at a regression whose columns are nearly parallel, such as time stamps and 1."""

from collections import Counter

import numpy as np

from ...expression import ONE
from ...likelihood import wide_likelihood_of
from ...likelihood.kinks import has_tangled_corners
from ...likelihood.predictors import Predictors
from ..climbs import Climbs, packed, unpacked
from ..problem import Problem, Turn
from ..smoothing import ascend


def climb_orthogonalised(problem: Problem) -> Climbs | None:
    """Fit one sample on columns at right angles to each other, and carry the result back."""
    model = problem.model
    is_series = model.noise and model.noise.is_series
    if is_series or not model.covariates or not Predictors(model).terms:
        return None
    if has_tangled_corners(model):  # their errors come from the table's own columns
        return None
    likelihood = wide_likelihood_of(model, problem.likelihood.weighted)
    problem, predictors = problem.alone(0, likelihood).with_starts(), likelihood.predictors
    uses = Counter([term.leaf for terms in predictors.terms.values() for term in terms])
    uses.update(predictors.model.positions.keys())
    is_open = (problem.lower[0] == -np.inf) & (problem.upper[0] == np.inf)
    is_free = problem.lower[0] < problem.upper[0]
    if not np.isfinite(problem.starts).all():
        return None
    columns, back = problem.rows.columns, np.eye(likelihood.width)  # theta = back @ gamma
    turns: list[Turn] = []

    for placeholder, terms in predictors.terms.items():
        dense = [term for term in terms if term.codes is None and term.multiplier is not ONE]
        dense = [x for x in dense if uses[x.leaf] == 1 and is_free[model.positions[x.leaf]]]
        if not dense:
            continue
        own, places = (
            [model.positions[term.leaf] for term in dense],
            [likelihood.multipliers[placeholder, term] for term in dense],
        )
        design, base = (
            np.column_stack([columns[place] for place in places]),
            predictors.base_term(placeholder),
        )
        levels = [k for k, each in enumerate(model.parameters) if each.leaf is base.leaf]
        centres = np.zeros(len(own))
        if base.multiplier is ONE and uses[base.leaf] == 1 and is_open[levels].all():
            centres = design.mean(axis=0)
        turn = np.eye(len(own))
        if is_open[own].all() and len(design) > len(own):
            triangle = np.linalg.qr(design - centres, mode="r")
            if (abs(np.diag(triangle)) <= 1e-14 * np.linalg.norm(design, axis=0)).any():
                return None
            turn = np.linalg.inv(triangle / np.diag(triangle)[:, None])
        turns.append((places, centres, turn))
        back[np.ix_(own, own)], back[np.ix_(levels, own)] = (
            turn,
            back[np.ix_(levels, own)] - centres @ turn,
        )

    turned = problem.turned(turns)
    climbs = ascend(turned, problem.starts @ np.linalg.inv(back).T, likelihood.scanned)
    climbs.theta[:], climbs.stray[:] = climbs.theta @ back.T, climbs.stray @ back.T
    climbs.covariance[:] = packed(back @ unpacked(climbs.covariance, likelihood.width) @ back.T)
    return climbs
