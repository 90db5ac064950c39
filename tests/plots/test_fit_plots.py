import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import likeliest as lk
from likeliest.plots.fit import KINDS
from likeliest.plots.marks import MOST_POINTS

RNG = np.random.default_rng(1)
LIVES, LIMITS = 1000 * RNG.weibull(1.8, 60), RNG.uniform(300, 1800, 60)
CENSORED = {"hours": np.minimum(LIVES, LIMITS), "failed": LIVES < LIMITS}
X, NOISE = np.linspace(0, 10, 60), RNG.normal(size=60)
GROUPS = np.resize(["_a$x$", "<b>", "c"], 60)
BINS = LIVES // 200 * 200

MODELS = {
    "weibull": LIVES,
    "negative_binomial": RNG.binomial(8, 0.5, 60),
    "uniform": X,
    "poisson": RNG.poisson(3, 60),
    "right(hours, observed=failed) ~ weibull": CENSORED,
    "left(hours, at=400) ~ weibull": {"hours": LIVES},
    "interval(low, high) ~ weibull": {
        "low": BINS,
        "high": np.where(BINS > 1500, np.inf, BINS + 200),
    },
    "y ~ normal(a[g] + b*x, s)": {"y": X + NOISE, "x": X, "g": GROUPS},
    "y ~ normal(a + b*x + c*flag, s)": {"y": X + NOISE, "x": X, "flag": X % 2 < 1},
    "z ~ complex_normal(a + 1j*b*x, s)": {"z": NOISE[::-1] + 1j * (X + NOISE), "x": X},
    "ar1_normal": NOISE,
}


def line(ax, name):
    return next(each for each in ax.lines if each.get_label() == name).get_data()


def points(ax):
    return next(c for c in ax.collections if type(c).__name__ == "PathCollection").get_offsets().T


def band(ax):
    """The x of the first shaded range, and its two ends."""
    shaded = next(c for c in ax.collections if "Poly" in type(c).__name__)
    x, y = shaded.get_paths()[0].vertices.T
    places = np.unique(x)
    return places, *(np.array([end(y[x == at]) for at in places]) for end in (min, max))


def weibull_of(fit):
    return stats.weibull_min(fit.params["shape"], scale=fit.params["scale"])


@pytest.mark.parametrize("model", MODELS)
def test_every_kind_is_a_picture_or_an_error(model):
    fit, drawn = lk.fit(model, MODELS[model]), set()
    for kind in [None, *KINDS]:
        try:
            figure = fit.plot(kind)
        except lk.Error:
            continue
        assert all(ax.has_data() and np.isfinite(ax.axis()).all() for ax in figure.axes)
        drawn.add(kind)
    assert drawn >= {None, "qq", "pp", "residuals", "profile"}
    assert ("curve" in drawn) != (drawn >= {"density", "cdf", "survival", "return"})


def test_the_histogram_and_the_density():
    fit = lk.fit("weibull", LIVES)
    (ax,) = fit.plot("density").axes
    heights, edges, _ = ax.patches[0].get_data()
    assert heights == pytest.approx(np.histogram(LIVES, edges, density=True)[0])
    x, y = line(ax, "fit")
    assert y == pytest.approx(weibull_of(fit).pdf(x))


def test_weights_draw_as_repeated_rows():
    counts, weights = np.arange(6), np.array([20, 31, 0, 12, 5, 0])
    weighted, repeated = (
        lk.fit("poisson", counts, weights=weights),
        lk.fit("poisson", counts.repeat(weights)),
    )
    (ax,) = weighted.plot("density").axes
    assert ax.patches[0].get_data().values == pytest.approx(weights[:5] / weights.sum())
    assert line(ax, "fit")[1] == pytest.approx(
        stats.poisson.pmf(counts[:5], weighted.params["rate"])
    )
    assert np.allclose(*(points(each.plot("pp").axes[0]) for each in (weighted, repeated)))


