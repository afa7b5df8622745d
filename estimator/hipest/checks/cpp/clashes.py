"""The project's own definitions of what HIP already defines."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.cpp.file import CppFile
from hipest.cpp.program import Program
from hipest.cpp.scans import may_join_vectors
from hipest.cpp.semantics.functions import space_of
from hipest.cpp.semantics.lookup import namespace_of, owner_of
from hipest.cpp.semantics.type import UNKNOWN, Type
from hipest.cpp.semantics.types import declared_type, type_of
from hipest.cpp.syntax.nodes import Binary, FunctionDecl, Node


def _free_function(node: Node) -> FunctionDecl | None:
    if isinstance(node, FunctionDecl) and node.template is None and not node.qualifier:
        return None if owner_of(node) or node.first >= node.file.code.code_end else node
    return None


def _shown(kind: Type, file: CppFile) -> str:
    """A library's type by the name that the source gives it."""
    return next((name for name in kind.aliases if name in file.rules.data.syntax.typedefs), kind.name)


@check("operator-clash", "possible-operator-clash", "redefinition")
def operator_clashes(file: CppFile) -> Iterator[Hazard]:
    """Clang prefers a device-only or host-only operator to HIP's, so only those for both sides clash.

    A prototype clashes as its definition does, and needs the same change.
    """
    patterns, signs = file.rules.patterns, file.rules.words["clashing_operators"]
    wanted = "" if file.has(file.rules.words["half_types"]) else r"(\*|/|[-+*/]=) \("
    for function in filter(None, map(_free_function, file.nodes(frozenset(["operator"]), before=wanted))):
        operands = [declared_type(parameter) for parameter in function.parameters]
        if len(operands) != 2 or operands[0].name != operands[1].name or operands[0].declaration:
            continue
        sign, name = function.name.removeprefix("operator"), _shown(operands[0], file)
        symbol = f"{function.name}({name}, {name})"
        if name in file.rules.words["half_types"]:
            yield Hazard("redefinition", function, symbol)
        elif (
            sign in signs
            and patterns["vector_type"].fullmatch(name)
            and space_of(function) in ("both", "unknown")
        ):
            yield Hazard(
                "operator-clash" if _is_used(file, sign, name) else "possible-operator-clash",
                function,
                symbol,
            )


def _is_used(home: CppFile, sign: str, vector: str) -> bool:
    """Whether a file that sees the operator applies it to two such vectors."""
    program = home.program
    users = program.words[vector] & program.words[sign] & program.project.possible.sometimes[home.unit.number]
    return any(_applies(program.file(number), sign, vector) for number in users)


def _applies(file: CppFile, sign: str, vector: str) -> bool:
    """A field or an alias may carry the type into any function."""
    naming = {file.body_number(at) for at in file.find(vector)}
    for at in file.find(sign):
        number = file.body_number(at)
        if number >= 0 and (-1 in naming or number in naming) and may_join_vectors(file, at, vector):
            node = file.node_at(at)
            kinds = map(type_of, node.parts) if isinstance(node, Binary) else [UNKNOWN]
            if all(kind.name == vector and not kind.is_pointer for kind in kinds):
                return True
    return False


@once
def _reserved(program: Program) -> tuple[frozenset[str], dict[str, str]]:
    rules = program.rules
    return frozenset(rules.reserved), {text: rule.id for rule in rules.data.rule for text in rule.definitions}


@check()
def redefinitions(file: CppFile) -> Iterator[Hazard]:
    names, rule_of = _reserved(file.program)
    for function in filter(None, map(_free_function, file.functions_named(names))):
        kinds = [declared_type(parameter) for parameter in function.parameters]
        if not function.body or namespace_of(function) or any(kind.declaration for kind in kinds):
            continue
        for spelt in ([kind.name for kind in kinds], [_shown(kind, file) for kind in kinds]):
            parameters = (name + "*" * kind.pointers for name, kind in zip(spelt, kinds, strict=True))
            if (signature := f"{function.name}({', '.join(parameters)})") in rule_of:
                yield Hazard(rule_of[signature], function, signature)
                break
