"""The package as a user calls it. Needs pandas, xarray and cftime."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pfnn
import pytest
import xarray as xr

pytestmark = pytest.mark.filterwarnings("ignore::pfnn.PfnnWarning")
FRAMES, STEPS = 200, 5
PHASE = 0.5 * np.arange(FRAMES + STEPS)
# A linear model continues these exactly.
WAVES = np.stack([np.sin(PHASE), 3 + np.cos(PHASE)], axis=1)


def linear(data, **keywords):
    return pfnn.train(data, "dmd", delays=2, **keywords)


def command(folder, *arguments):
    done = subprocess.run([sys.executable, "-m", "pfnn", *arguments, "--json"], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def lorenz():
    return pfnn.simulate("lorenz63", trajectories=1, steps=3200).values[200:]


@pytest.mark.parametrize("convert", [np.asfortranarray, lambda x: x.astype(">f4"), lambda x: x.tolist()])
def test_any_real_array_is_continued(convert):
    past = convert(WAVES[:FRAMES])
    np.testing.assert_allclose(linear(past).forecast(past, STEPS), WAVES[FRAMES:], atol=1e-3)


def test_an_array_keeps_its_axes_and_the_model_remembers_them():
    for axes, arrange in [("variable,time", np.transpose), ("time", lambda x: x[:, 0])]:
        past = arrange(WAVES[:FRAMES])
        model = linear(past, axes=axes)
        np.testing.assert_allclose(model.forecast(past, STEPS), arrange(WAVES[FRAMES:]), atol=1e-3)
        assert model.forecast(past, STEPS, members=20).shape == (20, *arrange(WAVES[FRAMES:]).shape)
    first, second = linear(WAVES).forecast([WAVES[:50], WAVES[:80]], 1)
    np.testing.assert_allclose([first[0], second[0]], WAVES[[50, 80]], atol=1e-3)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(len(PHASE)),
        pd.Index(10 + 0.25 * np.arange(len(PHASE)), name="seconds"),
        pd.date_range("2001-01-01", periods=len(PHASE), freq="MS", name="month"),
        pd.date_range("2021-03-25", periods=len(PHASE), freq="h", tz="Europe/Oslo"),
        pd.bdate_range("2021-01-04", periods=len(PHASE)),
        pd.period_range("1950Q1", periods=len(PHASE), freq="Q"),
        pd.timedelta_range(0, periods=len(PHASE), freq="100ms"),
    ],
)
def test_a_frame_and_a_series_come_back_with_their_names_and_times(index):
    frame = pd.DataFrame(WAVES, index, ["hare", "lynx"])
    close = {"atol": 1e-3, "check_freq": False, "check_index_type": False}
    pd.testing.assert_frame_equal(
        linear(frame[:FRAMES]).forecast(frame.iloc[:FRAMES], STEPS), frame.iloc[FRAMES:], **close
    )
    series = frame["hare"]
    pd.testing.assert_series_equal(linear(series).forecast(series.iloc[:FRAMES], STEPS), series.iloc[FRAMES:], **close)


def test_a_column_of_dates_is_the_time_and_text_is_left_out():
    dates = pd.date_range("2020-01-01", periods=len(PHASE))
    frame = pd.DataFrame({"day": dates, "site": "Oslo", "hare": WAVES[:, 0], "lynx": WAVES[:, 1]})
    with pytest.warns(pfnn.PfnnWarning, match="site"):
        model = linear(frame[:FRAMES])
    forecast = model.forecast(frame[:FRAMES], STEPS)
    assert list(forecast.columns) == ["day", "hare", "lynx"] and list(forecast["day"]) == list(dates[FRAMES:])
    ensemble = model.forecast(frame[:FRAMES].set_index("day"), STEPS, members=20)
    assert ensemble.index.names == ["member", "day"] and ensemble.shape == (20 * STEPS, 2)


@pytest.mark.parametrize("name", ["Time (ms)", "elapsed"])
@pytest.mark.filterwarnings("ignore:the data has 1 gap")
def test_the_row_numbers_that_a_filter_leaves_do_not_displace_a_column_of_times(name):
    frame = pd.DataFrame({name: 0.02 * np.arange(FRAMES), "hare": WAVES[:FRAMES, 0], "lynx": WAVES[:FRAMES, 1]})
    for rows in (frame, frame.drop(40)):
        model = linear(rows)
        assert model.dt == pytest.approx(0.02) and model.variables == ["hare", "lynx"]
        assert model.forecast(rows, STEPS)[name].iloc[0] == pytest.approx(0.02 * FRAMES)


def test_a_variable_that_rises_in_a_short_frame_stays_a_variable():
    phase = 0.05 * np.arange(FRAMES)
    frame = pd.DataFrame({"hare": np.sin(phase), "lynx": np.cos(phase)})
    np.testing.assert_allclose(linear(frame).forecast(frame[:12], STEPS), frame[12 : 12 + STEPS], atol=1e-3)


def test_a_value_of_the_wrong_type_is_refused_with_its_keyword():
    with pytest.raises(pfnn.SettingError, match="`steps` is wrong.*whole number"):
        linear(WAVES).forecast(WAVES, 2.0)
    with pytest.raises(pfnn.SettingError, match="`skip` is wrong"):
        pfnn.read(WAVES, skip=-1)


@pytest.mark.parametrize("calendar", ["standard", "noleap"])
def test_an_xarray_forecast_joins_its_input(calendar):
    lon = np.arange(0, 360, 90)
    wave = np.sin(PHASE[None, :, None, None] - np.radians(lon)) * np.array([1.0, 2.0])[:, None, None, None]
    axes = ("lat", "time", "level", "lon")
    times = xr.date_range("2020-01-01", periods=len(PHASE), freq="6h", calendar=calendar)
    truth = xr.Dataset(
        {"u": (axes, wave, {"units": "m/s"}), "v": (axes, 5 - wave)},
        {"time": times, "lat": [30, -30], "lon": lon, "level": [850], "height": 2.0},
    )
    for whole in (truth, truth["u"]):
        past = whole.isel(time=slice(FRAMES))
        joined = xr.concat([past, linear(past).forecast(past, STEPS)], "time", join="exact")
        xr.testing.assert_allclose(joined, whole, atol=1e-2)
    assert linear(past).forecast(past, STEPS, members=3).dims == ("member", *axes)
    assert linear(past).forecast(past, STEPS).attrs == {"units": "m/s"}


def test_python_and_the_command_give_identical_numbers_and_share_files(lorenz, tmp_path):
    np.save(tmp_path / "x.npy", lorenz)
    command(tmp_path, "train", "x.npy", "--dt", "0.05", "--steps", "100", "--seed", "3", "--out", "theirs")
    command(tmp_path, "forecast", "theirs", "x.npy", "--steps", "20", "--members", "19", "--out", "next.npy")
    model = pfnn.train(lorenz, dt=0.05, steps=100, seed=3)
    for same in (model, pfnn.load(tmp_path / "theirs"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(same.forecast(lorenz, 20, members=19), np.load(tmp_path / "next.npy"))
    model.save(tmp_path / "ours")
    exponents = command(tmp_path, "lyapunov", "ours", "--steps", "200")["exponents"]
    assert model.lyapunov(steps=200).exponents.tolist() == exponents


def test_a_long_array_is_continued_as_its_file_is(lorenz, tmp_path):
    noisy = lorenz[:1000] + 0.4 * np.random.default_rng(0).normal(size=(1000, 3))
    np.save(tmp_path / "x.npy", noisy)
    model = pfnn.train(noisy, "equations", dt=0.05)
    np.testing.assert_array_equal(model.forecast(noisy, 5), model.forecast(tmp_path / "x.npy", 5))


def test_values_that_are_too_small_are_noticed_after_however_long_a_lull():
    # Training has seen 200 quiet frames, so only more than twice as many are strange.
    bursts = np.concatenate([np.sin(PHASE), np.zeros(200), np.sin(PHASE), np.sin(PHASE)])
    model = linear(np.stack([bursts, np.roll(bursts, 3)], axis=1))
    with pytest.warns(pfnn.PfnnWarning, match="unlike the training data"):
        model.forecast(1e-3 * np.tile(WAVES, (3, 1)), 1)


def test_columns_of_any_numeric_type_are_read_and_a_repeated_name_is_refused():
    frame = pd.DataFrame({"count": pd.array([3, None, 1], "Int64"), "site": "Oslo", "wet": [True, False, True]})
    np.testing.assert_array_equal(pfnn.read(frame), [[3, 1], [np.nan, 0], [1, 1]])
    with pytest.raises(pfnn.DataError, match="2 columns are called `V`"):
        pfnn.read(pd.DataFrame(WAVES, columns=["V", "V"]))


def test_a_noisy_record_gives_its_equations_and_is_denoised(lorenz):
    noisy = pd.DataFrame(lorenz + 0.4 * np.random.default_rng(0).normal(size=lorenz.shape), columns=list("xyz"))[:1000]
    noisy.loc[500:502, "y"] = np.nan
    model = pfnn.train(noisy, "equations", dt=0.05)
    assert model.equations().coefficients["y"]["x"] == pytest.approx(28, abs=0.5)
    smooth, spread = model.denoise(noisy, deviations=True)
    assert smooth.index.equals(noisy.index) and list(spread.columns) == list("xyz")
    assert np.std(smooth.to_numpy() - lorenz[:1000]) < 0.15
    with pytest.raises(pfnn.DataError, match='model="equations"'):
        linear(WAVES).equations()


def test_a_function_gets_the_verdict():
    def logistic(x):
        return 3.9 * x * (1 - x)

    orbit = [0.3]
    for _ in range(6000):
        orbit.append(logistic(orbit[-1]))
    brief = {"endurance_steps": 0, "lead": 50}
    exact = pfnn.evaluate(logistic, orbit, settings=brief)
    assert (exact.has_skill, exact.is_sound) == (True, True) and exact["lyapunov_max"] == pytest.approx(0.49, abs=0.03)
    assert str(exact).endswith("is right in the long term.") and "<iframe" in exact._repr_html_()
    damped = pfnn.evaluate(lambda windows: windows.mean(axis=1), orbit, history=3, settings=brief)
    assert damped.is_sound is False
    with pytest.raises(ZeroDivisionError):
        pfnn.evaluate(lambda x: 1 / 0, orbit)
    with pytest.raises(pfnn.DataError, match="must return the shape"):
        pfnn.evaluate(lambda x: np.zeros((1, 7)), orbit)


def test_comparing_diagnosing_and_sweeping(lorenz):
    comparison = pfnn.compare(lorenz, ["nvar", "dmd"], dt=0.05)
    assert comparison.best == "nvar" and comparison.models["nvar"].evaluate(lorenz[-1500:]).has_skill
    diagnosis = pfnn.diagnose(np.random.default_rng(0).normal(size=600))
    assert diagnosis.answer == "not chaotic" and "linear noise" in str(diagnosis)
    swept = pfnn.sweep("rossler", "c", 2.5, 3.5, 3, settings={"dt": 0.25})
    assert swept.period == swept.back.period == [1, 2, 2] and swept._repr_svg_().startswith("<svg")


def test_inputs_are_given_or_held():
    forcing = np.random.default_rng(0).normal(size=300)
    level = np.zeros(300)
    for row in range(299):
        level[row + 1] = 0.5 * level[row] + forcing[row]
    frame = pd.DataFrame({"forcing": forcing, "level": level})
    model = pfnn.train(frame[:290], "dmd", inputs="forcing", delays=1)
    forecast = model.forecast(frame[:290], 10, future_inputs=frame[["forcing"]][290:])
    pd.testing.assert_frame_equal(forecast, frame[["level"]][290:], atol=1e-3)
    assert model.forecast(frame, 60, hold={"forcing": 1})["level"].iloc[-1] == pytest.approx(2, abs=1e-3)
    with pytest.raises(pfnn.Error, match='hold={"forcing": VALUE}'):
        model.lyapunov()


def test_a_file_is_read_and_its_faults_name_keywords(tmp_path):
    path = tmp_path / "pelts.csv"
    path.write_text("date,animal,n\n2020-01-01,hare,3\n2020-01-01,lynx,4\n2020-01-02,hare,1\n2020-01-02,lynx,\n")
    with pytest.raises(pfnn.SettingError, match='long="animal"'):
        pfnn.read(path)
    data = pfnn.read(path, long="animal")
    np.testing.assert_array_equal(data, [[3, 4], [1, np.nan]])
    assert data.variables == ["hare", "lynx"] and data.times[1] == np.datetime64("2020-01-02")
    for call, error, cause in [
        (lambda: pfnn.read(tmp_path / "nothing.csv"), OSError, "nothing.csv"),
        (lambda: pfnn.train(WAVES, "dmd", width=3), TypeError, "`width`"),
        (lambda: pfnn.train(WAVES, "dmd", dt=float("nan")), ValueError, "keyword"),
        (lambda: pfnn.train(WAVES * 1j), ValueError, "real numbers"),
        (lambda: pfnn.train(WAVES[:10]), pfnn.DataError, "too little data"),
    ]:
        with pytest.raises(error, match=cause):
            call()


def test_arrays_that_may_hold_a_time_are_refused_with_the_keyword_for_it(tmp_path):
    np.savez(tmp_path / "run.npz", tout=PHASE, yout=WAVES)
    with pytest.raises(pfnn.SettingError, match="if one is the time, name it with `time`"):
        pfnn.read(tmp_path / "run.npz")
    data = pfnn.read(tmp_path / "run.npz", time="tout")
    assert data.dt == 0.5 and np.array_equal(data, WAVES)


def test_a_warning_points_at_the_users_line():
    with pytest.warns(pfnn.PfnnWarning, match="few") as caught:
        pfnn.train(WAVES[:100], "dmd")
    assert caught[0].filename == __file__


def test_a_long_call_lets_other_threads_run_and_stops_on_ctrl_c(lorenz):
    # A background job starts with SIGINT ignored, and Python then installs no handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread needs the GIL to send the signal.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        pfnn.train(lorenz, steps=10_000_000)
