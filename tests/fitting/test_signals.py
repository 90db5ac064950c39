"""The global search for tones and pulses, against climbs from the truth and dense grids."""

import numpy as np
import pytest
from scipy import optimize, special
from scipy.signal import lfilter

import likeliest as lk

TAU = 2 * np.pi
T = np.arange(128.0)
UNEVEN = np.sort(np.random.default_rng(1).uniform(0, 128, 128))
TONE = "y ~ normal(A*cos(2*pi*f*t + phi), sigma)"
COMPLEX_TONE = "y ~ complex_normal(A*exp(1j*(2*pi*f*t + phi)), sigma)"
NUMPY = {name: getattr(np, name) for name in ("pi", "sin", "cos", "exp", "sinc", "sqrt", "abs")}

SPELLINGS = [
    ("A*cos(2*pi*f*t + phi)", {"A": 1, "f": 0.31, "phi": -2.5}),
    ("A*sin(w*t - phi)", {"A": 1, "w": 2.2, "phi": 3.0}),
    ("c + a*cos(2*pi*t/P) + b*sin(2*pi*t/P)", {"c": 9, "a": -1, "b": 0.5, "P": 7.3}),
    ("A*sin(2*pi*f*(t - d))", {"A": 1, "f": 0.11, "d": 3}),
    ("exp(g)*cos(2*pi*f*t + phi)", {"g": 0.2, "f": 0.41, "phi": 1}),
    ("A*sin(w*t)", {"A": -1, "w": 1.3}),
    ("cos(2*pi*f*t + phi)", {"f": 0.23, "phi": 2}),
    ("c + b*t + A*cos(w*t + phi)", {"c": 50, "b": -0.4, "A": 1, "w": 0.4, "phi": 1}),
    ("c*exp(-k*t) + A*cos(w*t + phi)", {"c": 20, "k": 0.03, "A": 1, "w": 0.9, "phi": 1}),
    ("A*exp(-t/tau)*cos(w*t + phi)", {"A": 4, "tau": 15, "w": 1.9, "phi": -1}),
    ("A*cos(w*t + p) + B*cos(2*w*t + q)", {"A": 0.6, "w": 0.7, "p": 1, "B": 1.5, "q": -2}),
    ("A*cos(u*t + p) + B*cos(v*t + q)", {"A": 1, "u": 0.7, "p": 1, "B": 9, "v": 2, "q": -2}),
    ("A*cos(w*t + k*t**2 + phi)", {"A": 1, "w": 0.5, "k": 0.004, "phi": 1}),
    ("c + A*exp(-(t - m)**2/(2*s**2))", {"c": 3, "A": -2, "m": 101, "s": 2}),
    ("A/s*exp(-0.5*((t - m)/s)**2)", {"A": 8, "m": 17, "s": 3}),
    ("c + A*g**2/((t - m)**2 + g**2)", {"c": 1, "A": 3, "m": 40, "g": 2}),
    ("A*sinc((t - m)/w)", {"A": 3, "m": 90, "w": 3}),
    ("c + A/(1 + exp(-k*(t - m)))", {"c": 1, "A": 2, "m": 110, "k": 0.5}),
    ("A*exp(-(t - m)**2/50)*cos(w*t + p)", {"A": 4, "m": 30, "w": 1.5, "p": 1}),
    (
        "A*exp(-((t - m)/s)**2) + B*exp(-((t - n)/r)**2)",
        {"A": 2, "m": 20, "s": 3, "B": 4, "n": 95, "r": 6},
    ),
    ("A*exp(1j*(2*pi*f*t + phi))", {"A": 1, "f": -0.31, "phi": 2}),
    ("(a + 1j*b)*exp(-1j*w*t)", {"a": -1, "b": 0.4, "w": 2}),
    ("A*exp(1j*phi)*exp((1j*w - d)*t)", {"A": 3, "phi": -2, "w": -1, "d": 0.05}),
    (
        "A*exp(1j*(u*t + p)) + B*exp(1j*(v*t + q))",
        {"A": 1, "u": 1, "p": 1, "B": 1.5, "v": 1.06, "q": -2},
    ),
]


