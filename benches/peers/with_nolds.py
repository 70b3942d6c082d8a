"""Scores nolds' largest exponent on the records of the study `diagnosis`, as that study scores ours.

Usage: python with_nolds.py results/standard-diagnosis/results.h5
It needs `pip install h5py nolds==0.6.2 "setuptools<80"`. nolds 0.6.3 cannot be imported on Python 3.11.

nolds takes one variable and gives one number. So it gets the first variable, and the interval that we give
ourselves: from refits on two thirds of the record. The table goes to standard output.
"""

import sys
import warnings
from dataclasses import dataclass

import h5py
import nolds
import numpy as np

PARTS = 6
# Rosenstein's method holds the distances of all pairs, so a longer record is thinned to this.
MOST_FRAMES = 5000


@dataclass
class Estimate:
    """What nolds finds of one record, per unit of time."""

    exponent: float
    low: float
    high: float
    # Per frame, which is the only unit that all records share.
    per_frame: float
    # NaN unless the record is chaotic.
    truth: float


def exponent(series: np.ndarray) -> float:
    """With nolds' own choice of lag, and without its random fit."""
    try:
        return float(nolds.lyap_r(series, fit="poly"))
    except ValueError:
        return float("nan")


def estimate(row: h5py.Group) -> Estimate:
    series = row["curves/record"][:, 0]
    stride = -(-len(series) // MOST_FRAMES)
    series = series[::stride]
    dt = stride * row["metrics/dt"][0]
    length = 2 * len(series) // 3
    starts = np.linspace(0, len(series) - length, PARTS).astype(int)
    refits = np.array([exponent(series[start : start + length]) for start in starts])
    whole = exponent(series)
    reach = np.hypot(2.5 * np.nanstd(refits), 0.1 * whole)
    truth = row["metrics/lyapunov_true"][0] if "lyapunov_true" in row["metrics"] else np.nan
    return Estimate(whole / dt, (whole - reach) / dt, (whole + reach) / dt, whole, truth)


def line(rule: str, false: list[Estimate], found: list[Estimate], totals: tuple[int, int]) -> str:
    holds = sum(one.low <= one.truth <= one.high for one in found)
    error = np.median([abs(one.exponent / one.truth - 1) for one in found]) if found else np.nan
    counts = f"{len(false)} of {totals[0]} | {len(found)} of {totals[1]} | {holds} of {len(found)}"
    return f"| {rule} | {counts} | {error:.0%} |"


def main(path: str) -> None:
    warnings.simplefilter("ignore")
    with h5py.File(path) as file:
        regular, chaotic = (
            [estimate(row) for row in file[group].values() if isinstance(row, h5py.Group)]
            for group in ("not-chaotic", "chaotic")
        )
    threshold = np.nanmax([one.per_frame for one in regular])
    rules = {
        "nolds: the exponent is positive": lambda one: one.exponent > 0,
        "nolds: its whole interval is": lambda one: one.low > 0,
        "nolds: it exceeds that of every record that is not chaotic": lambda one: one.per_frame > threshold,
    }
    for rule, says_chaotic in rules.items():
        false, found = (list(filter(says_chaotic, group)) for group in (regular, chaotic))
        print(line(rule, false, found, (len(regular), len(chaotic))))


if __name__ == "__main__":
    main(sys.argv[1])
