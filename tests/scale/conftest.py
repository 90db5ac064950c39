import json

import numpy as np
import pytest
from typer.testing import CliRunner

from likeliest.cli.app import app
from likeliest.data import partitions, streams
from likeliest.scale import entry


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    """A few thousand rows count as too many for memory."""
    monkeypatch.setattr(partitions, "MOST_ROWS_HELD", 1000)
    monkeypatch.setattr(streams, "MOST_TEXT_HELD", 1000)
    monkeypatch.setattr(streams, "BLOCK_ROWS", 3000)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 200_000)
    monkeypatch.setattr(entry, "SUBSAMPLE", 6000)


@pytest.fixture(scope="session")
def columns():
    """Sorted by `stress`, so that no partition is typical. Only the last has the site "west"."""
    rng, n = np.random.default_rng(0), 20_001
    stress = np.sort(rng.normal(size=n))
    site = rng.choice(["north", "south"], n).astype(object)
    site[-200::2] = "west"
    life = np.exp(1 + 0.3 * stress) * rng.weibull(1.7, n)
    state = np.where(life < 4, "failed", "running").astype(object)
    state[:4000] = rng.choice(["running", "removed"], 4000)
    return {
        "stress": stress,
        "site": site,
        "life": life,
        "state": state,
        "stamp": 1e9 + stress,
        "claims": rng.poisson(np.exp(0.2 * stress + (site == "west"))),
        "two": np.where(rng.random(n) < 0.3, rng.normal(0, 1, n), rng.normal(4, 0.7, n)),
        "flat": rng.uniform(2, 5, n),
        "gappy": np.where((rng.random(n) < 0.1) | (stress < -1), np.nan, life),
        "times": rng.integers(0, 4, n) * (stress > -0.9),
    }


@pytest.fixture
def ask():
    """What a command prints with --json."""

    def run(*words):
        result = CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run


@pytest.fixture
def assert_same():
    def check(fit, expected):
        assert (fit.status, fit.message, fit.n) == (expected.status, expected.message, expected.n)
        assert fit.params == pytest.approx(expected.params, rel=1e-9, abs=1e-10)
        assert fit.loglik == pytest.approx(expected.loglik, rel=1e-9)
        assert fit.se == pytest.approx(expected.se, rel=1e-5, nan_ok=True)

    return check
