"""Refusing a study whose figures would mislead."""

import numpy as np

from ..errors import ModelError
from ..fitting import Solutions
from ..fitting.search import choose_among_equals
from ..inference.information.bias import first_order_bias
from ..model.wrappers import Mixture, layers
from .replicate import Experiment


def check(experiment: Experiment) -> None:
    truth = experiment.truth
    has_mixture = any(isinstance(each, Mixture) for each in layers(truth.model.distribution))
    if has_mixture or experiment.likelihood.is_curved:
        _require_usual_form(experiment)
    if experiment.options.bias_corrected and (
        first_order_bias(truth.model, truth.theta, truth.table, truth.free) is None
    ):
        raise ModelError(
            "This model has no first-order bias at these values, so there is none to subtract. "
            "Leave `bias_corrected` out."
        )


def _require_usual_form(experiment: Experiment) -> None:
    """Among equivalent values a fit reports one. Against another, it would seem to be biased."""
    truth = experiment.truth
    sample = experiment.simulator.draw(np.random.default_rng(0), 1)
    usual = Solutions.blank(experiment.pose(sample))
    usual.theta[0] = truth.theta
    choose_among_equals(usual)
    changes = [
        f"`{name}` = {value:.6g}"
        for k, (name, value) in enumerate(zip(truth.model.names, usual.theta[0], strict=True))
        if not np.isclose(experiment.near_truth(value, k), truth.theta[k], rtol=1e-7, atol=1e-12)
    ]
    if changes:
        raise ModelError(
            f"A fit would report this truth in an equivalent form, with {', '.join(changes)}. "
            "Write it so in `at`, or choose the form with `start` or with bounds."
        )
