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


def test_an_index_serves_as_a_design(run, ask):
    line = "'y ~ normal(b*t, s)' --at b=1,s=2 --index t"
    bounds = [4 / (np.arange(n) ** 2).sum() for n in (5, 9)]
    assert ask(f"crlb {line} -n 5")["var"]["b"] == approx(bounds[0])
    rows = ask(f"study {line} -n 5,9 --replications 20")["rows"]
    assert [row["crlb"] for row in rows if row["target"] == "b"] == approx(bounds)
    assert ask(f"simulate {line} -n 3")["t"] == [0, 1, 2]
    assert "needs the sample size" in run(f"crlb {line}", 2).stderr


def test_compare_gives_a_quantity_under_each_family(run, ask):
    line = "compare examples/bearings.csv --families exponential,lognormal"
    found = ask(f"{line} --ci 'quantile(0.5)' --estimate rate")["estimates"]
    hours = np.loadtxt("examples/bearings.csv", skiprows=1)
    medians = {"exponential": hours.mean() * np.log(2), "lognormal": stats.gmean(hours)}
    assert {name: x["value"] for name, x in found["quantile(0.5)"].items()} == approx(medians)
    assert all(x["low"] < x["value"] < x["high"] for x in found["quantile(0.5)"].values())
    assert "lognormal: `rate` is not a parameter" in run(f"{line} --estimate rate").stdout
    assert "not a parameter" in run(f"{line} --estimate B10", 2).stderr


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("crlb normal -n 5", "--at needs a value for `mu` and `sigma`"),
        ("crlb normal --at mu=0,sigma=1", "size -n, or a --design"),
        ("crlb normal --at mu=0,sigma=-1 -n 5", "--at has `sigma`"),
        ("fit normal - --column n --ci mu --level 90", "--level is a probability"),
        ("fit normal - --column n --ci mu --robust --method profile", "without --robust"),
        ("fit normal - --column level", "out with --missing drop."),
        # A column is no option, whatever its name.
        ("fit normal - --column level", "`level` is missing"),
    ],
)
def test_advice_names_options(run, line, advice):
    assert advice in run(line, 2, "n,level\n1,2\n2,\n4,3\n").stderr
