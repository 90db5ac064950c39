import gc
import os
import pickle
import shutil
import weakref
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import likeliest as lk
from likeliest.data import partitions, streams

REGRESSION = "life ~ weibull(scale=exp(b0 + b1*stress))"
FACTOR = "claims ~ poisson(exp(a + b[site] + c*stress))"


def frame_of(columns):
    return pl.DataFrame({k: v.tolist() if v.dtype == object else v for k, v in columns.items()})


@pytest.fixture(scope="module")
def parquet(columns, tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "rows [1].parquet"
    frame_of(columns).write_parquet(path, row_group_size=2500)
    return path


@pytest.fixture
def passes(monkeypatch):
    """The columns that each pass over the data read."""
    seen, read = [], streams.Stream.map

    def counted(self, work, names, items=None):
        seen.append(list(names))
        return read(self, work, names, items)

    monkeypatch.setattr(streams.Stream, "map", counted)
    return seen


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("life ~ weibull", {}),
        ("stamp ~ normal", {}),
        ("life ~ gamma", {"weights": "times"}),
        ("gappy ~ weibull", {"missing": "drop", "weights": "times"}),
        ("life ~ weibull", {"fixed": {"shape": 2.0}}),
        ('right(life, observed=state == "failed") ~ weibull', {}),
        (REGRESSION, {}),
        (FACTOR, {}),
        ("life ~ laplace", {}),
        ("two ~ mixture(normal, normal)", {}),
        ("flat ~ uniform", {}),
        ("flat ~ student_t", {}),
        ("life ~ normal(A, sigma); A > 5", {}),
    ],
)
def test_a_streamed_fit_equals_the_one_in_memory(columns, parquet, assert_same, model, options):
    assert_same(lk.fit(model, parquet, **options), lk.fit(model, columns, **options))


def test_a_regression_on_time_stamps(columns, parquet):
    model = "life ~ lognormal(a + b*stamp)"
    fit, expected = lk.fit(model, parquet), lk.fit(model, columns)
    assert fit.params == pytest.approx(expected.params, rel=1e-7)
    assert fit.se == pytest.approx(expected.se, rel=1e-5)


def test_a_tone_from_the_start_of_its_frequency():
    t = np.linspace(0, 1, 20_000)
    data = {"t": t, "y": np.cos(44 * t + 1) + np.random.default_rng(0).normal(size=len(t))}
    model = "y ~ normal(A*cos(w*t + phi), s)"
    fit, expected = (lk.fit(model, x, start={"w": 44.5}) for x in (pl.LazyFrame(data), data))
    assert fit.params == pytest.approx(expected.params, rel=1e-9)


def test_a_few_far_values_are_a_component(assert_same):
    x = np.random.default_rng(0).normal(size=60_000)
    x[5::12_000] += 40
    model = "x ~ mixture(normal, normal)"
    fit = lk.fit(model, pl.LazyFrame({"x": x}))
    assert fit.params["mu2"] == pytest.approx(x[5::12_000].mean())
    assert_same(fit, lk.fit(model, x))


def test_every_kind_of_source(columns, parquet, tmp_path, assert_same):
    frame, expected = frame_of(columns), lk.fit(FACTOR, columns)
    halves = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    frame.head(7000).write_parquet(halves[0])
    frame.slice(7000).write_parquet(halves[1])
    text = frame.with_columns(note=pl.lit('two "quoted"\nlines')).write_csv(line_terminator="\r\n")
    (tmp_path / "rows.csv").write_text("A title\n\n" + text, newline="")
    for source in (str(parquet), halves, frame.lazy(), tmp_path / "rows.csv"):
        assert_same(lk.fit(FACTOR, source), expected)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("labels", [["b", "a", None], [10, 2, None], [True, False, None]])
