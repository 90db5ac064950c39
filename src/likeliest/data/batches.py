"""Many samples for one model, laid end to end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..errors import DataError
from .cells import to_levels
from .columns import Column, Flattened, Joined, Tiled
from .frames import as_frame
from .shapes import as_array, as_column, is_array_like
from .sources import as_table, named
from .table import BARE_NAME, Table, place_in_memory

NO_SAMPLES = (
    "The data is not a batch of samples. Pass a 2-D array with one sample a row, a list of "
    "arrays, or a table with `by` to name the column of groups."
)


@dataclass(frozen=True, eq=False)
class Batch:
    """Sample i is the rows of `table` from `offsets[i]` up to `offsets[i + 1]`.

    For groups, `keys[name][i]` is the label that sample i has in the column `name`. `weights` are
    a column's name, or one for each row of `table`.
    """

    table: Table
    offsets: np.ndarray
    keys: dict[str, list[str]] | None = None
    weights: str | np.ndarray | None = None


def as_batch(data: Any, by: str | Sequence[str] | None = None, weights: Any = None) -> Batch:
    """The rows of a 2-D array, a list of arrays, a dict of either, or a table's groups.

    `weights` are a column's name, or are laid out like one more column of the data.
    """
    if by is not None:
        return _from_groups(as_table(data), group_names(by), weights)
    if isinstance(data, Mapping):
        return _from_columns(data, False, weights)
    if isinstance(data, Table) or as_frame(data):
        raise DataError(NO_SAMPLES)
    return _from_columns({BARE_NAME: data}, True, weights)


def group_names(by: str | Sequence[str]) -> list[str]:
    if not (names := [by] if isinstance(by, str) else list(by)):
        raise DataError("`by` is empty. Name the column of groups.")
    return names


def _from_columns(data: Mapping[Any, Any], bare: bool, weights: Any) -> Batch:
    stacks = {label: stack for label in data if (stack := _stack(data[label], str(label)))}
    if not stacks:
        raise DataError(NO_SAMPLES)
    first, (_, sizes) = next(iter(stacks.items()))

    def laid_out(label: Any, values: Any, stack: tuple[Column, np.ndarray] | None) -> Column:
        if stack is None:
            shared, length = as_column(values, str(label))
            stack = Tiled(shared, len(sizes)), np.full(len(sizes), length)
        _check_sizes(first, sizes, label, stack[1])
        return stack[0]

    labelled = [(label, laid_out(label, data[label], stacks.get(label))) for label in data]
    offsets = _offsets(sizes)
    rows, place = int(offsets[-1]), partial(_place_in_sample, offsets)
    if not isinstance(weights, str | None):
        column = laid_out("weights", weights, _stack(weights, "weights"))
        weights = Table({"weights": column}, rows, place=place).numbers("weights")
    return Batch(Table(named(labelled), rows, bare, place), offsets, None, weights)


def _stack(data: Any, name: str) -> tuple[Column, np.ndarray] | None:
    """Several samples as one column, and their sizes. None if the data is not several."""
    dimensions = getattr(data, "ndim", 1)
    if dimensions > 2:
        raise DataError(
            f"`{name}` has {dimensions} dimensions. Reshape it to 2, with one sample a row."
        )
    if dimensions == 2:
        samples, size = data.shape
        return Flattened(as_array(data)), np.full(samples, size)
    if not (is_array_like(data) and is_array_like(next(iter(data), None))):
        return None
    parts, sizes = zip(
        *(as_column(sample, f"{name}[{index}]") for index, sample in enumerate(data)), strict=True
    )
    return Joined(list(parts)), np.array(sizes)


def _check_sizes(first: Any, sizes: np.ndarray, other: Any, other_sizes: np.ndarray) -> None:
    if len(sizes) != len(other_sizes):
        raise DataError(f"`{first}` has {len(sizes)} samples, but `{other}` {len(other_sizes)}.")
    if len(unequal := (sizes != other_sizes).nonzero()[0]):
        index = unequal[0]
        raise DataError(
            f"In the sample at index {index}, `{first}` has {sizes[index]} values, "
            f"but `{other}` has {other_sizes[index]}."
        )


def _offsets(sizes: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets


def _place_in_sample(offsets: np.ndarray, row: int) -> str:
    return place_in_memory(row - int(offsets[np.searchsorted(offsets, row, "right") - 1]))


def _from_groups(table: Table, by: list[str], weights: Any) -> Batch:
    if not isinstance(weights, str | None):
        weights = table.with_column("weights", weights).numbers("weights")
    levels = {name: table.levels(name) for name in by}
    groups = None
    for name, (labels, codes) in levels.items():
        if codes.min(initial=0) < 0:
            raise DataError(
                f"`{name}` is missing in {table.place(int(codes.argmin()))}, so that row is in no "
                "group. Give it a label, or remove it."
            )
        groups = codes if groups is None else to_levels(groups * len(labels) + codes)[1]
    assert groups is not None
    offsets = _offsets(np.bincount(groups))
    first_rows = offsets[:-1]
    if (groups[1:] < groups[:-1]).any():
        order = _stable_order(groups)
        table, first_rows = table.take(order), order[first_rows]
        weights = weights if isinstance(weights, str | None) else weights[order]
    keys = {
        name: [labels[code] for code in codes[first_rows].tolist()]
        for name, (labels, codes) in levels.items()
    }
    return Batch(table, offsets, keys, weights)


def _stable_order(codes: np.ndarray) -> np.ndarray:
    """Each row's number rides in the low bits of its code. `argsort` would leap about in memory."""
    bits = len(codes).bit_length()
    keys = np.left_shift(codes, bits, dtype=np.int64)
    keys |= np.arange(len(codes))
    keys.sort()
    keys &= (1 << bits) - 1
    return keys
