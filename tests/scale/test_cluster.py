import os
import socket
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_client

import likeliest as lk
from likeliest.scale.cluster import connected

FACTOR = "claims ~ poisson(exp(a + b[site] + c*stress))"


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


def in_partitions(columns, through=lambda part: part):
    """Five partitions, of which the first and the third are empty."""
    frame, cuts = pd.DataFrame(columns), [0, 0, 5000, 5000, 12_000, 20_001]
    parts = [dask.delayed(through)(frame[a:b]) for a, b in pairwise(cuts)]
    return dd.from_delayed(parts, meta=frame[:0])


@pytest.mark.parametrize("model", ["life ~ weibull", "life ~ gamma", FACTOR])
def test_a_fit_equals_the_local_one(client, columns, assert_same, model):
    fit, local = lk.fit(model, in_partitions(columns)), lk.fit(model, columns)
    assert_same(fit, local)
    last = [*fit.params][-1]
    assert fit.ci(last) == pytest.approx(local.ci(last), rel=1e-7)


def test_a_lone_column(client, columns, assert_same):
    local = lk.fit("gamma", columns["life"])
    assert_same(lk.fit("gamma", in_partitions(columns)["life"]), local)
    assert_same(lk.fit("gamma", da.from_array(columns["life"], 7000)), local)


def test_a_bad_row_is_named_by_its_place_in_the_whole(client, columns):
    life = columns["life"].copy()
    life[15_000] = np.nan
    with pytest.raises(lk.DataError, match=r"missing \(NaN\) in row 15001 \(index 15000\)"):
        lk.fit("life ~ weibull", in_partitions({"life": life}))


def test_groups(client, columns):
    """Groups 0 to 3 lack a level, and one of them has a bad row."""
    data = columns | {"part": np.arange(20_001) % 4 + 8 * (np.arange(20_001) > 19_000)}
    data["claims"] = np.where(np.arange(20_001) == 13_001, -1, data["claims"])
    fits, local = (lk.fit_many(FACTOR, x, by="part") for x in (in_partitions(data), data))
    assert fits.table().equals(local.table())
    assert "row 13002" in fits.message[1]
    np.testing.assert_array_equal(fits.ci("b[west]"), local.ci("b[west]"))
    np.testing.assert_array_equal(fits.estimate("exp(c)").se, local.estimate("exp(c)").se)
    assert fits[-1].params == local[-1].params and fits[0].params == local[0].params


def test_rows_of_arrays(client):
    rng = np.random.default_rng(0)
    t, weights = np.linspace(0, 1, 30), rng.integers(1, 4, (40, 30))
    y = 2 * t + rng.standard_t(8, (40, 30))
    lazy = da.from_array(y, (15, 10))
    for model, data, same in [
        ("student_t", lazy, y),
        ("y ~ normal(b*t, s)", {"y": lazy, "t": t}, {"y": y, "t": t}),
    ]:
        fits, local = (lk.fit_many(model, x, weights=weights) for x in (data, same))
        assert fits.table().equals(local.table())


def test_killing_a_worker_changes_nothing(client, columns, tmp_path):
    def fatal_once(part):
        """Each reading of the last partition leaves a mark, and the second ends its worker."""
        if len(part) == 8001:
            (tmp_path / str(readings := len(os.listdir(tmp_path)))).touch()
            if readings == 1:
                os._exit(1)
        return part

    before = set(client.run(os.getpid).values())
    fit = lk.fit("life ~ weibull", in_partitions(columns, fatal_once))
    assert before - set(client.run(os.getpid, on_error="ignore").values())
    calm = lk.fit("life ~ weibull", in_partitions(columns))
    assert (fit.params, fit.se, fit.loglik) == (calm.params, calm.se, calm.loglik)


def test_a_scheduler_is_used_only_when_named(client, monkeypatch):
    with connected(None) as nothing:
        assert nothing is None
    with connected(client.scheduler.address) as named:
        assert get_client() is named
    monkeypatch.setattr("likeliest.scale.cluster._SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(lk.Error, match="No Dask scheduler"), connected(address):
            pass


def test_the_command_works_on_a_named_scheduler(client, columns, ask, tmp_path):
    pd.DataFrame({"life": columns["life"]}).to_parquet(path := tmp_path / "rows.parquet")
    study = ("study", "normal", "--at", "mu=0,sigma=1", "-n", "10", "--replications", "500")
    for words in [("fit", "gamma", path), study]:
        there, here = ask(*words, "--scheduler", client.scheduler.address), ask(*words)
        if words is study:
            assert there == here
        else:
            assert there["params"] == pytest.approx(here["params"], rel=1e-9)
