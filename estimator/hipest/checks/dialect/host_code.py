"""What nvcc allows host code: device maths, device calls under an `#if`, and a few C headers unasked."""

from collections.abc import Iterator
from itertools import chain

from pyroaring import BitMap

from hipest.checks.check import Hazard, check, is_gpu_source, is_gpu_unit
from hipest.cpp.arm import Arm
from hipest.cpp.macros import expanded_calls, expansions, is_live
from hipest.cpp.program import CppFile, Program, file_of, once
from hipest.cpp.semantics.functions import callers
from hipest.cpp.semantics.meaning import declarations, declared_type, owner_of
from hipest.cpp.semantics.spaces import is_kernel, side_of, space_of, specifiers_of
from hipest.cpp.syntax.nodes import (
    Call,
    DeclGroup,
    FunctionDecl,
    Identifier,
    Lambda,
    MacroDecl,
    NamespaceDecl,
    Node,
    remembered,
)
from hipest.model.project import State, Unit
from hipest.model.units import Units, union

_HEADERS = ("float", "string", "math")


@check("host-maths")
def host_maths(file: CppFile) -> Iterator[Hazard]:
    if not is_gpu_source(file):
        return
    for call in expanded_calls(file, file.rules.words["device_maths"]):
        if side_of(call) != "device" and is_toolkit_call(call) and _is_compiled_for_host(call):
            yield Hazard("host-maths", call, call.name)


@check("device-call-on-host")
def device_calls_on_the_host(file: CppFile) -> Iterator[Hazard]:
    """clang also checks host functions while it compiles for the device, and nvcc does not."""
    if not is_gpu_source(file):
        return
    arms, index = _arms_by_side(file), file.program.index(_macros_by_side)
    uses = (each for each in file.nodes(index.in_file(file)) if isinstance(each, Identifier))
    brought = (part for use in uses if _is_in_host_function(use) for part in _expanded_parts(use))
    written = (call for arm in arms if arm.is_in_function for call in arm.calls)
    for call in dict.fromkeys(chain(written, brought)):
        if isinstance(call, Call) and _is_in_host_function(call) and _is_for_device_only(call):
            yield Hazard("device-call-on-host", call, call.name)


def _branches_by_side(unit: Unit, program: Program) -> list[int]:
    """The live arms of each `#if` that tells the device from the host."""
    tests = (each for each in unit.conditionals() if {*program.rules.macros.device_pass} & {*each.words()})
    return [number for each in tests for number in each.numbers if unit.state(number) < State.BYPASSED]


def _arms_by_side(file: CppFile) -> list[Arm]:
    return [Arm(file, number) for number in _branches_by_side(file.unit, file.program)]


def _macros_by_side(program: Program) -> Iterator[tuple[int, frozenset[str]]]:
    """The macros that bring in a call which those arms define, themselves or through others."""
    holders = (unit.number for unit in program.project.units if _branches_by_side(unit, program))
    for number, names in program.of_each(_calling_macros, holders):
        yield number, names | program.macros_using(names)


def _calling_macros(file: CppFile) -> frozenset[str]:
    macros = (macro for arm in _arms_by_side(file) for macro in arm.macros)
    return frozenset(macro.name for macro in macros if "(" in macro.replacement)


def _expanded_parts(use: Identifier) -> Iterator[Node]:
    for root in expansions(use.called or use) or expansions(use):
        for part in root.walk():
            yield part
            if isinstance(part, Identifier):
                yield from _expanded_parts(part)


def _is_in_host_function(node: Node) -> bool:
    """For clang, a lambda or a `constexpr` function runs on both sides."""
    function = node.enclosing(FunctionDecl)
    if not function or node.enclosing(Lambda) or not is_live(node):
        return False
    alike = [function, *file_of(function).declared(function.name)]
    return (
        "constexpr" not in specifiers_of(function)
        and not function.qualifier
        and all(space_of(each) == "host" for each in alike if isinstance(each, FunctionDecl))
    )


def _is_for_device_only(call: Call) -> bool:
    if not isinstance(call.callee, Identifier):
        return False
    if own := declarations(call.callee):
        is_own = call.name not in call.rules.names
        return is_own and all(
            isinstance(each, FunctionDecl) and space_of(each) == "device" and not is_kernel(each)
            for each in own
        )
    return not call.callee.scope and bool(call.rules.patterns["device_intrinsic"].fullmatch(call.name))


