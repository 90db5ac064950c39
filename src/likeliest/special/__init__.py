"""Special functions as formulas, accurate in their first two derivatives too."""

from .bessel import bessel_ratio, log_i0e
from .beta import log_beta_tails
from .equations import solves
from .gamma import (
    LOG_ROOT_TAU,
    binomial_peak,
    deviance,
    digamma,
    log_beta_peak,
    log_binomial,
    loggamma,
    stirling_error,
)
from .incomplete_gamma import gamma_mills_ratio, is_nearly_normal, log_gamma_tails
from .logs import (
    VANISHING,
    expit,
    expm1_excess,
    expm1_ratio,
    gap_of,
    kink,
    log1mexp,
    log1p_over,
    log1p_ratio,
    log10,
    logaddexp,
    logit,
    softplus,
    xlogy,
)
from .marcum import log_marcum_tail
from .normal import erf, erfc, erfcx, log_both_tails, log_normal_cdf, normal_cdf, normal_quantile
from .owen import log_owen_complement
from .probabilities import SIGMOIDS, complement, log_complement, log_of
from .quadrature import log_integral, log_sum, sum_of_products
from .roots import invert
from .tools import when
from .trigonometry import acos, asin, atan, atan2, cos, cosh, sech, sin, sinc, sinh, tan, tanh

__all__ = [
    "LOG_ROOT_TAU", "SIGMOIDS", "VANISHING", "acos", "asin", "atan", "atan2", "bessel_ratio",
    "binomial_peak", "complement", "cos", "cosh", "deviance", "digamma", "erf", "erfc", "erfcx",
    "expit", "expm1_excess", "expm1_ratio", "gamma_mills_ratio", "gap_of", "invert",
    "is_nearly_normal", "kink", "log1mexp", "log1p_over", "log1p_ratio", "log10", "log_beta_peak",
    "log_beta_tails", "log_binomial", "log_both_tails", "log_complement", "log_gamma_tails",
    "log_i0e", "log_integral", "log_marcum_tail", "log_normal_cdf", "log_of", "log_owen_complement",
    "log_sum", "logaddexp", "loggamma", "logit", "normal_cdf", "normal_quantile", "sech", "sin",
    "sinc", "sinh", "softplus", "solves", "stirling_error", "sum_of_products", "tan", "tanh",
    "when", "xlogy",
]  # fmt: skip
