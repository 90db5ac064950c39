"""Large jobs: long files, a cluster's traffic, and batches against loops and JAX.

    python benchmarks/scale.py parquet [--rows 1e7 1e8 2e8] [--folder DIR]
    python benchmarks/scale.py csv | cluster | groups | spots | interrupt

`parquet` needs 1.6 GB of disk, and deletes its files. `groups` needs SurPyval and lifelines, and
`spots` JAX. Times are the clock's and the processor's, summed over threads, with warm kernels.
"""

import argparse
import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import likeliest as lk
from likeliest.data.partitions import Stream

ROWS_IN_A_FILE = 10_000_000
CENSORED = "right(hours, observed=failed) ~ weibull"
SPOT = "photons ~ poisson(b + a*exp(-((x - x0)**2 + (y - y0)**2)/(2*s**2)));a > 0; b > 0; s > 0"


def timed(work, repeats=1):
    """The result, and the least seconds on the clock and in the processor."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter(), time.process_time()
        result = work()
        times.append((time.perf_counter() - began[0], time.process_time() - began[1]))
    return result, *np.min(times, axis=0)


def peak_megabytes():
    """Linux's own figure. `ru_maxrss` would include the parent's."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1000


def lifetimes(rows, seed=0):
    return pl.DataFrame({"hours": 3 * np.random.default_rng(seed).weibull(1.7, rows)})


def fit_in_blocks(model, source):
    passes, read = [], Stream.map
    Stream.map = lambda *arguments: passes.append(1) or read(*arguments)
    lk.fit(model, lifetimes(100_000))
    fit, clock, processor = timed(lambda: lk.fit(model, source))
    print(
        f"{model:8} {fit.n:>12,} rows  {len(passes)} passes  {clock:6.1f} s  {processor:6.1f} s CPU"
        f"  peak {peak_megabytes():5.0f} MB  {fit.params}",
        flush=True,
    )


def in_a_new_process(*arguments):
    process = multiprocessing.get_context("spawn").Process(target=fit_in_blocks, args=arguments)
    process.start()
    process.join()


def parquet(options):
    for rows in map(int, options.rows):
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            path = f"{folder}/hours.parquet"
            write_parquet(path, rows)
            for model in ("weibull", "gamma"):
                in_a_new_process(model, path)


def write_parquet(path, rows):
    from pyarrow.parquet import ParquetWriter

    with ParquetWriter(path, lifetimes(1).to_arrow().schema, use_dictionary=False) as writer:
        for first in range(0, rows, ROWS_IN_A_FILE):
            writer.write_table(lifetimes(min(ROWS_IN_A_FILE, rows - first), first).to_arrow())


def csv(options):
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        lifetimes(20_000_000).write_csv(path := f"{folder}/hours.csv")
        print(f"{os.path.getsize(path) / 1e6:.0f} MB")
        in_a_new_process("weibull", path)


def cluster(options):
    """What travels for each partition, and what the scheduler costs."""
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    from likeliest.scale import cluster as tasks

    compute = tasks.compute

    def reporting(calls):
        results, clock, processor = timed(lambda: compute(calls))
        sent, returned = len(pickle.dumps(calls[-1][0])), len(pickle.dumps(results)) / len(calls)
        print(
            f"  a pass: {len(calls)} tasks, each {sent} B out and {returned:.0f} B back;"
            f" {clock:.2f} s, {1000 * processor / len(calls):.1f} ms CPU a task to schedule"
        )
        return results

    local = LocalCluster(2, 1, host="127.0.0.1", dashboard_address=None)
    with local, Client(local), tempfile.TemporaryDirectory(dir=options.folder) as folder:
        for part in range(200):
            lifetimes(100_000, part).write_parquet(f"{folder}/{part:03}.parquet")
        frame = dd.read_parquet(folder)
        lk.fit("weibull", frame.partitions[:4])
        tasks.compute = reporting
        print(lk.fit("weibull", frame).params)


