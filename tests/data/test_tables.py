import pickle
import subprocess
import sys
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from likeliest.data import as_table
from likeliest.errors import DataError

WHOLE = [3, 1, 2]
GAPPED = [3, None, 2]
DECIMALS = [Decimal("3.0"), None, Decimal("2.0")]
DATES = [date(2024, 10, 1), None, date(2024, 2, 1)]
SERIAL = 2**60


def numbers(data):
    array = as_table(data).numbers("x")
    assert type(array) is np.ndarray
    assert array.dtype == np.float64 and array.flags.c_contiguous and array.flags.aligned
    return array


@pytest.mark.parametrize(
    "data",
    [
        WHOLE,
        tuple(WHOLE),
        [[3], [1], [2]],
        [Fraction(3), True, Decimal(2)],
        {"a": 3, "b": 1, "c": 2}.values(),
        *(np.array(WHOLE, dtype) for dtype in ["i1", "u8", "f2", "f4", ">f8", "g", "O"]),
        np.array([3.0, 0, 1, 0, 2])[::2],
        np.array([[3.0], [1], [2]]),
        np.frombuffer(b"\0" + np.array(WHOLE, float).tobytes(), offset=1),
        np.rec.fromarrays([WHOLE, list("abc")], names="x,y"),
        pd.Index(WHOLE),
        pd.Series(WHOLE, index=[7, 8, 9], name="other"),
        pd.Categorical(WHOLE),
        pd.arrays.SparseArray(WHOLE),
        pd.DataFrame({"x": WHOLE, 0: list("abc")}),
        pl.DataFrame({"x": WHOLE}),
        pl.Series(WHOLE, dtype=pl.Int128),
        pa.table({"x": WHOLE}),
        pa.record_batch({"x": WHOLE}),
        pa.chunked_array([[3], [1, 2]]),
    ],
)
def test_every_container_gives_the_same_numbers(data):
    assert_array_equal(numbers(data), WHOLE)


@pytest.mark.parametrize(
    "data",
    [
        GAPPED,
        DECIMALS,
        [3, pd.NA, 2],
        np.ma.array(WHOLE, mask=[0, 1, 0]),
        np.ma.array([3, "hidden", 2], mask=[0, 1, 0], dtype=object),
        *(pd.Series(GAPPED, dtype=d) for d in ["Int8", "Float32", "category", "int64[pyarrow]"]),
        *(pl.Series(GAPPED, dtype=d) for d in [pl.UInt8, pl.Int64, pl.Float32, pl.Float64]),
        pl.Series(DECIMALS),
        pa.array(GAPPED),
        pa.array(DECIMALS),
        pa.array(GAPPED).dictionary_encode(),
    ],
)
def test_missing_values_become_nan(data):
    assert_array_equal(numbers(data), [3, np.nan, 2])
    labels, codes = as_table(data).levels("x")
    assert (labels, codes.tolist()) == (("2", "3"), [1, -1, 0])


@pytest.mark.parametrize("make", [list, pl.Series, pa.array, lambda x: pd.array(x, "boolean")])
def test_booleans_with_gaps(make):
    assert_array_equal(numbers(make([True, None, False])), [1, np.nan, 0])
    assert as_table(make([True, None, False])).levels("x")[0] == ("False", "True")


@pytest.mark.parametrize(
    "wrap",
    [
        np.asarray,
        np.ma.array,
        lambda x: pd.Series(x, copy=False),
        pl.Series,
        pa.array,
        lambda x: {"x": x[:, None]},
    ],
)
def test_float64_is_not_copied(wrap):
    x = np.arange(5.0)
    assert np.shares_memory(numbers(wrap(x)), x)


def test_conversion_happens_once_and_leaves_the_source_alone():
    x = np.ma.array([1.0, 2.0], mask=[0, 1])
    table = as_table(x)
    assert table.numbers("x") is table.numbers("x")
    assert x.data[1] == 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([1, "oops"], r"`x` has the text 'oops' in row 2 \(index 1\)"),
        (np.array(["1", "2", "oops"]), "'oops' in row 3"),
        (pl.Series(["1.5"]), "'1.5' in row 1.*Convert"),
        (pd.Series([None, "a"], dtype="string"), "'a' in row 2"),
        (pl.Series(DATES), "date or time 2024-10-01"),
        (np.array([1], "M8[ns]"), "date or time"),
        (pd.Series([timedelta(1)]), "duration"),
        ([np.timedelta64(1, "ns")], "duration"),
        (np.array([1j]), "complex"),
        ([1, [2, 3]], "list in row 2"),
        ([1, 10**400], "above 1.8e308 in row 2"),
        (3.0, "single float"),
        (np.float64(3), "single value"),
        (None, "single NoneType"),
        ({1.0, 2.0}, "set"),
        ("data.csv", r"read\(path\)"),
        (np.ones((3, 2)), r"\(3, 2\).*fit_many"),
        ([[1, 2], [3]], "fit_many"),
        ({"x": [1], "n": 5}, "`n` is a single int"),
        ({"x": [1, 2], "y": [1]}, "`x` has 2 rows and `y` has 1"),
        ({1: [1], "1": [2]}, "named `1`"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "named `x`"),
        ({}, "no columns"),
        ({"X": [1]}, "Did you mean `X`"),
        (pl.LazyFrame({"x": [1]}), "lazy"),
    ],
)
def test_bad_data_is_named(data, message):
    with pytest.raises(DataError, match=message):
        numbers(data)


