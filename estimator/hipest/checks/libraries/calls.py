"""Calls into CUDA's and C++'s libraries that keep their names, and that hipcc or the target then refuses."""

from collections.abc import Iterator

from pyroaring import BitMap

from hipest.checks.check import Hazard, check, may_hold_device_code
from hipest.cpp.program import CppFile, Program, once
from hipest.cpp.semantics.functions import definitions
from hipest.cpp.semantics.meaning import declared_type, own_members, type_of
from hipest.cpp.semantics.spaces import space_at, space_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.syntax.nodes import ClassDecl, FunctionDecl, Identifier
from hipest.model.facts import Space

_AT, _ARRAY = frozenset(["at"]), frozenset(["array"])
_RULES: dict[Space | None, str] = {"device": "checked-element", "both": "possible-checked-element"}
_INPUT = 2
"""CUB's algorithms start with their temporary storage and its size."""


@check("explicit-kernel-type")
def explicit_kernel_types(file: CppFile) -> Iterator[Hazard]:
    for name in file.nodes(file.program.with_hip_names(file.rules.words["kernel_templates"])):
        if isinstance(name, Identifier) and name.arguments is not None and name.called:
            yield Hazard("explicit-kernel-type", name.called, name.name)


@check("legacy-blas")
def legacy_blas(file: CppFile) -> Iterator[Hazard]:
    """The routines have the same names in both APIs, so only the header tells them apart."""
    if not file.has(file.rules.words["legacy_blas"]):
        return
    old, new = _blas_includers(file.program)
    if old.intersect(file.visible) and not new.intersect(file.visible):
        yield from (
            Hazard("legacy-blas", call, call.name) for call in file.calls(file.rules.words["legacy_blas"])
        )


@once
def _blas_includers(program: Program) -> tuple[BitMap, ...]:
    units, words = program.project.units, program.rules.words
    return tuple(
        BitMap(unit.number for unit in units if any(each.path in words[key] for each in unit.facts.includes))
        for key in ("legacy_blas_header", "handle_blas_headers")
    )


@check("checked-element", "possible-checked-element")
def checked_elements(file: CppFile) -> Iterator[Hazard]:
    """In a function for both sides, clang objects only if device code calls it."""
    if not file.sees(_ARRAY) or not may_hold_device_code(file):
        return
    for at in file.members(_AT):
        if not at.called or (space := space_at(at)) not in _RULES:
            continue
        owner = type_of(at.owner)
        if owner.name in ("std::array", "array") and not owner.declaration:
            yield Hazard(_RULES[space], at, "std::array::at")


@check("device-constructor")
def device_constructors(file: CppFile) -> Iterator[Hazard]:
    """hipCUB makes a sum's first value on the host: from nothing, or from 0."""
    words = file.rules.words
    for algorithm in file.nodes(words["device_sums"]):
        name = algorithm.parent
        if not (isinstance(name, Identifier) and name.scope is algorithm and name.scope and name.called):
            continue
        method, given = f"{name.scope.name}::{name.name}", name.called.argument(_INPUT)
        if given and method in words["sums_from_nothing"] | words["sums_from_zero"]:
            summed = type_of(given).pointee()
            if summed.declaration and not summed.is_pointer:
                for constructor in _constructors(summed.declaration, int(method in words["sums_from_zero"])):
                    yield Hazard("device-constructor", constructor, summed.name)


def _constructors(owner: ClassDecl, numbers: int) -> list[FunctionDecl]:
    """The declarations and definitions of those that take so many numbers, if none is for the host."""
    found = [
        each
        for each in own_members(owner, owner.name)
        if isinstance(each, FunctionDecl) and each.name == owner.name and _takes(each, numbers)
    ]
    if any(
        space_of(each) != "device" or each.says("constexpr") or each.trailing[:1] == ["="] for each in found
    ):
        return []
    return found + [each for each in definitions(found) if each not in found and _takes(each, numbers)]


def _takes(constructor: FunctionDecl, numbers: int) -> bool:
    parameters = constructor.parameters
    return (
        len(parameters) >= numbers
        and all(declared_type(each).bits for each in parameters[:numbers])
        and all(each.value for each in parameters[numbers:])
    )


@check("cub-wrapper")
def cub_wrappers(file: CppFile) -> Iterator[Hazard]:
    names = file.rules.words["cub_wrappers"]
    for macro in (each for each in file.unit.facts.definitions if each.name in names and each.value):
        yield Hazard("cub-wrapper", macro.place, macro.name)


@check("shared-memory-limit", "shared-memory-unknown")
def shared_memory_requests(file: CppFile) -> Iterator[Hazard]:
    attributes = file.program.with_hip_names(file.rules.words["shared_size_attributes"])
    for attribute in file.nodes(attributes):
        call = attribute.call
        if call and (request := call.argument(call.arguments.index(attribute) + 1)):
            size = value_of(request)
            yield Hazard(
                "shared-memory-limit" if size else "shared-memory-unknown", call, call.name, size or 0
            )
