"""Special functions as formulas, accurate in their first two derivatives too."""

from .bessel import bessel_ratio, log_i0e
from .beta import log_beta_tails
from .gamma import binomial_peak, deviance, digamma, log_binomial, loggamma, stirling_error
from .incomplete_gamma import log_gamma_tails
from .logs import (
    expit,
    expm1_excess,
    expm1_ratio,
    kink,
    log1mexp,
    log1p_ratio,
    log10,
    logaddexp,
    logit,
    softplus,
    xlogy,
)
from .normal import erf, erfc, erfcx, log_normal_cdf, normal_cdf, normal_quantile
from .probabilities import complement, log_complement, log_of
from .quadrature import log_integral, log_sum
from .roots import invert
from .tools import when
from .trigonometry import acos, asin, atan, atan2, cos, cosh, sin, sinc, sinh, tan, tanh

__all__ = [
    "acos", "asin", "atan", "atan2", "bessel_ratio", "binomial_peak", "complement", "cos", "cosh",
    "deviance", "digamma", "erf", "erfc", "erfcx", "expit", "expm1_excess", "expm1_ratio", "invert",
    "kink", "log1mexp", "log1p_ratio", "log10", "log_beta_tails", "log_binomial", "log_complement",
    "log_gamma_tails", "log_i0e", "log_integral", "log_normal_cdf", "log_of", "log_sum",
    "logaddexp", "loggamma", "logit", "normal_cdf", "normal_quantile", "sin", "sinc", "sinh",
    "softplus", "stirling_error", "tan", "tanh", "when", "xlogy",
]  # fmt: skip
