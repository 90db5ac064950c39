"""Exact constants, every family's textbook formula, and the time limit."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp

from likeliest.algebra import clock, derive, formula
from likeliest.algebra.laws import Textbook, X
from likeliest.algebra.numeric import value_at
from likeliest.algebra.translate import exact, has_closed_form
from likeliest.expression import column
from likeliest.families import FAMILIES
from likeliest.families.noise import GaussianNoise
from likeliest.kernel import evaluate


@pytest.mark.parametrize(
    "constant",
    [sp.Rational(1, 10), sp.Rational(-2, 3), 2 * sp.pi, sp.sqrt(2), sp.log(2 * sp.pi) / 2,
     -sp.log(3), sp.sqrt(sp.pi / 2), sp.EulerGamma, sp.pi**2 / 6, sp.Integer(10**9)],
)  # fmt: skip
def test_constants_come_out_exact(constant):
    assert sp.simplify(exact(float(constant)) - constant) == 0


def test_other_numbers_stay_floats():
    for value in np.random.default_rng(0).lognormal(0, 3, 200):
        assert float(exact(float(value))) == pytest.approx(value, rel=1e-15)
    assert exact(math.sin(1)).is_Float


@pytest.mark.parametrize("name", FAMILIES)
def test_the_textbook_density_is_the_one_that_is_fitted(name):
    assert "x" in formula(name) or name == "uniform"
    assert "." not in formula(name)
    if issubclass(FAMILIES[name], GaussianNoise):
        return
    book = Textbook.of(FAMILIES[name])
    if not has_closed_form(book.family.log_pdf(X)):
        return
    domains = FAMILIES[name].domains.values()
    values = [
        round(sum(d.typical) / 2) if d.given else np.dot(d.typical, [0.7, 0.3]) for d in domains
    ]
    given = dict(zip(book.family.values, values, strict=True))
    x = np.arange(4.0) if book.family.discrete else np.array([-3, -0.5, 0.2, 0.7, 4, 30])
    point = column("x")
    inside, wanted = evaluate(
        [book.family.support.holds(point), book.family.log_pdf(point)], {**given, point: x}
    )
    found = value_at(book.log_pdf(), {book.x: x, **dict(zip(book.arguments, values, strict=True))})
    assert inside.any()
    np.testing.assert_allclose((found + 0 * x)[inside > 0], wanted[inside > 0], rtol=1e-9)


def test_the_time_limit_works_in_any_thread_and_leaves_nothing_running(monkeypatch):
    def endless():
        while True:
            try:
                sum(range(1000))
            except Exception:
                continue

    monkeypatch.setattr(clock, "PIECE", 0.05)
    before, timer = threading.active_count(), clock.Clock()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(timer.attempt, endless).result() is None
    assert timer.ran_out
    assert threading.active_count() <= before


def test_what_time_does_not_allow_is_none(monkeypatch):
    attempt = clock.Clock.attempt

    def then_out_of_time(self, work, share=1):
        result = attempt(self, work, share)
        self.left = 0
        return result

    monkeypatch.setattr(clock.Clock, "attempt", then_out_of_time)
    d = derive("normal")
    assert (d.mle["mu"], d.crlb["mu"], d.bias["mu"], d.efficient["mu"]) == (None,) * 4
    assert "time limit" in str(d)
