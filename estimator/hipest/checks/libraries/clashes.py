"""The project's own definitions that clash under HIP: with HIP's, or with one another."""

import re
from collections.abc import Iterator

from pyroaring import BitMap

from hipest.checks.check import Hazard, case_label, check, is_gpu_source
from hipest.cpp.macros import expansions, is_live
from hipest.cpp.program import CppFile, Program, file_of, once
from hipest.cpp.semantics.functions import compile_together, signature
from hipest.cpp.semantics.meaning import declarations, declared_type, named_type, owner_of, type_of
from hipest.cpp.semantics.spaces import space_of
from hipest.cpp.semantics.type import Type
from hipest.cpp.semantics.variables import aliases_of
from hipest.cpp.syntax.nodes import (
    Binary,
    Block,
    ClassDecl,
    Decl,
    FunctionDecl,
    Identifier,
    Node,
    TypedefDecl,
    TypeName,
)
from hipest.model.facts import Definition
from hipest.model.packed import SEPARATOR
from hipest.model.project import Unit


def _free_functions(file: CppFile, name: str) -> list[FunctionDecl]:
    """Without templates."""
    found = file.declared(name) if file.unit.number in file.program.declared[name] else []
    return [f for f in found if isinstance(f, FunctionDecl) and f.template is None and not f.qualifier]


def _shown(kind: Type, file: CppFile) -> str:
    """A library's type by the name that the source gives it."""
    return next((name for name in kind.aliases if name in file.rules.data.syntax.typedefs), kind.name)


@check("operator-clash", "possible-operator-clash", "redefinition")
def operator_clashes(file: CppFile) -> Iterator[Hazard]:
    """Clang prefers a device-only or host-only operator to HIP's, so only those for both sides clash.

    A prototype clashes as its definition does, and needs the same change.
    """
    patterns, signs = file.rules.patterns, file.rules.words["clashing_operators"]
    halves = file.rules.words["half_types"]
    for function in _free_functions(file, "operator"):
        if function.name.removeprefix("operator") not in signs and not file.has(halves):
            continue
        operands = [_possible_types(parameter, file) for parameter in function.parameters]
        if len(operands) != 2:
            continue
        sign, both = function.name.removeprefix("operator"), operands[0].keys() & operands[1].keys()
        names = sorted(operands[0][kind] for kind in both)
        vectors = [name for name in names if sign in signs and patterns["vector_type"].fullmatch(name)]
        if name := min(halves.intersection(names), default=None):
            yield Hazard("redefinition", function, f"{function.name}({name}, {name})")
        elif vectors and space_of(function) in ("both", "unknown"):
            # Where an `#if` chooses the type, nothing shows that the operator is not applied.
            is_applied = len(names) > 1 or vectors[0] in _partners(file, sign, vectors[0])
            rule = "operator-clash" if is_applied else "possible-operator-clash"
            yield Hazard(rule, function, f"{function.name}({vectors[0]}, {vectors[0]})")


def _possible_types(declared: Decl, file: CppFile) -> dict[str, str]:
    """The library's types that it may have, each with its name in the source. An `#if` may choose one."""
    kinds, pending, seen = [declared_type(declared)], list[Node | None]([declared.written]), set[Node]()
    while not kinds[0].name and pending:
        node = pending.pop()
        if node is not None and node not in seen:
            seen.add(node)
            kinds.append(named_type(node))
            aliases = (each.written for each in declarations(node) if isinstance(each, TypedefDecl))
            pending += [node.name] if isinstance(node, TypeName) else [*expansions(node), *aliases]
    return {kind.name: _shown(kind, file) for kind in kinds if kind.name and not kind.declaration}


def _partners(home: CppFile, sign: str, vector: str) -> Iterator[str]:
    """The vectors and numbers to which the files that see an operator apply it, beside this vector."""
    program = home.program
    users = map(program.file, program.words[vector] & program.words[sign] & home.visible)
    return (name for file in users for name in _partners_in(file, sign, vector))


