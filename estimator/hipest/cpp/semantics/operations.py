"""The type of each kind of expression. `types.type_of` chooses among these."""

from __future__ import annotations

import re

from hipest.cpp.semantics import functions, lookup, types
from hipest.cpp.semantics.type import BOOL, DEPENDENT, UNKNOWN, Type, common
from hipest.cpp.syntax import nodes
from hipest.cpp.syntax.nodes import FunctionDecl, Node, VarDecl

_TESTS = frozenset([*nodes.COMPARISONS, "&&", "||", "and", "or"])
_LIKE_ARGUMENT = re.compile(r"argument (\d)")


def of_name(name: nodes.Identifier) -> Type:
    if name.name == "this" and (function := name.enclosing(FunctionDecl)):
        return types.declared_type(owner).pointer_to(1) if (owner := lookup.owner_of(function)) else UNKNOWN
    if declared := lookup.declarations(name):
        found = types.agreed(
            types.declared_type(each) if isinstance(each, VarDecl) else UNKNOWN for each in declared
        )
        return types.bound(found, types.named_type(name.scope)) if name.scope else found
    if name.scope:
        return DEPENDENT if types.named_type(name.scope).is_dependent else UNKNOWN
    return Type(name.file.rules.data.syntax.results.get(name.name, ""))


def of_member(member: nodes.Member) -> Type:
    owner = types.type_of(member.owner)
    if declared := lookup.declarations(member):
        return types.bound(
            types.agreed(types.declared_type(d) if isinstance(d, VarDecl) else UNKNOWN for d in declared),
            owner,
        )
    if owner.is_dependent or owner.declaration:
        return DEPENDENT if owner.is_dependent else UNKNOWN
    results = member.file.rules.data.syntax.results
    is_part = member.name in ("x", "y", "z", "w")
    key = f"{owner.name.rstrip('1234')}.x" if is_part else f"{owner.name}.{member.name}"
    return Type(results.get(key, ""))


def of_call(call: nodes.Call) -> Type:
    callee = call.callee
    if types.is_type(callee):
        return types.named_type(callee)
    if found := functions.callees(call):
        result = types.agreed(map(types.declared_type, found))
        if isinstance(callee, nodes.Member):
            result = types.bound(result, types.type_of(callee.owner))
        elif isinstance(callee, nodes.Identifier) and callee.scope:
            result = types.bound(result, types.named_type(callee.scope))
        given = tuple(getattr(callee, "arguments", None) or ())
        result = types.bound(result, Type("", arguments=given), found[0])
        is_own = result.parameter is not None and result.parameter in (found[0].template or ())
        return _from_arguments(result, found[0], call) if is_own else result
    if isinstance(callee, nodes.Member):
        is_pointer = call.name in call.file.rules.words["pointer_getters"] and callee.arguments
        if is_pointer and callee.arguments:
            return types.named_type(callee.arguments[0]).pointer_to(1)
        return Type(
            call.file.rules.data.syntax.results.get(f"{types.type_of(callee.owner).name}.{call.name}()", "")
        )
    return _of_library_call(call, callee) if isinstance(callee, nodes.Identifier) else UNKNOWN


def _from_arguments(result: Type, function: FunctionDecl, call: nodes.Call) -> Type:
    for parameter, argument in zip(function.parameters, call.arguments, strict=False):
        wanted = types.declared_type(parameter)
        if wanted.parameter is result.parameter and wanted.pointers == result.pointers:
            return types.type_of(argument).decayed()
    return UNKNOWN


def _of_library_call(call: nodes.Call, callee: nodes.Identifier) -> Type:
    rules, scope = call.file.rules, callee.scope
    if scope and scope.name == "numeric_limits" and scope.arguments:
        return types.named_type(scope.arguments[0])
    if lookup.declarations(callee) or (scope and scope.name != "std"):
        return UNKNOWN
    if rules.patterns["vector_type"].fullmatch(vector := callee.name.removeprefix("make_")):
        return Type(vector)
    result = rules.data.syntax.results.get(f"{callee.name}()", "")
    if like := _LIKE_ARGUMENT.fullmatch(result):
        argument = call.argument(int(like[1]))
        return types.type_of(argument) if argument else UNKNOWN
    return Type(result)


def element(container: Type) -> Type:
    if container.is_pointer:
        return container.pointee()
    if container.name in ("std::vector", "std::array") and container.arguments:
        return types.named_type(container.arguments[0])
    return DEPENDENT if container.is_dependent else UNKNOWN


def of_unary(sign: str, operand: Node) -> Type:
    if sign in ("!", "not"):
        return BOOL
    if sign in ("sizeof", "alignof"):
        return Type("unsigned long", aliases=("size_t",))
    found = types.type_of(operand)
    if sign in ("-", "+", "~"):
        return common(found, found)
    return {"*": element(found), "&": found.pointer_to(1), "++": found, "--": found}.get(sign, UNKNOWN)


def of_binary(sign: str, left: Node, right: Node) -> Type:
    if sign in _TESTS:
        return BOOL
    if sign == ",":
        return types.type_of(right)
    first = types.type_of(left)
    if sign in nodes.ASSIGNMENTS:
        return first
    if sign in ("<<", ">>"):
        return common(first, first) if first.is_integer else UNKNOWN
    if sign == "+" and first.is_pointer:
        return first.decayed()
    second = types.type_of(right)
    if sign == "+" and second.is_pointer:
        return second.decayed()
    if sign == "-" and first.is_pointer:
        return Type("long") if second.is_pointer else first.decayed() if second.is_integer else UNKNOWN
    is_vector = left.file.rules.patterns["vector_type"].fullmatch
    return next((each for each in (first, second) if is_vector(each.name)), None) or common(first, second)
