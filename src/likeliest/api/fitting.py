"""`fit` and `fit_many`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..data import as_table
from ..data.partitions import Partitions
from ..errors import ModelError
from ..fitting import fit_table
from ..scale.sources import opened
from ..solver import capped
from .fit import Fit
from .fits import Fits, ScatteredFits
from .function import Likelihood


def fit(
    model: str | Likelihood,
    data: Any,
    start: Mapping[str, float] | None = None,
    fixed: Mapping[str, float] | None = None,
    weights: Any = None,
    missing: str = "error",
    threads: int | None = None,
) -> Fit:
    """Find the maximum of a model's likelihood, or raise an error that says why there is none.

    Args:
        model: One line of the model language, such as `"x ~ normal(A, sqrt(A)); A > 0"`.
        data: The response alone as an array, or a table: a dict, pandas, Polars or Arrow.
            Also a file's path, a list of Parquet files, a lazy Polars frame or a Dask frame,
            which may be larger than memory.
        start: Starting values for some parameters. None is needed.
        fixed: Values at which to hold some parameters.
        weights: How often each row occurred: an array, or a column's name.
        missing: `"drop"` leaves out rows with missing values, which are otherwise an error.
        threads: The most threads to use. It never changes the result.
    """
    if threads is not None:
        with capped(threads):
            return fit(model, data, start, fixed, weights, missing)
    if isinstance(model, Likelihood):
        if weights is not None or missing != "error":
            raise ModelError("A `Likelihood` applies its own weights, and drops its own rows.")
        return Fit(model.solve(data, start, fixed))
    if type(data) is not np.ndarray and type(data) is not dict:  # a small fit takes microseconds
        data = opened(data)
        if isinstance(data, Partitions):
            from ..scale.entry import fit_partitions

            return Fit(fit_partitions(model, data, start, fixed, weights, missing))
    return Fit(fit_table(model, as_table(data), start, fixed, weights, missing))


def fit_many(
    model: str,
    data: Any,
    by: str | Sequence[str] | None = None,
    start: Mapping[str, float] | None = None,
    fixed: Mapping[str, float] | None = None,
    weights: Any = None,
    missing: str = "error",
    threads: int | None = None,
) -> Fits:
    """Fit one model to many samples. A sample that fails has its reason, and the rest go on.

    Args:
        model: As for `fit`, like the other options.
        data: A 2-D array with one sample a row; a list of arrays; a dict of those, in which
            1-D columns are shared by all samples; or a table or a file, with `by`. The arrays and
            the table may be Dask's.
        by: The column or columns that say which sample a row of a table belongs to.
        weights: A column's name, or values that are laid out like one more column of the data.
    """
    from ..scale.batches import Job
    from ..scale.scattered import Scattered, batch_of, is_scattered

    job, data = Job(model, start, fixed, missing), opened(data)
    with capped(threads):
        if is_scattered(data):
            return ScatteredFits(Scattered(job, data, by, weights))
        batch = batch_of(job, data, by, weights)
        solved = job.solve(batch)
        return Fits(solved.solutions, batch.keys, solved.dropped)
