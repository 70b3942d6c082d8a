"""Learns surrogates of chaotic systems, and shows whether their long-term behaviour is right.

>>> x = pfnn.simulate("lorenz63", trajectories=1, steps=2000).values
>>> pfnn.train(x, dt=0.05).forecast(x, 100).shape
(100, 3)

Data may be a NumPy array, a pandas or xarray object, a path, a `Data`, or a list of one of these kinds. Keywords
mirror the flags of the `pfnn` command, which makes the same choices and shares its model files.
"""

from ._analysis import compare, diagnose, evaluate, sweep
from ._data import Data, Reading, read, simulate
from ._errors import DataError, DivergedError, Error, FileError, PfnnWarning, SettingError
from ._findings import Comparison, Diagnosis, Equations, Evaluation, Exponents, Figure, Sweep
from ._model import Model, load, train

__all__ = [
    "Comparison",
    "Data",
    "DataError",
    "Diagnosis",
    "DivergedError",
    "Equations",
    "Error",
    "Evaluation",
    "Exponents",
    "Figure",
    "FileError",
    "Model",
    "PfnnWarning",
    "Reading",
    "SettingError",
    "Sweep",
    "compare",
    "diagnose",
    "evaluate",
    "load",
    "read",
    "simulate",
    "sweep",
    "train",
]
