"""Declarations of one function with different host and device attributes.

nvcc merges them. For clang the attributes are a part of the signature.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from hipest.checks.check import Hazard, check, gpu_index, is_gpu_source
from hipest.cpp.budget import TOKENS_IN_A_STEP
from hipest.cpp.outline import function_names, functions_at, outside_functions
from hipest.cpp.program import CppFile, Program, file_of, once
from hipest.cpp.semantics.functions import compile_together, signature
from hipest.cpp.semantics.meaning import declarations, is_type, owner_of
from hipest.cpp.semantics.spaces import is_kernel, space_of, specifiers_of, written_specifiers
from hipest.cpp.syntax.nodes import ClassDecl, Decl, DeclGroup, FunctionDecl, Node, remembered
from hipest.model.facts import Space
from hipest.model.project import State
from hipest.util.groups import group_by

_RULES = ("missing-attributes", "different-attributes")
_Attributes = frozenset[str]
_Alike = tuple[_Attributes, list[FunctionDecl]]


@check(*_RULES)
def redeclarations(file: CppFile) -> Iterator[Hazard]:
    """A definition is compared with the prototypes, and a prototype with the earlier ones."""
    if not is_gpu_source(file):
        return
    for function, seen in _with_prototypes(file):
        file.budget.spend(1 + len(seen) // TOKENS_IN_A_STEP)
        if {attributes for attributes, _ in seen} <= {_written_attributes(function)}:
            continue
        if not function.qualifier or not is_type(function.qualifier):
            prototypes = (each for _, group in seen for each in group)
            yield from _compared(function, _declared_free(function, prototypes))
        elif function.body or "default" in function.trailing:
            yield from _compared(function, _declared_members(function))


def _with_prototypes(file: CppFile) -> Iterator[tuple[FunctionDecl, list[_Alike]]]:
    """The functions that may have one with other attributes, each with those in sight of its shape."""
    program, own, visible = file.program, file.unit.number, file.visible
    index, attributed = gpu_index(program, _prototype_names), program.holders(_attribute_words(program))
    if not attributed.intersect(visible):
        return
    names = function_names(file)
    for name in sorted(index.in_file(file) & names.keys()):
        holders = index[name] & (visible if own in attributed else visible & attributed)
        if len(holders) > (own in holders and len(names[name]) == 1):
            seen = defaultdict[str, list[_Alike]](list)
            for other in map(program.file, holders):
                for (shape, attributes), group in _prototypes(other, name).items():
                    seen[shape].append((attributes, group))
            functions = functions_at(file, names[name])
            yield from ((each, seen[_shape(each)]) for each in functions if not _is_of_a_template(each))


@check(*_RULES, "cpu-vector-specialisation")
def specialisations(file: CppFile) -> Iterator[Hazard]:
    """Explicit specialisations and instantiations, which must repeat the template's attributes."""
    if not is_gpu_source(file):
        return
    explicit = (at for at in file.find("template") if file.text[at + 1] != "<" or file.text[at + 2] == ">")
    starts = (at for at in explicit if file.text[at - 1] not in ("::", ".", "->"))
    groups = dict.fromkeys(node for node in map(file.node_at, starts) if isinstance(node, DeclGroup))
    attributed = gpu_index(file.program, _beside_attributes)
    for function in (each for group in groups if group.is_explicit for each in group.declared):
        if not isinstance(function, FunctionDecl) or function.plain_name not in attributed:
            continue
        if not function.qualifier or not owner_of(function):
            templates = _templates(function)
            for hazard in _compared(function, templates):
                may_never_meet = _is_for_cpu_vectors(function, templates)
                yield hazard._replace(rule="cpu-vector-specialisation") if may_never_meet else hazard
        elif function.template is not None or function.specialised is not None:
            yield from _compared(function, _declared_members(function))


def _shape(function: FunctionDecl) -> str:
    return f"{function.name}/{len(function.parameters)}"


@once
def _attribute_words(program: Program) -> frozenset[str]:
    words = program.rules.words["device_qualifiers"] | program.rules.words["host_qualifiers"]
    return words | program.macros_using(words)


def _written_attributes(function: FunctionDecl) -> _Attributes:
    """With the macros that stand for such. Declarations that are written alike need no closer look."""
    return _attribute_words(file_of(function).program).intersection(written_specifiers(function))


def _beside_attributes(file: CppFile) -> set[str]:
    """The names of the functions, if the file gives any an attribute."""
    return set(function_names(file)) if file.has(_attribute_words(file.program)) else set()


@once
def _prototypes(file: CppFile, name: str) -> dict[tuple[str, _Attributes], list[FunctionDecl]]:
    functions = functions_at(file, outside_functions(file, function_names(file)[name]))
    prototypes = (each for each in functions if not each.body and "delete" not in each.trailing)
    return group_by(lambda each: (_shape(each), _written_attributes(each)), prototypes)


def _prototype_names(file: CppFile) -> set[str]:
    return {name for name, places in function_names(file).items() if any(outside_functions(file, places))}