def groups(_):
    import lifelines
    import surpyval

    rng, count, tried = np.random.default_rng(0), 5000, 100
    part = rng.permutation(np.arange(count).repeat(rng.integers(20, 200, count)))
    life, limit = 3 * rng.weibull(1.7, len(part)), rng.uniform(1, 8, len(part))
    table = pl.DataFrame({"part": part, "hours": np.minimum(life, limit), "failed": life < limit})
    fits, clock, processor = timed(lambda: lk.fit_many(CENSORED, table, by="part"), 7)
    print(f"likeliest  {clock:7.3f} s  {processor:7.3f} s CPU  {len(part):,} rows")
    parts = table.sort("part", maintain_order=True).partition_by("part")[:tried]
    samples = [(each["hours"].to_numpy(), each["failed"].to_numpy()) for each in parts]
    peers = {
        "SurPyval": lambda x, seen: surpyval.Weibull.fit(x, c=1 - seen).params[1],
        "lifelines": lambda x, seen: lifelines.WeibullFitter().fit(x, seen).rho_,
    }
    warnings.simplefilter("ignore")
    for name, peer in peers.items():
        peer(*samples[0])
        shapes, *times = timed(lambda peer=peer: [peer(*each) for each in samples])
        wall, cpu = np.array(times) * count / tried
        gap = abs(shapes / fits.params["shape"][:tried] - 1).max()
        print(
            f"{name:10} {wall:7.1f} s  {cpu:7.1f} s CPU  {wall / clock:.0f}x and "
            f"{cpu / processor:.0f}x  (scaled up from {tried} groups; shapes agree to {gap:.0e})"
        )


def spots(_):
    """Both begin at the same rough guess: the middle of the window."""
    rng, count = np.random.default_rng(0), 100_000
    y, x = np.mgrid[-3:4, -3:4].reshape(2, -1).astype(float)
    x0, y0 = rng.uniform(-0.5, 0.5, (2, count, 1))
    photons = rng.poisson(10 + 100 * np.exp(-((x - x0) ** 2 + (y - y0) ** 2) / (2 * 1.2**2))) * 1.0
    start = {"b": 8.0, "a": 80.0, "x0": 0.0, "y0": 0.0, "s": 1.0}
    data = {"photons": photons, "x": x, "y": y}
    ours = timed(lambda: lk.fit_many(SPOT, data, start=start).params["x0"], 3)
    newton = jax_spots(x, y, np.array([*start.values()]))
    newton(photons)
    theirs = timed(lambda: newton(photons), 2)
    few = data | {"photons": photons[:2000]}
    unaided = timed(lambda: lk.fit_many(SPOT, few).params["x0"], 2)
    for name, (found, clock, cpu) in {
        "likeliest": ours,
        "JAX": theirs,
        "no start": unaided,
    }.items():
        agree = np.mean(abs(found - ours[0][: len(found)]) < 1e-4)
        print(
            f"{name:10} {len(found) / clock:9,.0f} fits a second  "
            f"{len(found) / cpu:9,.0f} a CPU second  {agree:.2%} agree"
        )


def jax_spots(x, y, start):
    """Fisher scoring with step halving, vmapped and compiled whole."""
    import jax

    jax.config.update("jax_enable_x64", True)
    xp = jax.numpy

    def rate(p):
        return p[0] + p[1] * xp.exp(-((x - p[2]) ** 2 + (y - p[3]) ** 2) / (2 * p[4] ** 2))

    def fit(photons):
        def loglik(p):
            return (photons * xp.log(rate(p)) - rate(p)).sum()

        def step(state):
            p, value, _, count = state
            slopes = jax.jacfwd(rate)(p)
            score = (photons / rate(p) - 1) @ slopes
            move = xp.linalg.solve(slopes.T / rate(p) @ slopes, score)
            size, value = jax.lax.while_loop(
                lambda s: ~(s[1] >= value - 1e-12 * abs(value)) & (s[0] > 1e-8),
                lambda s: (s[0] / 2, loglik(p + s[0] / 2 * move)),
                (1.0, loglik(p + move)),
            )
            return p + size * move, value, move @ score, count + 1

        first = (xp.asarray(start), loglik(start), 1.0, 0)
        return jax.lax.while_loop(lambda s: (s[2] > 1e-7) & (s[3] < 50), step, first)[0][2]

    compiled = jax.jit(jax.vmap(fit))
    return lambda photons: np.asarray(compiled(photons))


def interrupt(_):
    x = np.random.default_rng(0).gumbel(size=(500_000, 100))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for model in ("gev", "student_t", "mixture(normal, normal)"):
        lk.fit_many(model, x[:100])
        threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
        began = time.perf_counter()
        try:
            while True:
                lk.fit_many(model, x)
        except KeyboardInterrupt:
            print(f"{model:24} stopped {time.perf_counter() - began - 1:.2f} s after Ctrl-C")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (parquet, csv, cluster, groups, spots, interrupt)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--rows", nargs="+", type=float, default=[1e7, 1e8, 2e8])
    parser.add_argument("--folder", help="for the temporary files")
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
