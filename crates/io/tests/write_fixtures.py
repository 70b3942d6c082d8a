"""Writes the files in crates/io/tests/fixtures with NumPy, SciPy, h5py, netCDF4 and hdf5storage.

Most hold the same six frames of three variables, at times 2, 2.5, ..., in a different way.
Those called long have 400 frames. without-scales.h5 is ocean-4.nc as an ensemble of two,
in our format but without dimension scales.
"""

import pathlib
import sys

import h5py
import hdf5storage
import netCDF4
import numpy as np
import scipy.io

folder = pathlib.Path(sys.argv[1])
folder.mkdir(exist_ok=True)
times = 2 + 0.5 * np.arange(6)
frames = (np.arange(18).reshape(6, 3) * 7 % 11 - 5).astype(float)

np.savez_compressed(folder / "state.npz", t=times, q=np.asfortranarray(frames.astype(">f2")), note="text")
np.savez(folder / "columns.npz", t=times, **{name: frames[:, i].astype("i1") for i, name in enumerate("xyz")})
np.savez(folder / "dated.npz", time=np.arange("2023-11", "2024-05", dtype="datetime64[M]"), q=frames)

with h5py.File(folder / "state.h5", "w") as file:
    file["run/time"] = times
    file.create_dataset("run/q", data=frames.T.astype(">i2"), chunks=(2, 2), compression="gzip", shuffle=True)
with h5py.File(folder / "half.h5", "w") as file:
    file["t"], file["q"] = times, frames.astype("f2")
with h5py.File(folder / "hollow.h5", "w") as file:
    file.create_dataset("q", shape=(100_000_000, 3), dtype="f8", chunks=(1000, 3))

cells = np.empty(2, object)
cells[:] = [frames.T, frames.T[:, :4]]
state = {"tt": times[None], "uu": frames.T, "note": "text", "rate": 2.0}
scipy.io.savemat(folder / "state.mat", state, do_compression=True)
scipy.io.savemat(folder / "struct.mat", {"run": {"t": times, "q": frames.astype("i2")}})
scipy.io.savemat(folder / "cells.mat", {"runs": cells})
for name, contents in [("state-7.3.mat", state), ("cells-7.3.mat", {"runs": cells})]:
    (folder / name).unlink(missing_ok=True)
    hdf5storage.savemat(str(folder / name), contents, store_python_metadata=False)

for name, kind in [("classic", "NETCDF3_CLASSIC"), ("4", "NETCDF4")]:
    with netCDF4.Dataset(folder / f"series-{name}.nc", "w", format=kind) as file:
        file.createDimension("time", None)
        file.createVariable("time", "f8", ["time"])[:] = times
        for column, variable in enumerate("abc"):
            packed = file.createVariable(variable, "i2", ["time"], fill_value=-999)
            packed.scale_factor, packed.add_offset, packed.units = 0.25, -3.0, "m"
            packed[:] = frames[:, column]
    with netCDF4.Dataset(folder / f"holes-{name}.nc", "w", format=kind) as file:
        file.createDimension("time", 6)
        file.createVariable("time", "f8", ["time"])[:] = times
        file.createVariable("unwritten", "i2", ["time"])[:] = np.ma.masked_equal([1, 0, 3, 4, 5, 6], 0)
        file.createVariable("invalid", "f4", ["time"])[:] = [1, 2, 3, 4, -999, 6]
        file["invalid"].valid_range = np.float32([0, 10])
    # Month ends, as many times as longitudes, a level of size 1, land at one point, and a constant field.
    with netCDF4.Dataset(folder / f"ocean-{name}.nc", "w", format=kind) as file:
        for dimension, size in [("lon", 3), ("valid", 3), ("level", 1), ("lat", 2)]:
            file.createDimension(dimension, size)
            file.createVariable(dimension, "f4", [dimension])[:] = np.arange(size)
        file["valid"][:], file["valid"].units = [720, 1416, 2160], "hours since 2024-1-1 00:00:0.0"
        field = file.createVariable("sst", "f4", ["lon", "valid", "level", "lat"], fill_value=-1e30)
        values = np.ma.masked_array(frames.reshape(3, 3, 1, 2).swapaxes(0, 1))
        values[2, :, :, 0] = np.ma.masked
        field[:] = values
        file.createVariable("depth", "f4", ["lon", "lat"])[:] = 1

# For damage.rs: longer than a reader's first buffer, with every checksum that the format offers.
long_times = 0.5 * np.arange(400)
long_frames = (np.arange(1200).reshape(400, 3) ** 2 % 1009).astype(float)
np.savez(folder / "long-stored.npz", t=long_times, q=long_frames)
np.savez_compressed(folder / "long-deflated.npz", t=long_times, q=long_frames)
scipy.io.savemat(folder / "long.mat", {"t": long_times, "q": long_frames}, do_compression=True)
for name, filters in [("gzip", {"compression": "gzip"}), ("fletcher32", {"fletcher32": True})]:
    with h5py.File(folder / f"{name}.h5", "w", libver=("v110", "v110")) as file:
        file.create_dataset("t", data=times, chunks=(3,), **filters)
        file.create_dataset("q", data=frames, chunks=(3, 3), **filters)
        # More than eight attributes are kept outside the dataset's header, under checksums of their own.
        file["q"].attrs.update({"scale_factor": 0.5} | {f"note_{index}": index for index in range(8)})
with netCDF4.Dataset(folder / "deflated-4.nc", "w") as file:
    file.createDimension("time", 6)
    file.createVariable("time", "f8", ["time"], zlib=True)[:] = times
    for column, variable in enumerate("abc"):
        file.createVariable(variable, "f8", ["time"], zlib=True)[:] = frames[:, column]
