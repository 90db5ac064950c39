import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from likeliest.data import as_batch
from likeliest.errors import DataError

GRID = np.arange(6.0).reshape(2, 3)


@pytest.mark.parametrize("data", [GRID, np.asfortranarray(GRID), GRID.astype(int), GRID.tolist()])
def test_rows_of_an_array(data):
    batch = pickle.loads(pickle.dumps(as_batch(data)))
    assert batch.table.bare and batch.keys is None
    assert batch.offsets.tolist() == [0, 3, 6]
    assert batch.table.numbers("x").tolist() == list(range(6))
    assert batch.table.place(4) == "row 2 (index 1)"


def test_a_contiguous_array_is_not_copied():
    assert np.shares_memory(as_batch(GRID).table.numbers("x"), GRID)


def test_samples_of_unequal_size():
    batch = as_batch([[1, 2], [], np.ma.array([3, 4], mask=[0, 1]), pd.Series([5])])
    assert batch.offsets.tolist() == [0, 2, 2, 4, 5]
    assert_array_equal(batch.table.numbers("x"), [1, 2, 3, np.nan, 5])
    assert batch.table.place(2) == "row 1 (index 0)"


def test_text_in_one_sample_leaves_the_others_numbers():
    table = as_batch([np.array([1.0]), np.array(["a"])]).table
    assert table.take(np.array([0])).numbers("x").tolist() == [1]


def test_one_dimensional_columns_are_shared():
    table = as_batch({"t": [7, 8, 9], "y": GRID, "site": list("bab")}).table
    assert table.numbers("t").tolist() == [7, 8, 9] * 2
    assert table.levels("site")[1].tolist() == [1, 0, 1] * 2


@pytest.mark.parametrize("by", [["part"], ["site", "part"]])
@pytest.mark.parametrize("presorted", [False, True])
def test_groups_agree_with_pandas(by, presorted):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"part": rng.integers(0, 300, 900), "site": rng.choice(list("abc"), 900), "x": range(900)}
    )
    frame = frame.sort_values(by) if presorted else frame
    batch = as_batch(frame, by)
    groups = list(frame.groupby(by))
    samples = np.split(batch.table.numbers("x"), batch.offsets[1:-1])
    assert [sample.tolist() for sample in samples] == [group.x.tolist() for _, group in groups]
    assert list(zip(*batch.keys.values(), strict=True)) == [
        tuple(map(str, key)) for key, _ in groups
    ]


def test_grouped_rows_keep_their_place():
    assert as_batch({"g": list("bba")}, "g").table.place(0) == "row 3 (index 2)"


@pytest.mark.parametrize(
    ("data", "by", "message"),
    [
        ([1, 2], None, "not a batch"),
        (pd.DataFrame(GRID), None, "`by`"),
        (np.ones((2, 2, 2)), None, "3 dimensions"),
        ([[1], 2], None, r"`x\[1\]` is a single"),
        ({"y": GRID, "t": [1, 2]}, None, "`y` has 3 values, but `t` has 2"),
        ({"y": GRID, "t": GRID[:1]}, None, "2 samples, but `t` 1"),
        ({"g": ["a", None]}, "g", "`g` is missing in row 2"),
        ({"part": [1]}, "prat", "Did you mean `part`"),
        ({"part": [1]}, [], "empty"),
    ],
)
def test_bad_batches_are_named(data, by, message):
    with pytest.raises(DataError, match=message):
        as_batch(data, by)