def test_survival_shows_kaplan_meier_and_the_fit():
    fit = lk.fit("right(hours, observed=failed) ~ weibull", CENSORED)
    (ax,) = fit.plot("survival").axes
    expected = stats.ecdf(stats.CensoredData.right_censored(CENSORED["hours"], ~CENSORED["failed"]))
    x, y = line(ax, "Kaplan-Meier")
    assert y[::2] == pytest.approx(expected.sf.evaluate(x[::2]))
    x, y = line(ax, "fit")
    assert y == pytest.approx(weibull_of(fit).sf(x))
    x, low, high = (each[200] for each in band(ax))
    logit = fit.ci(f"logit(sf({x}))", method="wald")
    assert (low, high) == pytest.approx(stats.logistic.cdf(logit))


def test_the_qq_band_is_that_of_order_statistics():
    fit = lk.fit("weibull", LIVES)
    (ax,), rank, law = fit.plot("qq").axes, np.arange(1, 61), weibull_of(fit)
    assert np.allclose(points(ax), [law.ppf((rank - 0.3) / 60.4), np.sort(LIVES)])
    assert np.allclose(band(ax)[1:], law.ppf(stats.beta(rank, 61 - rank).interval(0.95)))


def test_weibull_paper_has_the_weibull_scale():
    (ax,) = lk.fit("weibull", LIVES).plot("probability").axes
    shares = np.array([float(tick.get_text()[:-1]) / 100 for tick in ax.get_yticklabels()])
    assert ax.get_xscale() == "log"
    assert len(shares) > 4
    assert np.corrcoef(ax.get_yticks(), np.log(-np.log1p(-shares)))[0, 1] == pytest.approx(1)


def test_return_levels_have_profile_intervals():
    fit = lk.fit("weibull", LIVES)
    (ax,) = fit.plot("return").axes
    periods, levels = line(ax, "fit")
    assert levels == pytest.approx(weibull_of(fit).isf(1 / periods))
    period, *ends = (each[300] for each in band(ax))
    assert ends == pytest.approx(fit.ci(f"quantile({1 - 1 / period})"), rel=2e-3)


def test_return_periods_under_truncation_are_the_populations():
    values = stats.truncnorm(0, np.inf).ppf((np.arange(200) + 0.5) / 200)
    fit = lk.fit("truncated(normal, lower=0)", values, fixed={"mu": 0, "sigma": 1})
    periods, levels = points(fit.plot("return").axes[0])
    assert np.allclose(periods[:190], 1 / stats.norm.sf(levels[:190]), rtol=0.03)


def test_the_profile_of_a_normal_mean():
    (ax,) = lk.fit("normal", NOISE).plot("profile", "mu").axes
    mu, height = ax.lines[0].get_data()
    assert height == pytest.approx(-30 * np.log1p((mu - NOISE.mean()) ** 2 / NOISE.var()), abs=1e-6)
    assert ax.lines[1].get_ydata()[0] == pytest.approx(-stats.chi2.ppf(0.95, 1) / 2)


def outlines(fit, *names):
    lines = fit.plot("contour", *names).axes[0].collections[1]
    return zip((0.5, 0.9, 0.95, 0.99), (path.vertices for path in lines.get_paths()), strict=True)


def test_contours_follow_a_bent_ridge():
    values = np.random.default_rng(2).gamma(0.5, 2, 12)
    fit = lk.fit("gamma", values)
    for level, outline in outlines(fit):
        loglik = stats.gamma.logpdf(values, outline[:, :1], scale=outline[:, 1:]).sum(axis=1)
        assert np.allclose(2 * (fit.loglik - loglik), stats.chi2.ppf(level, 2), rtol=0.03)
        assert outline[0] == pytest.approx(outline[-1])


