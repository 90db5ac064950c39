"""Is any fit silently wrong? Every family, plain and censored, against a many-start search.

    python benchmarks/stress.py [FAMILY ...] [--seed N] [--scipy-every K]

The search shares the log-likelihood with the product, which the tests hold against SciPy and
mpmath, and nothing else: it is a plain NumPy Newton method from wide random starts around the
truth. Its point counts only if the score is zero and the Hessian negative definite there, or,
where the likelihood is bounded, wherever it lies, which covers edges and kinks.
"""

import argparse
import warnings
from collections import Counter

import numpy as np
from scipy import stats

import likeliest as lk
from likeliest.families import FAMILIES
from likeliest.families.noise import GaussianNoise

SIZES = ((10, 100), (50, 50), (1000, 10))
STARTS, STEPS, TOLERANCE = 12, 60, 1e-6
TRIALS = 20


def draw_truth(family, rng):
    truth = {}
    for name, domain in family.domains.items():
        low, high = domain.typical
        if not domain.given:
            value = np.exp(rng.uniform(*np.log([low, high]))) if low > 0 else rng.uniform(low, high)
            truth[name] = float(value)
    return truth


def model_of(family):
    given = [f"{name}={TRIALS}" for name, domain in family.domains.items() if domain.given]
    return f"{family.name}({', '.join(given)})"


def draw_samples(family, size, count, censored, rng):
    """Samples, and their truths. Censoring is at the value that about a third of a twin exceeds."""
    truths = [draw_truth(family, rng) for _ in range(count)]
    seeds = rng.integers(2**31, size=count).tolist()
    pairs = zip(truths, seeds, strict=True)
    both = np.array([lk.simulate(model_of(family), at, 2 * size, seed=seed) for at, seed in pairs])
    x, twin = both[:, :size], both[:, size:]
    if not censored:
        return {"x": x}, truths
    limit = np.maximum(twin, np.quantile(twin, 0.55, axis=1, method="higher")[:, None])
    limit += family.discrete
    return {"x": np.minimum(x, limit), "seen": x < limit}, truths


def to_natural(u, lower, upper):
    """Parameters from unbounded coordinates, with their first and second derivatives."""
    both, grown, share = np.isfinite(lower + upper), np.exp(u), 1 / (1 + np.exp(-u))
    slope = (upper - lower) * share * (1 - share)
    cases = [both, np.isfinite(lower), np.isfinite(upper)]
    return (
        np.select(cases, [lower + (upper - lower) * share, lower + grown, upper - grown], u),
        np.select(cases, [slope, grown, -grown], 1.0),
        np.select(cases, [slope * (1 - 2 * share), grown, -grown], 0.0),
    )


def search(problem, truths, rng):
    """For each sample, the highest point that counts."""
    count, width = truths.shape
    problem = problem.select(np.arange(count).repeat(STARTS))
    lower, upper, truth = problem.lower, problem.upper, truths.repeat(STARTS, axis=0)
    cases = [np.isfinite(lower + upper), np.isfinite(lower), np.isfinite(upper)]
    below, above = np.log(truth - lower), np.log(upper - truth)
    centre = np.select(cases, [below - above, below, above], truth)
    spread = np.tile(np.linspace(0, 2, STARTS), count)[:, None]
    u = centre + spread * rng.normal(size=centre.shape)

    def jets(point, which):
        theta, slope, bend = to_natural(point, lower[which], upper[which])
        value, score, hessian = problem.select(which).jets(theta)
        hessian = hessian * slope[:, None] * slope[..., None] + (score * bend)[:, None] * np.eye(
            width
        )
        sound = np.isfinite(value) & np.isfinite(hessian).all(axis=(1, 2))
        return np.where(sound, value, -np.inf), score * slope, hessian

    value, score, hessian = jets(u, np.arange(len(u)))
    damping, verified = np.ones(len(u)), np.zeros(len(u), bool)
    for _ in range(STEPS):
        if not len(on := np.flatnonzero((value > -np.inf) & ~verified & (damping > 1e-8))):
            break
        scale = np.sqrt(abs(hessian[on].diagonal(axis1=1, axis2=2))) + 1e-150
        sizes, axes = np.linalg.eigh(-hessian[on] / scale[:, None] / scale[..., None])
        along = np.einsum("sij,si->sj", axes, score[on] / scale)
        step = np.einsum("sij,sj->si", axes, along / np.maximum(abs(sizes), 1e-12)) / scale
        bounded = np.isfinite(lower[on]) | np.isfinite(upper[on])
        longest = abs(step * bounded).max(axis=1)
        still = (abs(step) < 1e-4 * (1 + abs(u[on]))).all(axis=1) & (longest < 1e-4)
        # Along a level ridge, the curvature is only as large as what is left of the score.
        small = np.minimum(1e-11, 1e-4 * sizes[:, 0] ** 2)
        verified[on] = (sizes[:, 0] > 1e-10) & ((along**2 / sizes).sum(axis=1) < small) & still
        trial = u[on] + step * (damping[on] / np.maximum(1, longest / 2))[:, None]
        new = jets(trial, on)
        better = (new[0] > value[on] - 1e-11) & ~verified[on]
        for old, fresh in zip((u, value, score, hessian), (trial, *new), strict=True):
            old[on[better]] = fresh[better]
        damping[on] = np.where(better, np.minimum(1, 2 * damping[on]), damping[on] / 4)
    verified &= not problem.likelihood.is_kinked
    maxima = np.where(verified, value, -np.inf).reshape(count, STARTS).max(axis=1)
    if problem.model.distribution.unbounded:
        return maxima, maxima
    return maxima, value.reshape(count, STARTS).max(axis=1)


