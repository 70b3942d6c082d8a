"""Checks that xarray's datasets go through `train` and `forecast` and join their forecasts.

Usage: check_netcdf.py PFNN FOLDER [FLAG...]    The flags go to `train`. Needs xarray, netCDF4 and h5netcdf.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import xarray

FRAMES, STEPS = 120, 5
pfnn, folder, training = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
phase = 0.5 * np.arange(FRAMES + STEPS)


def globe() -> xarray.Dataset:
    """Two travelling waves, every six hours, with latitudes that fall."""
    lat, lon = np.float32([45, 15, -15]), np.arange(0, 360, 60)
    angle = phase[:, None, None] - np.radians(lon)
    size = np.cos(np.radians(lat))[:, None]
    axes = ("time", "lat", "lon")
    return xarray.Dataset(
        {
            "u": (axes, size * np.sin(angle), {"units": "m/s"}),
            "air": (axes, 280 + size * np.cos(angle), {"units": "K"}),
        },
        {
            "time": xarray.date_range("2020-02-01", periods=len(phase), freq="6h"),
            "lat": ("lat", lat, {"units": "degrees_north"}),
            "lon": lon,
            "height": ((), 2.0, {"units": "m"}),
        },
    )


def profile(calendar: str, frequency: str) -> xarray.Dataset:
    """A wave that goes down through uneven depths."""
    depth = np.array([5.0, 20, 50, 150])
    times = xarray.date_range("1990-01-01", periods=len(phase), freq=frequency, calendar=calendar)
    warmth = (("time", "depth"), 15 + np.sin(phase[:, None] - depth / 60), {"units": "degC", "long_name": "warmth"})
    return xarray.Dataset({"temp": warmth}, {"time": times, "depth": ("depth", depth, {"units": "m"})})


def check(name: str, truth: xarray.Dataset) -> None:
    data, model, out = (folder / f"{name}{ending}" for ending in (".nc", ".safetensors", "-next.nc"))
    truth.isel(time=slice(FRAMES)).to_netcdf(data)
    subprocess.run([pfnn, "train", data, "--out", model, "--quiet", *training], check=True)
    subprocess.run([pfnn, "forecast", model, data, "--steps", str(STEPS), "--out", out, "--quiet"], check=True)
    for engine in ("netcdf4", "h5netcdf"):
        with xarray.open_dataset(data) as past, xarray.open_dataset(out, engine=engine) as future:
            joined = xarray.concat([past, future], "time", join="exact", coords="minimal", compat="equals")
            xarray.testing.assert_allclose(joined, truth, atol=0.05)
            for variable in truth.variables:
                assert truth[variable].attrs.items() <= future[variable].attrs.items(), (name, engine, variable)
            for key in ("units", "calendar"):
                assert future["time"].encoding[key] == past["time"].encoding[key], (name, engine, key)
    print(f"{name}: {dict(joined.sizes)}")


check("globe", globe())
check("profile", profile("standard", "MS"))
check("model-calendar", profile("noleap", "D"))
