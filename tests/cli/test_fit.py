from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import optimize, stats

import likeliest as lk

BEARINGS = "examples/bearings.csv"
FANS = """'right(hours, observed=state == "failed") ~ weibull' examples/fans.csv"""
SMALL = "part,v,times\n1,1,1\n1,3,3\n2,10,1\n2,14,1\n3,5,2\n"


@pytest.fixture
def hours():
    return np.loadtxt(BEARINGS, skiprows=1)


def test_a_fit_agrees_with_scipy(ask, hours):
    shape, _, scale = stats.weibull_min.fit(hours, floc=0)
    found = ask(f"fit weibull {BEARINGS}")
    assert found["status"] == "ok"
    assert found["params"] == approx({"shape": shape, "scale": scale}, rel=1e-5)
    assert found["loglik"] == approx(stats.weibull_min.logpdf(hours, shape, 0, scale).sum())


def test_json_spells_infinity_and_nan(ask):
    found = ask("fit student_t -", stdin="1\n2\n3\n4\n5\n")
    assert (found["status"], found["params"]["df"], found["se"]["df"]) == ("boundary", "inf", None)


@pytest.mark.parametrize(
    "model",
    [
        "exponential",
        "'x ~ exponential'",
        "'`Life (h)` ~ exponential'",
        "'density(log(rate) - rate*x); x > 0; rate > 0'",
    ],
)
def test_column_chooses_the_response(ask, model):
    found = ask(f"fit {model} - --column 'life (h)'", stdin="id,Life (h)\n1,2\n2,6\n")
    assert found["params"] == approx({"rate": 0.25})


def test_weights_groups_and_fixed_values(ask):
    found = ask("fit normal - --by part --weights times --fixed sigma=2", stdin=SMALL)
    assert found["groups"] == {"part": ["1", "2", "3"]}
    assert found["params"]["mu"] == approx([2.5, 12, 5])
    assert found["se"]["mu"] == approx(2 / np.sqrt([4, 2, 2]))


def test_a_batch_fails_only_if_every_group_does(run):
    assert "2 ok, 1 failed" in run("fit normal - --by part --column v", stdin=SMALL).stdout
    assert "5 failed" in run("fit normal - --by v --column times", 1, SMALL).stdout


def test_dropped_rows_and_notes_are_told(run):
    result = run("fit normal - --missing drop", stdin="My survey\na,v\np,1\nq,\nr,4\ns,2\n")
    assert "1 row with a missing value was dropped" in result.stdout
    assert "My survey" in result.stderr


def test_intervals_and_tests_have_their_closed_forms(ask, hours):
    n, mean, z = len(hours), hours.mean(), stats.norm.ppf(0.95)
    line = f"fit exponential {BEARINGS} --ci 1/rate --level 0.9 --test rate=0.001"

    def deviance(m):
        return 2 * n * (mean / m - 1 - np.log(mean / m))

    found = ask(line)
    low = optimize.brentq(lambda m: deviance(m) - z**2, 1, mean)
    assert found["estimates"]["1/rate"]["low"] == approx(low, rel=1e-5)
    assert found["test"]["statistic"] == approx(deviance(1000))
    wald = ask(f"{line} --method wald")["estimates"]["1/rate"]
    assert wald["se"] == approx(mean / n**0.5)
    assert wald["high"] == approx(mean * (1 + z / n**0.5))


def test_given_takes_numbers_and_labels(ask):
    model = "'hours ~ normal(a*stress + b[part], s)' examples/fans.csv"
    found = ask(f"fit {model} --estimate 'mean()' --given stress=50,part=B")
    expected = 50 * found["params"]["a"] + found["params"]["b[B]"]
    assert found["estimates"]["mean()"]["value"] == approx(expected)


def test_adjustments_have_their_closed_forms(ask, hours):
    n, line = len(hours), f"fit exponential {BEARINGS}"
    rate = 1 / hours.mean()
    assert ask(f"{line} --bias-corrected")["params"]["rate"] == approx(rate * (1 - 1 / n))
    assert ask(f"{line} --expected")["se"]["rate"] == approx(rate / n**0.5)
    sandwich = rate**2 * hours.std() / n**0.5
    assert ask(f"{line} --robust")["se"]["rate"] == approx(sandwich, rel=0.02)