def _is_for_cpu_vectors(function: FunctionDecl, templates: list[FunctionDecl]) -> bool:
    """One switch brings in SSE or the like, and another gives the template its attributes."""
    file, program = file_of(function), file_of(function).program
    if _attributes(function) or not _has_cpu_vectors(file.root):
        return False
    certain = program.sight(file.unit.number, includes="certain")
    return all(
        (file_of(each).unit.number not in certain or file.unit.state(file.branch(function.at)) == State.MAYBE)
        and _has_switched_attributes(each)
        for each in templates
    )


@remembered(False)
def _has_cpu_vectors(root: Node) -> bool:
    return any(map(root.rules.patterns["cpu_vector_name"].fullmatch, file_of(root).words))


def _has_switched_attributes(function: FunctionDecl) -> bool:
    """Each comes from a macro that the project also defines as nothing."""
    program = file_of(function).program
    return all(
        any(
            not macro.replacement and file.unit.state(macro.place.branch) == State.MAYBE
            for file in map(program.file, program.defined[word])
            for macro in file.macros(word)
        )
        for word in _written_attributes(function)
    )


def _is_of_a_template(function: FunctionDecl) -> bool:
    return function.template == [] or function.specialised is not None


def _declared_members(function: FunctionDecl) -> list[FunctionDecl]:
    """A member that is defined outside its class is one of those in it, whatever its types are called."""
    owner = owner_of(function)
    if owner is None:
        return []
    # Headers for the host and for the device may each define the class, with an `#if` to choose between them.
    namesakes = declarations(function.qualifier) if function.qualifier else []
    owners = [
        owner,
        *(each for each in namesakes if isinstance(each, ClassDecl) and file_of(each) is not file_of(owner)),
    ]
    found = _of_its_shape(
        function,
        [member for each in owners if each.body for member in each.body.declared(function.plain_name)],
    )
    return [each for each in found if signature(each) == signature(function)] or found


def _declared_free(function: FunctionDecl, prototypes: Iterable[FunctionDecl]) -> list[FunctionDecl]:
    if owner_of(function) and not function.says("friend"):
        return []
    qualifier = function.qualifier.qualified.split("::") if function.qualifier else []
    return [
        each
        for each in prototypes
        if (each.says("friend") or not owner_of(each))
        and not (each.qualifier or _is_of_a_template(each) or each is function)
        and (function.body or _comes_before(each, function))
        and each.namespace == (*function.namespace, *qualifier)
        and len(each.template or ()) == len(function.template or ())
        and signature(each) == signature(function)
    ]


def _comes_before(first: FunctionDecl, second: FunctionDecl) -> bool:
    if file_of(first) is file_of(second):
        return first.at < second.at
    return file_of(first).unit.number in file_of(second).closure


def _templates(function: FunctionDecl) -> list[FunctionDecl]:
    file, program = file_of(function), file_of(function).program
    numbers = program.declared[function.name] & file.visible
    found = [each for number in numbers for each in program.file(number).declared(function.name)]
    return [each for each in _of_its_shape(function, found) if each.template and not each.qualifier]


def _of_its_shape(function: FunctionDecl, found: list[Decl]) -> list[FunctionDecl]:
    function.run.budget.spend(len(found))
    return [each for each in found if isinstance(each, FunctionDecl) and _shape(each) == _shape(function)]


def _compared(function: FunctionDecl, others: list[FunctionDecl]) -> Iterator[Hazard]:
    others = [other for other in others if compile_together(function, other)]
    if not any(map(_written_attributes, [function, *others])):
        return
    own, theirs = _attributes(function), {_attributes(other) for other in others}
    if not others or own is None or None in theirs or any(_agree(function, other) for other in others):
        return
    wanted = _attributes(others[0]) or " ".join(function.rules.words["host_qualifiers"])
    name = f"{function.qualifier.name}::{function.name}" if function.qualifier else function.name
    is_missing = not own and len(theirs) == 1
    yield Hazard(
        "missing-attributes" if is_missing else "different-attributes", function, f"{name}: {wanted}"
    )


def _agree(function: FunctionDecl, other: FunctionDecl) -> bool:
    own, theirs = _target(function), _target(other)
    if {own, theirs} != {"host", "device"}:
        return own == theirs
    if function.qualifier or _is_of_a_template(function) or (other.template and function.template is None):
        return function.name.startswith("~")
    # These are two overloads. That does harm if the device's gets no body, or is no friend.
    return not other.says("friend") and (own == "device" or not function.body or bool(_attributes(function)))


def _target(function: FunctionDecl) -> Space | Literal["kernel"]:
    """For clang, which takes a plain `constexpr` function for one of both sides."""
    if is_kernel(function):
        return "kernel"
    return (
        "both" if not _attributes(function) and "constexpr" in specifiers_of(function) else space_of(function)
    )


def _attributes(function: FunctionDecl) -> str | None:
    """As one would write them. Empty if it has none, and None behind a macro that may stand for some."""
    lists, words = function.rules.words, specifiers_of(function)
    found = [*words & lists["host_qualifiers"], *words & lists["device_qualifiers"]]
    if found:
        return " ".join(words & lists["kernel_qualifiers"] or found)
    return "" if space_of(function) == "host" and not _written_attributes(function) else None
