"""Checks that h5py and xarray see the named axes and the coordinates of trajectory files.

Usage: check_dimensions.py FILE...    Needs h5py, xarray, netCDF4 and h5netcdf.
"""

import json
import sys

import h5py
import numpy as np
import xarray

Coordinate = np.ndarray | list[str] | list[float]


def expected_dimensions(file: h5py.File) -> dict[str, Coordinate | None]:
    """The name of each axis and its coordinate or None, from the attributes that docs/formats.md specifies."""
    data = file["trajectories"]
    attributes, roles = data.attrs, data.attrs["axes"].split(",")
    sizes = dict(zip(roles, data.shape, strict=True))
    names: dict[str, str] = {}
    coordinates: dict[str, Coordinate] = {"variable": json.loads(attributes["variables"])}
    if "member" in sizes:
        coordinates["member"] = np.arange(sizes["member"])
    if "quantile" in sizes:
        coordinates["quantile"] = file["quantile"][:]
    if "ids" in attributes:
        coordinates["trajectory"] = json.loads(attributes["ids"])
    if "dt" in attributes:
        coordinates["time"] = expected_times(file, sizes["time"])
    given = json.loads(attributes.get("metadata", "{}")).get("coordinates", [])
    for index, role in enumerate(role for role in roles if role in ("x", "y")):
        names[role], values = given[index] if given else (role, [])
        if len(values) == sizes[role]:
            coordinates[role] = values
        elif length := attributes["length"][index]:
            coordinates[role] = np.arange(sizes[role]) * length / sizes[role]
    return {names.get(role, role): coordinates.get(role) for role in roles}


def expected_times(file: h5py.File, count: int) -> np.ndarray:
    steps = np.arange(count) * file["trajectories"].attrs["dt"]
    starts = file.get("start_times")
    if starts is None or len(set(starts[:])) > 1:
        return steps
    if "months" in starts.attrs:
        # Calendar months differ in length, so they only stay near the even steps.
        assert np.allclose(file["time"][:], starts[0] + steps, rtol=0, atol=4)
        return file["time"][:]
    return starts[0] + steps


def same(found: np.ndarray, expected: Coordinate) -> bool:
    if isinstance(expected[0], str):
        return [text.decode() if isinstance(text, bytes) else text for text in found] == expected
    return np.allclose(found, expected, rtol=1e-12, atol=0)


def check(path: str) -> None:
    with h5py.File(path) as file:
        data, dimensions = file["trajectories"], expected_dimensions(file)
        corner = (slice(0, 2),) * data.ndim
        values, is_dated = data[corner], "since" in file["time"].attrs.get("units", "")
        for axis, (name, coordinate) in zip(data.dims, dimensions.items(), strict=True):
            assert (axis.label, len(axis), axis[0].name) == (name, 1, f"/{name}"), (path, name)
            assert coordinate is None or same(axis[0][:], coordinate), (path, name)
    for engine in ("netcdf4", "h5netcdf"):
        with xarray.open_dataset(path, engine=engine) as file:
            data = file["trajectories"]
            assert data.dims == tuple(dimensions), (path, engine, data.dims)
            assert set(file.data_vars) <= {"trajectories", "start_times"}, (path, engine)
            assert np.array_equal(data[corner], values, equal_nan=True), (path, engine)
            for name, coordinate in dimensions.items():
                assert (name in data.coords) == (coordinate is not None), (path, engine, name)
                if name == "time" and is_dated:
                    assert coordinate is not None, (path, engine)
                    assert data[name].dt.year.size == len(coordinate), (path, engine)
                elif coordinate is not None:
                    assert same(data[name].values, coordinate), (path, engine, name)
    print(f"{path}: {', '.join(dimensions)}")


if len(sys.argv) < 2:
    sys.exit(__doc__)
for argument in sys.argv[1:]:
    check(argument)
