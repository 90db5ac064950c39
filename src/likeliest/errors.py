"""The errors that likeliest raises, and the hint that goes with an unknown name."""

from collections.abc import Iterable

# What SciPy, R and textbooks call our families and functions, without case or punctuation.
_OTHER_NAMES = {
    "normal": "gaussian gauss norm n",
    "student_t": "t student students studentst tdist",
    "negative_binomial": "negbin nbinom nb negbinom negbinomial nbinomial",
    "lognormal": "lognorm lnorm logn loggaussian",
    "exponential": "expon exp",
    "weibull": "weibullmin weib wbl",
    "gev": "genextreme generalizedextremevalue",
    "gpd": "genpareto gp generalizedpareto",
    "gumbel": "gumbelr extremevalue",
    "frechet": "invweibull inverseweibull",
    "loglogistic": "fisk llogis",
    "logistic": "logis",
    "inverse_gaussian": "invgauss wald",
    "inverse_gamma": "invgamma",
    "generalized_gamma": "gengamma",
    "birnbaum_saunders": "fatiguelife",
    "half_normal": "halfnorm",
    "skew_normal": "skewnorm",
    "gamma": "erlang chi2 chisq chisquared",
    "gamma3": "pearson3",
    "burr": "burr12",
    "cauchy": "lorentz lorentzian",
    "laplace": "doubleexponential",
    "rice": "rician",
    "uniform": "unif",
    "binomial": "binom",
    "beta_binomial": "betabinom",
    "poisson": "pois",
    "geometric": "geom",
    "truncated": "truncnorm",
    "zero_inflated": "zip zinb",
    "log": "ln",
    "loggamma": "lgamma gammaln",
    "expit": "sigmoid",
}
_OUR_NAME = {other: ours for ours, others in _OTHER_NAMES.items() for other in others.split()}
#: Enough to list every family.
_MOST_CHOICES = 60


class Error(ValueError):
    """Base of every error that likeliest raises."""


class DataError(Error):
    """The data cannot be read, or cannot come from the model."""


class ModelError(Error):
    """The model, or an option that refers to it, makes no sense."""


class FitError(Error):
    """No maximum exists, the parameters are not identifiable, or none was verified."""


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most likely misspells, if any."""
    from difflib import get_close_matches

    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence to append to an error about an unknown name."""
    known = list(known)
    ours = _OUR_NAME.get("".join(filter(str.isalnum, name.lower())))
    if match := ours if ours in known else nearest(name, known):
        return f" Did you mean `{match}`?"
    return f" The choices are {listing(known, _MOST_CHOICES)}." if known else ""


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names in back-quotes, joined as in a sentence."""
    quoted = [f"`{name}`" for name in names]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))