@once
def _partners_in(file: CppFile, sign: str, vector: str) -> set[str]:
    """A field or an alias may carry the type into any function."""
    naming = {file.body_number(at) for at in file.find(vector)}
    places = (
        at
        for at in file.find(sign)
        if (number := file.body_number(at)) >= 0 and not naming.isdisjoint([-1, number])
    )
    found = set()
    for node in map(file.node_at, places):
        kinds = [type_of(part) for part in node.parts] if isinstance(node, Binary) else []
        for kind, other in zip(kinds, kinds[::-1], strict=True):
            if vector in (kind.name, *kind.aliases) and not kind.is_pointer and not other.is_pointer:
                found |= {vector} if other.name == kind.name else {other.name} if other.bits else set()
    return found


@check("outranked-operator", "possible-outranked-operator", "outranked-inner-operator")
def outranked_operators(file: CppFile) -> Iterator[Hazard]:
    """HIP's operators take a vector and any number, so they win wherever the project's need a conversion."""
    mixed = []
    for function in _free_functions(file, "operator"):
        kinds = sorted(map(declared_type, function.parameters), key=lambda kind: bool(kind.bits))
        is_mixed = function.body and len(kinds) == 2 and kinds[1].bits and not kinds[0].declaration
        if is_mixed and file.rules.patterns["vector_type"].fullmatch(kinds[0].name):
            mixed.append((function, kinds[0], kinds[1]))
    for function, vector, number in (each for each in mixed if not _is_like_hips(*each)):
        name = _shown(vector, file)
        taken = {n.name for other, v, n in mixed if (other.name, v.name) == (function.name, vector.name)}
        symbol = f"{function.name}({name}, {number.name})"
        if not {name, *taken}.issuperset(_partners(file, function.name.removeprefix("operator"), name)):
            yield Hazard(f"outranked-{'inner-' if function.namespace else ''}operator", function, symbol)
        elif not function.namespace:
            yield Hazard("possible-outranked-operator", function, symbol)


def _is_like_hips(function: FunctionDecl, vector: Type, number: Type) -> bool:
    """It applies a number of the parts' type to each part, or leaves all to another operator."""
    body = function.body.spelling if function.body else ""
    sign, (left, right) = function.name.removeprefix("operator"), function.parameters
    if function.rules.data.syntax.results.get(f"{vector.name.rstrip('1234')}.x") != number.name:
        return False
    names = [each.name + ("" if declared_type(each).bits else ".{0}") for each in (left, right)]
    forms = [sign.join(names), *([sign.join(names[::-1])] if sign in "+*" else [])]
    axes = "xyzw"[: int(vector.name[-1]) if vector.name[-1].isdigit() else 2]
    is_by_part = all(any(form.format(axis) in body for form in forms) for axis in axes)
    return is_by_part or not re.search(r"\(|\.[xyzw]", body)


@check("outranked-min-max")
def outranked_min_max(file: CppFile) -> Iterator[Hazard]:
    """CUDA's global `min` and `max` are plain functions. HIP's for the device are templates too."""
    for name in sorted(file.among(file.rules.words["min_max"])):
        for own in file.declared(name) if file.unit.number in file.program.declared[name] else ():
            is_global = not own.namespace or own.namespace[-1] in file.program.opened_namespaces
            if isinstance(own, FunctionDecl) and is_global and space_of(own) != "host":
                kinds = list(map(declared_type, own.parameters))
                if len(kinds) == 2 and all(kind.parameter and not kind.is_pointer for kind in kinds):
                    yield Hazard("outranked-min-max", own, name)


