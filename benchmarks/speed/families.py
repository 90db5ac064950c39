"""Every family, plain and with about 30% of its rows right-censored, against iminuit."""

import itertools
import statistics

import numpy as np
from scipy import special

import likeliest as lk
from likeliest.expression import column, symbol
from likeliest.families import FAMILIES
from likeliest.families.noise import GaussianNoise
from likeliest.kernel import evaluate

from ..stress import TRIALS, model_of
from .by_hand import BY_HAND, Formulas
from .peers import minuit
from .racing import GOALS, Race, goal_at, inputs_at, loglik_of
from .tables import figure, markdown

NAMES = sorted(name for name, kind in FAMILIES.items() if not issubclass(kind, GaussianNoise))
CASES = list(itertools.product([False, True], GOALS))
#: From a parameter to the whole line, and back.
LINKS = {"+": (np.log, np.exp), "p": (special.logit, special.expit), "r": (float, float)}


def from_declaration(kind):
    """For a family that nobody has written by hand: its own formulas, started at the truth."""
    free = {symbol(name): domain for name, domain in kind.domains.items() if not domain.given}
    family = kind(*(TRIALS if each.given else symbol(name) for name, each in kind.domains.items()))
    truth = [(2 * each.typical[0] + each.typical[1]) / 3 for each in free.values()]
    kinds = [{(0, np.inf): "+", (0, 1): "p"}.get((x.low, x.high), "r") for x in free.values()]
    x = column("x")

    def computed(formula):
        return lambda *values: evaluate([formula], dict(zip([x, *free], values, strict=True)))

    inside, above = computed(family.log_pdf(x)), computed(family.log_above(x - kind.discrete))
    return Formulas(truth, "".join(kinds), lambda _: truth, inside, above)


def fit_by_minuit(formulas, data):
    x, seen = data["x"], data.get("seen")
    exact, cut = (x, None) if seen is None else (x[seen], x[~seen])
    links, ends = [LINKS[kind] for kind in formulas.kinds], formulas.ends(exact, x)

    def loglik(free):
        values = [*(back(each) for (_, back), each in zip(links, free, strict=True)), *ends]
        total = formulas.log_pdf(exact, *values).sum()
        return total if cut is None else total + formulas.log_sf(cut, *values).sum()

    start = [link(each) for (link, _), each in zip(links, formulas.start(x), strict=True)]
    return -minuit(loglik, start).fval


def title(name, censored, n):
    return f"{name}{', censored' * censored}, n = {n:,}"


def race(name, censored, n):
    kind = FAMILIES[name]
    formulas, family = BY_HAND.get(name) or from_declaration(kind), model_of(kind)
    free = [key for key, domain in kind.domains.items() if not domain.given]
    truth = dict(zip(free, formulas.truth, strict=True))

    def draw(rng):
        x = lk.simulate(family, truth, n, seed=int(rng.integers(2**31))).astype(float)
        if not censored:
            return {"x": x}
        # Limits vary by row. None is below the 63rd percentile, which leaves 30% beyond them.
        limit = np.maximum(rng.permutation(x), np.quantile(x, 0.63, method="higher"))
        if kind.discrete:
            limit = np.maximum(limit, x.min() + 1)
        return {"x": np.minimum(x, limit), "seen": x < limit}

    model = f"right(x, observed=seen) ~ {family}" if censored else f"x ~ {family}"
    peer = "iminuit" if name in BY_HAND else "stand-in: iminuit on our formulas"
    peers = {peer: lambda data: fit_by_minuit(formulas, data)}
    ours = loglik_of(model)
    return Race(title(name, censored, n), goal_at(n), draw, ours, peers, inputs=inputs_at(n))


def races():
    return (race(name, *case) for name in NAMES for case in CASES)


def table(results):
    """A row of ratios for each family, the furthest from its goals first."""
    found = {each.race.name: each for each in results}
    grid = {name: [found.get(title(name, *case)) for case in CASES] for name in NAMES}
    gaps = {name: min(x.share_of_goal for x in row if x) for name, row in grid.items() if any(row)}

    def cell(results):
        ratios = [each.ratio for each in results if each and not each.fault]
        return figure(statistics.median(ratios), 2) if ratios else "-"

    rows = [
        ["goal", *(str(GOALS[n]) for _, n in CASES)],
        ["median", *map(cell, zip(*grid.values(), strict=True))],
        *([f"`{name}`", *(cell([x]) for x in grid[name])] for name in sorted(gaps, key=gaps.get)),
    ]
    return markdown(["family", *(f"{'censored, ' * cut}{n:,}" for cut, n in CASES)], rows)
