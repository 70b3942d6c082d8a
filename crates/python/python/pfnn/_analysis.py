"""Comparing models, scoring a foreign one, diagnosing a record and sweeping a parameter."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from . import _native
from ._data import Input, Path, Reading, merged, names, to_json
from ._errors import DataError
from ._findings import Comparison, Diagnosis, Evaluation, Figure, Sweep, branch, evaluation, numbers, rows_of
from ._frames import real_array
from ._model import Model, held
from ._progress import Listener


def compare(
    data: Any,
    models: str | Sequence[str] = (),
    *,
    steps: int | None = None,
    delays: int | None = None,
    held_out: float = 0.2,
    scored_steps: int = 10,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "cpu",
    progress: bool = True,
    **reading: Unpack[Reading],
) -> Comparison:
    """Trains some `models`, or all, ranks them on the share of the data that is `held_out`, and says which to use.

    In `settings`, a key such as `"esn": {"width": 200}` is for one model, and a plain one for all that have it.
    """
    request = {
        "models": names(models),
        "settings": merged(settings, steps=steps, delays=delays),
        "held_out": held_out,
        "scored_steps": scored_steps,
        "seed": seed,
        "device": device,
    }
    with Listener(progress) as listener:
        text, trained = _native.compare(Input(data, reading).source, to_json(request), listener)
    found = json.loads(text)
    by_name = {name: Model(native) for name, native in trained}
    return Comparison(found["text"], found["html"], rows_of(found), by_name, found["best"])


def evaluate(
    function: Callable[[np.ndarray], Any],
    data: Any,
    *,
    history: int | None = None,
    scored_steps: int | None = None,
    settings: Mapping[str, Any] | None = None,
    **reading: Unpack[Reading],
) -> Evaluation:
    """Scores any forecaster on `data`, and gives it the verdict that our models get.

    The `function` takes a batch of frames, of shape (batch, variables) or (batch, grid axes...), and returns the next
    frame of each. With a `history`, it takes so many frames of each, oldest first: (batch, history, ...). It must not
    remember anything between calls. `settings` changes the protocol.
    """

    def step(buffer: bytearray, shape: list[int]) -> np.ndarray:
        windows = np.frombuffer(buffer).reshape(-1, history or 1, *shape)
        # An orbit that diverges is a finding, and no cause for NumPy to warn.
        with np.errstate(all="ignore"):
            frames = real_array(function(windows if history else windows[:, 0]))
        if len(frames) != len(windows) or frames.size != windows[:, 0].size:
            raise DataError(f"the function must return the shape {windows[:, 0].shape}, not {frames.shape}")
        return frames

    request = {
        "history": 1 if history is None else history,
        "settings": merged(settings, horizon=scored_steps),
    }
    with Listener() as listener:
        found = _native.evaluate_function(step, Input(data, reading).source, to_json(request), listener)
    return evaluation(json.loads(found))


def diagnose(
    data: Any,
    *,
    keep_outliers: bool = False,
    seed: int = 0,
    device: str = "cpu",
    progress: bool = True,
    **reading: Unpack[Reading],
) -> Diagnosis:
    """Says whether a record is chaotic, and why. It takes from a few seconds to a minute or two."""
    request = to_json({"keep_outliers": keep_outliers, "seed": seed, "device": device})
    with Listener(progress) as listener:
        found = json.loads(_native.diagnose(Input(data, reading).source, request, listener))
    low, high = numbers(found["interval"]).tolist()
    figures = {name: float(numbers(found[name])) for name in ("lyapunov_max", "dimension", "noise", "horizon")}
    return Diagnosis(found["text"], found["html"], found["answer"], found["reasons"], interval=(low, high), **figures)


def sweep(
    subject: Model | Path,
    over: str,
    start: float,
    stop: float,
    points: int = 41,
    *,
    show: str | None = None,
    steps: int | None = None,
    orbits: int | None = None,
    hold: Mapping[str, float] | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Sweep:
    """Follows an attractor while a parameter goes from `start` to `stop` and back.

    The `subject` is a model that has the parameter `over` as an input, the name of a system, or a .toml file. The
    period is that of the variable to `show`. A model's other inputs need a value in `hold`.
    """
    request = {"over": over, "start": start, "stop": stop, "points": points, "show": show, "steps": steps}
    text = to_json(request | {"orbits": orbits, "seed": seed, "settings": merged(settings)} | held(hold))
    with Listener(progress) as listener:
        if isinstance(subject, Model):
            found = json.loads(subject._native.sweep(text, listener))
        else:
            found = json.loads(_native.sweep_system(os.fspath(subject), text, listener))
    swept = branch(found["forward"]["points"], found["forward"]["changes"])
    swept.back = branch(found["back"]["points"][::-1], found["back"]["changes"])
    swept.hysteresis = found["hysteresis"]
    swept.figure = Figure(found["svg"])
    return swept
