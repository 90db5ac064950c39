import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likeliest.formatting import printable, rounded, shown, text_table
from likeliest.report.strict_json import dumps


@pytest.mark.parametrize(
    ("value", "error", "expected"),
    [
        (1.23456, 0.0123, ("1.235", "0.012")),
        (1.23456, 0.0996, ("1.23", "0.10")),
        (12345.6, 789, ("12350", "790")),
        (-0.0004, 0.25, ("0.00", "0.25")),
        (1e9 + 0.123, 0.02, ("1000000000.123", "0.020")),
        (3.14159e-9, 2.7e-11, ("3.142e-09", "2.7e-11")),
        (6.022e23, 4e21, ("6.022e+23", "4.0e+21")),
        (1e-15, 3e-9, ("0", "3.0e-09")),
        (0.1, 1e-30, ("0.1", "1.0e-30")),
        (2.5, math.nan, ("2.5", "-")),
        (math.inf, math.nan, ("inf", "-")),
    ],
)
def test_a_value_is_rounded_to_its_error(value, error, expected):
    assert rounded(value, error) == expected


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.floats(-1e300, 1e300), st.floats(1e-300, 1e300))
def test_rounding_costs_at_most_a_twentieth_of_the_error(value, error):
    for text, exact in zip(rounded(value, error), (value, error), strict=True):
        assert abs(float(text) - exact) <= 0.0503 * error + math.ulp(exact)
        assert len(text) <= 25


def test_control_characters_are_spelled_out_and_letters_kept():
    assert printable("é\u00a0時\x1b[2J\n\u202e") == "é\u00a0時\\x1b[2J\\n\\u202e"


def test_columns_line_up_under_wide_characters():
    assert text_table([["時間", "1"], ["abc", "22"]]) == "時間   1\nabc   22"


def test_long_tables_keep_both_ends():
    assert shown(3, 8) == [0, 1, 2]
    assert shown(100, 8) == [0, 1, 2, 3, None, 98, 99]


def test_json_is_strict():
    value = {"a": np.array([[0.1, np.nan], [np.inf, -np.inf]]), "b": (np.int64(3), np.True_, 1j)}
    assert json.loads(dumps(value), parse_constant=pytest.fail) == {
        "a": [[0.1, None], ["inf", "-inf"]],
        "b": [3, True, {"real": 0, "imag": 1}],
    }
