"""A model's log-likelihood and its derivatives, compiled."""

from functools import lru_cache

from ..model import Model
from .compiled import Likelihood
from .memory import remembered
from .predictors import Predictors
from .wide import WideLikelihood

__all__ = ["Likelihood", "WideLikelihood", "likelihood_of", "remembered", "wide_likelihood_of"]

#: Beyond this many parameters, a Hessian's sums no longer fit the processor's registers.
_MOST_FUSED = 10


@lru_cache(maxsize=256)
def likelihood_of(model: Model, weighted: bool) -> Likelihood:
    if model.factors or (len(model.parameters) > _MOST_FUSED and Predictors(model).terms):
        return wide_likelihood_of(model, weighted)
    return Likelihood(model, weighted)


@lru_cache(maxsize=64)
def wide_likelihood_of(model: Model, weighted: bool) -> WideLikelihood:
    return WideLikelihood(model, weighted)
