"""Jobs too large for the speed benchmark: long files and batches, a cluster's traffic, and Ctrl-C.

    python benchmarks/scale.py parquet [--rows 1e7 1e8 2e8] [--folder DIR]
    python benchmarks/scale.py csv | groups | spots | cluster | interrupt

`parquet` needs 1.6 GB of disk, and deletes its files. `groups` needs SurPyval and lifelines, and
`spots` JAX. Times are the clock's and the processor's, summed over threads, with warm kernels.
"""

import argparse
import os
import pickle
import signal
import tempfile
import threading
import time

import numpy as np
import polars as pl
from speed import batches
from speed.isolation import in_a_new_process, megabytes

import likeliest as lk
from likeliest.data.streams import Stream

ROWS_IN_A_FILE = 10_000_000
#: A loop over all 5,000 would take minutes.
GROUPS_IN_A_LOOP = 250


def timed(work):
    """The result, and the seconds on the clock and in the processor."""
    began = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - began[0], time.process_time() - began[1]


def lifetimes(rows, seed=0):
    return pl.DataFrame({"hours": 3 * np.random.default_rng(seed).weibull(1.7, rows)})


def fit_in_blocks(model, source):
    passes, read = [], Stream.map
    Stream.map = lambda *arguments: passes.append(1) or read(*arguments)
    lk.fit(model, lifetimes(100_000))
    fit, clock, processor = timed(lambda: lk.fit(model, source))
    print(
        f"{model:8} {fit.n:>12,} rows  {len(passes)} passes  {clock:6.1f} s  {processor:6.1f} s CPU"
        f"  peak {megabytes('VmHWM'):5.0f} MB  {fit.params}",
        flush=True,
    )


def parquet(options):
    for rows in map(int, options.rows):
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            path = f"{folder}/hours.parquet"
            write_parquet(path, rows)
            for model in ("weibull", "gamma"):
                in_a_new_process(fit_in_blocks, model, path)


def write_parquet(path, rows):
    from pyarrow.parquet import ParquetWriter

    with ParquetWriter(path, lifetimes(1).to_arrow().schema, use_dictionary=False) as writer:
        for first in range(0, rows, ROWS_IN_A_FILE):
            writer.write_table(lifetimes(min(ROWS_IN_A_FILE, rows - first), first).to_arrow())


def csv(options):
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        lifetimes(20_000_000).write_csv(path := f"{folder}/hours.csv")
        print(f"{os.path.getsize(path) / 1e6:.0f} MB")
        in_a_new_process(fit_in_blocks, "weibull", path)


def side_by_side(fitters, data, warm_up):
    """Each fitter gives one number for each sample. The first is ours."""
    answers = []
    for name, fitter in fitters.items():
        fitter(warm_up)
        answer, clock, processor = timed(lambda fitter=fitter: np.asarray(fitter(data)))
        answers.append(answer)
        agreeing = np.mean(abs(answer - answers[0][: len(answer)]) < 1e-3)
        print(
            f"{name:24} {len(answer):7,} fits  {clock:7.3f} s  {processor:7.3f} s CPU"
            f"  {len(answer) / processor:7,.0f} a CPU second  {agreeing:.2%} agree",
            flush=True,
        )


def groups(_):
    from lifelines import WeibullFitter
    from surpyval import Weibull

    def loop(shape):
        return lambda table: [
            shape(part["hours"].to_numpy(), part["failed"].to_numpy())
            for part in table.sort("part").partition_by("part")[:GROUPS_IN_A_LOOP]
        ]

    fitters = {
        "likeliest": lambda table: lk.fit_many(batches.CENSORED, table, by="part").params["shape"],
        "SurPyval": loop(lambda hours, failed: Weibull.fit(hours, c=1 - failed).beta),
        "lifelines": loop(lambda hours, failed: WeibullFitter().fit(hours, failed).rho_),
    }
    rng = np.random.default_rng(0)
    side_by_side(fitters, batches.fleet(5000)(rng), batches.fleet(5)(rng))


def spots(_):
    race = batches.spots(100_000)
    photons = race.draw(np.random.default_rng(0))
    side_by_side({"likeliest": race.ours, **race.peers}, photons, photons)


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
    jobs = {job.__name__: job for job in (parquet, csv, groups, spots, cluster, interrupt)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--rows", nargs="+", type=float, default=[1e7, 1e8, 2e8])
    parser.add_argument("--folder", help="for the temporary files")
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
