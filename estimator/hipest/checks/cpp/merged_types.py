"""Two library types that are one under HIP, so that what is defined for each is defined twice."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.checks.cpp.prototypes import compile_together, signature
from hipest.cpp.file import CppFile
from hipest.cpp.program import Program
from hipest.cpp.semantics.lookup import namespace_of, owner_of
from hipest.cpp.semantics.types import named_type
from hipest.cpp.syntax.nodes import Block, ClassDecl, Decl, FunctionDecl


@check("merged-types")
def merged_types(file: CppFile) -> Iterator[Hazard]:
    return iter(_redefinitions(file.program).get(file.unit.number, ()))


@once
def _redefinitions(program: Program) -> dict[int, list[Hazard]]:
    rules, found = program.rules, dict[int, list[Hazard]]()
    merged = dict.fromkeys(rules.words["untyped_handles"], "void*")
    merged |= {name: rules.names[name].hip for name in rules.words["twinned_types"]}
    used = [hip for name, hip in merged.items() if name in program.words]
    merged = {name: hip for name, hip in merged.items() if used.count(hip) > 1}
    spellings = frozenset(merged) | program.aliases_of(frozenset(merged))
    earlier: dict[tuple[object, ...], list[tuple[Decl, list[str]]]] = {}
    closure = program.project.possible.closure
    for file in map(program.file, sorted(program.words.with_any(spellings), key=lambda n: len(closure[n]))):
        for definition, names in _definitions_for(file, spellings).items():
            twins = earlier.setdefault(_identity(definition, merged), [])
            together = (others for twin, others in twins if compile_together(definition, twin))
            pairs = (pair for others in together for pair in zip(names, others, strict=False))
            if symbol := next((f"{name} and {other}" for name, other in pairs if name != other), None):
                found.setdefault(file.unit.number, []).append(Hazard("merged-types", definition, symbol))
            twins.append((definition, names))
    return found


def _definitions_for(file: CppFile, types: frozenset[str]) -> dict[Decl, list[str]]:
    """The functions and specialisations whose heads name some of the types, each with those names."""
    found: dict[Decl, list[str]] = {}
    for at in file.find_any(types):
        if _may_be_in_a_head(file.text, at) and file.is_live(at) and (node := file.node_at(at)):
            around = next((e for e in node.ancestors() if isinstance(e, FunctionDecl | ClassDecl)), None)
            is_overloaded = around and (around.specialised or isinstance(around, FunctionDecl))
            if around and is_overloaded and around.body and at < around.body.first:
                found.setdefault(around, []).append(named_type(node).name or file.text[at])
    return found


def _may_be_in_a_head(text: list[str], at: int) -> bool:
    """It stands as a parameter would, and a body opens before the statement ends."""
    return text[at - 1] in ("(", ",", "<", "const") and "{" in text[at : text.index(";", at)]


def _identity(definition: Decl, merged: dict[str, str]) -> tuple[object, ...]:
    owner = owner_of(definition)
    arguments = [merged.get(word, word) for each in definition.specialised or () for word in each.words]
    parts = signature(definition, merged) if isinstance(definition, FunctionDecl) else (definition.name,)
    scope = (owner.file.unit.number, owner.at) if owner else namespace_of(definition)
    return (scope, definition.qualifier and definition.qualifier.spelling, *arguments, *parts)


@check("merged-cases")
def merged_cases(file: CppFile) -> Iterator[Hazard]:
    """Two constants that get one HIP name, as labels of one `switch`."""
    names = file.rules.names
    for label in file.nodes(file.rules.words["merged_constants"], after="case"):
        block = label.enclosing(Block)
        labels = (file.text[at + 1] for at in file.find("case") if block and block.first <= at < block.stop)
        hip = names[label.spelling].hip
        for twin in (each for each in labels if each != label.spelling and each in names):
            if names[twin].hip == hip:
                yield Hazard("merged-cases", label, f"{label.spelling} and {twin}")