def test_labels_with_gaps_mean_the_same_in_every_pass(columns, tmp_path, assert_same, kind, labels):
    frame = frame_of(columns).with_columns(site=pl.Series(labels * 6667))
    getattr(frame, f"write_{kind}")(path := tmp_path / f"rows.{kind}")
    assert_same(*(lk.fit(FACTOR, x, missing="drop") for x in (path, frame)))


def test_passes_are_few_and_read_only_the_columns_used(parquet, passes):
    lk.fit("life ~ gamma", parquet).ci("shape")
    assert passes == [["life"]]
    passes.clear()
    lk.fit(REGRESSION, parquet)
    assert len(passes) <= 5
    assert all(set(names) == {"life", "stress"} for names in passes)


def test_inference_uses_every_row(columns, parquet):
    streamed, whole = lk.fit(REGRESSION, parquet), lk.fit(REGRESSION, columns)
    for ask in (
        lambda fit: fit.ci("b1"),
        lambda fit: fit.ci("quantile(0.1)", given={"stress": 1.0}),
        lambda fit: fit.ci("shape", method="wald"),
        lambda fit: fit.estimate("exp(b0)").se,
        lambda fit: fit.test({"b1": 0.29}).statistic,
        lambda fit: fit.test({"b0 + b1": 1.31}).statistic,
        lambda fit: fit.profile("b0/b1", points=5).loglik,
    ):
        assert ask(streamed) == pytest.approx(ask(whole), rel=1e-5)
    assert "weibull" in repr(streamed) and streamed.to_dict()["n"] == 20_001


@pytest.mark.parametrize("model", ["life ~ weibull", "flat ~ student_t"])
def test_what_needs_the_rows_is_refused(parquet, model):
    fit = lk.fit(model, parquet)
    for ask in (
        fit.gof, fit.check, fit.residuals, fit.robust, fit.plot, fit.predict, fit.expected,
        lambda: fit.ci("scale", method="bootstrap"), lambda: pickle.dumps(fit),
    ):  # fmt: skip
        with pytest.raises(lk.DataError, match="every row in memory"):
            ask()


@pytest.mark.parametrize(
    ("model", "options", "error", "words"),
    [
        ("life ~ ar1_normal", {}, lk.ModelError, "no partitions"),
        ("life ~ normal(A*cos(f*stress), s)", {}, lk.ModelError, "Give a `start`"),
        ("life ~ normal(a + b*(stress > c), s)", {}, lk.ModelError, "Hold it with `fixed`"),
        ("life ~ weibull", {"weights": np.ones(20_001)}, lk.DataError, "names a column"),
        ('right(life, observed=state == "broken") ~ weibull', {}, lk.DataError, "never"),
        ("life > 0 ~ normal", {}, lk.FitError, "constant"),
    ],
)
def test_refusals(parquet, model, options, error, words):
    with pytest.raises(error, match=words):
        lk.fit(model, parquet, **options)


def test_a_bad_row_is_named_by_its_place_in_the_whole(tmp_path):
    x = np.random.default_rng(0).weibull(2, 30_000)
    x[25_000] = -1
    frame = pl.DataFrame({"x": x})
    frame.write_csv(tmp_path / "x.csv")
    with pytest.raises(lk.DataError, match=r"-1 in row 25001 \(index 25000\)"):
        lk.fit("weibull", frame.lazy())
    with pytest.raises(lk.DataError, match=r"-1 in row 25001 \(line 25002 of the file\)"):
        lk.fit("weibull", tmp_path / "x.csv")


