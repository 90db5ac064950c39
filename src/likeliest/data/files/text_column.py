"""A column of a text file or a sheet, read as numbers or as labels when it is first used."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import polars as pl

from ...errors import DataError
from ..cells import Levels, quote
from ..columns import LazyColumn
from ..frames import coded_strings
from .spelling import COMPLEX, FLAGS, GROUPING_SPACES, MISSING, NUMBER, OTHER_MARK, SERIAL_NUMBER


class TextColumn(LazyColumn):
    """`stored` holds the cells that a sheet keeps as numbers; `mark` is the file's decimal mark."""

    def __init__(
        self,
        text: pl.Series,
        stored: pl.Series | None,
        mark: str | None,
        place: Callable[[int], str],
    ) -> None:
        self._raw, self._stored, self._mark, self._place = text, stored, mark, place

    @cached_property
    def _plain(self) -> pl.Series | None:
        """The numbers, if every cell is missing or a number without grouping or padding."""
        numbers, text = self._stored, self._raw
        if numbers is None:
            if self._mark not in (".", None) and text.str.contains(".", literal=True).any():
                return None
            if self._mark == ",":
                text = text.str.replace(",", ".", literal=True)
            cast = text.to_frame().lazy().cast(pl.Float64, strict=False)
            numbers = cast.collect(engine="streaming").to_series()  # On all cores.
        elif self._is_flags:
            return None
        if numbers.has_nulls() and _trim(text.filter(numbers.is_null())).count():
            return None
        return numbers

    @cached_property
    def _text(self) -> pl.Series:
        return _trim(self._raw)

    @cached_property
    def _flags(self) -> pl.Series:
        lower = self._text.str.to_lowercase()
        return lower.replace_strict(FLAGS, default=None, return_dtype=pl.Float64)

    @property
    def _is_flags(self) -> bool:
        return self._flags.count() == self._text.count() > 0

    @cached_property
    def _readings(self) -> dict[str, pl.Series]:
        """The cells that are numbers with each decimal mark."""
        text = self._text
        if self._stored is not None:
            text = text.set(self._stored.is_not_null(), None)
        return {mark: _parse(text, mark) for mark in NUMBER}

    def _numbers(self) -> pl.Series:
        """The reading that makes numbers of most cells. A tie that matters is refused."""
        point, comma = self._readings["."], self._readings[","]
        if point.count() != comma.count():
            return point if point.count() > comma.count() else comma
        if self._mark in NUMBER:
            return self._readings[self._mark]
        doubtful = (point != comma).fill_null(False)
        if self._mark is None:
            doubtful &= self._text.str.contains(",", literal=True).fill_null(False)
        if doubtful.any():
            row = doubtful.arg_true()[0]
            small, large = sorted([point[row], comma[row]], key=abs)
            raise DataError(
                f"`{self._raw.name}` has {quote(self._text[row])} in {self._place(row)}, which "
                f"could be {small:g} or {large:g}. Write the column without thousands "
                "separators, and give a decimal one more zero at its end."
            )
        return point

    @cached_property
    def values(self) -> np.ndarray:
        if self._plain is not None:
            return self._plain.to_numpy()
        text = self._text
        if self._is_flags:
            return np.ma.array((self._flags == 1).fill_null(False), mask=text.is_null().to_numpy())
        numbers = self._numbers().fill_null(self._flags)
        if self._stored is not None:
            numbers = self._stored.fill_null(numbers)
        stray = numbers.is_null() & text.is_not_null()
        if not stray.any():
            return numbers.to_numpy()
        cells = numbers.to_numpy().astype(object)
        cells[stray.to_numpy()] = coded_strings(text.filter(stray)).values
        for row in text.str.contains(COMPLEX).arg_true():
            cells[row] = complex(cells[row].replace(" ", "").replace("i", "j"))
        return cells

    @cached_property
    def _is_text(self) -> bool:
        """Whether its labels are its cells as they are written, and not numbers or flags."""
        text = self._text
        numeric = self._plain is not None or self._count_numbers() == text.count()
        return not (self._is_flags or (numeric and not text.str.contains(SERIAL_NUMBER).any()))

    @cached_property
    def keys(self) -> np.ndarray:
        return coded_strings(self._text).values if self._is_text else self.values

    def levels(self) -> Levels:
        return coded_strings(self._text).levels() if self._is_text else super().levels()

    def is_numeric(self) -> bool:
        if self._plain is not None:
            return bool(self._plain.is_not_nan().any())
        return 2 * self._count_numbers(COMPLEX) > self._text.count()

    def _count_numbers(self, *more_patterns: str) -> int:
        return int(self._text.str.contains("|".join([*NUMBER.values(), *more_patterns])).sum())


def _trim(text: pl.Series) -> pl.Series:
    """Without spaces at the ends, and null where missing."""
    text = text.str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(MISSING).fill_null(False), None)


def _parse(text: pl.Series, mark: str) -> pl.Series:
    plain = {"−": "-", mark: ".", **dict.fromkeys(OTHER_MARK[mark] + GROUPING_SPACES, "")}
    valid = text.set(~text.str.contains(NUMBER[mark]).fill_null(False), None)
    return valid.str.replace_many(list(plain), list(plain.values())).cast(pl.Float64, strict=False)
