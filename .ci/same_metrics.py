"""Fails unless two results files have the same rows, statuses, metrics and curves, to the bit. Times may differ."""

import sys
from pathlib import Path

import h5py


def contents(path: str | Path) -> dict[str, str | bytes | None]:
    found: dict[str, str | bytes | None] = {}

    def visit(name: str, item: h5py.Group | h5py.Dataset) -> None:
        if isinstance(item, h5py.Group):
            found[name] = item.attrs.get("status")
        elif not name.endswith("seconds") and not item.is_scale:
            found[name] = item[...].tobytes()

    with h5py.File(path) as results:
        results.visititems(visit)
    return found


def check(expected: str | Path, found: str | Path) -> None:
    one, other = contents(expected), contents(found)
    differing = sorted(name for name in one.keys() | other.keys() if one.get(name, 0) != other.get(name, 0))
    assert one and not differing, f"{len(differing)} of {len(one)} entries differ, first {differing[:5]}"
    print(f"{found}: the same {len(one)} entries")


if __name__ == "__main__":
    check(*sys.argv[1:])
