"""Declarations of one function with different host and device attributes.

nvcc merges them. For clang the attributes are a part of the signature.
"""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.checks.cpp.host_code import is_plain
from hipest.checks.cpp.prototypes import (
    Head,
    compile_together,
    definition_names,
    device_functions,
    head_at,
    prototypes,
    signature,
)
from hipest.checks.cpp.sources import is_gpu_source
from hipest.cpp.file import CppFile
from hipest.cpp.macros import MOST_FILES
from hipest.cpp.program import Program
from hipest.cpp.semantics.functions import specifiers_of
from hipest.cpp.semantics.lookup import declarations, members, namespace_of, owner_of
from hipest.cpp.semantics.types import is_type
from hipest.cpp.syntax.keywords import CLASS_KEYS, is_attribute
from hipest.cpp.syntax.nodes import ClassDecl, Decl, FunctionDecl, Node, remembered
from hipest.model.project import State

_HOST, _DEVICE, _BOTH, _KERNEL = "__host__", "__device__", "__host__ __device__", "__global__"
_RULES = ("missing-attributes", "different-attributes")


@check(*_RULES)
def redeclarations(file: CppFile) -> Iterator[Hazard]:
    """A definition is compared with the prototypes, and a prototype with the earlier ones."""
    if not is_gpu_source(file):
        return
    program = file.program
    visible = program.project.possible.sometimes[file.unit.number]
    for at in (*definition_names(file), *_repeated_prototypes(program).get(file.unit.number, ())):
        head, named = head_at(file, at), prototypes(program)[file.text[at]]
        others = [other for other in named if other.commas == head.commas and other.unit in visible]
        differs = any(other.attributes != head.attributes for other in others)
        if differs and (function := head.function(program)) and not _is_of_a_template(function):
            if not function.qualifier or not is_type(function.qualifier):
                yield from _compared(function, _declared_free(function, others))
            elif function.body or "default" in function.trailing:
                yield from _compared(function, _declared_members(function))


@check(*_RULES, "cpu-vector-specialisation")
def specialisations(file: CppFile) -> Iterator[Hazard]:
    """Explicit specialisations and instantiations, which must repeat the template's attributes."""
    for at in _specialised_names(file) if is_gpu_source(file) else ():
        head = head_at(file, at)
        is_for_device = head.attributes or file.text[at] in device_functions(file.program)
        if is_for_device and (function := head.function(file.program)):
            if not function.qualifier or not owner_of(function):
                templates = _templates(function)
                for hazard in _compared(function, templates):
                    may_never_meet = _is_for_cpu_vectors(function, templates)
                    yield hazard._replace(rule="cpu-vector-specialisation") if may_never_meet else hazard
            elif function.template is not None or function.specialised is not None:
                yield from _compared(function, _declared_members(function))


@once
def _repeated_prototypes(program: Program) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    for heads in prototypes(program).values():
        for head in heads if len({each.attributes for each in heads}) > 1 else ():
            found.setdefault(head.unit, []).append(head.at)
    return found


def _specialised_names(file: CppFile) -> Iterator[int]:
    for at in file.find("template"):
        text = file.text
        is_explicit = text[at + 2] == ">" if text[at + 1] == "<" else text[at - 1] not in (".", "->", "::")
        while is_explicit and text[at] not in (";", "{", "=", *CLASS_KEYS):
            if not is_attribute(text[at]) and text[at] != "template" and file.call_opening(at):
                yield at
                break
            at = max(file.skip(at), file.after_template(at))


def _is_for_cpu_vectors(function: FunctionDecl, templates: list[FunctionDecl]) -> bool:
    """One switch brings in SSE or the like, and another gives the template its attributes."""
    file, program = function.file, function.file.program
    if _attributes(function) or not _has_cpu_vectors(file.root):
        return False
    certain = program.project.certain.sometimes[file.unit.number]
    return all(
        (each.file.unit.number not in certain or file.unit.state(file.branch(function.at)) == State.MAYBE)
        and _has_switched_attributes(each)
        for each in templates
    )


@remembered(False)
def _has_cpu_vectors(root: Node) -> bool:
    return any(map(root.file.rules.patterns["cpu_vector_name"].fullmatch, set(root.file.text)))


