"""Training a model, and what it can do."""

import json
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from . import _native
from ._data import Input, Path, Reading, merged, to_json
from ._errors import DataError
from ._findings import Equations, Evaluation, Exponents, Figure, evaluation, numbers
from ._frames import Frames
from ._progress import Listener


class Model:
    """A trained model. It reads later data as that of its training was read, so no keyword needs repeating.

    Attributes:
        name: That of its kind, such as "pfnn-plus".
        settings: All of them, with the automatic ones as they were chosen.
        variables: Those that it predicts.
        inputs: Those that it must be given.
        dt: The time that a step spans, if it is known.
        horizon: The time for which its forecasts beat the mean on validation data; in steps if there is no dt.
    """

    def __init__(self, native: _native.Model) -> None:
        self._native = native
        self._facts = facts = json.loads(native.facts())
        self.name: str = facts["name"]
        self.settings: dict[str, Any] = facts["settings"]
        self.variables: list[str] = facts["variables"]
        self.inputs: list[str] = facts["inputs"]
        self.dt: float | None = facts["dt"]
        steps = facts["horizon_steps"]
        self.horizon: float | None = None if steps is None else steps * (self.dt or 1)

    def forecast(
        self,
        data: Any,
        steps: int,
        *,
        members: int | None = None,
        future_inputs: Any = None,
        hold: Mapping[str, float] | None = None,
        cold: bool = False,
        seed: int = 0,
        plot: bool = False,
        **reading: Unpack[Reading],
    ) -> Any:
        """The frames that follow each trajectory of `data`, as the same kind of object, with their times.

        A path or a `Data` gives an array. With `members`, it is an ensemble along a further, leading axis. A model
        with inputs needs their coming values in `future_inputs`, or a fixed value for each in `hold`. With `cold`,
        the data ends at initial states. With `plot`, the result is a `Figure` of the forecast instead.
        """
        given = self._input(data if plot or reading else self._ending(data), reading)
        future = None if future_inputs is None else self._input(future_inputs, {}).source
        request = {"steps": steps, "members": members, "seed": seed, "cold": cold, "has_figure": plot}
        with Listener() as listener:
            frames, svg = self._native.forecast(given.source, future, to_json(request | held(hold)), listener)
        return Figure(svg) if svg else given.like(frames, has_members=members is not None, follows=True)

    def _input(self, data: Any, reading: Mapping[str, Any]) -> Input:
        return Input(data, reading, self.variables + self.inputs)

    def _ending(self, data: Any) -> Any:
        """All that a forecast needs of a plain table. Reading a long one would take longer than a few steps do."""
        if type(data) is not np.ndarray or data.ndim > 2 or not self._facts["reads_plain_tables"]:
            return data
        ending = data[-self._facts["frames_looked_at"] :]
        return ending if ending.dtype.kind != "f" or np.isfinite(ending).all() else data

    def denoise(self, data: Any, *, deviations: bool = False, **reading: Unpack[Reading]) -> Any:
        """The best estimate of the true values behind noisy `data`, with its gaps filled, in the same form.

        With `deviations`, the result is a pair: that estimate, and the standard deviation of each of its values.
        """
        given = self._input(data, reading)
        with Listener() as listener:
            both = self._native.denoise(given.source, listener)

        def part(index: int) -> Any:
            frames: Frames = {**both, "values": [both["values"][index]]}
            return given.like(frames, has_members=False, follows=False)

        return (part(0), part(1)) if deviations else part(0)

    def evaluate(
        self,
        data: Any,
        *,
        scored_steps: int | None = None,
        settings: Mapping[str, Any] | None = None,
        **reading: Unpack[Reading],
    ) -> Evaluation:
        """Scores it on `data` that it was not trained on, and gives the verdict.

        `rmse_std` spans so many `scored_steps`. `settings` changes the protocol, or how the model is rolled out.
        """
        request = to_json(merged(settings, horizon=scored_steps))
        with Listener() as listener:
            return evaluation(json.loads(self._native.evaluate(self._input(data, reading).source, request, listener)))

    def lyapunov(
        self,
        data: Any = None,
        *,
        count: int | None = None,
        steps: int | None = None,
        hold: Mapping[str, float] | None = None,
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
        **reading: Unpack[Reading],
    ) -> Exponents:
        """Its `count` largest exponents, along orbits from `data` or from its last training frames."""
        source = None if data is None else self._input(data, reading).source
        request = {"settings": merged(settings, count=count, steps=steps), "seed": seed} | held(hold)
        with Listener() as listener:
            found = json.loads(self._native.lyapunov(source, to_json(request), listener))
        dimension = float(numbers(found["kaplan_yorke"]))
        return Exponents(numbers(found["exponents"]), numbers(found["standard_errors"]), dimension)

    def equations(self) -> Equations:
        """The sparse law that it has found. Raises `DataError`, with the reason, if it has none."""
        law = self._facts["law"]
        if law is None:
            raise DataError(f'`{self.name}` has no equations; `model="equations"` finds them')
        if law.get("doubt"):
            raise DataError(f"no sparse law fits: {law['doubt']}")

        def by_term(figure: str) -> dict[str, dict[str, float]]:
            return {
                one["variable"]: {term["formula"]: term[figure] for term in one["terms"]} for one in law["equations"]
            }

        text = self._facts["law_text"]
        if self.dt is None and law["form"] != "map":
            text += "\nThe unit of time is one frame, since the data had no dt."
        return Equations(text, by_term("coefficient"), by_term("standard_error"))

    def save(self, path: Path) -> None:
        """Writes it to a safetensors file, which `load` and the `pfnn` command read."""
        self._native.save(path)

    def __reduce__(self) -> tuple[Any, tuple[bytes]]:
        return _from_bytes, (self._native.to_bytes(),)

    def __repr__(self) -> str:
        step = "no dt" if self.dt is None else f"dt={self.dt:g} {self._facts['time_unit'] or ''}".rstrip()
        return f"<pfnn.Model {self.name} with {self._facts['parameters']} parameters, {step}>"


def _from_bytes(contents: bytes) -> Model:
    return Model(_native.Model.from_bytes(contents))


def held(hold: Mapping[str, float] | None) -> dict[str, Any]:
    return {"hold": list(hold.items()) if hold else []}


def train(
    data: Any,
    model: str = "pfnn-plus",
    *,
    steps: int | None = None,
    delays: int | None = None,
    length: float | None = None,
    validation: float = 0.1,
    spacing: int | None = None,
    seconds: float | None = None,
    keep_outliers: bool = False,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "cpu",
    progress: bool = True,
    **reading: Unpack[Reading],
) -> Model:
    """Fits a `model` such as "pfnn-plus", "equations" or "esn", or with "auto" the winner of a race.

    It learns through noise and gaps, and chooses from the data whatever is not given. The keywords are the flags of
    `pfnn train`, and `settings` stands for `--set`. A plain array needs `dt` for its rates to have a unit.
    """
    request = {
        "model": model,
        "settings": merged(settings, steps=steps, delays=delays, length=length),
        "validation": validation,
        "spacing": spacing,
        "seconds": seconds,
        "keep_outliers": keep_outliers,
        "seed": seed,
        "device": device,
    }
    if length is not None:
        reading["periodic"] = True
    with Listener(progress) as listener:
        return Model(_native.train(Input(data, reading).source, to_json(request), listener))


def load(path: Path, *, device: str = "cpu") -> Model:
    """Reads a model that `Model.save` or the `pfnn` command wrote."""
    return Model(_native.Model.load(path, device))
