"""pandas and xarray objects as named arrays, and new frames in their form.

Neither library is imported unless one of its objects is given.
"""

import sys
import warnings
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from ._errors import DataError, PfnnWarning
from ._frames import Block, real_array
from ._native import is_time_name

# A name, its dimensions, its attributes of text, and its values.
Variable = tuple[str, list[str], list[tuple[str, str]], np.ndarray]
MODEL_DAYS = "days since 0001-01-01"
# In fewer rows, a variable may rise by chance.
ROWS_OF_A_CLOCK = 8


def is_pandas(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].Series | sys.modules["pandas"].DataFrame)


def is_xarray(data: object) -> bool:
    return "xarray" in sys.modules and isinstance(data, sys.modules["xarray"].DataArray | sys.modules["xarray"].Dataset)


def encoded_times(index: Any) -> tuple[list[tuple[str, str]], np.ndarray] | None:
    """The attributes and the numbers of a pandas index of dates or durations."""
    pandas = sys.modules["pandas"]
    if isinstance(index, pandas.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pandas.DatetimeIndex):
        in_utc = index.tz_convert(None) if index.tz else index
        elapsed = in_utc.to_numpy() - np.datetime64(0, "s")
        return [("units", "microseconds since 1970-01-01")], real_array(elapsed / np.timedelta64(1, "us"))
    if isinstance(index, pandas.TimedeltaIndex):
        return [("units", "seconds"), ("axis", "T")], real_array(index.total_seconds())
    if len(index) and hasattr(index[0], "calendar"):
        calendar = index[0].calendar
        days = sys.modules["cftime"].date2num(list(index), MODEL_DAYS, calendar)
        return [("units", MODEL_DAYS), ("calendar", calendar)], real_array(days)
    return None


def times_like(index: Any, block: Block, follows: bool) -> Any:
    """The times of a `block` as an index of the same kind. It `follows` the index, or else has its frames."""
    pandas = sys.modules["pandas"]
    times = block.times
    if times is None:
        first, count = len(index) if follows else 0, block.values.shape[2]
        if not follows and count == len(index):
            return index
        step = index.step if isinstance(index, pandas.RangeIndex) else 1
        start = index.start if isinstance(index, pandas.RangeIndex) else 0
        return pandas.RangeIndex(start + first * step, start + (first + count) * step, step, name=index.name)
    if isinstance(index, pandas.DatetimeIndex | pandas.PeriodIndex):
        # Days hold a date to about a microsecond, so only a step that needs those gets them.
        is_fine = len(index) > 1 and index.dtype.kind == "M" and (index[-1] - index[-2]).microseconds % 1000
        ticks, unit = (86_400e6, "us") if is_fine else (86_400e3, "ms")
        dates = pandas.DatetimeIndex(np.round(times * ticks).astype("i8").astype(f"M8[{unit}]"), name=index.name)
        if isinstance(index, pandas.PeriodIndex):
            return dates.to_period(index.freq)
        return (dates.tz_localize("UTC").tz_convert(index.tz) if index.tz else dates).astype(index.dtype)
    if isinstance(index, pandas.TimedeltaIndex):
        return pandas.to_timedelta(np.round(times, 9), unit="s").rename(index.name)
    if hasattr(index[0], "calendar"):
        return type(index)(sys.modules["cftime"].num2date(times, MODEL_DAYS, index[0].calendar), name=index.name)
    is_whole = index.dtype.kind in "iu" and np.array_equal(times, np.round(times))
    return pandas.Index(times.astype(index.dtype) if is_whole else times, name=index.name)


