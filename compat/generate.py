"""Writes Rust that compiles only while a release's public interface holds: generate.py RELEASE

The working tree's crates must be those of RELEASE, a commit or a tag. See README.md.
"""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from rust_text import Crate, Json, Printer, UnnameableError, angled, public_paths, tagged, written

ROOT = Path(__file__).resolve().parent.parent
# Only rustdoc gets RUSTC_BOOTSTRAP. If Cargo had it too, every dependency would be built again.
RUSTDOC_JSON = """#!/bin/sh
RUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --output-format json --document-hidden-items "$@"
"""
# Implementations are pinned for the traits of these crates.
TRAIT_CRATES = ("std", "core", "alloc", "serde_core", "clap_builder", "pfnn")
# The compiler's own traits, and those that follow from private fields and that no user asks for.
UNPINNED_TRAITS = {
    *("Drop", "Freeze", "StructuralPartialEq", "TrivialClone"),
    *("RefUnwindSafe", "Unpin", "UnsafeUnpin", "UnwindSafe"),
}


@dataclass(frozen=True)
class Generics:
    """The generic parameters and the `where` clause of something that is being written."""

    parameters: tuple[str, ...] = ()
    predicates: tuple[str, ...] = ()

    def plus(self, printer: Printer, generics: Json) -> "Generics":
        parameters = (*self.parameters, *printer.parameters(generics))
        return Generics(parameters, (*self.predicates, *printer.predicates(generics)))

    def with_parameter(self, parameter: str) -> "Generics":
        return replace(self, parameters=(*self.parameters, parameter))

    def declaration(self) -> str:
        lifetimes_first = sorted(self.parameters, key=lambda parameter: not parameter.startswith("'"))
        return angled(lifetimes_first)

    def clause(self) -> str:
        return f" where {', '.join(self.predicates)}" if self.predicates else ""


def applied(path: str, generics: Json) -> str:
    """`path` with its own parameters as arguments."""
    return path + angled(parameter["name"] for parameter in written(generics))


def is_exhaustive(item: Json) -> bool:
    return "non_exhaustive" not in item["attrs"]


def field_ids(shape: Json) -> list[int | None]:
    """The fields of a struct or a variant, with None for private ones."""
    kind, inner = tagged(shape)
    if inner is None:
        return []
    if kind == "tuple":
        return list(inner)
    return [*inner["fields"], *([None] if inner["has_stripped_fields"] else [])]