def noise(shape, seed=0, is_complex=False):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary) / np.sqrt(2) if is_complex else real


def squares_loglik(squares, size, is_complex=False):
    if is_complex:
        return -size * (np.log(np.pi * squares / size) + 1)
    return -size / 2 * (np.log(TAU * squares / size) + 1)


@pytest.mark.parametrize("t", [T, UNEVEN], ids=["even", "uneven"])
@pytest.mark.parametrize(("mean", "truth"), SPELLINGS, ids=[mean for mean, _ in SPELLINGS])
def test_finds_what_least_squares_finds_from_the_truth(mean, truth, t):
    def signal(values):
        return eval(mean, NUMPY | dict(zip(truth, values, strict=True)) | {"t": t})

    is_complex = "1j" in mean
    y = signal(truth.values()) + 0.3 * noise(len(t), is_complex=is_complex)
    best = optimize.least_squares(
        lambda values: (y - signal(values)).view(float), [*truth.values()], xtol=1e-14, ftol=1e-14
    )
    family = "complex_normal" if is_complex else "normal"
    fit = lk.fit(f"y ~ {family}({mean}, sigma)", {"t": t, "y": y})
    assert fit.status == "ok"
    assert fit.loglik == pytest.approx(squares_loglik(2 * best.cost, len(t), is_complex), abs=1e-6)
    assert [fit.params[name] for name in truth] == pytest.approx(best.x, rel=1e-4, abs=1e-5)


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


def profile_maximum(y, t, low, high):
    """The least sum of squares of one tone: a dense grid, then Brent at its best points."""

    def squares(f):
        wave = np.exp(1j * TAU * f * t)
        design = wave[:, None] if np.iscomplexobj(y) else np.stack([wave.real, wave.imag], axis=1)
        return (abs(y - design @ np.linalg.lstsq(design, y)[0]) ** 2).sum()

    grid = np.linspace(low, high, 8 * len(t) + 1)
    order = np.argsort([squares(f) for f in (grid[1:] + grid[:-1]) / 2])[:6]
    cells = [(grid[k], grid[k + 1]) for k in order]
    options = {"xatol": 1e-10}
    return min(optimize.minimize_scalar(squares, bounds=x, options=options).fun for x in cells)


@pytest.mark.parametrize("is_complex", [False, True])
def test_a_tone_below_the_threshold_reaches_the_dense_grid(is_complex):
    t, wave = T[:32], np.exp(1j * TAU * 0.2 * T[:32])
    y = (wave if is_complex else wave.real) + 3 * noise((40, 32), is_complex=is_complex)
    fits = lk.fit_many(COMPLEX_TONE if is_complex else TONE, {"t": t, "y": y})
    least = [profile_maximum(each, t, -0.5 * is_complex, 0.5) for each in y]
    assert (fits.loglik > squares_loglik(np.array(least), 32, is_complex) - 1e-6).all()


@pytest.mark.parametrize(
    "model",
    [
        TONE,
        TONE + "; A > 0; 0.1 < f < 0.3; 0 < phi < 2*pi",
        "y ~ normal(c + A*cos(2*pi*f*t + phi), sigma)",
        COMPLEX_TONE,
    ],
)
def test_a_record_has_the_same_fit_alone_as_in_a_batch(model):
    """Some of these have one clear peak, and others several that compete."""
    rng, is_complex = np.random.default_rng(2), "1j" in model
    waves = np.exp(1j * TAU * (rng.uniform(0, 0.5, (60, 1)) * T + rng.random((60, 1))))
    y = (waves if is_complex else waves.real) * np.geomspace(0.1, 10, 60)[:, None]
    y += noise(y.shape, is_complex=is_complex)
    for each, together in zip(y, lk.fit_many(model, {"t": T, "y": y}), strict=True):
        alone = lk.fit(model, {"t": T, "y": each})
        assert alone.loglik == pytest.approx(together.loglik, abs=1e-8)
        assert alone.params == pytest.approx(together.params, rel=1e-6, nan_ok=True)


