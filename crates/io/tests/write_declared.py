"""Writes the files in crates/io/tests/fixtures/declared with NumPy, SciPy, h5py, netCDF4 and hdf5storage.

Each has twelve times, and declares something that its names or sizes would not tell.
"""

import pathlib
import sys

import h5py
import hdf5storage
import netCDF4
import numpy as np
import scipy.io
import scipy.sparse

folder = pathlib.Path(sys.argv[1])
folder.mkdir(exist_ok=True)
steps = np.arange(12)
series = steps * 7 % 11 - 5.0
field = np.arange(36).reshape(12, 3) * 7 % 11 - 5.0


def dataset(name: str, kind: str = "NETCDF3_CLASSIC", length: int | None = 12) -> netCDF4.Dataset:
    file = netCDF4.Dataset(folder / name, "w", format=kind)
    file.createDimension("time", length)
    return file


def add(file: netCDF4.Dataset, name: str, values: np.ndarray, *dimensions: str, **attributes: object) -> None:
    """Stores the values as they are, along the time unless other dimensions are named."""
    variable = file.createVariable(name, values.dtype, dimensions or ["time"])
    variable[: len(values)] = values
    variable.setncatts(attributes)


days = steps.astype("f8")
with dataset("date-first.nc") as file:
    add(file, "date", (199001 + steps).astype("i4"), units="YYYYMM")
    add(file, "index", series)
    add(file, "time", days, units="months")
with dataset("station.nc") as file:
    add(file, "t", series)
    add(file, "q", -series, ancillary_variables="q_error")
    add(file, "q_error", series**2)
    add(file, "quality", np.ones(12, "i1"), flag_values=np.int8([0, 1]))
    add(file, "time", days, units="days since 2020-01-01 00:00:00")
for year, first in [(2001, 353), (2002, 365)]:
    with dataset(f"{year}.nc") as file:
        add(file, "time", first + days, units="days since 2001-01-01")
        add(file, "index", series + year)
with dataset("reanalysis.nc") as file:
    add(file, "time", 1753152 + 24 * days, units="hours since 1800-1-1 00:00:0.0")
    for name, ends in [("air", [185.16, 331.16]), ("aloft", [150, 350])]:
        packing = {"scale_factor": 0.5, "add_offset": 400.0, "valid_range": np.float32(ends)}
        add(file, name, (series - 240).astype("i2"), **packing)
with dataset("ensemble.nc") as file:
    for name, size in [("member_id", 2), ("depth", 3)]:
        file.createDimension(name, size)
    add(file, "time", days)
    add(file, "depth", np.float32([5, 20, 100]), "depth", units="m")
    add(file, "q", np.stack([field, -field], axis=1), "time", "member_id", "depth")
with dataset("unsigned.nc", "NETCDF4") as file:
    add(file, "q", (200 + series).astype("u1").view("i1"), _Unsigned="true")
with dataset("cut-short.nc", "NETCDF4", None) as file:
    add(file, "time", days)
    add(file, "q", series[:9].astype("f4"))
with dataset("zstd.nc", "NETCDF4") as file:
    file.createDimension("station", 300)
    # The library stores a chunk as it is unless it shrinks, so the values repeat.
    file.createVariable("q", "f4", ["time", "station"], compression="zstd")[:] = np.tile(field, 100)
with dataset("globe.nc", "NETCDF4") as file:
    add(file, "time", 6 * days, units="hours since 2000-01-01", calendar="standard")
    for name, degrees in [("level", [850]), ("lat", [30, -30]), ("lon", [0, 120, 240])]:
        file.createDimension(name, len(degrees))
        add(file, name, np.float32(degrees), name, long_name=f"the {name}")
    for name, sign in [("u", 1), ("v", -1)]:
        variable = file.createVariable(name, "f4", ["time", "level", "lat", "lon"])
        variable[:], variable.units = sign * np.stack([field, field + 20], axis=1)[:, None], "m/s"

with h5py.File(folder / "scales.h5", "w") as file:
    file["u"], file["energy"] = field[:, :, None] + np.arange(3), series
    for axis, (name, values) in enumerate([("time", days), ("x", days[:3]), ("y", days[:3])]):
        file[name] = values
        file[name].make_scale(name)
        file["u"].dims[axis].attach_scale(file[name])
    file["energy"].dims[0].attach_scale(file["time"])
with h5py.File(folder / "fill.h5", "w") as file:
    file.create_dataset("q", shape=(12, 3), dtype=">i2", fillvalue=-999)[:9] = field[:9]

waves = field + 2j * field[::-1]
np.save(folder / "complex.npy", waves.astype("c8"))
np.savez(folder / "complex.npz", t=days, u=waves)
with h5py.File(folder / "complex.h5", "w") as file:
    file["t"], file["u"] = days, waves
scipy.io.savemat(folder / "complex.mat", {"t": days, "u": waves.T})
(folder / "complex-7.3.mat").unlink(missing_ok=True)
hdf5storage.savemat(str(folder / "complex-7.3.mat"), {"t": days, "u": waves.T}, store_python_metadata=False)
scipy.io.savemat(folder / "nearly-real.mat", {"t": days, "x": days[:3], "u": field.T + 1e-12j})
scipy.io.savemat(folder / "sparse.mat", {"t": days, "u": scipy.sparse.csc_matrix(field), "forcing": series})
np.savez(folder / "records.npz", log=np.zeros(12, [("a", "f8"), ("b", "f8")]), gains=np.ones(3))
