"""Maximum-likelihood estimation from one line of model text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import DataError, Error, FitError, ModelError

if TYPE_CHECKING:
    from .algebra import derive
    from .api.comparison import compare
    from .api.fit import Fit
    from .api.fits import Fits
    from .api.fitting import fit, fit_many
    from .api.function import Likelihood
    from .api.storage import load
    from .api.study import study
    from .data import read
    from .inference.bound import crlb
    from .inference.simulate import simulate

__all__ = [
    "DataError", "Error", "Fit", "FitError", "Fits", "Likelihood", "ModelError", "compare", "crlb",
    "derive", "fit", "fit_many", "load", "read", "simulate", "study",
]  # fmt: skip

# Each name loads on first use, so that importing the package costs nothing.
_HOMES = {
    "Fit": "api.fit",
    "Fits": "api.fits",
    "Likelihood": "api.function",
    "compare": "api.comparison",
    "crlb": "inference.bound",
    "derive": "algebra",
    "fit": "api.fitting",
    "fit_many": "api.fitting",
    "load": "api.storage",
    "read": "data",
    "simulate": "inference.simulate",
    "study": "api.study",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'likeliest' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
