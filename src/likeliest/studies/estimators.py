"""Calling the user's own estimators, and checking what they return."""

from collections.abc import Collection, Mapping
from threading import RLock

import numpy as np

from ..errors import Error, suggest
from ..kernel import Floats
from .plan import Estimator

#: An estimator need not be safe for threads, so they are called one at a time.
_turn = RLock()


def apply(
    name: str, estimator: Estimator, samples: np.ndarray, targets: Collection[str]
) -> dict[str, Floats]:
    """Its estimates by target. It gets a copy of the samples, which it may sort or overwrite."""
    who, own = f"The estimator `{name}`", samples.copy()
    with _turn:
        try:
            returned = estimator(own)
        except Exception as error:
            raise Error(f"{who} raised {type(error).__name__}: {error}") from error
        if not isinstance(returned, Mapping) or not returned:
            raise Error(
                f"{who} must return a dict of arrays by target, such as "
                f'{{"{next(iter(targets))}": x.mean(axis=1)}}, not {returned!r:.60}.'
            )
        for target in returned:
            if target not in targets:
                raise Error(
                    f"{who} returned `{target}`, which is neither an estimated parameter nor in "
                    f"`of`.{suggest(str(target), targets)}"
                )
        return {
            target: _checked(values, len(samples), f"{who} returned for `{target}`")
            for target, values in returned.items()
        }


def _checked(values: object, count: int, what: str) -> Floats:
    try:
        array: np.ma.MaskedArray = np.ma.asarray(values)
    except ValueError:
        raise Error(f"{what} something that is not an array.") from None
    if array.dtype.kind not in "biuf":
        raise Error(f"{what} values of type {array.dtype}, where real numbers are needed.")
    if array.shape != (count,):
        raise Error(
            f"{what} an array of shape {array.shape}, but it was given {count} samples, one a "
            "row. Reduce along `axis=1`."
        )
    return np.ma.filled(array.astype(float), np.nan)
