"""The Cramér-Rao bound: the least variance that an unbiased estimator can have."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..errors import ModelError
from ..formatting import number, printable, text_table
from ..kernel import Floats
from ..model import model_for
from .information.bound_kernel import bound_kernel
from .information.total import Information
from .quantities.quantity import Given, compiled
from .truth import Truth, as_stated, check_rows


def crlb(
    model: str,
    at: Mapping[str, float],
    n: int | None = None,
    design: Any = None,
    known: Iterable[str] = (),
) -> "Bound":
    """The bound for `n` observations, or for the rows of a `design`, with the truth `at`.

    Parameters that are `known` are not estimated. A `ModelError` gives the reason where the
    model is not regular or the information is singular.
    """
    return bound_at(as_stated(model, at, n, design, known))


def bound_at(truth: Truth) -> "Bound":
    kernel = bound_kernel(truth.model, truth.free.tobytes())
    if kernel and (found := kernel(truth)) is not None:
        names, information, root, cov = kernel.names, found[0], found[1], found[2]
    else:
        check_rows(truth.model, truth.theta, truth.table)
        whole = Information(truth.model, truth.theta, truth.table, truth.free)
        names, information = tuple(whole.names), whole.matrix
        root, cov = whole.inverse_root, whole.inverse
    var = dict(zip(names, cov.diagonal().tolist(), strict=True))
    return Bound(names, var, cov, information, truth, root)


@dataclass(frozen=True, eq=False, repr=False)
class Bound:
    #: The parameters that are estimated, in the order of the matrices.
    names: tuple[str, ...]
    var: dict[str, float]
    cov: Floats
    #: The expected information of the whole sample.
    information: Floats
    truth: Truth
    _root: Floats = field(repr=False)

    @property
    def n(self) -> int:
        return self.truth.table.rows

    @property
    def at(self) -> dict[str, float]:
        return dict(zip(self.truth.model.names, self.truth.theta.tolist(), strict=True))

    def of(self, expression: str, given: Given = None) -> float:
        """The bound on the variance for a function of the parameters, such as "quantile(0.1)"."""
        quantity = compiled(self.truth.model, expression, given)
        value, gradient = quantity.at(self.truth.theta)
        gradient = gradient[self.truth.free]
        if quantity.is_stepped or not (math.isfinite(value) and np.isfinite(gradient).all()):
            fault = (
                "moves in steps" if quantity.is_stepped else "has no finite slope at these values"
            )
            raise ModelError(f"`{expression}` {fault}, so no bound holds for it.")
        return float(((gradient @ self._root) ** 2).sum())

    def to_dict(self) -> dict[str, Any]:
        model = self.truth.model
        return {
            "model": model.text,
            "n": self.n,
            "at": self.at,
            "known": list(self.truth.fixed),
            "covariates": list(model.covariates),
            "names": list(self.names),
            "var": dict(self.var),
            "cov": self.cov.tolist(),
            "information": self.information.tolist(),
        }

    def __getstate__(self) -> dict[str, Any]:
        """Formulas do not travel, so the model goes as its text."""
        stand_in: Any = SimpleNamespace(text=self.truth.model.text)
        return vars(self) | {"truth": replace(self.truth, model=stand_in)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        truth = state["truth"]
        vars(self).update(
            state, truth=replace(truth, model=model_for(truth.model.text, truth.table))
        )

    def __repr__(self) -> str:
        at, model = self.at, self.truth.model
        rows = [("parameter", "value", "variance", "std")]
        rows += [(x, number(at[x]), number(v), number(math.sqrt(v))) for x, v in self.var.items()]
        lines = [
            f"Cramér-Rao bound for {model.text}, n = {self.n:,}",
            *text_table(rows).split("\n"),
        ]
        if fixed := self.truth.fixed:
            lines.append("known: " + ", ".join(f"{x} = {value:.6g}" for x, value in fixed.items()))
        if model.covariates:
            lines.append("covariates: " + ", ".join(model.covariates))
        return "\n".join(map(printable, lines))