def test_near_an_end_of_the_band_only_what_beats_the_limit_is_a_maximum():
    rng, t = np.random.default_rng(1), T[:64]
    slow = np.cos(TAU * (rng.uniform(0, 0.004, (150, 1)) * t + rng.random((150, 1))))
    y = (-1) ** t * slow + 0.7 * noise(slow.shape)
    fits = lk.fit_many(TONE, {"t": t, "y": y})
    squares = np.linalg.lstsq(np.stack([(-1) ** t, (-1) ** t * t], axis=1), y.T)[1]
    is_above = fits.loglik > squares_loglik(squares, 64) + 1e-9
    assert list(fits.status) == ["ok" if each else "boundary" for each in is_above]


@pytest.mark.parametrize(("signs", "end"), [(np.ones(128), 0), ((-1) ** T, 0.5)])
@pytest.mark.parametrize("bounds", ["", "; A > 0; 0 < f < 0.5"])
def test_a_supremum_at_an_end_of_the_band_is_a_boundary(signs, end, bounds):
    y = signs * (1 + (T / 64) ** 2) + 0.1 * noise(128)
    fit = lk.fit(TONE + bounds, {"t": T, "y": y})
    (squares,) = np.linalg.lstsq(np.stack([signs, signs * T], axis=1), y)[1]
    assert (fit.status, fit.params["f"], fit.params["A"]) == ("boundary", end, np.inf)
    assert fit.loglik == pytest.approx(squares_loglik(squares, 128), abs=1e-7)


def test_beside_an_intercept_the_limit_is_a_parabola():
    y = np.exp(T / 60) + 0.05 * noise(128)
    fit = lk.fit("y ~ normal(c + A*cos(2*pi*f*t + phi), sigma)", {"t": T, "y": y})
    assert fit.status == "boundary"
    assert fit.loglik == pytest.approx(squares_loglik(np.polyfit(T, y, 2, full=True)[1][0], 128))


def test_two_tones_that_merge_are_a_boundary():
    time = (T - 63.5) / 64
    y = np.exp(1j * T) * np.sinh(2 * time) + 0.02 * noise(128, is_complex=True)
    mean = "A*exp(1j*(u*t + p)) + B*exp(1j*(v*t + q))"
    fit = lk.fit(f"y ~ complex_normal({mean}, sigma)", {"t": T, "y": y})

    def squares(w):
        return np.linalg.lstsq(np.exp(1j * w * T)[:, None] * np.vander(time, 2), y)[1][0]

    least = optimize.minimize_scalar(squares, bounds=(0.99, 1.01), options={"xatol": 1e-11}).fun
    assert fit.status == "boundary"
    assert fit.loglik == pytest.approx(squares_loglik(least, 128, True), abs=1e-6)


@pytest.mark.parametrize(
    ("bounds", "start", "signs", "shifts"),
    [
        ("", {"f": -0.2}, [1, -1, -1], [0, 0, 0]),
        ("", {"f": 1.2, "phi": 5}, [1, 1, 1], [0, 1, TAU]),
        ("", {"A": -1}, [-1, 1, 1], [0, 0, np.pi]),
        ("; 0.5 < f < 1", None, [1, -1, -1], [0, 1, 0]),
        ("; 0 < phi < 2*pi", None, [1, 1, 1], [0, 0, TAU]),
        ("; -pi/2 < phi < pi/2", None, [-1, 1, 1], [0, 0, np.pi]),
    ],
)
def test_starts_and_bounds_choose_among_equal_maxima(bounds, start, signs, shifts):
    data = {"t": T, "y": np.cos(TAU * 0.2 * T - 2) + 0.3 * noise(128)}
    usual, twin = lk.fit(TONE, data), lk.fit(TONE + bounds, data, start=start)
    signs = np.array([*signs, 1])
    assert [*twin.params.values()] == pytest.approx(signs * [*usual.params.values()] + [*shifts, 0])
    np.testing.assert_allclose(twin.corr, np.outer(signs, signs) * usual.corr, atol=1e-4)
    assert twin.se == pytest.approx(usual.se, rel=1e-4)


def test_a_start_chooses_the_weaker_tone():
    data = {"t": T, "y": np.cos(TAU * 0.1 * T) + 2 * np.cos(TAU * 0.3 * T) + 0.1 * noise(128)}
    assert lk.fit(TONE, data, start={"f": 0.1}).params["f"] == pytest.approx(0.1, abs=1e-3)


