"""Frames as the native half gives them, and as arrays with the axes of the input."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from ._errors import DataError


class Frames(TypedDict):
    """Some members, each in the same pieces. A gap may have cut a trajectory into several."""

    values: list[list[bytearray]]
    times: list[bytearray] | None
    has_dates: bool
    origins: list[int]
    grid: list[int]
    variables: list[str]
    axes: list[str]


@dataclass
class Block:
    """What belongs to one input."""

    # Of shape (member, trajectory, time, grid axes..., variable).
    values: np.ndarray
    # Those of the first trajectory, in days since 1970 if they are dates.
    times: np.ndarray | None
    frames: Frames

    def arranged(self, values: np.ndarray) -> np.ndarray:
        """Some variables of `self.values`, with the axes of the input after that of the members."""
        roles = ["trajectory", "time", *["x", "y"][: len(self.frames["grid"])], "variable"]
        wanted = self.frames["axes"]
        if values.shape[1] > 1 and "trajectory" not in wanted:
            wanted = ["trajectory", *wanted]
        if "x" in roles and "x" not in wanted:
            # The variables were taken as a ring.
            roles[2], roles[-1] = "variable", "channel"
        elif "x" in wanted and "x" not in roles:
            roles[-1] = "x"
        order = [0, *[1 + roles.index(role) for role in wanted]]
        rest = [axis for axis in range(values.ndim) if axis not in order]
        return values.transpose(order + rest).reshape([values.shape[axis] for axis in order])


def real_array(values: Any) -> np.ndarray:
    """Any real numbers as `float64`, with NaN where they are masked."""
    array = np.asanyarray(values)
    if array.dtype.kind not in "biuf":
        raise DataError(f"the data must be real numbers, not {array.dtype}")
    if isinstance(array, np.ma.MaskedArray):
        return np.ma.filled(array.astype(float), np.nan)
    return np.ascontiguousarray(array, dtype=float)


def blocks(frames: Frames, count: int) -> list[Block]:
    """A block for each of `count` inputs, which have equally many trajectories."""
    shape = (-1, *frames["grid"], len(frames["variables"]))
    members, times, origins = frames["values"], frames["times"], frames["origins"]
    if len(origins) == 1 and len(members) == 1:
        values = np.frombuffer(members[0][0]).reshape(1, 1, *shape)
        return [Block(values, np.frombuffer(times[0]) if times else None, frames)]

    def joined(pieces: list[bytearray]) -> list[np.ndarray]:
        by_origin: dict[int, bytearray] = {}
        for origin, piece in zip(origins, pieces, strict=True):
            by_origin.setdefault(origin, bytearray()).extend(piece)
        return [np.frombuffer(values) for values in by_origin.values()]

    trajectories = [joined(pieces) for pieces in members]
    each, rest = divmod(len(trajectories[0]), count)
    if rest or not each:
        raise DataError("the items of a list must have equally many trajectories with values")
    found = []
    for first in range(0, each * count, each):
        own = [[values.reshape(shape) for values in member[first : first + each]] for member in trajectories]
        if len({len(values) for values in own[0]}) > 1:
            raise DataError("trajectories of different lengths do not fit one array; pass them as a list")
        found.append(Block(np.array(own), joined(times)[first] if times else None, frames))
    return found