@check("taken-by-macro", "taken-name", "ignored-macro")
def taken_names(file: CppFile) -> Iterator[Hazard]:
    words, facts = file.rules.words, file.unit.facts
    for macro in (each for each in facts.definitions if each.value is not None):
        if macro.name in words["ignored_macros"]:
            yield Hazard("ignored-macro", macro.place, macro.name)
        elif macro.name in words["hip_macros"] and _is_default_number(macro, file):
            yield Hazard("taken-by-macro", macro.place, macro.name)
    if not is_gpu_source(file):
        return
    for own in file.nodes(words["hip_macros"]):
        if isinstance(own, Decl) and own.name in words["hip_macros"] and own.name not in file.program.defined:
            yield Hazard("taken-by-macro", own, own.name)
    for name in sorted(file.among(words["hip_globals"])):
        for own in file.declared(name):
            is_defined = not isinstance(own, FunctionDecl | ClassDecl) or own.body
            if is_defined and not own.namespace and not own.qualifier:
                yield Hazard("taken-name", own, name)


def _is_default_number(macro: Definition, file: CppFile) -> bool:
    """Under `#ifndef`, HIP's value silently takes its place."""
    is_default = macro.name in file.unit.facts.branches[macro.place.branch].condition
    return is_default and any(word[:1].isdigit() for word in macro.value or ())


@once
def _reserved(program: Program) -> tuple[frozenset[str], dict[str, str]]:
    rules = program.rules
    return frozenset(rules.reserved), {text: rule.id for rule in rules.data.rule for text in rule.definitions}


@check()
def redefinitions(file: CppFile) -> Iterator[Hazard]:
    names, rule_of = _reserved(file.program)
    for function in (each for name in sorted(file.among(names)) for each in _free_functions(file, name)):
        kinds = [declared_type(parameter) for parameter in function.parameters]
        if not function.body or function.namespace or any(kind.declaration for kind in kinds):
            continue
        if space_of(function) == "host":
            continue  # it overloads HIP's, which is for the device
        for spelt in ([kind.name for kind in kinds], [_shown(kind, file) for kind in kinds]):
            parameters = (name + "*" * kind.pointers for name, kind in zip(spelt, kinds, strict=True))
            if (signature := f"{function.name}({', '.join(parameters)})") in rule_of:
                yield Hazard(rule_of[signature], function, signature)
                break


@check("merged-types")
def merged_types(file: CppFile) -> Iterator[Hazard]:
    """Two library types that are one under HIP, so that what is defined for each is defined twice."""
    if file.unit.number in _with_merged_definitions(file.program):
        yield from _merged_definitions(file.program)[file.unit.number]


@once
def _with_merged_definitions(program: Program) -> BitMap:
    return BitMap(_merged_definitions(program))


@once
def _merged_definitions(program: Program) -> dict[int, list[Hazard]]:
    rules, found = program.rules, dict[int, list[Hazard]]()
    merged = dict.fromkeys(rules.words["untyped_handles"], "void*")
    merged |= {name: rules.names[name].hip for name in rules.words["merged_types"]}
    used = [hip for name, hip in merged.items() if name in program.words]
    merged = {name: hip for name, hip in merged.items() if used.count(hip) > 1}
    spellings = frozenset(merged) | aliases_of(program, frozenset(merged))
    earlier: dict[tuple[object, ...], list[tuple[Decl, list[str]]]] = {}
    for file in map(
        program.file, sorted(program.holders(spellings), key=lambda n: len(program.sight(n, "closure")))
    ):
        for definition, names in _definitions_for(file, spellings).items():
            namesakes = earlier.setdefault(_identity(definition, merged), [])
            file.budget.spend(len(namesakes))
            together = (others for each, others in namesakes if compile_together(definition, each))
            pairs = (pair for others in together for pair in zip(names, others, strict=False))
            if symbol := next((f"{name} and {other}" for name, other in pairs if name != other), None):
                found.setdefault(file.unit.number, []).append(Hazard("merged-types", definition, symbol))
            namesakes.append((definition, names))
    return found


def _definitions_for(file: CppFile, types: frozenset[str]) -> dict[Decl, list[str]]:
    """The functions and specialisations whose heads name some of the types, each with those names."""
    found: dict[Decl, list[str]] = {}
    for node in file.nodes(types):
        if isinstance(node, Identifier) and is_live(node):
            around = next((e for e in node.ancestors() if isinstance(e, FunctionDecl | ClassDecl)), None)
            is_overloaded = around and (around.specialised or isinstance(around, FunctionDecl))
            if around and is_overloaded and around.body and node.at < around.body.first:
                found.setdefault(around, []).append(named_type(node).name or node.name)
    return found


