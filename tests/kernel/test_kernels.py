"""Generated kernels: what they compute, and that they compute it on vectors."""

import platform
import re

import numpy as np
import pytest

import likeliest as lk
from likeliest.data import as_table
from likeliest.expression import column, exp, log, symbol, total
from likeliest.families import Sample
from likeliest.kernel import Program, evaluate, machine
from likeliest.likelihood import likelihood_of
from likeliest.model import model_for

X, A = column("x"), symbol("a")


def kernel_of(text):
    return likelihood_of(model_for(text, as_table([1.0])), False).kernel


@pytest.mark.parametrize("rows", [0, 1, 7, 8, 9, 17, 1000])
def test_reductions_take_every_row_and_no_other(rows):
    padded = np.full(rows + 16, np.nan)
    x = padded[8 : 8 + rows]
    x[:] = np.random.default_rng(rows).uniform(1, 2, rows)
    sample = Sample()
    got = evaluate([total(log(A * X)), sample.minimum(X), sample.maximum(X)], {X: x, A: 3})
    want = [np.log(3 * x).sum(), x.min(initial=np.inf), x.max(initial=-np.inf)]
    np.testing.assert_allclose(got, want, rtol=1e-14)


def test_a_reduction_may_use_an_earlier_one():
    x = 1e9 + np.random.default_rng(0).normal(size=100)
    assert evaluate([Sample().variance(X)], {X: x})[0] == pytest.approx(x.var(), rel=1e-9)


def test_formulas_that_differ_in_a_number_share_code_but_not_results():
    first, second = (Program([total(exp(X / size))], [], [X]) for size in (300, 301))
    assert first.entry == second.entry
    x = np.arange(5.0)
    assert first([], [x])[0] == pytest.approx(np.exp(x / 300).sum(), rel=1e-15)
    assert second([], [x])[0] == pytest.approx(np.exp(x / 301).sum(), rel=1e-15)


def test_no_text_of_the_user_reaches_the_generated_code():
    table = as_table({"secret column": [1.0]})
    model = model_for("`secret column` ~ weibull(secret_shape)", table)
    assert "secret" not in likelihood_of(model, False).kernel.module()


@pytest.mark.parametrize("text", ["weibull", "gev", "student_t", "negative_binomial", "von_mises"])
def test_the_loop_over_rows_is_vector_code_without_calls(text):
    module = machine._llvm().parse_assembly(kernel_of(text).module())
    assembly = machine.target_machine().emit_assembly(module)
    stage = assembly[assembly.index("stage0:") : assembly.index("finish:")]
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    assert len(re.findall(r"(mul|add|sub)\w*pd" if is_x86 else r"\.2d", stage)) > 20
    if "+fma" in machine._processor()[1] or not is_x86:
        assert not re.search(r"^\s+(callq?|blr?)\s", stage, re.MULTILINE)


@pytest.mark.parametrize(
    "text",
    ["normal", "gamma", "lognormal", "exponential", "poisson", "bernoulli", "binomial(5)", "beta",
     "inverse_gaussian", "rayleigh", "normal(A, sqrt(A))", "left(x, at=1) ~ lognormal"],
)  # fmt: skip
def test_sufficient_sums_leave_no_loop_in_a_step(text):
    assert not kernel_of(text).stages


@pytest.mark.parametrize("text", ["weibull", "gamma", "student_t", "mixture(normal, normal)"])
def test_threads_do_not_change_a_bit(text):
    x = np.random.default_rng(1).lognormal(0, 0.6, 150_000)
    one, two = (lk.fit(text, x, threads=threads) for threads in (1, 2))
    assert (one.params, one.se, one.loglik) == (two.params, two.se, two.loglik)


def test_a_long_array_is_not_copied():
    import tracemalloc

    x = np.random.default_rng(2).weibull(2, 2_000_000)
    lk.fit("weibull", x[:100_000])
    tracemalloc.start()
    lk.fit("weibull", x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2
