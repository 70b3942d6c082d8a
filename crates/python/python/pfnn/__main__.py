"""The `pfnn` command, which `python -m pfnn` runs too."""

import signal
import sys

from . import _native


def main() -> None:
    # The command has its own way with Ctrl-C, which Python's handler would get in the way of.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.command(["pfnn", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
