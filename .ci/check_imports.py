"""Fails if sibling modules of a crate import each other in a circle: check_imports.py CRATE_FOLDER...

Siblings are the top-level modules, and the modules of each folder. A folder imports whatever its files do.
What a folder's own `mod.rs` defines is shared by its modules, and is not checked against them.
"""

import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path

NAME = r"[A-Za-z_]\w*"
USE = r"(?m)^ *(?:pub\S* )?use ([\w\s:{},*]*);"

# A path such as `a::b::c`, by its segments. The crate's root is the empty one.
RustPath = tuple[str, ...]


def code(path: Path) -> str:
    """The file without its comments and its tests."""
    return re.sub(r"//.*", "", path.read_text().split("#[cfg(test)]\nmod tests")[0])


def used_names(text: str) -> dict[str, RustPath]:
    """What the `use` items bring in: `use a::{b, c::d as e};` gives `b` for `a::b`, and `e` for `a::c::d`."""
    names: dict[str, RustPath] = {}
    for tree in re.findall(USE, text):
        prefixes: list[RustPath] = [()]
        for branch, delimiter in re.findall(r"([^{},]*)([{},])", tree + ","):
            written, _, alias = branch.partition(" as ")
            segments = tuple(re.findall(NAME, written))
            path = prefixes[-1] + segments
            if delimiter == "{":
                prefixes.append(path)
                continue
            if segments:
                name = alias.strip() or path[-1]
                # These name nothing, and several of them must not replace each other.
                names["::".join(path) if name in ("_", "self") else name] = path
            if delimiter == "}":
                prefixes.pop()
    return names


class Crate:
    """The code of each module that has a file."""

    def __init__(self, source: Path) -> None:
        self.modules: dict[RustPath, str] = {}
        for file in sorted(source.rglob("*.rs")):
            module = file.relative_to(source).with_suffix("").parts
            if module != ("main",):
                self.modules[module[:-1] if module[-1] in ("lib", "mod") else module] = code(file)

    def home(self, module: RustPath, path: RustPath) -> RustPath:
        """The module that defines what `module` calls `path`, through any re-exports. `module` for a foreign path."""
        for position, segment in enumerate(path):
            if segment == "crate":
                module = ()
            elif segment == "super":
                module = module[:-1]
            elif (*module, segment) in self.modules:
                module = (*module, segment)
            elif segment != "self":
                origin = used_names(self.modules.get(module, "")).get(segment)
                return self.home(module, origin) if origin and position > 0 else module
        return module

    def imports(self, module: RustPath) -> set[RustPath]:
        """The modules that `module` names, in a `use` item or by a path in its code."""
        text = self.modules[module]
        inline = re.findall(rf"\b(?:crate|super)(?:::{NAME})+", re.sub(USE, "", text))
        paths = [*used_names(text).values(), *(tuple(path.split("::")) for path in inline)]
        return {self.home(module, path) for path in paths}

    def sibling_imports(self) -> dict[RustPath, dict[str, set[str]]]:
        """For each folder, the siblings that each of its modules imports."""
        folders: dict[RustPath, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for module in self.modules:
            for imported in self.imports(module):
                for depth, (ours, theirs) in enumerate(zip(module, imported, strict=False)):
                    if ours != theirs:
                        folders[module[:depth]][ours].add(theirs)
                        break
        return folders


def main(crates: list[str]) -> int:
    status = 0
    for crate in crates:
        source = Path(crate) / "src"
        for folder, graph in Crate(source).sibling_imports().items():
            place = source.joinpath(*folder)
            try:
                graphlib.TopologicalSorter(graph).prepare()
            except graphlib.CycleError as error:
                print(f"{place}: {' imports '.join(reversed(error.args[1]))}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
