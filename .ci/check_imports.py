"""Fails if the top-level modules of a crate import each other in a circle: check_imports.py CRATE_FOLDER..."""

import graphlib
import re
import sys
from pathlib import Path

NAME = r"[A-Za-z_]\w*"


def code(path: Path) -> str:
    """The file without its comments and its tests."""
    return re.sub(r"//.*", "", path.read_text().split("#[cfg(test)]\nmod tests")[0])


def first_segments(paths: str) -> list[str]:
    """`a` and `d` of `{a::{b, c}, d}`, or `a` of `a::b`."""
    inner = paths.strip().removeprefix("{")
    while (flatter := re.sub(r"\{[^{}]*\}", "", inner)) != inner:
        inner = flatter
    return re.findall(rf"(?:^|,)\s*({NAME})", inner)


def imports(source: Path) -> dict[str, set[str]]:
    """For each top-level module, the others that it names, directly or through a re-export of the root."""
    root = code(source / "lib.rs")
    homes = {module: module for module in re.findall(rf"mod ({NAME});", root)}
    for module, names in re.findall(rf"use ({NAME})::(.*?);", root, re.DOTALL):
        if module in homes:
            homes = dict.fromkeys(re.findall(NAME, names), module) | homes
    graph: dict[str, set[str]] = {}
    for path in sorted(source.rglob("*.rs")):
        module = path.relative_to(source).parts[0].removesuffix(".rs")
        if module in ("lib", "main"):
            continue
        text = code(path)
        groups = re.findall(r"\buse crate::(.*?);", text, re.DOTALL) + re.findall(rf"\bcrate::({NAME})", text)
        named = {homes[name] for group in groups for name in first_segments(group) if name in homes}
        graph.setdefault(module, set()).update(named - {module})
    return graph


def main(crates: list[str]) -> int:
    status = 0
    for crate in crates:
        try:
            graphlib.TopologicalSorter(imports(Path(crate) / "src")).prepare()
        except graphlib.CycleError as error:
            print(f"{crate}: {' imports '.join(reversed(error.args[1]))}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
