"""Reads rustdoc's JSON, and writes its types as Rust that names everything by a public path."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

# rustdoc's format is unstable: another version may need changes here.
FORMAT_VERSION = 57
STANDARD_CRATES = ("std", "core", "alloc")
PRELUDE = {
    *("Box", "Option", "Result", "String", "Vec", "AsRef", "Clone", "Copy", "Default", "Eq", "Fn", "FnMut"),
    *("FnOnce", "From", "Into", "IntoIterator", "Iterator", "Ord", "PartialEq", "PartialOrd", "Send", "Sized"),
    "Sync",
}
# rustdoc gives the place where a foreign item is defined, which is often private. Most are also at the root of
# their crate, or of their module of `std`. These are not.
FOREIGN_PATHS = {
    "num_complex::Complex": "nalgebra::Complex",
    "num_complex::Complex64": "nalgebra::Complex<f64>",
    "serde_core::ser::Serialize": "serde::Serialize",
    "serde_core::de::Deserialize": "serde::Deserialize",
    "serde_core::de::DeserializeOwned": "serde::de::DeserializeOwned",
}
# Crates that a user knows under another path.
FOREIGN_CRATES = {"candle_core": "pfnn_nn::candle_core", "clap_builder": "clap"}

Json = Any


class UnnameableError(Exception):
    """An item of the workspace has no public path."""


def tagged(value: Json) -> tuple[str, Json]:
    """The variant and the content of an enum as serde writes it."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def angled(parts: Iterable[str]) -> str:
    """`<a, b>`, or nothing."""
    text = ", ".join(parts)
    return f"<{text}>" if text else ""


