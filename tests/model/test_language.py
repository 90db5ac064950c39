"""What model text means, and what it is told when it means nothing."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import likeliest as lk
from likeliest.data import as_table
from likeliest.model import Values, model_for

TABLE = as_table(
    {
        "y": [1.0, 2.0],
        "t": [0.25, 0.75],
        "scale": [3.0, 4.0],
        "g": ["a", "b"],
        "flow rate": [5.0, 6.0],
    }
)
T = np.array([0.25, 0.75])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-t**2 + 2^-t", -(T**2) + 2**-T),
        ("2**3**t / 4 / t", 2 ** (3**T) / 4 / T),
        ("1 - t - 3*t", 1 - 4 * T),
        ("(0.5 < t <= 1) + 2*(t != 0.25) + (g == 'a')", np.array([1, 3])),
        ("min(t, 0.5, 0.6) + max(t, 0.5) + where(t > 0.5, 1e1, .5)", T + 0.5 + [0.5, 10]),
        ("sinc(t) + atan2(t, -1) + sign(-t)*abs(-t)", np.sinc(T) + np.arctan2(T, -1) - T),
        (
            "normal_cdf(t) + loggamma(t) + logit(t)",
            special.ndtr(T) + special.gammaln(T) + special.logit(T),
        ),
        ("`flow rate` − pi", np.array([5, 6]) - math.pi),
    ],
)
def test_expressions_mean_what_they_do_in_python(text, expected):
    model = model_for(f"y ~ normal({text})", TABLE)
    (values,) = Values(model, TABLE).formulas([model.distribution.arguments[0].value])
    np.testing.assert_allclose(values, expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("text", "parameters", "columns"),
    [
        ("y ~ weibull", "shape scale", "y"),
        ("y ~ weibull(scale=exp(b0 + b1*scale))", "shape b0 b1", "y scale"),
        ("y ~ normal(E + I*t + N*S*beta, lambda*gamma)", "E I N S beta lambda gamma", "y t"),
        ("Y ~ poisson(exp(b[g]))", "b[a] b[b]", "y g"),
        ("y ~ mixture(normal, normal)", "mu1 sigma1 mu2 sigma2 w", "y"),
        ("y ~ zero_inflated(poisson)", "rate p_zero", "y"),
        ("y ~ mixture(normal(cos(w*t), s), normal(0, 5))", "w s w_", "y t"),
        ("y ~ mixture(poisson(a), mixture(poisson(b), poisson(c)))", "a b c w w_", "y"),
    ],
)
def test_names_are_columns_or_parameters(text, parameters, columns):
    model = model_for(text, TABLE)
    assert (model.names, model.columns) == (tuple(parameters.split()), tuple(columns.split()))


def test_bounds_meet_the_domain_of_a_whole_argument():
    model = model_for("y ~ normal(m, s); -pi < m <= 2*pi; 3 > s", TABLE)
    assert [(x.low, x.high) for x in model.parameters] == [(-math.pi, math.tau), (0, 3)]


def test_a_bound_binds_a_whole_factor_or_one_level():
    model = model_for("y ~ normal(m[g], 1); m[g] < 9; m[b] > 0", TABLE)
    assert [(x.low, x.high) for x in model.parameters] == [(-math.inf, 9), (0, 9)]


def test_a_chain_bounds_the_response_and_a_parameter():
    (parameter,) = model_for("y ~ density(-log(a)); 0 < y < a < 5", TABLE).parameters
    assert parameter.high == 5


@pytest.mark.parametrize(
    ("mean", "held"),
    [
        ("a[g] - b[t]/2", ["b[0.25]"]),
        ("2*(a + b[g]) + e[t]", ["b[a]", "e[0.25]"]),
        ("a + c*t + b[g]*t", ["b[a]"]),
        ("a + b[g]*t", []),
    ],
)
def test_a_level_is_held_beside_whatever_can_take_its_place(mean, held):
    assert model_for(f"y ~ normal({mean})", TABLE).reference_levels([]) == held


def test_labels_that_differ_only_in_case_are_ambiguous():
    with pytest.raises(lk.DataError, match="differ only in case"):
        lk.fit("y ~ normal(b*(g == 'Aa'))", {"y": [1, 2, 4], "g": ["AA", "Aa", "b"]})


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("y ~ wiebull", "Did you mean `weibull`"),
        ("y ~ weibull(shap=2)", "Did you mean `shape`"),
        ("y ~ normal(exq(a))", "no function `exq`"),
        ("y ~ normal(a, b, c)", "takes only"),
        ("y ~ normal(0, -1)", "cannot be -1"),
        ("y ~ normal(mu); sigme > 1", "Did you mean `sigma`"),
        ("y ~ normal(a, b); a < b", "one parameter with a number"),
        ("y ~ normal; sigma < 0", "no values"),
        ("y ~ normal(m[g]); m[c] > 0", "no level"),
        ("y ~ normal(y)", "response cannot also"),
        ("y ~ binomial", "number or a column"),
        ("right(y, t) ~ weibull", "no default"),
        ("right(y, at=2) ~ ar1_normal", "takes no censoring"),
        ("y ~ mixture(normal, normal, weights=[w, w])", "add up to 1"),
        ("y ~ mixture(normal, poisson)", "density with a mass"),
        ("y ~ zero_inflated(normal)", "family of counts"),
        ("y ~ truncated(normal, lower=a)", "no column `a`"),
        ("y ~ normal(1j*a)", "complex"),
        ("y ~ normal(__import__('os'))", "no function"),
        ("y ~ normal(" + "(" * 60 + "a" + ")" * 61, "nested more than 50"),
        ("y ~ normal(" + "a + " * 30_000 + "a)", "limit is 100,000"),
        ("y ~ density(-y**2)", "integrate to 1"),
        (None, "is text"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_model_is_told_why(text, complaint):
    with pytest.raises(lk.ModelError, match=complaint):
        lk.fit(text, TABLE)


def test_a_syntax_error_points_at_its_place():
    with pytest.raises(lk.ModelError) as caught:
        lk.fit("y ~ normal(a +* b)", TABLE)
    *_, shown, pointer = str(caught.value).split("\n")
    assert shown[pointer.index("^")] == "*"


def test_a_sum_of_thousands_of_terms_is_read():
    text = f"y ~ normal({' + '.join(f'b{k}*t' for k in range(2000))})"
    assert len(model_for(text, TABLE).names) == 2001


_WORDS = (
    "y t g a b x 0 1 2.5 1e400 1j pi inf `flow rate` 'a' ~ ; , = + - * / ** < >= == ( ) [ ] normal "
    "weibull poisson binomial mixture truncated density mass zero_inflated right interval exp max "
    "lower= at= weights= observed= complex_normal ar1_normal"
)
WORDS = _WORDS.split()
FORMULAS = st.recursive(
    st.sampled_from([*WORDS[:13], "b[g]", "b[t]", "'a'", "[a, 1 - a]", "normal", "poisson"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*/^<"), inner)
        | st.builds(
            lambda name, key, args: f"{name}({', '.join([*args[:-1], key + args[-1]])})",
            st.sampled_from([word for word in WORDS[-18:] if "=" not in word]),
            st.sampled_from(["", "", "lower=", "at=", "weights=", "observed="]),
            st.lists(inner, min_size=1, max_size=3),
        )
    ),
    max_leaves=8,
)


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(
    st.text(max_size=20)
    | st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join)
    | st.builds(
        "{} ~ {}{}".format,
        st.just("y") | FORMULAS,
        FORMULAS,
        st.just("") | FORMULAS.map("; {}".format),
    )
)
def test_any_text_gives_a_model_or_an_error_of_ours(text):
    try:
        model = model_for(text, TABLE)
        assert len(set(model.names)) == len(model.names)
    except (lk.ModelError, lk.DataError) as error:
        assert str(error)


def test_a_spelled_out_sigmoid_keeps_its_names_in_order():
    model = model_for("y ~ normal(exp(a + b*t)*K/(1 + exp(a + b*t)), s)", TABLE)
    assert model.names == ("a", "b", "K", "s")