def test_complex_columns():
    table = as_table({"z": [1j, None], "w": np.array([1j, 2], "c8"), "x": [1, 2]})
    assert [table.is_complex(name) for name in table.names] == [True, True, False]
    assert_array_equal(table.complex_numbers("z"), [1j, np.nan])
    assert {table.complex_numbers(name).dtype for name in table.names} == {np.dtype("c16")}


@pytest.mark.parametrize(
    ("data", "labels", "codes"),
    [
        ([10.0, 2.0, 0.5, 2.0], ("0.5", "2", "10"), [2, 1, 0, 1]),
        (np.float32([0.1, -0.0, 0.0]), ("0", "0.1"), [1, 0, 0]),
        (np.array([7, 5, 7, 7]), ("5", "7"), [1, 0, 1, 1]),
        (np.int8([127, -128] * 200), ("-128", "127"), [1, 0] * 200),
        (np.uint64([2**64 - 1, 2**64 - 2]), (str(2**64 - 2), str(2**64 - 1)), [1, 0]),
        (np.array(["2", "10", "b"]), ("10", "2", "b"), [1, 0, 2]),
        (["b", 10, np.nan, 2], ("2", "10", "b"), [2, 1, -1, 0]),
        (pd.Categorical(["b", None, "a"], ["z", "b", "a"]), ("a", "b"), [1, -1, 0]),
        (pl.Series(["b", None, "a"], dtype=pl.Categorical), ("a", "b"), [1, -1, 0]),
        (DATES, ("2024-02-01", "2024-10-01"), [1, -1, 0]),
        (pl.Series(DATES), ("2024-02-01", "2024-10-01"), [1, -1, 0]),
        (pd.to_datetime(DATES), ("2024-02-01", "2024-10-01"), [1, -1, 0]),
        (pl.Series([SERIAL + 1, None, SERIAL]), (str(SERIAL), str(SERIAL + 1)), [1, -1, 0]),
        ([SERIAL + 1, np.nan, SERIAL], (str(SERIAL), str(SERIAL + 1)), [1, -1, 0]),
        ([], (), []),
    ],
)
def test_levels(data, labels, codes):
    found_labels, found_codes = as_table(data).levels("x")
    assert (found_labels, found_codes.tolist()) == (labels, codes)
    assert found_codes.dtype == np.int64


def test_taken_rows_keep_their_place_and_leave_bad_cells_behind():
    table = as_table(pd.DataFrame({"x": [1, "oops", 3, 4]})).take(np.array([3, 2, 0]))
    table = pickle.loads(pickle.dumps(table.take(np.array([1, 2])).with_column("w", [5, 6])))
    assert table.numbers("x").tolist() == [3, 1]
    assert table.place(0) == "row 3 (index 2)"
    with pytest.raises(DataError, match="`v` has 1 values, but the data has 2"):
        table.with_column("v", [1])


def test_replacing_a_column_forgets_its_numbers():
    table = as_table([1, 2])
    table.numbers("x")
    assert table.with_column("x", [3, 4]).numbers("x").tolist() == [3, 4]


def test_names():
    assert as_table(pd.Series([1], name="a")).bare
    assert as_table(range(2)).renamed("hours").numbers("hours").tolist() == [0, 1]
    table = as_table({"De\u0301bit": [1], "a": ["t"], "AB": [True], "ab": [None], 3: [2.0]})
    assert not table.bare
    assert table.numeric_names == ("De\u0301bit", "3")
    found = [table.resolve(name) for name in ["débit", "ab", "Ab", "z"]]
    assert found == ["De\u0301bit", "ab", None, None]


def test_arrays_need_no_frame_library():
    code = (
        "import sys, numpy; from likeliest.data import as_table;"
        "as_table({'x': [1], 'y': numpy.ones(1)}).numbers('x');"
        "assert not {'narwhals', 'polars', 'pandas'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_both_encodings_of_an_accent_are_one_level():
    labels, codes = as_table(["e\u0301", "f", "\xe9", "e\u0301".encode()]).levels("x")
    assert labels == ("f", "\xe9") and codes.tolist() == [1, 0, 1, 1]
