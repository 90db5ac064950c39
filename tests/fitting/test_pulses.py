"""The global search for peaks and steps, against climbs from the truth and dense grids."""

import numpy as np
import pytest
from fitting.records import (
    NUMPY,
    T,
    assert_reaches_the_truths_maximum,
    noise,
    squares_loglik,
)
from scipy import optimize, special, stats

import likeliest as lk


@pytest.mark.parametrize(
    "shape",
    [
        "exp(-(t - m)*(t - m)/(2*w*w))",
        "exp(-(t - m)**4/w**4/9)",
        "exp(-abs(t - m)/w)",
        "exp(-((t - m)/w + exp(-(t - m)/w))/2)",
        "(t - m)*exp(-((t - m)/w)**2)",
        "sin((t - m)/w)/((t - m)/w)",
        "(exp(-max(t - m, 0)/(5*w)) - exp(-max(t - m, 0)/w))",
    ],
)
def test_a_narrow_pulse_of_any_shape_is_found_anywhere(shape):
    model, rng = f"y ~ normal(A*{shape}, sigma)", np.random.default_rng(3)
    for seed in range(6):
        truth = {"A": 4, "m": rng.uniform(10, 590), "w": rng.uniform(1.2, 2), "sigma": 0.5}
        data = lk.simulate(model, truth, design={"t": range(600)}, seed=seed)
        assert lk.fit(model, data).loglik > lk.fit(model, data, start=truth).loglik - 1e-6


PARABOLA, SINC = "A*max(0, 1 - ((t - m)/w)**2)", "A*sinc((t - m)/w)"
RICKER = "A*(1 - ((t - m)/w)**2)*exp(-((t - m)/w)**2/2)"
GAUSSIAN = "B*exp(-((t - n)/s)**2)"


def random_pulses(mean, widths, level, seed):
    """A record of 200 rows, and its curve as a function of A, m, w and perhaps B, n, s."""
    rng, t = np.random.default_rng(seed), np.arange(200.0)

    def curve(values):
        return eval(
            mean, NUMPY | {"max": np.maximum, "t": t} | dict(zip("AmwBns", values, strict=False))
        )

    ranges = [(1, 3), (15, 185), np.log(widths)] * (1 + ("B" in mean))
    truth = np.array([rng.uniform(*ends) for ends in ranges])
    truth[2::3] = np.exp(truth[2::3])
    return {"t": t, "y": curve(truth) + level * rng.normal(size=200)}, curve


@pytest.mark.parametrize(
    ("mean", "widths", "level", "seed", "best"),
    [
        (f"{SINC} + {GAUSSIAN}", (2, 15), 0.3, 23, [2.668, 123.979, 2.51, 1.272, 125.693, 12.052]),
        (f"{SINC} + {GAUSSIAN}", (2, 15), 0.3, 108, [2.508, 122.536, 2.566, 2.284, 56.034, 2.133]),
        (PARABOLA, (3, 40), 0.5, 22, [1.499, 46.685, 7.276]),
        (PARABOLA, (3, 40), 0.5, 39, [1.774, 106.626, 4.764]),
        (PARABOLA, (3, 40), 0.5, 58, [1.143, 164.073, 6.073]),
        (PARABOLA, (3, 40), 1.2, 16, [3.296, 87.327, 3.778]),
        (RICKER, (1, 15), 1.2, 11, [3.635, 113.666, 0.969]),
        ("A*max(0, 1 - abs(t - m)/w)", (3, 40), 0.7, 44, [2.042, 58.406, 4.467]),
        ("A*max(0, 1 - abs(t - m)/w)", (3, 40), 0.7, 1019, [3.105, 81.663, 1.902]),
        (SINC, (2, 15), 1.0, 41, [3.776, 191.804, 1.159]),
    ],
)
def test_side_lobes_corners_and_unlike_neighbours_hide_no_maximum(mean, widths, level, seed, best):
    """Each `best` is from a dense grid, or many starts, refined by SciPy."""
    data, curve = random_pulses(mean, widths, level, seed)
    fit = lk.fit(f"y ~ normal({mean}, sigma)", data)
    assert fit.loglik > squares_loglik(((data["y"] - curve(best)) ** 2).sum(), 200) - 1e-6
    assert [fit.params[name] for name in "AmwBns"[: len(best)]] == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize(
    ("mean", "y"),
    [
        ("A*exp(-((t - m)/w)**2)", 1.0 * (T == 90) - 0.1 * (abs(T - 90) == 1)),
        (PARABOLA, 1.0 * (T == 90) - 0.1 * (abs(T - 90) == 1)),
        ("c + A/(1 + exp(-(t - m)/w))", (T > 90) * (1 + 0.2 * (T == 91)) - 0.2 * (T == 90)),
    ],
    ids=["peak", "parabola", "step"],
)
def test_a_width_that_collapses_is_named_and_a_bound_mends_it(mean, y):
    model, data = f"y ~ normal({mean}, sigma)", {"t": T, "y": y + 0.02 * noise(128)}
    with pytest.raises(lk.FitError, match=r"`m` = (89|90).* collapses.*Bound or fix `w`"):
        lk.fit(model, data)
    fit = lk.fit(model + "; w > 2", data)
    assert (fit.status, fit.params["w"]) == ("boundary", 2)
    assert fit.params["m"] == pytest.approx(90, abs=1)