def test_simulations_follow_the_seed(ask):
    line = f"fit weibull {BEARINGS} --gof --check --replications 199 --seed"
    first, fit = ask(f"{line} 3 --threads 1"), lk.fit("weibull", lk.read(BEARINGS))
    assert first == ask(f"{line} 3") != ask(f"{line} 4")
    assert first["gof"]["pvalue"] == fit.gof(199, seed=3).pvalue


def test_predictions_and_residuals_become_tables(run):
    Path("new.csv").write_text("year\n2030\n2040\n")
    line = "fit 'flow ~ normal(a + b*year, s)' examples/floods.csv --output rows.csv"
    year, flow = np.loadtxt("examples/floods.csv", skiprows=1, delimiter=",").T
    curve = np.polynomial.Polynomial.fit(year, flow, 1)
    run(f"{line} --predict new.csv")
    assert pl.read_csv("rows.csv")["value"].to_list() == approx(curve(np.array([2030, 2040])))
    run(f"{line} --residuals")
    errors = flow - curve(year)
    assert pl.read_csv("rows.csv")["residual"].to_list() == approx(errors / errors.std())


@pytest.mark.parametrize("by", ["", "--by part"])
def test_every_format_of_output_holds_the_same_numbers(run, ask, by):
    line = f"fit {FANS} {by} --ci 'quantile(0.1)'"
    found = ask(f"{line} --output out.json")
    low = np.atleast_1d(found["estimates"]["quantile(0.1)"]["low"]).tolist()
    np.testing.assert_equal(lk.load("out.json").params, found["params"])
    for name, read in (("out.csv", pl.read_csv), ("out.parquet", pl.read_parquet)):
        assert "95% low" in run(f"{line} --output {name}").stdout
        assert read(name)["quantile(0.1)_low"].to_list() == low