@pytest.mark.parametrize("offset", [2e3, 2.45e6, 1.7e9])
@pytest.mark.parametrize(
    "mean", ["A*cos(w*t + phi)", "c + b*t + A*cos(w*t + phi)", "c + A*cos(w*t) + B*sin(w*t)"]
)
def test_time_stamps_change_neither_the_frequency_nor_its_error(mean, offset):
    y, model = np.cos(1.1 * T) + 0.5 * noise(128), f"y ~ normal({mean}, sigma)"
    near, far = (lk.fit(model, {"t": T + each, "y": y}) for each in (0, offset))
    assert far.loglik == pytest.approx(near.loglik, abs=1e-5)
    assert far.params["w"] == pytest.approx(near.params["w"], abs=1e-7)
    assert far.se["w"] == pytest.approx(near.se["w"], rel=1e-4)


def red_noise(rng):
    return lfilter([1], [1, -0.95], rng.normal(size=len(T)))


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("poisson(exp({}))", lambda rng, x: rng.poisson(np.exp(x))),
        ("bernoulli(expit({}))", lambda rng, x: rng.random(128) < 1 / (1 + np.exp(2 - 3 * x))),
        ("student_t(df, {}, s)", lambda rng, x: x + 0.5 * rng.standard_cauchy(128)),
        ("laplace({}, s)", lambda rng, x: x + 0.5 * rng.laplace(size=128)),
        ("ar1_normal({}, s, rho)", lambda rng, x: x + red_noise(rng)),
        ("normal({}, s*(1 + t))", lambda rng, x: x + (1 + T) / 8 * rng.normal(size=128)),
    ],
)
def test_other_noise(family, draw):
    model = "y ~ " + family.format("c + A*cos(w*t + phi)")
    data = {"t": T, "y": draw(np.random.default_rng(3), 1 + np.cos(2 * T + 1)) * 1.0}
    fit, local = lk.fit(model, data), lk.fit(model, data, start={"w": 2, "phi": 1, "A": 1})
    assert fit.params["w"] == pytest.approx(2, abs=0.03)
    assert fit.loglik > local.loglik - 1e-6


def test_a_waveform_that_is_no_sinusoid():
    data = {"t": T, "y": 2 * np.cos(0.4 * T + 1) ** 2 + 0.3 * noise(128)}
    fit = lk.fit("y ~ normal(A*cos(w*t + phi)**2, sigma)", data)
    assert (fit.params["A"], fit.params["w"]) == pytest.approx((2, 0.4), rel=0.05)


def test_weights_are_repeated_rows():
    y, counts = noise(128), np.random.default_rng(0).integers(0, 4, 128)
    weighted = lk.fit(TONE, {"t": T, "y": y}, weights=counts)
    repeated = lk.fit(TONE, {"t": T.repeat(counts), "y": y.repeat(counts)})
    assert weighted.params == pytest.approx(repeated.params)


