"""Simulate the files in examples/ with plain NumPy, so that they owe nothing to likeliest."""

import csv
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parents[1] / "examples"


def bearings(rng):
    return {"hours": np.round(1200 * rng.weibull(2.1, 60), 1)}


def fans(rng):
    part = np.repeat(["A", "B", "C"], 45)
    stress = np.tile([40, 60, 80], 45)
    scale = np.exp(10 - 0.025 * stress + np.repeat([0, 0.3, -0.25], 45))
    life, age = scale * rng.weibull(1.8, len(part)), rng.uniform(3000, 9000, len(part))
    return {
        "hours": np.ceil(np.minimum(life, age)).astype(int),
        "state": np.where(life <= age, "failed", "running"),
        "part": part,
        "stress": stress,
    }


def floods(rng):
    year, shape = np.arange(1951, 2021), 0.12
    flow = 420 + 130 * (rng.exponential(size=len(year)) ** -shape - 1) / shape
    return {"year": year, "flow": np.round(flow).astype(int)}


def tone(rng):
    t = np.arange(128)
    return {"t": t, "y": np.round(rng.normal(np.cos(2 * np.pi * 0.12 * t + 0.7), 0.5), 4)}


def main():
    for seed, make in enumerate([bearings, fans, floods, tone]):
        columns = make(np.random.default_rng(seed))
        with (FOLDER / f"{make.__name__}.csv").open("w", newline="") as file:
            rows = zip(*(values.tolist() for values in columns.values()), strict=True)
            csv.writer(file, lineterminator="\n").writerows([list(columns), *rows])


if __name__ == "__main__":
    main()