@pytest.mark.parametrize("n", [60, 40_000])
def test_contours_maximise_over_the_other_parameters(n):
    x = np.linspace(100, 110, n)
    y = x + np.random.default_rng(3).normal(size=n)
    fit = lk.fit("y ~ normal(a + b*x, s)", {"x": x, "y": y})
    for level, outline in outlines(fit, "a", "b"):
        squares = np.array([np.mean((y - a - b * x) ** 2) for a, b in outline[::10]])
        statistic = n * np.log(squares / fit.params["s"] ** 2)
        assert np.allclose(statistic, stats.chi2.ppf(level, 2), rtol=0.03)


def test_a_regression_line_with_its_interval_and_residuals():
    y = 1 + X / 2 + NOISE
    curve, residuals, _ = lk.fit("y ~ normal(a + b*x, s)", {"x": X, "y": y}).plot().axes
    ols = sm.OLS(y, sm.add_constant(X)).fit()
    x, low, high = band(curve)
    expected = ols.get_prediction(sm.add_constant(x))
    assert np.allclose(curve.lines[0].get_ydata(), expected.predicted_mean)
    assert np.allclose(high - low, 2 * stats.norm.ppf(0.975) * expected.se_mean * np.sqrt(58 / 60))
    assert np.allclose(points(residuals), [X, ols.resid / ols.resid.std()])


def test_groups_get_a_line_each():
    model = "y ~ normal(a[g] + b*x, s)"
    fit = lk.fit(model, MODELS[model])
    x, y = line(fit.plot("curve").axes[0], r"g = _a\$x\$")
    assert y == pytest.approx(fit.params["a[_a$x$]"] + fit.params["b"] * x)


def test_counts_out_of_a_column_are_shares():
    table = {
        "d": np.arange(5),
        "n": np.array([10, 20, 10, 40, 10]),
        "k": np.array([1, 5, 5, 30, 9]),
    }
    (ax,) = lk.fit("k ~ binomial(n, expit(a + b*d))", table).plot("curve").axes
    assert np.allclose(points(ax), [table["d"], table["k"] / table["n"]])


def test_a_long_tone_shows_its_first_cycles_without_aliasing():
    t = np.arange(20_000.0)
    y = np.cos(0.7 * t) + np.random.default_rng(4).normal(size=len(t))
    (ax,) = lk.fit("y ~ normal(A*cos(0.7*t), s)", {"t": t, "y": y}).plot("curve").axes
    assert np.diff(ax.lines[0].get_xdata()).max() < 0.5
    assert ax.get_title("right").endswith("of 20,000 rows")


def test_many_rows_are_thinned_but_the_extremes_stay():
    values = np.random.default_rng(5).normal(size=100_000)
    fit = lk.fit("normal", values)
    for kind, shown in [("qq", values), ("residuals", stats.zscore(values))]:
        _, y = points(fit.plot(kind).axes[0])
        assert len(y) <= MOST_POINTS
        assert np.allclose(np.sort(y)[-5:], np.sort(shown)[-5:])


def test_a_python_likelihood_has_profiles_only():
    fit = lk.fit(lk.Likelihood(lambda p, x: -((x - p["m"]) ** 2) / 2, {"m": 0.0}), NOISE)
    assert [ax.get_xlabel() for ax in fit.plot().axes] == ["m"]
    with pytest.raises(lk.Error, match="gives only a total"):
        fit.plot("qq")


@pytest.mark.parametrize(
    ("model", "asked", "message"),
    [
        ("weibull", ["survivl"], "Did you mean `survival`"),
        ("weibull", ["qq", "shape"], "takes no names"),
        ("weibull", ["contour", "shape", "shape"], "Name two parameters"),
        ("weibull", ["contour", "shape", "scal"], "Did you mean `scale`"),
        ("negative_binomial", ["contour", "mu", "size"], "do not hold for `size`"),
        ("y ~ normal(a[g] + b*x, s)", ["return"], "changes with `g` and `x`"),
        ("y ~ normal(a[g] + b*x, s)", ["curve", "y"], "not a covariate"),
    ],
)
def test_refusals_name_their_cause(model, asked, message):
    with pytest.raises(lk.Error, match=message):
        lk.fit(model, MODELS[model]).plot(*asked)
