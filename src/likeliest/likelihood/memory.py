"""What is worked out once for a likelihood, and is freed with it."""

from collections.abc import Callable
from functools import lru_cache, partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from .compiled import Likelihood

Others = ParamSpec("Others")
Result = TypeVar("Result")


def remembered(
    function: Callable[Concatenate[Likelihood, Others], Result],
) -> Callable[Concatenate[Likelihood, Others], Result]:
    """As `lru_cache`, which would keep a streamed fit's likelihood alive, and so its files."""

    @wraps(function)
    def recall(likelihood: Likelihood, /, *others: Any, **options: Any) -> Any:
        if (own := likelihood.caches.get(function)) is None:
            own = likelihood.caches[function] = lru_cache(64)(partial(function, likelihood))
        return own(*others, **options)

    return recall
