import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

from likeliest.cli import options
from likeliest.cli.app import app
from likeliest.families import FAMILIES

COMMANDS = [each.callback for each in [app.registered_callback, *app.registered_commands]]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.__name__)
def test_the_examples_in_the_help_run(run, command):
    examples = re.findall(r"^ +likeliest (.*)", command.__doc__.replace("\\\n", ""), re.MULTILINE)
    assert examples
    for example in examples:
        printed = None
        for line in example.split(" | likeliest "):
            printed = run(line, stdin=printed).stdout
        assert printed


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (["a=1", "b = -2e3"], {"a": 1, "b": -2000}),
        (["a=1,2,3,b=4"], {"a": [1, 2, 3], "b": 4}),
        (["b[x=y, z]=1"], {"b[x=y, z]": 1}),
    ],
)
def test_settings(typed, expected):
    assert options.sweeps(typed, "--at") == expected


def test_families_lists_them_all(run, ask):
    assert {*re.findall(r"^(\w+)\(", run("families").stdout, re.MULTILINE)} == {*FAMILIES}
    assert [*ask("families")["gev"]["parameters"]] == ["loc", "scale", "shape"]
    assert "`gev`" in run("families gevv", 2).stderr


def test_crlb(ask):
    found = ask("crlb normal --at mu=3,sigma=2 -n 50 --of 'sigma**2'")
    assert found["var"] == approx({"mu": 4 / 50, "sigma": 4 / 100})
    assert found["of"] == approx({"sigma**2": 2 * 16 / 50})
    slope = ask("crlb 'y ~ normal(b*t, s)' --at b=1,s=2 --known s --design examples/tone.csv")
    assert slope["var"] == approx({"b": 4 / (np.arange(128) ** 2).sum()})


def test_derive(ask):
    assert ask("derive poisson")["crlb"] == {"rate": "rate/N"}


def test_compare(run):
    ranked = run("compare examples/bearings.csv --families exponential,weibull").stdout
    assert ranked.index("weibull") < ranked.index("exponential")


def test_study(run):
    run("study normal --at mu=0,sigma=1,2 -n 10,40 --replications 500 --output study.csv")
    means = pl.read_csv("study.csv").filter(target="mu")
    assert sorted(means["crlb"]) == approx([1 / 40, 1 / 10, 4 / 40, 4 / 10])


def test_simulated_values_follow_the_model(ask):
    drawn = ask("simulate 'life ~ weibull' --at shape=2,scale=5 -n 500 --seed 1")
    assert stats.kstest(drawn["life"], stats.weibull_min(2, scale=5).cdf).pvalue > 0.01


@pytest.mark.parametrize("name", ["drawn.csv", "drawn.parquet"])
def test_replications_with_a_design_are_fitted_by_sample(run, ask, name):
    Path("design.csv").write_text("site\n" + "a\nb\n" * 10)
    model = "'y ~ normal(m[site], s)'"
    at = "--at m[a]=1,m[b]=5,s=0.01 --design design.csv"
    run(f"simulate {model} {at} --replications 3 --seed 0 --output {name}")
    assert ask(f"fit {model} {name} --by sample")["params"]["m[b]"] == approx([5] * 3, abs=0.02)


def test_simulated_complex_values_are_read_back(run, ask):
    model = "'z ~ complex_normal(a + 1j*b, s)'"
    line = f"simulate {model} --at a=1,b=-2,s=0.01 -n 20 --seed 0"
    found = ask(f"fit {model} -", stdin=run(line).stdout)
    assert found["params"] == approx({"a": 1, "b": -2, "s": 0.01}, abs=0.01)
    assert "no complex numbers" in run(f"{line} --output z.parquet", 2).stderr


def test_lists_split_only_outside_brackets():
    assert options.listed(["a, m(n(x, y), z)", "b[p,q]"]) == ["a", "m(n(x, y), z)", "b[p,q]"]