class Crate:
    """The documentation of one library."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.stem
        self.json: Json = json.loads(path.read_text())
        if self.json["format_version"] != FORMAT_VERSION:
            raise SystemExit(f"{path} has format {self.json['format_version']}, expected {FORMAT_VERSION}")
        self.exports = sorted(self.members(self.name, self.json["root"]))

    def item(self, item_id: int) -> Json:
        """The item, or None if it is private or of another crate."""
        return self.json["index"].get(str(item_id))

    def definition(self, item_id: int) -> str:
        """Where the item is defined, which identifies it across crates."""
        return "::".join(self.json["paths"][str(item_id)]["path"])

    def members(self, path: str, module_id: int) -> Iterator[tuple[str, int]]:
        """Each public path below a module, and the item that it leads to."""
        for item_id in self.item(module_id)["inner"]["module"]["items"]:
            kind, inner = tagged(self.item(item_id)["inner"])
            if kind == "use" and inner["is_glob"]:
                yield from self.members(path, inner["id"])
                continue
            name = inner["name"] if kind == "use" else self.item(item_id)["name"]
            target = inner["id"] if kind == "use" else item_id
            yield f"{path}::{name}", target
            if self.item(target) and "module" in self.item(target)["inner"]:
                yield from self.members(f"{path}::{name}", target)


def public_paths(crates: list[Crate]) -> dict[str, str]:
    """One public path for each definition, in its own crate if it has one there."""
    exports = [(crate, path, item_id) for crate in crates for path, item_id in crate.exports]
    paths = {crate.definition(item_id): path for crate, path, item_id in exports}
    return paths | {crate.definition(item_id): path for crate, path, item_id in exports if crate.item(item_id)}


@dataclass(frozen=True)
class Printer:
    """Writes the types of one crate."""

    crate: Crate
    public: dict[str, str]
    # What `Self` stands for.
    self_type: str = "Self"
    # The name for lifetimes that the source leaves out, if they need one.
    elided: str | None = None

    def name(self, item_id: int) -> str:
        definition = self.crate.definition(item_id)
        crate, *modules, name = definition.split("::")
        if crate.startswith("pfnn"):
            if definition not in self.public:
                raise UnnameableError(definition)
            return self.public[definition]
        if crate in STANDARD_CRATES:
            in_prelude = name in PRELUDE and modules[0] not in ("fmt", "io")
            return name if in_prelude else f"std::{modules[0]}::{name}"
        usual = f"{FOREIGN_CRATES.get(crate, crate)}::{name}"
        return FOREIGN_PATHS.get(definition) or self.public.get(definition) or usual

    def lifetime(self, name: str | None) -> str | None:
        return self.elided if self.elided and name in (None, "'_") else name

    def path(self, path: Json, extra: Iterable[str] = ()) -> str:
        """A type or a trait with its arguments, followed by the `extra` ones."""
        name = self.name(path["id"])
        kind, arguments = tagged(path["args"] or "none")
        if kind == "parenthesized":
            return name + self.call(arguments["inputs"], arguments["output"])
        if kind == "none":
            return name + angled(extra)
        given = [*map(self.argument, arguments["args"]), *map(self.constraint, arguments["constraints"])]
        return name + angled([*given, *extra])

    def call(self, inputs: list[Json], output: Json) -> str:
        """The `(A, B) -> C` of a closure or a function pointer, whose elided lifetimes are its own."""
        inner = replace(self, elided=None)
        return f"({', '.join(map(inner.type, inputs))}){inner.returns(output)}"

    def returns(self, output: Json) -> str:
        return f" -> {self.type(output)}" if output else ""

    def argument(self, argument: Json) -> str:
        kind, inner = tagged(argument)
        if kind == "lifetime":
            return self.lifetime(inner) or "'_"
        return self.type(inner) if kind == "type" else str(inner["expr"])

    def constraint(self, constraint: Json) -> str:
        kind, inner = tagged(constraint["binding"])
        if kind == "equality":
            return f"{constraint['name']} = {self.type(inner['type'])}"
        return f"{constraint['name']}: {self.bounds(inner)}"

    def binder(self, parameters: list[Json]) -> str:
        return f"for{angled(parameter['name'] for parameter in parameters)} " if parameters else ""

    def bound(self, bound: Json) -> str:
        kind, inner = tagged(bound)
        if kind == "outlives":
            return self.lifetime(inner) or "'_"
        if kind == "use":
            return f"use<{', '.join(tagged(captured)[1] for captured in inner)}>"
        maybe = "?" if inner["modifier"] == "maybe" else ""
        return self.binder(inner["generic_params"]) + maybe + self.path(inner["trait"])

    def bounds(self, bounds: list[Json]) -> str:
        return " + ".join(map(self.bound, bounds))

    def pointee(self, node: Json) -> str:
        text = self.type(node)
        return f"({text})" if text.startswith(("dyn ", "impl ")) and " + " in text else text

    def type(self, node: Json) -> str:
        kind, inner = tagged(node)
        match kind:
            case "primitive":
                return "!" if inner == "never" else str(inner)
            case "generic":
                return self.self_type if inner == "Self" else str(inner)
            case "resolved_path":
                return self.path(inner)
            case "tuple":
                return f"({', '.join(map(self.type, inner))}{',' if len(inner) == 1 else ''})"
            case "slice":
                return f"[{self.type(inner)}]"
            case "array":
                return f"[{self.type(inner['type'])}; {inner['len']}]"
            case "borrowed_ref":
                lifetime = self.lifetime(inner["lifetime"])
                qualifiers = (f"{lifetime} " if lifetime else "") + ("mut " if inner["is_mutable"] else "")
                return f"&{qualifiers}{self.pointee(inner['type'])}"
            case "impl_trait":
                return f"impl {self.bounds(inner)}"
            case "dyn_trait":
                traits = [self.binder(one["generic_params"]) + self.path(one["trait"]) for one in inner["traits"]]
                lifetime = inner["lifetime"] and self.lifetime(inner["lifetime"])
                return "dyn " + " + ".join([*traits, lifetime] if lifetime else traits)
            case "function_pointer":
                inputs = [node for _, node in inner["sig"]["inputs"]]
                return f"{self.binder(inner['generic_params'])}fn{self.call(inputs, inner['sig']['output'])}"
            case "qualified_path":
                return f"<{self.type(inner['self_type'])} as {self.path(inner['trait'])}>::{inner['name']}"
        raise NotImplementedError(f"a type of the kind {kind}")

    def parameter(self, parameter: Json) -> str:
        kind, inner = tagged(parameter["kind"])
        if kind == "const":
            return f"const {parameter['name']}: {self.type(inner['type'])}"
        bounds = " + ".join(inner["outlives"]) if kind == "lifetime" else self.bounds(inner["bounds"])
        return f"{parameter['name']}: {bounds}" if bounds else str(parameter["name"])

    def parameters(self, generics: Json) -> list[str]:
        return [self.parameter(parameter) for parameter in written(generics)]

    def predicates(self, generics: Json) -> list[str]:
        predicates = []
        for kind, inner in map(tagged, generics["where_predicates"]):
            if kind == "lifetime_predicate":
                predicates.append(f"{inner['lifetime']}: {' + '.join(inner['outlives'])}")
            else:
                subject = self.binder(inner["generic_params"]) + self.type(inner["type"])
                predicates.append(f"{subject}: {self.bounds(inner['bounds'])}")
        return predicates


def written(generics: Json) -> list[Json]:
    """The generic parameters, without those that stand for an `impl Trait` argument or an elided lifetime."""
    named = [parameter for parameter in generics["params"] if parameter["name"] != "'_"]
    return [parameter for parameter in named if not parameter["kind"].get("type", {}).get("is_synthetic")]
