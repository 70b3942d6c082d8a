"""Data on its way to the native half, and back in the form that it came in."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypedDict, Unpack

import numpy as np

from . import _native
from ._errors import DataError, SettingError
from ._findings import Figure
from ._frames import Frames, blocks, real_array
from ._labelled import Field, Table, is_pandas, is_xarray
from ._progress import Listener

Path = str | os.PathLike[str]
Names = str | int | Sequence[str | int]


class Reading(TypedDict, total=False):
    """The keywords that say how data is read. They are the flags of `pfnn inspect --help`."""

    dt: float
    time: Names
    columns: Names
    ignore: Names
    inputs: Names
    variable: Names
    axes: Names
    angles: Names | Mapping[str, float | None]
    periodic: bool
    periodic_along: Names
    resample: bool | float
    missing: str | float | Sequence[str | float]
    separate: bool
    memory: int
    skip: int
    footer: int
    header: bool
    id: Names
    long: str
    date_format: str
    delimiter: str
    decimal: str
    blank_lines: str
    encoding: str


LISTS = {"columns", "ignore", "inputs", "axes", "periodic_along", "missing", "id"}


def names(value: Any) -> list[str]:
    """One name, some with commas between them, or a sequence."""
    if isinstance(value, str):
        return value.split(",")
    return [str(name) for name in value] if np.iterable(value) else [str(value)]


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise SettingError(f"{value!r} cannot be the value of a keyword")


_ENCODER = json.JSONEncoder(allow_nan=False, default=_plain)


def to_json(request: Mapping[str, Any]) -> str:
    try:
        return _ENCODER.encode(request)
    except ValueError as error:
        raise SettingError(f"a keyword has a wrong value: {error}") from None


def reading_json(reading: Mapping[str, Any]) -> str:
    if not reading:
        return "{}"
    if unknown := reading.keys() - Reading.__annotations__.keys():
        raise TypeError(f"unknown keyword `{min(unknown)}`; a model's own settings go in `settings={{...}}`")
    settings = {key: value for key, value in reading.items() if value is not None}
    settings |= {key: names(settings[key]) for key in LISTS & settings.keys()}
    settings |= {key: ",".join(names(settings[key])) for key in {"time", "variable"} & settings.keys()}
    if resample := settings.pop("resample", False):
        settings["resample"] = "median" if resample is True else {"step": resample}
    angles = settings.pop("angles", {})
    periods = dict(angles) if isinstance(angles, Mapping) else dict.fromkeys(names(angles))
    memory = settings.pop("memory", None)
    return to_json({"settings": settings | {"keep": list(periods)}, "memory": memory, "angles": list(periods.items())})


class Data:
    """Trajectories that have been read or simulated, with their names, units and times.

    Every function takes it in the place of an array, and `numpy.asarray` gives its `values`.

    Attributes:
        variables: Their names.
        units: By variable, where they are known.
        dt: The time between frames, if it is known. Dates are counted in days.
        decisions: What was decided in reading it, by topic.
    """

    def __init__(self, native: _native.Data) -> None:
        self._native = native
        facts = json.loads(native.facts())
        self.variables: list[str] = facts["variables"]
        self.units: dict[str, str] = facts["units"]
        self.dt: float | None = facts["dt"]
        self.decisions: dict[str, str] = facts["decisions"]

    @property
    def values(self) -> np.ndarray:
        """All frames with the axes of the source, and with NaN where a value is missing."""
        block = blocks(self._native.frames(), 1)[0]
        return block.arranged(block.values)[0]

    @property
    def times(self) -> np.ndarray | None:
        """Those of the first trajectory's frames, as `datetime64` if they are dates."""
        frames = self._native.frames()
        times = blocks(frames, len(set(frames["origins"])))[0].times
        if times is None or not frames["has_dates"]:
            return times
        return np.round(times * 86_400e6).astype("i8").astype("M8[us]")

    def plot(self) -> Figure:
        """The first trajectory."""
        return Figure(self._native.figure())

    def save(self, path: Path) -> None:
        """Writes a .csv, .nc, .h5 or .npy file."""
        self._native.write(path)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.values, dtype)

    def __repr__(self) -> str:
        return f"<pfnn.Data of {', '.join(self.variables[:8])}, dt={self.dt}>"


class Input:
    """A user's data as the native half takes it, and the way back to its form.

    `variables` are the columns that a model is known to read.
    """

    def __init__(self, data: Any, reading: Mapping[str, Any], variables: Collection[str] = ()) -> None:
        self.is_list = isinstance(data, list | tuple) and any(map(_stands_alone, data[:1]))
        items = list(data) if self.is_list else [data]
        self.count = len(items)
        self.forms: list[Table | Field] = []
        first = items[0]
        given: Any
        if isinstance(first, Data):
            if self.is_list or reading.keys() - {"angles"}:
                raise SettingError("a `Data` has been read already; give all files and keywords to `pfnn.read`")
            given = first._native
        elif isinstance(first, str | os.PathLike):
            # Files that follow on become one, so their results come as one array.
            given, self.is_list, self.count = [os.fspath(path) for path in items], False, 1
        elif is_pandas(first) or is_xarray(first):
            if not all(is_pandas(item) == is_pandas(first) and is_xarray(item) == is_xarray(first) for item in items):
                raise DataError("the items of a list must be of one kind")
            time = reading.get("time")
            self.forms = [Table(item, time, variables) if is_pandas(item) else Field(item) for item in items]
            given = [form.variables() for form in self.forms]
        else:
            given = [real_array(item) for item in items]
        self.source: _native.Source = (given, reading_json({**reading, "separate": True} if self.is_list else reading))

    def like(self, frames: Frames, has_members: bool, follows: bool) -> Any:
        """The `frames` in the form of the data. They follow it, or else are at its own times."""
        results = []
        for index, block in enumerate(blocks(frames, self.count)):
            if self.forms:
                results.append(self.forms[index].like(block, has_members, follows))
            else:
                values = block.arranged(block.values)
                results.append(values if has_members else values[0])
        return results if self.is_list else results[0]


def _stands_alone(item: object) -> bool:
    """Whether an item of a list is data by itself, and not a row of a nested list."""
    return isinstance(item, str | os.PathLike | np.ndarray | Data) or is_pandas(item) or is_xarray(item)


def read(data: Any, **reading: Unpack[Reading]) -> Data:
    """Reads one or more text, NumPy, HDF5, NetCDF or MAT files, or an array, as `pfnn inspect` does.

    All of it is loaded. To stream a large file, give its path to `train` instead.
    """
    with Listener() as listener:
        return Data(_native.read(Input(data, reading).source, listener))


def simulate(
    system: Path,
    *,
    trajectories: int = 100,
    steps: int = 1000,
    dt: float | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> Data:
    """Trajectories of lorenz63, lorenz96-N, rossler, ks, kolmogorov or a .toml file, from random initial states.

    Each has so many `steps` as frames. `settings` changes the system's parameters, as in `{"rho": 35}`.
    """
    request = {"system": os.fspath(system), "trajectories": trajectories, "steps": steps, "seed": seed}
    with Listener() as listener:
        return Data(_native.simulate(to_json(request | {"settings": merged(settings, dt=dt)}), listener))


def merged(settings: Mapping[str, Any] | None, **keywords: Any) -> dict[str, Any]:
    """The `settings`, and those of the `keywords` that are given."""
    return dict(settings or {}) | {key: value for key, value in keywords.items() if value is not None}