def _has_switched_attributes(function: FunctionDecl) -> bool:
    """Each comes from a macro that the project also defines as nothing."""
    program = function.file.program
    return all(
        any(
            not macro.replacement and macro.place and file.unit.state(macro.place.branch) == State.MAYBE
            for file in map(program.file, program.defined[word])
            for macro in file.macros(word)
        )
        for word in head_at(function.file, function.at).attributes
    )


def _is_of_a_template(function: FunctionDecl) -> bool:
    return function.template == [] or function.specialised is not None


def _declared_members(function: FunctionDecl) -> list[FunctionDecl]:
    """A member that is defined outside its class is one of those in it, whatever its types are called."""
    owner = owner_of(function)
    name = "operator" if function.name.startswith("operator") else function.name.lstrip("~")
    if owner is None:
        return []
    # Headers for the host and for the device may each define the class, with an `#if` to choose between them.
    namesakes = declarations(function.qualifier) if function.qualifier else []
    owners = [
        owner,
        *(each for each in namesakes if isinstance(each, ClassDecl) and each.file is not owner.file),
    ]
    found = _of_its_shape(function, [member for each in owners for member in members(each, name, depth=0)])
    return [each for each in found if signature(each) == signature(function)] or found


def _declared_free(function: FunctionDecl, heads: list[Head]) -> list[FunctionDecl]:
    if owner_of(function) and not function.says("friend"):
        return []
    qualifier = function.qualifier.qualified.split("::") if function.qualifier else []
    found = filter(None, (head.function(function.file.program) for head in heads[: MOST_FILES * 2]))
    return [
        each
        for each in found
        if (each.says("friend") or not owner_of(each))
        and not (each.qualifier or _is_of_a_template(each) or each.is_same(function))
        and (function.body or _comes_before(each, function))
        and namespace_of(each) == (*namespace_of(function), *qualifier)
        and len(each.template or ()) == len(function.template or ())
        and signature(each) == signature(function)
    ]


def _comes_before(first: FunctionDecl, second: FunctionDecl) -> bool:
    if first.file.is_same(second.file):
        return first.at < second.at
    return first.file.unit.number in second.file.program.project.possible.closure[second.file.unit.number]


def _templates(function: FunctionDecl) -> list[FunctionDecl]:
    file, program = function.file, function.file.program
    numbers = program.declared[function.name] & program.project.possible.sometimes[file.unit.number]
    found = [each for number in numbers[:MOST_FILES] for each in program.file(number).declared(function.name)]
    return [each for each in _of_its_shape(function, found) if each.template and not each.qualifier]


def _of_its_shape(function: FunctionDecl, found: list[Decl]) -> list[FunctionDecl]:
    shape = (function.name, len(function.parameters))
    return [f for f in found if isinstance(f, FunctionDecl) and (f.name, len(f.parameters)) == shape]


def _compared(function: FunctionDecl, others: list[FunctionDecl]) -> Iterator[Hazard]:
    others = [other for other in others if compile_together(function, other)]
    own, theirs = _attributes(function), {_attributes(other) for other in others}
    if not others or own is None or None in theirs or any(_agree(function, other) for other in others):
        return
    wanted = _attributes(others[0])
    name = f"{function.qualifier.name}::{function.name}" if function.qualifier else function.name
    is_missing = not own and len(theirs) == 1
    yield Hazard(_RULES[not is_missing], function, f"{name}: {wanted or _HOST}")


def _agree(function: FunctionDecl, other: FunctionDecl) -> bool:
    own, theirs = (
        _attributes(each) or (_BOTH if "constexpr" in specifiers_of(each) else _HOST)
        for each in (function, other)
    )
    if {own, theirs} != {_HOST, _DEVICE}:
        return own == theirs
    if function.qualifier or _is_of_a_template(function) or (other.template and function.template is None):
        return function.name.startswith("~")
    # These are two overloads. That does harm if the device's gets no body, or is no friend.
    return not other.says("friend") and (own == _DEVICE or not function.body or bool(_attributes(function)))


def _attributes(function: FunctionDecl) -> str | None:
    """Empty if it has none, and None behind a macro that the project lacks."""
    words = specifiers_of(function)
    if found := [word for word in (_KERNEL, _HOST, _DEVICE) if word in words]:
        return _KERNEL if _KERNEL in found else " ".join(found)
    return "" if is_plain(function) and not head_at(function.file, function.at).attributes else None
