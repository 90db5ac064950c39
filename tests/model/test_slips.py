"""Slips in labels and in model text are named, and real neighbours are left alone."""

import re

import numpy as np
import pytest

import likeliest as lk
from likeliest.data import as_table
from likeliest.families import FAMILIES
from likeliest.model import Values, model_for


def flags(flag, labels, rows=None):
    table = as_table({"y": np.arange(1.0, len(labels) + 1), "State": labels})
    model = model_for(f"right(y, observed={flag}) ~ weibull", table)
    part = table if rows is None else table.take(np.array(rows))
    return Values(model, part).column(model.response.flag).tolist()


@pytest.mark.parametrize(
    "slip",
    [
        *("Failed.", "(failed)", "Fai led", "Failed\u200b", "Faild", "Fialed", "Failled", "Failes"),
        "".join(chr(ord(letter) + 0xFEE0) for letter in "Failed"),  # full width
    ],
)
@pytest.mark.parametrize("sign", ["==", "!="])
def test_a_slip_for_the_compared_label_is_refused(slip, sign):
    with pytest.raises(lk.DataError, match=r"in row 3 \(index 2\).*slip"):
        flags(f'State {sign} "Failed"', ["Failed", "Running", slip, "Failed"])


@pytest.mark.parametrize(
    "pair",
    [
        *("Type A/Type B", "dose1/dose2", "male/female", "failed/not failed", "GroupA/GroupB"),
        *("group_a/group_b", "Stage II/Stage III", "typical/atypical", "1.5/15", "-1/1", "A+/A-"),
        *("BBB/BBB-", "A/A*", "<5/5", "?/-", "Iran/Iraq", "batch/batch2"),
    ],
)
def test_a_real_neighbour_is_not_refused_however_rare(pair):
    for label, other in (pair.split("/"), pair.split("/")[::-1]):
        assert flags(f'State == "{label}"', [label] * 30 + [other]) == [1] * 30 + [0]


def test_a_common_neighbour_stays_one_in_any_part_of_the_data():
    labels = ["Ireland", "Iceland"] * 5
    assert flags('State == "Ireland"', labels, rows=[0, 2, 4, 1]) == [1, 1, 1, 0]


def test_the_way_out_that_the_refusal_gives_works():
    labels = ["Ireland", "Ireland", "Iceland"]
    with pytest.raises(lk.DataError) as caught:
        flags('State == "Ireland"', labels)
    assert flags(str(caught.value).split("`")[-2], labels) == [1, 1, 0]


def test_accents_match_in_either_encoding():
    assert flags('State == "us\xe9"', ["use\u0301", "neuf", "us\xe9"]) == [1, 0, 1]
    table = as_table({"y": [1, 2], "de\u0301bit": [3, 4]})
    assert set(model_for("y ~ normal(b*d\xe9bit)", table).names) == {"b", "sigma"}


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("y ~ Gaussian", "`normal`?"),
        ("y ~ t", "`student_t`?"),
        ("y ~ negbin", "`negative_binomial`?"),
        ("y ~ weibull_min", "`weibull`?"),
        ("y ~ genpareto", "`gpd`?"),
        ("y ~ qqqq", f"`{list(FAMILIES)[-1]}`"),
        ("y ~ normal(ln(a))", "`log`?"),
        ("right(y, observed=State) ~ weibull", '`State == "Failed"`'),
        ("right(y, observed=State == Failed) ~ weibull", '`State == "Failed"`'),
        ("right(y, censored=Failed != State) ~ weibull", '`State != "Failed"`'),
        ("y ~ normal(b*(State == Failed))", '`State == "Failed"`'),
        ("y ~ normal(cos(2pi*f))", "`2*pi`"),
        ("y ~ normal(2(a + 1))", "`2*(...)`"),
        ("y = normal(a, b)", "`~`"),
    ],
)
def test_a_hint_gives_what_was_meant(text, hint):
    with pytest.raises(lk.Error, match=re.escape(hint)):
        lk.fit(text, {"y": [1, 2, 4], "State": ["Failed", "Running", "Failed"]})
