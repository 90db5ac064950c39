"""The global search for tones, against climbs from the truth and dense grids."""

import numpy as np
import pytest
from fitting.records import (
    TAU,
    UNEVEN,
    T,
    assert_reaches_the_truths_maximum,
    noise,
    red_noise,
    squares_loglik,
)
from scipy import optimize

import likeliest as lk

TONE = "y ~ normal(A*cos(2*pi*f*t + phi), sigma)"
COMPLEX_TONE = "y ~ complex_normal(A*exp(1j*(2*pi*f*t + phi)), sigma)"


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


def test_a_search_too_wide_is_refused():
    with pytest.raises(lk.ModelError, match="narrower bounds"):
        lk.fit(TONE + "; 0 < f < 1e9", {"t": UNEVEN, "y": noise(128)})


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


def test_periods_are_reported_by_rising_frequency():
    y = np.cos(TAU * T / 20) + 3 * np.cos(TAU * T / 7) + 0.1 * noise(128)
    fit = lk.fit("y ~ normal(A*cos(2*pi*t/P + p) + B*cos(2*pi*t/Q + q), s)", {"t": T, "y": y})
    assert (fit.params["P"], fit.params["Q"]) == pytest.approx((20, 7), abs=0.1)


@pytest.mark.parametrize("later", [0, 0.5, 3])
def test_a_tone_that_is_strong_only_at_first_does_not_decide_a_long_record(later):
    t = np.arange(40_000.0)
    y = np.cos(0.7 * t + 1) + later * (t > 5000) * np.cos(2 * t) + 0.2 * noise(len(t))
    fit = lk.fit(TONE, {"t": t, "y": y})
    ends = [lk.fit(TONE, {"t": t, "y": y}, start={"f": w / TAU}) for w in (0.7, 2)]
    assert fit.params == pytest.approx(max(ends, key=lambda x: x.loglik).params)


@pytest.mark.parametrize("w", [0.001, 0.1, 0.2, 0.39, 3.1])
@pytest.mark.parametrize("mean", ["A*cos(w*t + p)", "c + A*exp(-t/tau)*cos(w*t + p)"])
def test_a_strong_tone_in_a_long_record_is_not_taken_for_an_alias_on_a_part(mean, w):
    truth = {"A": 3, "w": w, "p": 1} | ({"c": 5, "tau": 9000} if "tau" in mean else {})
    assert_reaches_the_truths_maximum(mean, truth, {"t": np.arange(33_000.0)})


def test_a_strong_tone_just_outside_its_bounds_stays_on_them():
    t = np.arange(33_000.0)
    y = 3 * np.cos(TAU * 0.009999 * t) + noise(len(t))
    fit = lk.fit(TONE + "; 0.01 < f < 0.2", {"t": t, "y": y})
    assert (fit.status, fit.params["f"]) == ("boundary", 0.01)
