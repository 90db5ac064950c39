import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import likeliest as lk
from likeliest.api import storage

STORED = Path(__file__).with_name("stored")

rng = np.random.default_rng(0)
N = 60
t = np.arange(N, dtype=float)
TABLE = {
    "y": rng.weibull(2, N),
    "t": t,
    "x": t % 3 == 0,
    "size": np.tile([2, 10, 300], N // 3),
    "site": np.repeat(["north", "=1+1", "Zürich"], N // 3),
    "state": rng.choice(["failed", "running"], N, p=[0.8, 0.2]),
    "times": rng.integers(0, 4, N),
    "z": 2 * np.exp(0.3j) + rng.normal(size=N) + 1j * rng.normal(size=N),
}
TABLE["gappy"] = np.where(t % 7 == 0, np.nan, TABLE["y"])
TABLE["upper"] = np.where(t % 5 == 0, np.inf, TABLE["y"] + 0.3)
EVEN = np.linspace(0.01, 1, 40)
GROUPS = [TABLE["y"], EVEN, np.ones(5), [1.0, np.nan], []]

RESULTS = {
    "plain": lambda: lk.fit("weibull", TABLE["y"]),
    "unnamed": lambda: lk.fit("hours ~ weibull", TABLE["y"], start={"shape": 2}),
    "edge": lambda: lk.fit("student_t", EVEN),
    "edge with a reused name": lambda: lk.fit("burr", EVEN),
    "bound": lambda: lk.fit("x ~ normal(A, s); A > 5", EVEN),
    "irregular": lambda: lk.fit("uniform", EVEN),
    "all fixed": lambda: lk.fit("normal", EVEN, fixed={"mu": 0, "sigma": 1}),
    "factors": lambda: lk.fit("y ~ normal(a + b[size] + c[site], s)", TABLE),
    "number and factor": lambda: lk.fit("y ~ normal(a*size, s[size])", TABLE),
    "text": lambda: lk.fit('right(y, observed=state == "failed") ~ weibull', TABLE),
    "weights": lambda: lk.fit("gappy ~ weibull", TABLE, weights="times", missing="drop"),
    "open ends": lambda: lk.fit("interval(y, upper) ~ weibull", TABLE),
    "complex": lambda: lk.fit("z ~ complex_normal(A*exp(1j*phi), s); A > 0", TABLE),
    "flag named x": lambda: lk.fit("normal(a + b*x, s)", {k: TABLE[k] for k in "xy"}),
    "response named x": lambda: lk.fit("normal(a + b*t, s)", {"x": TABLE["y"], "t": t}),
    "robust": lambda: lk.fit("weibull", TABLE["y"]).robust(),
    "corrected": lambda: lk.fit("weibull", TABLE["y"]).bias_corrected(),
    "batch": lambda: lk.fit_many("student_t", GROUPS),
    "failed": lambda: lk.fit_many("student_t", GROUPS)[2],
    "groups": lambda: lk.fit_many("y ~ weibull", TABLE, by=["site", "size"]),
    "one of a batch": lambda: lk.fit_many("y ~ normal(b[size], s)", TABLE, by="site")[1],
}


def facts(result):
    found = [repr(result), result.params, result.se, result.loglik, result.n, result.message]
    if isinstance(result, lk.Fits):
        return [*found, result.keys, [facts(each) for each in result]]
    if result.status != "failed":
        name = [each for each in result.params if each not in result.fixed][-1:]
        found += [(x.value, x.se) for x in map(result.estimate, name)]
        found.append(result.solution.simplest.params)
    return [*found, result.to_dict()]


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_comes_back_to_the_last_bit(name, tmp_path):
    result, path = RESULTS[name](), tmp_path / "fit.json"
    storage.save(result, path)
    assert strict(path.read_text())["format_version"] == 1
    for twin in (lk.load(path), pickle.loads(pickle.dumps(result))):
        np.testing.assert_equal(facts(twin), facts(result))


def test_a_loaded_fit_gives_the_same_intervals_and_predictions(tmp_path):
    fit = RESULTS["factors"]()
    fit.save(tmp_path / "fit.json")
    twin, new = lk.load(tmp_path / "fit.json"), {"size": [300, 10], "site": ["north", "Zürich"]}
    assert twin.ci("s") == fit.ci("s")
    np.testing.assert_equal(twin.predict(data=new).to_dict(), fit.predict(data=new).to_dict())
    np.testing.assert_equal(twin.residuals(), fit.residuals())


def test_only_the_columns_that_the_model_reads_are_stored():
    assert list(storage.to_record(RESULTS["text"]())["data"]["columns"]) == ["y", "state"]


def test_data_that_was_changed_since_the_fit_is_not_stored(tmp_path):
    x = TABLE["y"].copy()
    fit = lk.fit("weibull", x)
    x *= 2
    with pytest.raises(lk.DataError, match="changed in place"):
        fit.save(tmp_path / "fit.json")


@pytest.mark.parametrize("path", sorted(STORED.glob("*.json")), ids=lambda path: path.stem)
def test_files_of_every_version_open_with_their_numbers(path):
    stored, result = strict(path.read_text()), lk.load(path)
    assert np.array_equal(result.status, stored["status"])
    for key in ("params", "se"):
        for name, value in stored[key].items():
            np.testing.assert_equal(getattr(result, key)[name], np.array(value, float))


def test_a_stored_edge_is_still_its_simpler_model():
    path = STORED / "version_1_edge.json"
    x, fit = strict(path.read_text())["data"]["columns"]["x"]["numbers"], lk.load(path)
    shape, _, scale = stats.weibull_min.fit(x, floc=0)
    assert fit.estimate("quantile(0.1)").value == pytest.approx(
        stats.weibull_min.ppf(0.1, shape, scale=scale), rel=1e-4
    )


def test_parameters_are_matched_by_name():
    fit = RESULTS["plain"]()
    record = storage.to_record(fit)
    for key in ("values", "covariance"):
        record["solution"][key] = record["solution"][key][:, ::-1]
    record["solution"]["parameters"].reverse()
    np.testing.assert_equal(storage.from_record(record).to_dict(), fit.to_dict())


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value))[:2]:
            yield (*path, key)
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize("name", ["version_1_fit", "version_1_fits"])
def test_damage_anywhere_is_a_data_error_or_harmless(name):
    record, refused = strict((STORED / f"{name}.json").read_text()), 0
    for *route, last in places(record):
        for wrong in (None, "text", -5, 10**9, [], {}):
            damaged = holder = copy.deepcopy(record)
            for key in route:
                holder = holder[key]
            holder[last] = wrong
            try:
                assert repr(storage.from_record(damaged))
            except lk.DataError:
                refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged, or is not JSON"),
        (lambda text: "[" * 100_000, "damaged, or is not JSON"),
        (lambda text: '{"params": {}}', "not a stored result"),
        (lambda text: text.replace('"format_version":1', '"format_version":2'), "Upgrade"),
        (lambda text: text.replace('"solution"', '"other"'), "'solution' is missing"),
        (lambda text: text.replace('"numbers":[', '"numbers":[1'), "does not give its log-lik"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(change, message, tmp_path):
    path = tmp_path / "fit.json"
    path.write_text(change((STORED / "version_1_fit.json").read_text()))
    with pytest.raises(lk.DataError, match=f"fit.json.*{message}"):
        lk.load(path)


def test_a_result_beyond_the_limit_is_refused_but_pickles(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MOST_NUMBERS", N)
    fit = RESULTS["plain"]()
    with pytest.raises(lk.DataError, match=r"Pickle it.*to_dict\(\).*--json"):
        fit.save(tmp_path / "fit.json")
    assert not list(tmp_path.iterdir())
    assert pickle.loads(pickle.dumps(fit)).params == fit.params


def test_a_fit_of_a_python_function_says_that_it_cannot_be_stored(tmp_path):
    fit = lk.fit(lk.Likelihood(lambda params, x: -((x - params["m"]) ** 2), {"m": 0}), EVEN)
    with pytest.raises(lk.ModelError, match="Python function"):
        fit.save(tmp_path / "fit.json")