@dataclass
class Pins:
    """Writes the lines that hold one crate to its interface."""

    printer: Printer
    names: Counter[str] = field(default_factory=Counter)

    @property
    def crate(self) -> Crate:
        return self.printer.crate

    def unique(self, label: str) -> str:
        """An identifier that tells the reader of a compiler error what broke."""
        name = re.sub(r"\W+", "_", label.removeprefix(f"{self.crate.name}::")).strip("_")
        self.names[name] += 1
        return name if self.names[name] == 1 else f"{name}_{self.names[name]}"

    def function(self, label: str, generics: Generics, signature: str, body: str) -> str:
        return f"fn {self.unique(label)}{generics.declaration()}{signature}{generics.clause()} {{ {body} }}"

    def lines(self) -> Iterator[str]:
        for path, item_id in self.crate.exports:
            yield f"use {path} as _;"
            home = self.printer.public[self.crate.definition(item_id)]
            if home != path:
                yield f"same_item!({path}, {home});"
            elif item := self.crate.item(item_id):
                yield from self.item(path, item)
        yield from self.implemented_traits()

    def item(self, path: str, item: Json) -> Iterator[str]:
        kind, inner = tagged(item["inner"])
        match kind:
            case "function":
                yield self.wrapper(path, path, inner, self.printer, Generics())
            case "constant":
                yield f"const _: {self.printer.type(inner['type'])} = {path};"
            case "type_alias":
                yield self.alias(path, inner)
            case "struct":
                yield from self.struct(path, item)
                yield from self.inherent_items(path, inner["impls"])
            case "enum":
                yield from self.enum(path, item)
                yield from self.inherent_items(path, inner["impls"])
            case "trait":
                yield from self.trait(path, inner)
            case "module" | "macro" | "extern_crate":
                pass
            case _:
                raise NotImplementedError(f"{path} is a {kind}")

    def wrapper(self, label: str, callee: str, function: Json, printer: Printer, outer: Generics) -> str:
        """A function of the released signature that calls `callee`."""
        generics = outer.plus(printer, function["generics"])
        inputs = function["sig"]["inputs"]
        types = [printer.type(node) for _, node in inputs]
        output = printer.returns(function["sig"]["output"])
        receiver = inputs[0][1].get("borrowed_ref") if inputs and inputs[0][0] == "self" else None
        if receiver:
            # A method's result borrows from `self`. A free function has to say so.
            borrowing = replace(printer, elided=receiver["lifetime"] or "'this")
            output = borrowing.returns(function["sig"]["output"])
            if "'this" in output:
                types[0] = borrowing.type(inputs[0][1])
                generics = generics.with_parameter("'this")
        explicit = [one["name"] for one in written(function["generics"]) if "lifetime" not in one["kind"]]
        turbofish = f"::{angled(explicit)}" if explicit else ""
        names = [f"a{index}" for index in range(len(inputs))]
        parameters = ", ".join(f"{name}: {text}" for name, text in zip(names, types, strict=True))
        call = f"{callee}{turbofish}({', '.join(names)})"
        constness = "const " if function["header"]["is_const"] else ""
        return constness + self.function(f"call {self.short(label)}", generics, f"({parameters}){output}", call)

    def short(self, path: str) -> str:
        return path.removeprefix(f"{self.crate.name}::")

    def alias(self, path: str, alias: Json) -> str:
        generics = Generics().plus(self.printer, alias["generics"])
        # Defaults are pinned by the signatures that use them. A raw pointer admits an unsized type.
        signature = f"(x: *mut {applied(path, alias['generics'])}) -> *mut {self.printer.pointee(alias['type'])}"
        return self.function(f"alias {self.short(path)}", generics, signature, "x")

    def fields(self, shape: Json, owner: str) -> dict[str, str]:
        """The type of each public field, by name."""
        printer = replace(self.printer, self_type=owner)
        items = [self.crate.item(item_id) for item_id in field_ids(shape) if item_id is not None]
        return {item["name"]: printer.type(item["inner"]["struct_field"]) for item in items}

    def literal(self, path: str, shape: Json, owner: str, generics: Generics) -> str:
        """A function that builds a struct or a variant from all its fields."""
        fields = self.fields(shape, owner)
        kind, content = tagged(shape)
        names = [f"a{name}" if kind == "tuple" else name for name in fields]
        parameters = ", ".join(f"{name}: {text}" for name, text in zip(names, fields.values(), strict=True))
        if content is None:
            body = path
        elif kind == "tuple":
            body = f"{path}({', '.join(names)})"
        else:
            body = f"{path} {{ {', '.join(names)} }}"
        return self.function(f"build {self.short(path)}", generics, f"({parameters}) -> {owner}", body)

    def readers(self, path: str, shape: Json, owner: str, generics: Generics) -> Iterator[str]:
        """For each public field of a struct or a variant, a function that needs its exact type."""
        for name, text in self.fields(shape, owner).items():
            body = f"if let {path} {{ {name}: field, .. }} = x {{ let _: *const {text} = &raw const *field; }}"
            yield self.function(f"read {self.short(path)} {name}", generics, f"(x: &{owner})", body)

    def struct(self, path: str, item: Json) -> Iterator[str]:
        struct = item["inner"]["struct"]
        owner = applied(path, struct["generics"])
        generics = Generics().plus(self.printer, struct["generics"])
        if is_exhaustive(item) and None not in field_ids(struct["kind"]):
            yield self.literal(path, struct["kind"], owner, generics)
        else:
            yield from self.readers(path, struct["kind"], owner, generics)

    def enum(self, path: str, item: Json) -> Iterator[str]:
        enum = item["inner"]["enum"]
        owner = applied(path, enum["generics"])
        generics = Generics().plus(self.printer, enum["generics"])
        variants = [self.crate.item(item_id) for item_id in enum["variants"]]
        arms = [f"{path}::{variant['name']} {{ .. }} => ()" for variant in variants]
        if not is_exhaustive(item):
            arms.append("_ => ()")
        body = f"match x {{ {', '.join(arms)} }}"
        yield self.function(f"match {self.short(path)}", generics, f"(x: {owner})", body)
        for variant in variants:
            name = f"{path}::{variant['name']}"
            shape = variant["inner"]["variant"]["kind"]
            if is_exhaustive(variant):
                yield self.literal(name, shape, owner, generics)
            else:
                yield from self.readers(name, shape, owner, generics)

    def subject(self, block: Json) -> tuple[Printer, Generics]:
        """A printer whose `Self` is the type of an `impl` block, and the block's generics."""
        owner = replace(self.printer, elided="'owner").type(block["for"])
        printer = replace(self.printer, self_type=owner)
        generics = Generics().plus(printer, block["generics"])
        return printer, generics.with_parameter("'owner") if "'owner" in owner else generics

    def inherent_items(self, path: str, block_ids: list[int]) -> Iterator[str]:
        for block in (self.crate.item(block_id)["inner"]["impl"] for block_id in block_ids):
            if block["trait"]:
                continue
            printer, generics = self.subject(block)
            for item in map(self.crate.item, block["items"]):
                kind, inner = tagged(item["inner"])
                member = f"<{printer.self_type}>::{item['name']}"
                if kind == "function":
                    yield self.wrapper(f"{path} {item['name']}", member, inner, printer, generics)
                else:
                    label = f"constant {self.short(path)} {item['name']}"
                    output = replace(printer, elided="'static").returns(inner["type"])
                    yield "const " + self.function(label, generics, f"(){output}", member)

    def trait(self, path: str, trait: Json) -> Iterator[str]:
        name = self.short(path)
        associated = associated_types(self.crate, trait)
        # A user may choose any type within an associated type's bounds, so each is a parameter of the owner.
        choices = [f"Any{item['name']}" for item in associated]
        for label, required_only in (("required", True), ("complete", False)):
            owner = self.unique(f"{label} {name}") + angled(choices)
            yield f"struct {owner}(fn({', '.join(choices)}));" if choices else f"struct {owner};"
            yield from self.implementations(self.printer, path, trait, owner, required_only=required_only)
        bound = applied(path, trait["generics"])
        generics = Generics().plus(self.printer, trait["generics"])
        if trait["bounds"]:
            signature = f"(x: impl {bound}) -> impl {self.printer.bounds(trait['bounds'])}"
            yield self.function(f"supertraits {name}", generics, signature, "x")
        if trait["is_dyn_compatible"]:
            chosen = angled(f"{item['name']} = ()" for item in associated)
            yield self.function(f"dyn {name}", generics, f"(x: &dyn {bound}{chosen})", "")
        # An implementation still compiles if a method gains `where Self: Sized`, but a call does not.
        printer = replace(self.printer, self_type="Own")
        generics = generics.with_parameter(f"Own: {bound} + ?Sized")
        for item in map(self.crate.item, trait["items"]):
            if function := item["inner"].get("function"):
                by_value = any(node == {"generic": "Self"} for _, node in function["sig"]["inputs"])
                outer = replace(generics, predicates=(*generics.predicates, "Own: Sized")) if by_value else generics
                callee = f"<Own as {bound}>::{item['name']}"
                yield self.wrapper(f"{path} {item['name']}", callee, function, printer, outer)

    def implementations(
        self, printer: Printer, path: str, trait: Json, owner: str, *, required_only: bool
    ) -> Iterator[str]:
        """A user's implementation of `trait` for `owner`, and of its supertraits in the workspace."""
        for bound in trait["bounds"]:
            definition = printer.crate.definition(bound["trait_bound"]["trait"]["id"])
            if definition.startswith("pfnn"):
                home, parent = self.find(definition)
                yield from self.implementations(home, home.public[definition], parent, owner, required_only=True)
        generics = Generics().plus(printer, trait["generics"])
        for item in associated_types(printer.crate, trait):
            bounds = printer.bounds(item["inner"]["assoc_type"]["bounds"])
            generics = generics.with_parameter(f"Any{item['name']}: {bounds or 'Sized'}")
        yield f"impl{generics.declaration()} {applied(path, trait['generics'])} for {owner}{generics.clause()} {{"
        for item in map(printer.crate.item, trait["items"]):
            text, is_required = trait_member(printer, item)
            if is_required or not required_only:
                yield f"    {text}"
        yield "}"

    def find(self, definition: str) -> tuple[Printer, Json]:
        """A trait of the workspace, and a printer for its crate."""
        crate = Crate(self.crate.path.with_stem(definition.split("::", maxsplit=1)[0]))
        item_id = next(item_id for _, item_id in crate.exports if crate.definition(item_id) == definition)
        return replace(self.printer, crate=crate), crate.item(item_id)["inner"]["trait"]

    def is_pinned(self, block: Json) -> bool:
        if not block["trait"] or block["blanket_impl"] or block["is_negative"]:
            return False
        crate, *_, name = self.crate.definition(block["trait"]["id"]).split("::")
        return crate.startswith(TRAIT_CRATES) and name not in UNPINNED_TRAITS

    def implemented_traits(self) -> Iterator[str]:
        """For each type, a function that returns it as `impl` all its traits."""
        traits: dict[tuple[str, Generics], set[str]] = {}
        for item in self.crate.json["index"].values():
            block = item["inner"].get("impl")
            if not block or item["crate_id"] != 0 or not self.is_pinned(block):
                continue
            try:
                printer, generics = self.subject(block)
                bound = implemented_bound(printer, block)
            except UnnameableError:
                continue  # No user can rely on it.
            if bound == "serde::Deserialize<'de>":
                bound = "serde::de::DeserializeOwned"
                generics = replace(generics, parameters=tuple(one for one in generics.parameters if one != "'de"))
            traits.setdefault((printer.self_type, generics), set()).add(bound)
        for (owner, generics), bounds in sorted(traits.items(), key=lambda entry: repr(entry[0])):
            signature = f"(x: {owner}) -> impl {' + '.join(sorted(bounds))}"
            yield self.function(f"traits {self.short(owner.split('<')[0])}", generics, signature, "x")


