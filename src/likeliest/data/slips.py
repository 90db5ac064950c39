"""Telling a mistyped label from one that only resembles another."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

import numpy as np

from .cells import fold_label
from .table import Table

_SHORTEST_WORD = 5
# The signs and points of numbers, and the marks of grades: -1, 1.5, 5%, BBB-, A*.
_MEANINGFUL = re.compile(r"(?<![^\W\d_])[^\w\s](?=\d)|[%#]|[-–]$|(?<=^\w)[*']+$")
# A capital after a small letter begins a word, as in GroupA.
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z]+\b)")


def find_slip(table: Table, name: str, label: str, meant: Collection[str]) -> int | None:
    """The first row of a column that has a slip for `label`. The labels `meant` are no slips."""
    labels, codes = table.levels(name)
    slips, near = _lookalikes(labels, label, frozenset(map(fold_label, meant)))
    if near:
        counts = table.label_counts(name)
        usual = sum(n for each, n in counts.items() if fold_label(each) == fold_label(label))
        slips += tuple(code for code in near if _is_rare(counts.get(labels[code], 0), usual))
    rows = np.flatnonzero(np.isin(codes, slips)) if slips else codes[:0]
    return int(rows[0]) if len(rows) else None


def _is_rare(count: int, usual: int) -> bool:
    return count**2 < usual or 20 * count <= usual


@lru_cache(maxsize=16)
def _lookalikes(
    labels: tuple[str, ...], label: str, meant: frozenset[str]
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The codes of the labels that are this one written otherwise, and of those one edit away."""
    others = [(code, each) for code, each in enumerate(labels) if fold_label(each) not in meant]
    bare, words = _bare(label), _words(label)
    return (
        tuple(code for code, each in others if bare and _bare(each) == bare),
        tuple(code for code, each in others if _misspells(_words(each), words)),
    )


def _bare(label: str) -> str:
    """Without case, width, spaces, invisible characters and idle punctuation."""
    text = fold_label(unicodedata.normalize("NFKC", label))
    if text.isalnum():
        return text
    kept = {at for found in _MEANINGFUL.finditer(text) for at in range(*found.span())}
    return "".join(
        each
        for at, each in enumerate(text)
        if at in kept or unicodedata.category(each)[0] not in "PZC"
    )


def _words(label: str) -> list[str]:
    parts = _WORD_BREAK.split(unicodedata.normalize("NFKC", label))
    return [part.casefold() for part in parts if part]


def _misspells(typed: list[str], words: list[str]) -> bool:
    if len(typed) != len(words):
        return False
    differing = [pair for pair in zip(typed, words, strict=True) if pair[0] != pair[1]]
    if len(differing) != 1:
        return False
    ((slip, word),) = differing
    is_opposite = slip == f"a{word}" or word == f"a{slip}"  # typical and atypical
    if len(word) < _SHORTEST_WORD or not word.isalpha() or slip[-1].isdigit() or is_opposite:
        return False
    start = next(at for at in range(len(word) + 1) if slip[at : at + 1] != word[at : at + 1])
    a, b = slip[start:], word[start:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a == b[1::-1] + b[2:]