def test_three_peaks_with_one_too_narrow_are_not_called_unidentifiable():
    y = np.exp(-(((T[:, None] - [20, 50]) / 5) ** 2)).sum(axis=1) + 0.02 * noise(128)
    y[89:92] += [-0.1, 1, -0.1]
    mean = " + ".join(f"A{k}*exp(-((t - m{k})/w{k})**2)" for k in range(3))
    with pytest.raises(lk.FitError, match="collapses"):
        lk.fit(f"y ~ normal(c + b*t + {mean}, sigma)", {"t": T, "y": y})


def test_a_spot_in_an_image():
    u, v = (axis.ravel() for axis in np.mgrid[:40.0, :30.0])
    mean = 2 + 30 * np.exp(-((u - 33.3) ** 2 + (v - 4.6) ** 2) / (2 * 1.2**2))
    data = {"u": u, "v": v, "y": np.random.default_rng(0).poisson(mean)}
    fit = lk.fit("y ~ poisson(b + A*exp(-((u - p)**2 + (v - q)**2)/(2*s**2)))", data)
    for name, value in {"b": 2, "A": 30, "p": 33.3, "q": 4.6, "s": 1.2}.items():
        assert abs(fit.params[name] - value) < 4 * fit.se[name]


@pytest.mark.parametrize(
    ("spot", "truth"),
    [
        (
            "A/4*(erf((x-u+.5)/s) - erf((x-u-.5)/s))*(erf((y-v+.5)/s) - erf((y-v-.5)/s))",
            {"A": 75, "s": 1.4},
        ),
        (
            "A*exp(-(a*(x-u)**2 + 2*c*(x-u)*(y-v) + d*(y-v)**2))",
            {"A": 30, "a": 0.3, "c": 0.1, "d": 0.2},
        ),
        (
            "A*exp(-((x-u)*cos(h) + (y-v)*sin(h))**2/p**2 - ((y-v)*cos(h) - (x-u)*sin(h))**2/q**2)",
            {"A": 30, "h": 0.6, "p": 3, "q": 1.2},
        ),
    ],
    ids=["integrated", "tilted", "rotated"],
)
def test_spots_of_other_shapes(spot, truth):
    image = dict(zip("xy", np.mgrid[:24.0, :24.0].reshape(2, -1), strict=True))
    for seed in (12, 14):
        where = {"u": 19.3, "v": 3.6, "b": 3}
        assert_reaches_the_truths_maximum(f"{spot} + b", truth | where, image, seed)


@pytest.mark.parametrize(
    ("start", "places"),
    [
        (None, [20, 60, 100]),
        ({"m": 99}, [100, 20, 60]),
        ({"m": 61, "n": 101, "o": 19}, [60, 100, 20]),
    ],
)
def test_peaks_follow_their_starts_and_else_rise_however_they_are_spelled(start, places):
    mean = "A*exp(-((t - m)/s)**2) + B*exp(-((n - t)/r)**2) + C*exp(-(t - o)**2/q**2)"
    y = np.exp(-(((T[:, None] - [20, 60, 100]) / 4) ** 2)) @ [1, 3, 2] + 0.1 * noise(128)
    fit = lk.fit(f"y ~ normal({mean}, sigma)", {"t": T, "y": y}, start=start)
    assert [fit.params[name] for name in "mno"] == pytest.approx(places, abs=0.5)


def curve_loglik(y, *columns):
    return squares_loglik(np.linalg.lstsq(np.column_stack(columns), y)[1][0], len(y))


def test_a_faint_step_keeps_its_width_when_a_jump_is_hardly_more_likely():
    model, faint = "y ~ normal(c + A*expit((t - m)/w), sigma)", 0
    for seed in range(12):
        y = 1.5 * special.expit((T - 60) / 6) + noise(128, seed)
        jump = max(curve_loglik(y, T**0, k < T) for k in range(127))
        (fit,) = lk.fit_many(model, {"t": T, "y": y[None]})
        if fit.status == "ok":
            assert jump - 3 < fit.loglik
            assert jump < fit.loglik or "collapses" in fit.message
            smooth = special.expit((T - fit.params["m"]) / fit.params["w"])
            assert fit.loglik == pytest.approx(curve_loglik(y, T**0, smooth))
            faint += jump > fit.loglik
    assert faint