def test_plot_and_report(run):
    run(f"fit weibull {BEARINGS} --plot fit.png --kind qq --report fit.html --ci 'sf(2000)'")
    assert Path("fit.png").read_bytes().startswith(b"\x89PNG")
    assert "sf(2000)" in Path("fit.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("output", [BEARINGS, "link.csv", "examples/../examples/floods.csv"])
def test_no_input_is_overwritten(run, output):
    Path("link.csv").symlink_to(BEARINGS)
    before = Path(output).read_bytes()
    line = f"fit weibull {BEARINGS} --predict examples/floods.csv --output {output}"
    assert "is an input" in run(line, 2).stderr
    assert Path(output).read_bytes() == before


def test_a_failure_exits_with_1_and_keeps_the_earlier_output(run):
    Path("out.json").write_text("earlier")
    result = run("fit normal - --output out.json", 1, "3\n3\n3\n")
    assert ("constant" in result.stderr, result.stdout) == (True, "")
    assert Path("out.json").read_text() == "earlier"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("weibul -  --column v", "Did you mean `weibull`"),
        ("weibull absent.csv", "Cannot read absent.csv"),
        ("weibull -", "Choose one with --column"),
        ("weibull - --column vv", "no column"),
        ("'v ~ weibull' - --column times", "Leave it out"),
        ("'v ~ weibull' - --fixed shape", "NAME=VALUE"),
        ("'v ~ weibull' - --fixed shape=1,5", "not a number"),
        ("'v ~ weibull' - --start shape=1 --start shape=2", "twice"),
        ("'v ~ weibull' - --ci shape --level 95", "level"),
        ("'v ~ weibull' - --by part --gof", "do not go together"),
        ("'v ~ weibull' - --method wald", "no effect"),
        ("'v ~ weibull' - --output out.xlsx", "must end in"),
        ("'v ~ weibull' - --plot absent/out.png", "no folder"),
        ("'v ~ weibull' - --threads 0", "threads"),
        ("'v ~ normal(a*times, s)' - --estimate 'mean()'", "--given times=VALUE"),
        ("'v ~ weibull' - --ci B10", "B10 life is quantile(0.1)"),
        ("'v ~ weibull' - --ci 'return_level(100)'", "100-year level is quantile(0.99)"),
        ("'v ~ weibull' - --ci shape --method lr", "--method lr has no effect without --test"),
        ("'v ~ weibull' - --ci shape --replications 99", "no effect"),
        ("'v ~ weibull' - --index times", "a column already"),
        ("'v ~ weibull' - --by part --plot p.png --kind profile", "one profile each"),
        ("examples/bearings.csv weibull", "The model comes first"),
        ("weibull fit.json", "likeliest show"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(run, line, message):
    result = run(f"fit {line}", 2, SMALL)
    assert message in result.stderr
    assert not result.stdout


def test_names_stay_text_in_results_and_errors(run):
    data = "[red]a\x1b]0;b,[/bold]\n1,2\n2,5\n4,3\n"
    assert "[/bold]" in run("fit normal - --column [/bold]", stdin=data).stdout
    assert "`[red]a\\x1b]0;b`" in run("fit normal -", 2, data).stderr


def test_a_column_that_was_not_named_is_told_with_those_left_unused(run):
    result = run("fit exponential -", stdin="Hours,State\n5,Failed\n7,Suspended\n")
    assert "no row censored. Not used: `State`." in result.stderr


@pytest.mark.parametrize("line", ["fit '{} ~ weibull' -", "compare - --response '{}'"])
def test_a_name_with_spaces_gets_advice_on_quoting(run, line):
    line = line.format("right(Hours to failure, at=9)")
    assert "Write `Hours to failure` with" in run(line, 2, "id,Hours to failure\n1,5\n").stderr


@pytest.mark.parametrize(
    ("response", "more", "expected"),
    [
        ('right(h, observed=s == "failed")', "", "2 (Failed). Censored: 2 (Broken, Running)."),
        (
            'right(h, censored=s == "running")',
            "--by g",
            "3 (Broken, Failed). Censored: 1 (Running).",
        ),
        ("right(h, at=9)", "--weights w", "6. Censored: 4."),
    ],
)
def test_the_result_says_what_was_censored(run, response, more, expected):
    data = "h,s,w,g\n3,Failed,1,a\n5,Failed,2,b\n7,Broken,3,a\n9,Running,4,b\n"
    assert (
        f"Observed: {expected}" in run(f"fit '{response} ~ exponential' - {more}", 0, data).stdout
    )


def test_an_index_stands_for_the_times_of_a_bare_record(ask):
    found = ask("fit 'y ~ normal(a + b*t, s)' - --index t", stdin="1\n3\n4\n8\n")["params"]
    assert [found["b"], found["a"]] == approx(np.polyfit(range(4), [1, 3, 4, 8], 1))


def test_groups_are_plotted_and_reported_at_the_level_asked_for(run):
    line = "fit normal - --by part --column v --level 0.8 --kind cdf --ci mu"
    run(f"{line} --plot p.svg --report r.html --output t.csv", stdin=SMALL)
    for text in (Path(name).read_text("utf-8") for name in ("p.svg", "r.html")):
        assert all(part in text for part in ("part = 1", "part = 3", "80% interval"))
    assert [x for x in pl.read_csv("t.csv").columns if "mu" in x] == [
        "mu",
        "mu_se",
        "mu_low",
        "mu_high",
    ]


def test_the_report_shows_the_numbers_that_were_printed(run, ask):
    line = f"fit exponential {BEARINGS} --gof --replications 99 --seed 4 --test rate=0.001"
    found = ask(f"{line} --report r.html --method wald")
    page = Path("r.html").read_text("utf-8")
    assert f"p = {found['gof']['pvalue']:.3g}." in page
    assert all(part in page for part in ("of 99 refitted", "are Wald", "Wald test"))


@pytest.mark.parametrize(("by", "more"), [("", "--gof --replications 99"), ("--by part", "")])
def test_a_stored_result_answers_as_the_fit_did(run, ask, by, more):
    asked = f"--ci 'quantile(0.1)' --level 0.9 {more}"
    found = ask(f"fit {FANS} {by} {asked} --output out.json")
    assert ask(f"show out.json {asked}") == found
    assert "is an input" in run("show out.json --output out.json", 2).stderr