def test_a_level_for_each_group():
    group = (T // 32).astype(int)
    y = 20.0 * group**2 + np.cos(0.7 * T) + 0.3 * noise(128)
    fit = lk.fit("y ~ normal(c[g] + A*cos(w*t + phi), sigma)", {"t": T, "y": y, "g": group})
    assert fit.params["w"] == pytest.approx(0.7, abs=0.01)


def test_samples_with_their_own_times_are_fitted_as_if_alone():
    times = [T, UNEVEN[:90], T, T[:50] / 10]
    values = [noise(len(t), seed) + np.cos(t) for seed, t in enumerate(times)]
    fits = lk.fit_many(TONE, {"t": times, "y": values})
    for k, (t, y) in enumerate(zip(times, values, strict=True)):
        assert fits[k].params == pytest.approx(lk.fit(TONE, {"t": t, "y": y}).params)


def test_a_batch_with_long_gaps_between_its_bursts():
    t = np.concatenate([UNEVEN[:40], 900 + UNEVEN[40:80], 3000 + UNEVEN[80:]])
    y = np.cos(1.3 * t) + 0.2 * noise((60, 128))
    fits = lk.fit_many(TONE, {"t": t, "y": y})
    assert fits.params["f"] == pytest.approx(1.3 / TAU, abs=2e-5)
    assert fits[59].loglik == pytest.approx(lk.fit(TONE, {"t": t, "y": y[59]}).loglik)


def test_a_spot_in_an_image():
    u, v = (axis.ravel() for axis in np.mgrid[:40.0, :30.0])
    mean = 2 + 30 * np.exp(-((u - 33.3) ** 2 + (v - 4.6) ** 2) / (2 * 1.2**2))
    data = {"u": u, "v": v, "y": np.random.default_rng(0).poisson(mean)}
    fit = lk.fit("y ~ poisson(b + A*exp(-((u - p)**2 + (v - q)**2)/(2*s**2)))", data)
    for name, value in {"b": 2, "A": 30, "p": 33.3, "q": 4.6, "s": 1.2}.items():
        assert abs(fit.params[name] - value) < 4 * fit.se[name]


def assert_reaches_the_truths_maximum(mean, truth, data, seed=0, start=None):
    """Counts for an image, else Gaussian noise. A list in `truth` has a value for each level."""
    ends = np.cumsum([np.size(value) for value in truth.values()])[:-1]

    def signal(values):
        named = dict(zip(truth, np.split(values, ends), strict=True))
        return eval(mean, NUMPY | {"erf": special.erf} | named | data)

    values = np.hstack([*truth.values()]).astype(float)
    if "x" in data:
        k = np.random.default_rng(seed).poisson(signal(values))
        best = optimize.least_squares(
            lambda x: np.sign(k - signal(x)) * np.sqrt(2 * special.kl_div(k, signal(x))), values
        )
        height = (special.xlogy(k, k) - k - special.gammaln(k + 1)).sum() - best.cost
        fit = lk.fit(f"k ~ poisson({mean})", data | {"k": k}, start=start)
    else:
        z = signal(values) + 0.2 * noise(len(data["t"]), seed)
        best = optimize.least_squares(lambda x: z - signal(x), values, "cs", method="lm")
        height = squares_loglik(2 * best.cost, len(z))
        fit = lk.fit(f"z ~ normal({mean}, sigma)", data | {"z": z}, start=start)
    assert fit.status == "ok"
    assert fit.loglik == pytest.approx(height, abs=1e-3)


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
    ("mean", "truth"),
    [
        ("A*cos(w[g]*t + p)", {"A": 1, "w": [0.5, 1.3], "p": 1}),
        ("c[h] + A*cos(w[g]*t + p)", {"c": [0, 1, 2], "A": 1, "w": [0.5, 1.3], "p": 1}),
        ("A*cos(w*t + p[g])", {"A": 1, "w": 0.9, "p": [1, -2.1]}),
        ("c[g] + A*exp(-((t - m[g])/s)**2)", {"c": [0, 3], "A": 2, "m": [20, 83], "s": 3}),
    ],
)
def test_a_signal_for_each_level(mean, truth):
    data = {"t": T.repeat(2), "g": np.arange(256) % 2, "h": np.arange(256) % 3}
    assert_reaches_the_truths_maximum(mean, truth, data)


@pytest.mark.parametrize(
    ("mean", "truth"),
    [
        ("A*(t>d)*exp(-(t-d)/tau)*sin(w*(t-d))", {"A": 2, "d": 30.3, "tau": 20, "w": 0.7}),
        ("A*exp(-((t-d)/s)**2)*cos(w*(t-d))", {"A": 2, "d": 60.4, "s": 12, "w": 1.7}),
    ],
)
def test_a_delay_of_both_envelope_and_phase(mean, truth):
    assert_reaches_the_truths_maximum(mean, truth, {"t": T})


@pytest.mark.parametrize(("t", "k"), [(np.arange(900.0), 2.4e-3), (T + 500, 0.01)])
def test_a_chirp_that_is_long_or_late(t, k):
    truth = {"A": 1, "w": 0.3, "k": k, "p": 2}
    assert_reaches_the_truths_maximum("A*cos(w*t + k*t**2 + p)", truth, {"t": t})