def _identity(definition: Decl, merged: dict[str, str]) -> tuple[object, ...]:
    owner = owner_of(definition)
    arguments = [merged.get(word, word) for each in definition.specialised or () for word in each.words]
    parts = signature(definition, merged) if isinstance(definition, FunctionDecl) else (definition.name,)
    scope = (file_of(owner).unit.number, owner.at) if owner else definition.namespace
    return (scope, definition.qualifier and definition.qualifier.spelling, *arguments, *parts)


@check("merged-cases")
def merged_cases(file: CppFile) -> Iterator[Hazard]:
    """Two constants that get one HIP name, as labels of one `switch`."""
    names = file.rules.names
    for label in file.nodes(file.rules.words["merged_constants"]):
        if isinstance(label, Identifier) and case_label(label.parent) and (block := label.enclosing(Block)):
            for other in (each.spelling for each in map(case_label, block.children()) if each):
                if other != label.name and other in names and names[other].hip == names[label.name].hip:
                    yield Hazard("merged-cases", label, f"{label.name} and {other}")


@check("replaced-header")
def replaced_headers(file: CppFile) -> Iterator[Hazard]:
    """HIPIFY puts a header of HIP's in the place of some of NVIDIA's helpers, even of the project's copy."""
    spare, unit = _spare_headers(file.program), file.unit
    for include, target in unit.includes():
        if target is not None and target in spare:
            yield Hazard("replaced-header", include.place, include.path)
    if unit.number in spare and not _has_amd_build(file.program):
        for operator in _free_functions(file, "operator"):
            if operator.name.removeprefix("operator") in file.rules.words["clashing_operators"]:
                yield Hazard("replaced-header", operator, unit.path.rpartition("/")[2])


@once
def _has_amd_build(program: Program) -> bool:
    return bool(program.project.amd.roots)


@once
def _spare_headers(program: Program) -> BitMap:
    """Those that HIPIFY replaces at every include, and that give their users only operators and overloads."""
    project, headers = program.project, program.rules.headers
    named = {unit.number for unit in project.units if unit.path.rpartition("/")[2] in headers}
    torch = tuple(program.rules.data.pytorch.torch_headers)
    includes = [pair for unit in project.units for pair in unit.includes() if pair[1] in named]
    replaced = {target for _, target in includes} - {
        t for include, t in includes if include.path not in headers
    }

    def is_converted(number: int) -> bool:
        seen = (project.units[n] for n in project.possible.sometimes[number])
        return not any(include.path.startswith(torch) for unit in seen for include in unit.facts.includes)

    return BitMap(
        n for n in named if n in replaced and not _is_needed(project.units[n], program) and is_converted(n)
    )


def _is_needed(header: Unit, program: Program) -> bool:
    project, rules, code = program.project, program.rules, header.facts.code
    libraries = (rules.libraries.of_header(include.path) for include in header.facts.includes)
    if (
        not code
        or len(project.possible.closure[header.number]) > 1
        or any(each and not each.core for each in libraries)
    ):
        return True
    offered = {*code.declared.split(SEPARATOR), *code.defined.split(SEPARATOR)}
    own = frozenset(
        name for name in offered if name.isidentifier() and not rules.patterns["in_hip_too"].fullmatch(name)
    )
    makers = frozenset(
        name for name in offered if rules.patterns["vector_maker"].match(name) and name[-1].isdigit()
    )
    others = project.possible.sometimes[header.number] - project.possible.closure[header.number]
    files = list(map(program.file, others & (program.holders(own) | program.words.with_any(makers))))
    return any(file.has(own) or _spreads_a_number(file, makers) for file in files)


def _spreads_a_number(file: CppFile, makers: frozenset[str]) -> bool:
    """As in `make_float3(0)`. HIP's takes one argument for each element."""
    return any(len(call.arguments) != int(call.name[-1]) for call in file.calls(makers))