def associated_types(crate: Crate, block: Json) -> list[Json]:
    """The associated types of a trait or of an `impl` block."""
    return [item for item in map(crate.item, block["items"]) if item and "assoc_type" in item["inner"]]


def implemented_bound(printer: Printer, block: Json) -> str:
    """The trait of an `impl` block as a bound, with its associated types."""
    items = associated_types(printer.crate, block)
    associated = [f"{item['name']} = {printer.type(item['inner']['assoc_type']['type'])}" for item in items]
    return replace(printer, elided="'static").path(block["trait"], associated)


def trait_member(printer: Printer, item: Json) -> tuple[str, bool]:
    """A member of a trait as an implementation writes it, and whether it is required."""
    kind, inner = tagged(item["inner"])
    if kind == "assoc_const":
        return f"const {item['name']}: {printer.type(inner['type'])} = todo!();", inner["value"] is None
    if kind == "assoc_type":
        return f"type {item['name']} = Any{item['name']};", True
    if kind != "function":
        raise NotImplementedError(f"{item['name']} is an {kind}")
    generics = Generics().plus(printer, inner["generics"])
    inputs = [f"{'self' if name == 'self' else '_'}: {printer.type(node)}" for name, node in inner["sig"]["inputs"]]
    signature = f"({', '.join(inputs)}){printer.returns(inner['sig']['output'])}"
    text = f"fn {item['name']}{generics.declaration()}{signature}{generics.clause()} {{ todo!() }}"
    return text, not inner["has_body"]


