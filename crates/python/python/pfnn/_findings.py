"""What the functions find. Each prints as text, and shows its report or its figure in a notebook."""

import html
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ._model import Model


def numbers(values: Any) -> np.ndarray:
    """JSON has `null` for a number that is not finite."""
    return np.array(values, dtype=float)


@dataclass(repr=False)
class Figure:
    """A picture, as the text of an SVG file."""

    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it to an .svg file."""
        if Path(path).suffix.lower() != ".svg":
            raise ValueError("a figure is saved as .svg")
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


@dataclass(repr=False)
class Report:
    """Findings in words, and as a page that needs nothing else."""

    text: str
    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page to an .html file."""
        Path(path).write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str:
        # A frame keeps the page's style out of the notebook.
        page = html.escape(self.html)
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 640px; border: 0"></iframe>'


@dataclass(repr=False)
class Evaluation(Report):
    """A model's scores. `evaluation["rmse_std"]` is one of its own.

    Attributes:
        rows: The metrics of the model, and then of its references, such as persistence.
        has_skill: Whether it forecasts better than persistence; None if that is not known.
        is_sound: Whether its long-term behaviour is right; None if the data cannot tell.
    """

    rows: dict[str, dict[str, float]]
    has_skill: bool | None
    is_sound: bool | None

    def __getitem__(self, metric: str) -> float:
        return next(iter(self.rows.values()))[metric]


def rows_of(found: dict[str, Any]) -> dict[str, dict[str, float]]:
    return {name: {key: float(numbers(value)) for key, value in row.items()} for name, row in found["rows"]}


def evaluation(found: dict[str, Any]) -> Evaluation:
    return Evaluation(found["text"], found["html"], rows_of(found), found["has_skill"], found["is_sound"])


@dataclass(repr=False)
class Comparison(Report):
    """A ranking of models.

    Attributes:
        rows: The metrics of each, from the best to the worst.
        models: Each as it was trained on the earlier part of the data.
        best: The name of the one to use; None if none has skill.
    """

    rows: dict[str, dict[str, float]]
    models: dict[str, "Model"]
    best: str | None


@dataclass(repr=False)
class Diagnosis(Report):
    """Whether a record is chaotic. Times are in its own unit, and what is not known is NaN.

    Attributes:
        answer: "chaotic", "not chaotic" or "cannot tell".
        reasons: Why, in whole sentences.
        lyapunov_max: The largest exponent.
        interval: What that probably lies between.
        dimension: That of Kaplan and Yorke.
        noise: The error of a measurement, as a share of the deviation.
        horizon: The time for which forecasts beat the mean.
    """

    answer: str
    reasons: list[str]
    lyapunov_max: float
    interval: tuple[float, float]
    dimension: float
    noise: float
    horizon: float


@dataclass
class Exponents:
    """A model's Lyapunov exponents per unit of time.

    The standard errors cover only the differences between its orbits. `diagnose` tests the data itself.
    """

    exponents: np.ndarray
    standard_errors: np.ndarray
    kaplan_yorke: float


@dataclass(repr=False)
class Equations:
    """A sparse law. Both tables go by variable and then by term, as in `coefficients["z"]["x*y"]`."""

    text: str
    coefficients: dict[str, dict[str, float]]
    standard_errors: dict[str, dict[str, float]]

    def __repr__(self) -> str:
        return self.text


@dataclass(repr=False)
class Sweep:
    """The long-term behaviour at each of the `values` of a parameter.

    Attributes:
        behaviour: "at-rest", "periodic", "quasi-periodic", "chaotic" or "diverged".
        period: The steps of a map, or the peaks of a flow, after which it repeats; None if it does not.
        escaped: The share of the orbits that have left the last chaotic attractor.
        changes: Each has the values that it lies `between`, the behaviour `from` and `to`, and whether it `is_crisis`.
        hysteresis: The stretches in which the way `back` is on another attractor.
    """

    values: np.ndarray
    behaviour: list[str]
    lyapunov_max: np.ndarray
    period: list[int | None]
    escaped: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    changes: list[dict[str, Any]]
    hysteresis: list[list[float]] = field(default_factory=list)
    back: "Sweep | None" = None
    figure: Figure | None = None

    def __repr__(self) -> str:
        lines = [f"{one['between'][0]:g} to {one['between'][1]:g}: {one['from']} → {one['to']}" for one in self.changes]
        return "\n".join(lines) or f"{self.behaviour[0]} at all values"

    def _repr_svg_(self) -> str | None:
        return self.figure.svg if self.figure else None


def branch(points: list[dict[str, Any]], changes: list[dict[str, Any]]) -> Sweep:
    def column(name: str) -> list[Any]:
        return [point[name] for point in points]

    return Sweep(
        values=numbers(column("value")),
        behaviour=column("behaviour"),
        lyapunov_max=numbers(column("lyapunov_max")),
        period=column("period"),
        escaped=numbers(column("escaped")),
        means=numbers(column("means")),
        deviations=numbers(column("deviations")),
        changes=changes,
    )
