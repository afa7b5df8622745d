"""Rules about how a name is used: HIP has it, but not for these arguments or this operation.

The fault is in HIP's declarations, so it holds under the HIP name too.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from hipest.checks.check import Hazard, check
from hipest.cpp.macros import expanded_calls, meanings
from hipest.cpp.program import CppFile, Program, file_of, once
from hipest.cpp.semantics.meaning import declared_type, type_of
from hipest.cpp.semantics.spaces import side_of
from hipest.cpp.semantics.type import Type
from hipest.cpp.semantics.variables import given_values, is_parameter, names_of_type, variable_of
from hipest.cpp.syntax.nodes import Binary, Call, Cast, Decl, DeclGroup, Identifier, Member, Node, VarDecl
from hipest.rules.schema import Argument, Rule, Usage

_TOKENS_IN_A_PATTERN = 3
_COMMUTATIVE = ("+", "|", "^")
"""A rule about what follows a variable holds for these on its left too."""


def _names(program: Program, rule: Rule) -> frozenset[str]:
    is_converters = rule.id in program.rules.words["converter_faults"]
    return frozenset(rule.names) if is_converters else program.with_hip_names(rule.names)


@once
def _argument_rules(program: Program) -> tuple[frozenset[str], dict[str, list[Rule]]]:
    by_name = defaultdict(list)
    for rule in program.rules.argument_rules:
        for name in _names(program, rule):
            by_name[name].append(rule)
    return frozenset(by_name), by_name


@check()
def argument_rules(file: CppFile) -> Iterator[Hazard]:
    names, by_name = _argument_rules(file.program)
    for call in expanded_calls(file, names):
        for rule in by_name[call.name]:
            is_textual = rule.id in file.rules.words["converter_faults"]  # a converter sees what is written
            if (
                rule.argument
                and (call.run is file or not is_textual)
                and _passes(call, rule.argument, is_textual)
            ):
                yield Hazard(rule.id, call, call.name)
                if rule.id in file.rules.words["faulty_values"]:
                    # Where a variable is passed, the edit is not in the call.
                    for value in _values_held(call.arguments[rule.argument.index]):
                        yield Hazard("refused-value", value, call.name)


def _values_held(argument: Node) -> list[Node]:
    variable = variable_of(argument)
    return given_values(variable) if variable and not is_parameter(variable) else []


def _passes(call: Call, test: Argument, is_textual: bool) -> bool:
    argument = call.argument(test.index)
    if argument is None or "__VA_ARGS__" in call.arguments[-1].words:
        return False
    if test.fewer_than and len(call.arguments) >= test.fewer_than:
        return False
    if test.except_side and side_of(call) == test.except_side:
        return False
    texts = [] if not test.text else [argument.spelling] if is_textual else _texts(argument)
    if not all(re.fullmatch(test.text or "", text) for text in texts):
        return False
    if test.type and not _matches(test.type, type_of(argument), file_of(call)):
        return False
    return not (test.unless_type and _matches(test.unless_type, type_of(argument), file_of(call)))


def _texts(argument: Node) -> list[str]:
    """In CUDA's spelling. A macro or variable is replaced by what it stands for."""
    found = [argument]
    if isinstance(argument, Identifier):
        found = [meant for each in _values_held(argument) or found for meant in meanings(each)]
    return ["".join(map(file_of(argument).program.cuda_name, each.words)) for each in found]


def _matches(pattern: str, found: Type, file: CppFile) -> bool:
    """A class of the project's is not the library's type of the same name."""
    if found.declaration:
        return re.fullmatch(pattern, f"{found.declaration.key} {found.name}") is not None
    names = [found.name, file.program.cuda_name(found.name), *found.aliases[-1:]] if found else []
    return any(re.fullmatch(pattern, name) for name in names)


@once
def _usage_rules(program: Program) -> list[tuple[Rule, Usage, frozenset[str]]]:
    return [(rule, rule.usage, _names(program, rule)) for rule in program.rules.usage_rules if rule.usage]


@check()
def usage_rules(file: CppFile) -> Iterator[Hazard]:
    for rule, usage, types in _usage_rules(file.program):
        if not file.sees(types):
            continue
        if usage.before is not None:
            found = _written_after(file, usage.before, types)
        else:
            found = _used(file, usage, types)
        yield from (Hazard(rule.id, node, name) for node, name in found)


def _written_after(file: CppFile, word: str, types: frozenset[str]) -> Iterator[tuple[Node, str]]:
    for at in sorted(at for name in file.among(types) for at in file.find(word, name)):
        name = file.node_at(at + 1)
        if (
            isinstance(name, Identifier)
            and not name.scope
            and not _following(file, at + 1).startswith((";", "{"))
        ):
            yield name, name.name


def _used(file: CppFile, usage: Usage, types: frozenset[str]) -> Iterator[tuple[Node, str]]:
    """The variables of these types that the rule's tokens follow."""
    pattern, names = re.compile(usage.after), names_of_type(file, types)
    if names and not usage.declared:
        names |= _copies(file, names)
    signs = [sign for sign in _COMMUTATIVE if pattern.match(f"{sign} x ;")]
    for at in file.find_any(names):
        # The value may also be an element of the variable, or the result of a function.
        is_applied = not usage.declared and file.text[at + 1] in ("(", "[")
        is_followed = pattern.match(_following(file, file.skip(at + 1) - 1 if is_applied else at))
        node = file.node_at(at) if is_followed or signs else None
        if node and is_applied and not isinstance(node, Decl):
            node = node.parent
        if node is None or not (is_followed or _is_right_of(node, signs)):
            continue
        if isinstance(node, VarDecl) and usage.declared:
            found = declared_type(node)
        elif not (isinstance(node, Decl) or usage.declared or isinstance(node.parent, Cast)):
            found = type_of(node)
        else:
            continue
        if not found.declaration and not (found.pointers if usage.declared else found.is_pointer):
            yield from [(node, name) for name in (*found.aliases, found.name) if name in types][:1]


def _following(file: CppFile, at: int) -> str:
    """The tokens after one, as the rule files give them."""
    return " ".join(file.text[at + 1 : at + 1 + _TOKENS_IN_A_PATTERN])


def _is_right_of(operand: Node, signs: list[str]) -> bool:
    user = operand.parent
    return isinstance(user, Binary) and user.sign in signs and user.right is operand


def _copies(file: CppFile, names: set[str]) -> set[str]:
    """The names that `auto` gives to these variables or fields."""
    groups = (written.parent for written in file.nodes({"auto"}))
    declared = (each for group in groups if isinstance(group, DeclGroup) for each in group.declared)
    return {
        each.name
        for each in declared
        if isinstance(each, VarDecl)
        and isinstance(each.value, Identifier | Member | Call)
        and each.value.name in names
    }