def document() -> list[Crate]:
    """Runs rustdoc on the libraries in crates/."""
    command = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
    workspace = json.loads(subprocess.check_output(command, cwd=ROOT))
    packages = [one for one in workspace["packages"] if Path(one["manifest_path"]).is_relative_to(ROOT / "crates")]
    names = sorted(package["name"] for package in packages)
    target = Path(workspace["target_directory"])
    target.mkdir(exist_ok=True)
    rustdoc = target / "rustdoc-json"
    rustdoc.write_text(RUSTDOC_JSON)
    rustdoc.chmod(0o755)
    command = ["cargo", "doc", "--profile", "lint", "--no-deps", "--lib", "--workspace", "--exclude", "pfnn-compat"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"RUSTDOC": str(rustdoc)}, check=True)
    return [Crate(target / "doc" / f"{name.replace('-', '_')}.json") for name in names]


def main(release: str) -> None:
    if subprocess.run(["git", "diff", "--quiet", release, "--", "crates/*/src/*"], cwd=ROOT, check=False).returncode:
        sys.exit(f"the sources in crates/ are not as they were at {release}")
    crates = document()
    public = public_paths(crates)
    folder = ROOT / "compat/src" / f"release_{re.sub(r'[^0-9a-z]', '_', release)}"
    folder.mkdir(exist_ok=True)
    header = f"// Generated by compat/generate.py from release {release}. Do not edit."
    for crate in crates:
        lines = Pins(Printer(crate, public)).lines()
        (folder / f"{crate.name.removeprefix('pfnn_')}_api.rs").write_text("\n".join([header, *lines, ""]))
    modules = [f"mod {crate.name.removeprefix('pfnn_')}_api;" for crate in crates]
    (folder / "mod.rs").write_text("\n".join([header, *modules, ""]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
