"""The errors that likeliest raises, and the hint that goes with an unknown name."""

from collections.abc import Iterable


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
    if match := nearest(name, known):
        return f" Did you mean `{match}`?"
    return f" The choices are {listing(known)}." if known else ""


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names in back-quotes, joined as in a sentence."""
    quoted = [f"`{name}`" for name in names]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))