class Table:
    """A pandas frame or series. Its time is its index, unless that holds whole numbers and a column is the time."""

    def __init__(self, data: Any, time: str | None, variables: Collection[str]) -> None:
        pandas = sys.modules["pandas"]
        self.series = data if isinstance(data, pandas.Series) else None
        self.frame = data if self.series is None else data.to_frame("value" if data.name is None else data.name)
        if isinstance(self.frame.index, pandas.MultiIndex):
            raise DataError(
                "a frame with several levels of index is ambiguous. If it was read from a file with a title, "
                "skip that; otherwise unstack it, or pass a list of frames"
            )
        labels = self.frame.columns.tolist()
        self.labels = {str(label): label for label in labels}
        if len(self.labels) < len(labels):
            [(repeated, count)] = Counter(map(str, labels)).most_common(1)
            raise DataError(f"{count} columns are called `{repeated}`; rename them")
        # NumPy's letter for the type of each column.
        self.kinds = {name: dtype.kind for name, dtype in zip(self.labels, self.frame.dtypes.values, strict=True)}
        # Rows that a filter has left keep their numbers, which show the gaps.
        self.has_time_index = time != "none" and not isinstance(self.frame.index, pandas.RangeIndex)
        self.time_column = None if time in (None, "none") else self.labels.get(time)
        if time is None and self.frame.index.dtype.kind in "iu":
            self.time_column = self.likely_time(variables)
        self.index = self.frame.index if self.time_column is None else pandas.Index(self.frame[self.time_column])

    def likely_time(self, variables: Collection[str]) -> Any:
        """The label of a column of dates, or of one with the name of a time, or of a first one that always rises.

        In a short frame, one of a model's `variables` may rise too.
        """
        dated = [name for name, kind in self.kinds.items() if kind in "Mm"]
        named = [name for name in self.labels if is_time_name(name)]
        if dated or named:
            return self.labels[(dated + named)[0]]
        if self.frame.index.name is not None or len(self.labels) < 2 or len(self.frame) < ROWS_OF_A_CLOCK:
            return None
        name = next(iter(self.labels))
        if name in variables or self.kinds[name] not in "iuf":
            return None
        first = self.frame.iloc[:, 0]
        return first.name if first.is_monotonic_increasing and first.is_unique else None

    def variables(self) -> list[Variable]:
        time = "time" if self.index.name is None else str(self.index.name)
        variables: list[Variable] = []
        if self.has_time_index or self.time_column is not None:
            if not (encoded := encoded_times(self.index)) and self.index.dtype.kind not in "iuf":
                if self.index.name is None:
                    raise DataError(
                        "the index holds text. If the frame was read from a file with a title, skip that; "
                        'otherwise convert the index with pandas.to_datetime, or set `time="none"`'
                    )
                raise DataError(f'`{time}` holds text; convert it with pandas.to_datetime, or set `time="none"`')
            attributes, times = encoded or ([], real_array(self.index))
            variables.append((time, [time], [*attributes, ("axis", "T")], times))
        else:
            time = "time"
        others = [name for name, label in self.labels.items() if label != self.time_column]
        if texts := [name for name in others if self.kinds[name] not in "biuf"]:
            warnings.warn(f"left out, since they are no numbers: {', '.join(texts)}", PfnnWarning, stacklevel=4)
        names = [name for name in others if self.kinds[name] in "biuf"]
        # Each look into a frame takes about as long as a step of a small model, so all columns come out at once.
        is_whole = len(names) == len(self.labels)
        numbers = self.frame if is_whole else self.frame.loc[:, np.isin(list(self.labels), names)]
        columns = real_array(numbers.to_numpy(float, na_value=np.nan).T)
        return variables + [(name, [time], [], values) for name, values in zip(names, columns, strict=True)]

    def like(self, block: Block, has_members: bool, follows: bool) -> Any:
        """An ensemble has the level `member` before its times."""
        pandas = sys.modules["pandas"]
        times = times_like(self.index, block, follows)
        rows = block.values[:, 0].reshape(len(block.values), len(times), -1)
        names = block.frames["variables"]
        if len(names) != rows.shape[2]:
            names = [name for name, label in self.labels.items() if label != self.time_column]
        is_whole = names == list(self.labels)
        columns = self.frame.columns if is_whole else [self.labels.get(name, name) for name in names]
        members = [pandas.DataFrame(values, times, columns) for values in rows]
        frame = pandas.concat(members, keys=range(len(members)), names=["member"]) if has_members else members[0]
        if self.series is not None:
            return frame.iloc[:, 0].rename(self.series.name)
        return frame if self.time_column is None else frame.reset_index(level=-1, drop=False)


class Field:
    """An xarray array or dataset."""

    def __init__(self, data: Any) -> None:
        self.array = data if isinstance(data, sys.modules["xarray"].DataArray) else None
        self.dataset = data if self.array is None else data.to_dataset(name="value" if data.name is None else data.name)

    def variables(self) -> list[Variable]:
        variables: list[Variable] = []
        listed = " ".join(map(str, self.dataset.coords))
        for name, variable in self.dataset.variables.items():
            # The values have been unpacked already, so only what is said in words applies.
            attributes = {key: text for key, text in variable.attrs.items() if isinstance(text, str)}
            attributes |= {key: "" for key in variable.attrs if key.startswith("flag_")}
            if name in self.dataset.data_vars:
                attributes["coordinates"] = listed
            if name in self.dataset.indexes and (encoded := encoded_times(self.dataset.indexes[name])):
                attributes |= dict(encoded[0])
                values = encoded[1]
            elif variable.dtype.kind in "biufc" and variable.ndim:
                values = real_array(variable.values)
            else:
                continue
            variables.append((str(name), list(map(str, variable.dims)), list(attributes.items()), values))
        return variables

    def like(self, block: Block, has_members: bool, follows: bool) -> Any:
        """An ensemble has the leading dimension `member`."""
        xarray = sys.modules["xarray"]
        names = block.frames["variables"]
        arrays = {str(name): array for name, array in self.dataset.data_vars.items()}
        # An array with its own axis of variables gives several, which are numbered.
        owners = [name if name in arrays else name.rpartition("_")[0] for name in names]
        largest = max(arrays, key=lambda name: arrays[name].size)
        owners = [owner if owner in arrays else largest for owner in owners]

        rebuilt = {}
        for owner in dict.fromkeys(owners):
            template = arrays[owner]
            values = block.arranged(block.values[..., [place for place, name in enumerate(owners) if name == owner]])
            axes = block.frames["axes"]
            long = [name for name in template.dims if template.sizes[name] > 1 or len(axes) == template.ndim]
            time = long[axes.index("time")]
            shape = [block.values.shape[2] if name == time else template.sizes[name] for name in template.dims]
            coordinates = {name: known.variable for name, known in template.coords.items() if time not in known.dims}
            if time in template.indexes:
                times = times_like(template.indexes[time], block, follows)
                coordinates[time] = xarray.Variable(time, times, template[time].attrs, template[time].encoding)
            array = xarray.DataArray(
                values.reshape(-1, *shape), coordinates, ["_", *template.dims], attrs=template.attrs
            )
            member = "forecast_member" if "member" in template.dims else "member"
            rebuilt[template.name] = array.rename(_=member) if has_members else array.isel(_=0)
        if self.array is not None:
            return next(iter(rebuilt.values())).rename(self.array.name)
        return xarray.Dataset(rebuilt, attrs=self.dataset.attrs)
