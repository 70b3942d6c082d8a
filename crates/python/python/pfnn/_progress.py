"""Showing a call's progress, and raising its warnings."""

import sys
import time
import warnings

from ._errors import PfnnWarning

# A call shows nothing until it has taken so many seconds, and then at most one line in each.
PAUSE = 1.0
WIDTH = 78


class Listener:
    """What the native half tells of its work. Leaving it raises the warnings at the user's own line."""

    def __init__(self, shows_progress: bool = True) -> None:
        self.due = time.monotonic() + PAUSE if shows_progress else float("inf")
        self.has_shown = False
        self.warnings: list[str] = []

    def note(self, text: str) -> None:
        if time.monotonic() >= self.due:
            print(f"\r{text:{WIDTH}.{WIDTH}}", end="", file=sys.stderr, flush=True)
            self.due = time.monotonic() + PAUSE
            self.has_shown = True

    def step(self, step: int, steps: int) -> None:
        self.note(f"{step / max(steps, 1):.0%} of this stage is done")

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def __enter__(self) -> "Listener":
        return self

    def __exit__(self, *_: object) -> None:
        if self.has_shown:
            print(f"\r{'':{WIDTH}}\r", end="", file=sys.stderr, flush=True)
        for text in self.warnings:
            warnings.warn(text, PfnnWarning, stacklevel=3)