def test_a_modulated_tone_needs_only_the_start_that_it_asks_for():
    mean, truth = "A*cos(w*t + b*sin(v*t))", {"A": 1, "w": 1.2, "b": 2, "v": 0.2}
    with pytest.raises(lk.FitError, match=r"^`v` cannot be searched for.*`start`"):
        assert_reaches_the_truths_maximum(mean, truth, {"t": T})
    assert_reaches_the_truths_maximum(mean, truth, {"t": T}, start={"v": 0.203})


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("normal(A*cos(w*t**a), s)", "`w` and `a` cannot be searched for"),
        ("normal(A*cos(w*t), exp(b*cos(v*t)))", "`v` cannot be searched for"),
        ("normal(A*(abs(t - m) < 3), s)", "piecewise constant in `m`"),
        ("normal(A*sign(sin(w*t + p)), s)", "piecewise constant in `w` and `p`"),
    ],
)
def test_what_cannot_be_searched_is_named(model, cause):
    with pytest.raises(lk.FitError, match=cause):
        lk.fit(f"y ~ {model}", {"t": T + 1, "y": np.cos(T) + noise(128)})


def test_a_search_too_wide_is_refused():
    with pytest.raises(lk.ModelError, match="narrower bounds"):
        lk.fit(TONE + "; 0 < f < 1e9", {"t": UNEVEN, "y": noise(128)})


@pytest.mark.parametrize("response", ["z", "re + 1j*im"])
def test_complex_noise_has_its_closed_form(response):
    z = 1 - 2j + 3 * noise(50, is_complex=True)
    data = {"z": z, "re": z.real, "im": z.imag}
    fit = lk.fit(f"{response} ~ complex_normal(a + 1j*b, sigma)", data)
    assert fit.params == pytest.approx({"a": z.real.mean(), "b": z.imag.mean(), "sigma": z.std()})
    assert [*fit.se.values()] == pytest.approx(z.std() / np.sqrt([100, 100, 200]), rel=1e-5)
    assert fit.loglik == pytest.approx(squares_loglik(50 * z.var(), 50, True))


def test_ar1_noise_agrees_with_statsmodels():
    from statsmodels.tsa.arima.model import ARIMA

    y = 3 + 0.05 * T + red_noise(np.random.default_rng(0))
    fit = lk.fit("y ~ ar1_normal(a + b*t, sigma, rho)", {"t": T, "y": y})
    a, b, sigma, rho = (fit.params[name] for name in ("a", "b", "sigma", "rho"))
    theirs = ARIMA(y, exog=T, order=(1, 0, 0), trend="c")
    assert fit.loglik == pytest.approx(theirs.loglike(np.array([a, b, rho, sigma**2])))
    assert fit.loglik >= theirs.fit().llf - 1e-8


@pytest.mark.parametrize("amplitude", [0, 1])
@pytest.mark.parametrize(
    ("model", "f"),
    [
        (TONE, 0.3),
        (TONE, 0.49997),
        (TONE + "; 1.6 < f < 1.9", 0.3),
        ("y ~ normal(c + b*t + A*cos(2*pi*f*t + phi), sigma)", 4e-5),
        (COMPLEX_TONE, -0.2),
    ],
)
def test_a_long_record_has_the_same_fit_in_any_order(model, f, amplitude):
    """Only regular times are shortlisted by a plain FFT."""
    t, is_complex = np.arange(33_000.0), "1j" in model
    wave = amplitude * np.exp(1j * (TAU * f * t + 1))
    y = (wave if is_complex else wave.real) + noise(len(t), is_complex=is_complex)
    forward, backward = (lk.fit(model, {"t": t[::k], "y": y[::k]}) for k in (1, -1))
    assert forward.loglik == pytest.approx(backward.loglik, abs=1e-6)
    assert forward.params == pytest.approx(backward.params, rel=1e-4)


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


def test_periods_are_reported_by_rising_frequency():
    y = np.cos(TAU * T / 20) + 3 * np.cos(TAU * T / 7) + 0.1 * noise(128)
    fit = lk.fit("y ~ normal(A*cos(2*pi*t/P + p) + B*cos(2*pi*t/Q + q), s)", {"t": T, "y": y})
    assert (fit.params["P"], fit.params["Q"]) == pytest.approx((20, 7), abs=0.1)