@pytest.mark.parametrize(
    ("shape", "curve"),
    [
        ("/(1 + exp(-u))", special.expit),
        ("*exp(u)/(exp(u) + 1)", special.expit),
        ("*exp(u)/(1 + exp(u))**2", lambda u: special.expit(u) * special.expit(-u)),
        ("/cosh(u)", lambda u: 1 / np.cosh(u)),
        ("/(2*cosh(u)**2)", lambda u: 0.5 / np.cosh(u) ** 2),
        ("*cosh(u)**-2", lambda u: np.cosh(u) ** -2),
        ("*exp(-exp(-u))", lambda u: np.exp(-np.exp(-u))),
        ("*exp(-(u + exp(-u))/2)", lambda u: np.exp(-(u + np.exp(-u)) / 2)),
    ],
)
def test_a_sharp_pulse_in_a_long_record_does_not_overflow(shape, curve):
    def mean(t, height, place, width):
        return height * curve(((t - place) / width).clip(-200, 200))

    t, truth = np.arange(10_000.0), [1, 6000, 5]
    data = {"t": t, "y": mean(t, *truth) + 0.02 * noise(len(t))}
    best = optimize.curve_fit(mean, t, data["y"], truth)[0]
    fit = lk.fit(f"y ~ normal(A{shape.replace('u', '((t - m)/w)')}, sigma)", data)
    assert [fit.params[name] for name in "Amw"] == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("level", [0.02, 1])
@pytest.mark.parametrize("width", [1.5, 12, 70])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_narrow_peak_that_explains_more_beats_a_broad_one(width, level, is_weighted):
    """Broad peaks are scanned on merged rows, and strong ones on a part of them."""
    rng = np.random.default_rng(0)
    t, weights = rng.permutation(np.arange(8000.0)), rng.integers(0, 4, 8000)
    truth = {"A": 2.2 * (400 / width) ** 0.5, "m": 6543.2, "w": width}
    y = np.exp(-(((t - 2000) / 400) ** 2)) + truth["A"] * np.exp(-(((t - 6543.2) / width) ** 2))
    model, data = (
        "y ~ normal(c + A*exp(-((t - m)/w)**2), s)",
        {"t": t, "y": y + level * noise(8000)},
    )
    weights = weights + (abs(t - 6543) < 5) if is_weighted else None
    fit, local = (lk.fit(model, data, start=x, weights=weights) for x in (None, truth))
    assert fit.loglik == pytest.approx(local.loglik, abs=1e-6)


@pytest.mark.parametrize(
    "t",
    [
        np.geomspace(1, 1e5, 2000),
        np.append(500 + np.arange(400) / 1000, np.arange(1600.0)),
        np.append(np.arange(1000.0), 1e7 + np.arange(1000)),
    ],
    ids=["logarithmic", "fine sweep", "two bursts"],
)
def test_a_peak_is_found_where_the_rows_crowd(t):
    def mean(t, level, height, place, width):
        return level + height * np.exp(-(((t - place) / width) ** 2))

    truth = [0, 4, t[200], 3 * (t[201] - t[200])]
    for seed in range(3):
        y = mean(t, *truth) + noise(len(t), seed)
        best = optimize.curve_fit(mean, t, y, truth)[0]
        fit = lk.fit("y ~ normal(c + A*exp(-((t - m)/w)**2), s)", {"t": t, "y": y})
        assert fit.loglik == pytest.approx(squares_loglik(((y - mean(t, *best)) ** 2).sum(), 2000))


@pytest.mark.parametrize(("seed", "place"), [(5, 14), (24, 381), (31, 161)])
def test_a_tall_peak_of_a_few_rows_is_found_among_outliers(seed, place):
    t, y = np.arange(400.0), np.random.default_rng(seed).standard_t(2, 400)
    y[[5, 89, 90, 91, 300]] = -60, 3, 9, 3, 80

    def cost(x):
        return -stats.t.logpdf(y, 3, x[0] * np.exp(-(((t - x[1]) / x[2]) ** 2)), x[3]).sum()

    best = optimize.minimize(cost, [y[place], place, 0.8, 1], method="Nelder-Mead")
    fit = lk.fit("y ~ student_t(3, A*exp(-((t - m)/w)**2), s)", {"t": t, "y": y})
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-3)


def test_a_triangle_that_covers_two_rows_is_not_lost_in_its_rounded_corners():
    y = noise(128)
    y[60:64] = -0.3, 5.3, 3, 0.1
    with pytest.raises(lk.FitError, match=r"`m` = 61.* collapses"):
        lk.fit("y ~ normal(A*max(0, 1 - abs(t - m)/w), sigma)", {"t": T, "y": y})


@pytest.mark.parametrize("seed", range(12))
def test_a_sinc_in_heavy_noise_reaches_a_dense_grid(seed):
    t, places = T[:64], np.arange(0, 63, 0.25)[:, None, None]
    shapes = np.sinc((t - places) * np.linspace(0.03, 1, 200)[:, None]).reshape(-1, 64)
    y = 1.5 * np.sinc((t - 20) / 4) + noise(64, seed)
    gain = ((shapes @ y) ** 2 / (shapes**2).sum(axis=1)).max()
    fit = lk.fit(f"y ~ normal({SINC}, sigma)", {"t": t, "y": y})
    assert fit.loglik > squares_loglik(y @ y - gain, 64) - 1e-6