def test_a_bad_row_that_a_later_pass_finds_is_named_by_its_line(columns, tmp_path):
    claims = columns["claims"].copy()
    claims[15_000] = -1
    frame_of(columns | {"claims": claims}).write_csv(tmp_path / "x.csv")
    with pytest.raises(lk.DataError, match=r"-1 in row 15001 \(line 15002 of the file\)"):
        lk.fit(FACTOR, tmp_path / "x.csv")


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("change", [lambda x: x.head(29_000), lambda x: x.reverse()])
def test_a_file_that_changes_is_noticed(tmp_path, kind, change):
    frame = pl.DataFrame({"x": np.random.default_rng(0).weibull(2, 30_000)})
    write = getattr(pl.DataFrame, f"write_{kind}")
    write(frame, path := tmp_path / f"x.{kind}")
    os.utime(path, (0, 0))  # a file system's clock may be coarse
    fit = lk.fit("weibull", path)
    write(change(frame), path)
    with pytest.raises(lk.DataError, match="changed"):
        fit.ci("shape")


@pytest.fixture
def parsings(monkeypatch):
    seen, parse = [], streams.LazyStream._tables
    monkeypatch.setattr(streams.LazyStream, "_tables", lambda *x: seen.append(1) or parse(*x))
    return seen


def test_a_file_is_parsed_once_and_only_the_last_one_is_kept(parquet, parsings):
    first = lk.fit(FACTOR, parquet)
    interval = first.ci("c")
    assert len(parsings) == 1
    second = lk.fit(FACTOR, parquet)
    assert len(streams._spills) == 1
    assert second.ci("c") == first.ci("c") == interval


def test_very_long_parquet_is_decoded_in_each_pass(parquet, parsings, passes, monkeypatch):
    monkeypatch.setattr(streams, "MOST_CELLS_SPILLED", 40_000)
    lk.fit(REGRESSION, parquet)
    assert len(parsings) == len(passes) > 1


@pytest.mark.parametrize("free", [0, 200_000])
def test_with_little_free_disk_each_pass_parses(parquet, parsings, passes, monkeypatch, free):
    expected = lk.fit(REGRESSION, parquet).params
    parsings.clear(), passes.clear()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    assert lk.fit(REGRESSION, parquet).params == expected
    assert len(parsings) == len(passes) > 1


def test_an_interrupt_inside_the_solver_reaches_the_caller(parquet, monkeypatch):
    read = streams.Stream.map

    def interrupted(self, work, names, items=None):
        if items is not None:
            raise KeyboardInterrupt
        return read(self, work, names, items)

    monkeypatch.setattr(streams.Stream, "map", interrupted)
    with pytest.raises(KeyboardInterrupt):
        lk.fit("life ~ weibull", parquet)


def test_data_that_fits_in_memory_keeps_every_method(columns, parquet, monkeypatch):
    monkeypatch.setattr(partitions, "MOST_ROWS_HELD", 30_000)
    monkeypatch.setattr(partitions, "MOST_CELLS_HELD", 50_000)
    assert isinstance(streams.open_file(parquet), streams.Stream)
    assert len(lk.fit(REGRESSION, parquet).residuals()) == 20_001


def test_groups_of_a_long_file(columns, parquet):
    fits, expected = (lk.fit_many("life ~ weibull", x, by="site") for x in (parquet, columns))
    assert fits.table().equals(expected.table())


@pytest.mark.parametrize("name", ["absent.parquet", "http://localhost/rows.parquet", "*.parquet"])
def test_a_name_is_only_ever_a_local_path(parquet, monkeypatch, name):
    monkeypatch.chdir(parquet.parent)
    for data in (name, [name]):
        with pytest.raises(lk.DataError, match="No such file"):
            lk.fit("life ~ weibull", data)


def test_the_command_streams(columns, parquet, ask, passes):
    model = "x ~ normal(A, sqrt(A)); A > 0"
    found = ask("fit", model, parquet, "--column", "life")
    assert found["params"] == pytest.approx(lk.fit(model, columns["life"]).params, rel=1e-9)
    assert len(passes) == 1


def test_a_discarded_fit_lets_go_of_its_source(parquet):
    fit = lk.fit("life ~ weibull", parquet)
    fit.ci("quantile(0.1)")
    source = weakref.ref(fit.solution.problem.sample.source)
    del fit
    gc.collect()
    assert source() is None
