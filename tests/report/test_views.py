import csv
import io

import numpy as np
import pytest

import likeliest as lk
from likeliest.report.tables import as_csv, frame

X = np.array([1.0, 2.0, 4.0, 5.0, 8.0])
HOSTILE = ["<script>", "=1+1", "[red]", "\x1b[2J", 'a"b', "-5"]


def test_text_has_the_closed_form_numbers():
    # The mean is 4, the variance 6, and the errors sqrt(6/5) and sqrt(6/10).
    assert repr(lk.fit("normal", X)).splitlines() == [
        "Verified maximum.",
        "normal",
        "",
        "parameter  estimate  std. error",
        "mu              4.0         1.1",
        "sigma          2.45        0.77",
        "",
        "n = 5, log-likelihood = -11.574, AIC = 27.148",
        "Columns: x. Parameters: mu, sigma.",
    ]


def test_a_fixed_parameter_is_marked_in_each_view():
    fit = lk.fit("normal", X, fixed={"mu": 3.25})
    assert "mu 3.25 fixed" in " ".join(repr(fit).split())
    assert ">fixed<" in fit._repr_html_()
    assert fit.to_dict()["fixed"] == ["mu"]


def test_other_verdicts_lead():
    assert repr(lk.fit("student_t", X)).startswith("Boundary. ")
    assert repr(lk.fit_many("normal", [X, np.ones(3)])[1]).startswith("Failed. ")


def test_many_parameters_are_abridged_except_as_values():
    y = np.random.default_rng(0).normal(size=300)
    fit = lk.fit("y ~ normal(b[g], s)", {"y": y, "g": np.arange(300) % 100})
    assert len(repr(fit).splitlines()) < 45
    assert "\n...\n" in repr(fit)
    assert len(fit.to_dict()["params"]) == 101


def test_labels_stay_text():
    table = {"y": np.tile(X, len(HOSTILE)), "g": np.repeat(HOSTILE, len(X))}
    fit, fits = lk.fit("y ~ normal(b[g], s)", table), lk.fit_many("y ~ normal", table, by="g")
    for text in (repr(fit), repr(fits), fit._repr_html_()):
        assert "\x1b" not in text
        assert "[red]" in text
    assert "<script>" not in fit._repr_html_()
    cells = {row["g"] for row in csv.DictReader(io.StringIO(as_csv(fits.table())))}
    assert cells == {*HOSTILE, "'=1+1"} - {"=1+1"}


@pytest.mark.parametrize("text", ["=A1", "+A1", "-1+A1", "@SUM(A1)", " =A1", "\t1"])
def test_no_cell_or_header_is_a_formula(text):
    content = as_csv(frame([(text, [text]), ("y", [-1.5])]))
    assert list(csv.reader(io.StringIO(content))) == [[f"'{text}", "y"], [f"'{text}", "-1.5"]]


def test_a_batch_is_a_table_in_which_no_name_is_lost():
    table = {"y": [*X, 3, 3], "status": ["a"] * 5 + ["b"] * 2}
    fits = lk.fit_many("y ~ normal(n, s)", table, by="status")
    good, bad = fits.table().to_dicts()
    assert [*good] == ["status_", "n_", "n_se", "s", "s_se", "loglik", "n", "status", "message"]
    assert (good["n_"], good["n_se"], good["n"]) == pytest.approx((4, 1.2**0.5, 5))
    assert (bad["status_"], bad["status"]) == ("b", "failed")
    assert repr(fits).startswith("2 fits: 1 ok, 1 failed.")
    assert f"b: {bad['message']}" in repr(fits)
