"""The numbers behind a model's columns."""

from collections.abc import Hashable, Sequence

import numpy as np

from ..data import Table
from ..data.cells import fold_label, quote
from ..data.slips import find_slip
from ..errors import DataError, listing
from ..expression import Expr, column
from ..expression.parser import as_typed
from ..expression.tree import COLUMN
from ..families.noise import FIRST_ROW, Previous
from ..kernel import Floats, evaluate
from .leaves import Codes, Factor, Matches, Part, is_factor, unshifted
from .model import Model


class Values:
    """Reads a model's columns from a table, in which samples begin at the rows `firsts`.

    A column's name may also be a formula of other columns. A missing value is NaN.
    """

    def __init__(
        self, model: Model, table: Table, firsts: Sequence[int] | np.ndarray = (0,)
    ) -> None:
        self.model, self.table, self.firsts = model, table, firsts

    def column(self, key: Hashable) -> Floats:
        table = self.table
        match key:
            case str():
                return self._numbers(key)
            case Part(name, imaginary):
                numbers = table.complex_numbers(name)
                return np.ascontiguousarray(numbers.imag if imaginary else numbers.real)
            case Matches(name, label):
                return self._matches(name, label)
            case Codes(name):
                return self._codes(name)
            case Previous(of):
                values = self.column(of)
                shifted = np.concatenate([values[:1], values[:-1]])
                shifted[self._first_rows] = values[self._first_rows]
                return shifted
            case Expr():
                if key.op is COLUMN:
                    return self.column(key.value)
                return self.formulas([key])[0]
        assert key == FIRST_ROW.value, key
        flags = np.zeros(table.rows)
        flags[self._first_rows] = 1
        return flags

    @property
    def _first_rows(self) -> np.ndarray:
        firsts = np.asarray(self.firsts)
        return firsts[firsts < self.table.rows]  # the last sample may be empty

    def inputs(self, formulas: Sequence[Expr], theta: Floats | None = None) -> dict[Expr, Floats]:
        """What `evaluate` needs for these formulas, with the parameters at `theta`."""
        found = {}
        for leaf in {leaf for formula in formulas for leaf in formula.inputs}:
            if is_factor(leaf):
                assert theta is not None
                found[leaf] = np.append(theta, np.nan)[self.level_positions(leaf)]
            elif leaf.per_row:
                found[leaf] = self.column(leaf.value)
            elif theta is not None and leaf in self.model.positions:
                found[leaf] = theta[self.model.positions[leaf]]
        return found

    def formulas(self, formulas: Sequence[Expr], theta: Floats | None = None) -> Floats:
        """Each formula's value in each row."""
        values = evaluate(formulas, self.inputs(formulas, theta))
        return values if values.ndim == 2 else np.repeat(values[:, None], self.table.rows, axis=1)

    def level_positions(self, leaf: Expr) -> np.ndarray:
        """For a factor: where each row's parameter stands among all, or -1 if it is missing."""
        factor = unshifted(leaf.value)
        assert isinstance(factor, Factor)
        codes = Codes(factor.column) if factor is leaf.value else Previous(Codes(factor.column))
        first = self.model.names.index(factor.parameter(self.model.levels[factor.column][0]))
        return np.fmax(self.column(codes) + first, -1).astype(int)

    def _numbers(self, name: str) -> Floats:
        try:
            return self.table.numbers(name)
        except DataError as error:
            raise DataError(f"{error}{self._comparison_hint(name)}") from None

    def _comparison_hint(self, name: str) -> str:
        """For a column of text that is read as numbers, the comparison that was likely meant."""
        if name not in self.table.names or name in self.table.numeric_names:
            return ""
        labels, response = self.table.levels(name)[0], self.model.response
        if response.flag is column(name):
            meaning = "censored" if response.censored_when else "observed"
            choices = listing((f'{as_typed(name)} == "{label}"' for label in labels), most=6)
            return f" Compare it with the label that means {meaning}. The choices are {choices}."
        folded = set(map(fold_label, labels))
        for unquoted in self.model.names:
            if fold_label(unquoted) in folded:
                return f' A label goes in quotes, as in `{as_typed(name)} == "{unquoted}"`.'
        return ""

    def _matches(self, name: str, label: str) -> Floats:
        labels, codes = self.table.levels(name)
        same = [fold_label(each) == fold_label(label) for each in labels]
        if len(spellings := {each.strip() for each in np.compress(same, labels)}) > 1:
            raise DataError(
                f"`{name}` has {listing(sorted(spellings))}, which differ only in case. Spell them "
                "alike if they mean the same; if not, use a factor or a column of 0 and 1."
            )
        if len(labels) > 1 and not any(same):
            raise DataError(f'`{name}` is never "{label}". Its values are {listing(labels)}.')
        keys = (unshifted(leaf.value) for leaf in self.model.leaves)
        meant = [key.label for key in keys if isinstance(key, Matches) and key.column == name]
        if (row := find_slip(self.table, name, label, [label, *meant])) is not None:
            found, typed = labels[codes[row]], as_typed(name)
            raise DataError(
                f"`{name}` has {quote(found)} in {self.table.place(row)}, which looks like a slip "
                f'for "{label}". Correct it. If it means something else, rename it, or name it in '
                f'the model too: `({typed} == "{label}")*({typed} != {quote(found)})`.'
            )
        return np.array([*same, np.nan])[codes]

    def _codes(self, name: str) -> Floats:
        labels, codes = self.table.levels(name)
        if labels == self.model.levels[name]:
            return np.where(codes < 0, np.nan, codes)
        known = {label: code for code, label in enumerate(self.model.levels[name])}
        for code, label in enumerate(labels):
            if label not in known:
                place = self.table.place(int(np.argmax(codes == code)))
                raise DataError(f"`{name}` is `{label}` in {place}, a level that the model lacks.")
        return np.array([*(known[label] for label in labels), np.nan])[codes]