@check(*(f"implicit-{header}-header" for header in _HEADERS))
def implicit_headers(file: CppFile) -> Iterator[Hazard]:
    """One include cures a file, so only the first use of each name is a site."""
    if not is_gpu_source(file):
        return
    for header in _HEADERS:
        names = file.rules.words[f"names_of_{header}_h"]
        if file.has(names) and _is_compiled_without(file, header):
            first_uses: dict[str, Identifier] = {}
            for name in file.nodes(names):
                if (
                    isinstance(name, Identifier)
                    and name.name not in first_uses
                    and _needs_header(name, header)
                ):
                    first_uses[name.name] = name
            yield from (Hazard(f"implicit-{header}-header", use, name) for name, use in first_uses.items())


def _needs_header(name: Identifier, header: str) -> bool:
    if name.scope or declarations(name) or not is_live(name):
        return False
    if header == "float":
        return name.name not in file_of(name).program.defined
    is_from_std = header == "math" and sees_std(name)
    return name.called is not None and not is_from_std and _is_compiled_for_host(name)


@once
def _is_compiled_without(file: CppFile, header: str) -> bool:
    return file.unit.number in _compiled_without(file.program)[header]


@once
def _compiled_without(program: Program) -> dict[str, Units]:
    """For each header, the files of the sources that surely do not include it."""
    units, visible = program.project.units, program.project.possible
    sources = [unit.number for unit in units if is_gpu_unit(unit, program)]
    outside = [_outside_includes(unit) - program.rules.words["plain_headers"] for unit in units]
    found: dict[str, Units] = {}
    for header in _HEADERS:
        without = program.rules.words[f"headers_without_{header}_h"]
        includers = BitMap(number for number, paths in enumerate(outside) if paths - without)
        found[header] = union(
            visible.closure[n] for n in sources if not visible.sometimes[n].intersect(includers)
        )
    return found


def _outside_includes(unit: Unit) -> set[str]:
    absent = (include for include, target in unit.includes() if target is None)
    return {include.path for include in absent if unit.state(include.place.branch) < State.BYPASSED}


def runs_on_host(node: Node) -> bool:
    """Code for both sides counts if the host is seen to call it."""
    side, function = side_of(node), node.enclosing(FunctionDecl)
    if side != "both" or function is None:
        return side == "host"
    return _is_called_on_host(function)


@remembered(False)
def _is_called_on_host(function: FunctionDecl) -> bool:
    if len(file_of(function).declared(function.name)) > 2 or function.name.startswith("operator"):
        return False  # a call does not tell which overload it means
    return any(map(runs_on_host, callers(function)))


def _is_compiled_for_host(node: Node) -> bool:
    """Of code for both sides, clang checks only what it emits, and so no unused inline function."""
    function = node.enclosing(FunctionDecl)
    if side_of(node) == "both" and function and function.template is None:
        is_inline = not specifiers_of(function).isdisjoint(node.rules.words["inline_specifiers"])
        if (
            not is_inline
            and "" not in _namespaces(function)
            and (function.qualifier or not owner_of(function))
        ):
            return True
    return runs_on_host(node)


def _namespaces(function: FunctionDecl) -> list[str]:
    return [each.name for each in function.ancestors() if isinstance(each, NamespaceDecl)]


def is_toolkit_call(call: Call) -> bool:
    """The project's overloads for vectors or classes leave the toolkit's for numbers in force."""
    for own in declarations(call.callee):
        if not isinstance(own, MacroDecl) and not is_live(own):
            continue
        if not isinstance(own, FunctionDecl) or own.template or owner_of(own) or own.namespace:
            return False
        kinds = [declared_type(parameter) for parameter in own.parameters]
        if all(kind.bits or not kind for kind in kinds):
            return False
    return True


def sees_std(name: Node) -> bool:
    """Whether a name may mean `std`'s. `::min` sees through `using std::min` only."""
    if not isinstance(name, Identifier):
        return False
    return is_opened(file_of(name), f"std::{name.name}") or (
        not name.is_global and is_opened(file_of(name), "std")
    )


@once
def is_opened(file: CppFile, target: str) -> bool:
    """By a `using` anywhere in what is compiled with a file."""
    program = file.program
    files = program.words["using"] & program.words["std"] & file.visible
    return any(target in names for _, names in program.of_each(_opened_by, files))


def _opened_by(file: CppFile) -> set[str]:
    return {
        each.used.qualified for each in file.nodes({"using"}) if isinstance(each, DeclGroup) and each.used
    }


@once
def lacks_headers(file: CppFile) -> bool:
    """Whether a header of the project's own is missing, which might declare anything."""
    return file.visible.intersect(_incomplete(file.program))


@once
def _incomplete(program: Program) -> Units:
    rules = program.rules
    return BitMap(
        unit.number
        for unit in program.project.units
        for include, target in unit.includes()
        if target is None
        and not include.angled
        and unit.state(include.place.branch) == State.ON
        and not (include.path in rules.headers or rules.patterns["system_header"].fullmatch(include.path))
    )