def scipy_loglik(family, truth, data):
    """What SciPy's `fit` reaches, with the location or scale held where our family has none."""
    values = [truth.get(name, TRIALS) for name in family.domains]
    converted = family(*values).to_scipy(*values)
    if converted is None or family.discrete:
        return None
    name, shapes, keywords = converted
    peer, spare = getattr(stats, name), len(shapes) + 2 - len(values)
    held = {"floc": 0} if spare and not keywords.get("loc") else {}
    held |= {"fscale": 1} if spare > len(held) else {}
    x, seen = data["x"], data.get("seen", np.ones(len(data["x"]), bool))
    try:
        fitted = peer(
            *peer.fit(x if seen.all() else stats.CensoredData.right_censored(x, ~seen), **held)
        )
    except (ValueError, RuntimeError, NotImplementedError):
        return -np.inf
    return np.nan_to_num(fitted.logpdf(x[seen]).sum() + fitted.logsf(x[~seen]).sum(), nan=-np.inf)


def run(family, censored, seed, scipy_every):
    rng, tally = np.random.default_rng([seed, censored, *family.name.encode()]), Counter()
    model = ("right(x, observed=seen)" if censored else "x") + f" ~ {model_of(family)}"
    for size, count in SIZES:
        data, truths = draw_samples(family, size, count, censored, rng)
        fits = lk.fit_many(model, data)
        truth = np.array([[each[name] for name in fits.params] for each in truths])
        with np.errstate(all="ignore"):
            maxima, highest = search(fits.solutions.problem, truth, rng)
        failed = fits.status == "failed"
        if family.discrete:  # with too few outcomes, the search mistakes a level ridge for a peak
            outcomes = 2 * data["x"] + data.get("seen", 0)
            maxima[[len(np.unique(each)) <= truth.shape[1] for each in outcomes]] = -np.inf
        beaten, missed = ~failed & (highest > fits.loglik + TOLERANCE), failed & (maxima > -np.inf)
        tally.update(fits.status.tolist())
        tally.update(samples=count, beaten=beaten.sum(), missed=missed.sum())
        for k in np.flatnonzero(beaten | missed):
            found = f"{fits.status[k]} at {fits.loglik[k]:.7f}, the search at {highest[k]:.7f}"
            print(f"  {model}, n = {size}, sample {k}: {found}. {fits.message[k][:110]}")
        for k in np.flatnonzero(~failed)[::scipy_every] if scipy_every else ():
            with warnings.catch_warnings(action="ignore"):
                theirs = scipy_loglik(family, truths[k], {key: data[key][k] for key in data})
            if theirs is not None:
                tally.update(scipy_tried=1, scipy_short=int(theirs < fits.loglik[k] - 1e-3))
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("families", nargs="*", default=sorted(FAMILIES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scipy-every", type=int, default=10, help="0 leaves SciPy out")
    options = parser.parse_args()
    print("| family | ok | boundary | error | beaten | missed | SciPy short |")
    print("| --- | --: | --: | --: | --: | --: | --: |")
    everything = Counter()
    for family in (FAMILIES[name] for name in options.families):
        if not issubclass(family, GaussianNoise):
            tally = Counter()
            for censored in (False, True):
                tally.update(run(family, censored, options.seed, options.scipy_every))
            print(table_row(f"`{family.name}`", tally), flush=True)
            everything.update(tally)
    print(table_row("all", everything))
    return bool(everything["beaten"] or everything["missed"])


def table_row(name, tally):
    peer = f"{tally['scipy_short']} of {tally['scipy_tried']}" if tally["scipy_tried"] else ""
    counts = (tally[key] for key in ("ok", "boundary", "failed", "beaten", "missed"))
    return f"| {name} | {' | '.join(map(str, counts))} | {peer} |"


if __name__ == "__main__":
    raise SystemExit(main())
