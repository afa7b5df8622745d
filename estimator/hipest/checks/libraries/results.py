"""Calls that HIP has too, and whose other result matters in some uses only."""

import re
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from hipest.checks.check import Hazard, check, one_for_each_statement
from hipest.checks.dialect.host_code import is_toolkit_call
from hipest.cpp.macros import as_written, expanded_calls, meanings, nodes_in
from hipest.cpp.program import CppFile
from hipest.cpp.semantics.flow import follow, initialised_by, parameters_for, reappearances, receiving_type
from hipest.cpp.semantics.meaning import callees, declarations, declared_type, returning_function, type_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import given_values, names_of_type, variable_of
from hipest.cpp.syntax.nodes import (
    Binary,
    Call,
    Cast,
    Conditional,
    Decl,
    FunctionDecl,
    Identifier,
    InitList,
    Jump,
    MacroDecl,
    Member,
    Node,
    Subscript,
    Unary,
)

_EXPONENT = re.compile(r"[\d.]+[eE][-+]?(\d{1,4})[fF]?")


class _Range(NamedTuple):
    """What a 32-bit value may be, if it is read as signed."""

    low: float
    high: float
    is_assumed: bool = False
    """A signed variable went into it, which was taken not to be negative."""
    earlier: tuple[Node, ...] = ()
    """Where it was read on the way, which a recursion leads back to."""


@check("result-sign", "possible-result-sign")
@one_for_each_statement
def result_signs(file: CppFile) -> Iterator[Hazard]:
    """A signed and an unsigned result have the same bits. They part where the top bit is given a meaning."""
    for call in filter(is_toolkit_call, expanded_calls(file, file.rules.words["other_signs"])):
        if found := list(_signed_uses(call, _range_of(call))):
            yield Hazard("result-sign" if any(found) else "possible-result-sign", call, call.name)


def _range_of(node: Node) -> _Range:
    node = meanings(node)[0]
    if isinstance(node, Call) and node.name in node.rules.words["other_signs"]:
        most = node.rules.data.syntax.constants.get(f"{node.name}() at most")
        return _Range(0, most) if most else _Range(-inf, inf)
    if (value := value_of(node)) is not None:
        return _Range(value, value)
    variable = variable_of(node)
    sources = [node, *(given_values(variable) if variable else ())]
    if any(isinstance(each, Unary | Binary) and each.sign == "-" for each in sources):
        return _Range(-inf, inf)
    return _Range(0, inf, not type_of(node).is_unsigned)


def _signed_uses(value: Node, span: _Range) -> Iterator[bool]:
    """For each use that the sign can change, whether a value that shows it is in sight."""
    user = (value := as_written(value)).parent
    variable, receiver = initialised_by(value), receiving_type(value)
    function = returning_function(user) if isinstance(user, Jump) else None
    if any(map(_is_deduced, filter(None, [variable, function, *parameters_for(value)]))):
        for read in (each for each in reappearances(value) if each not in span.earlier):
            yield from _signed_uses(read, span._replace(earlier=(*span.earlier, read)))
    elif receiver.bits and not (isinstance(user, Binary) and user.sign in ("/=", "%=")):
        if (receiver.is_floating or receiver.bits == 64) and (span.low < 0 or span.is_assumed):
            yield span.low < 0
    elif isinstance(user, Binary):
        yield from _in_operation(user, value, span)
    elif isinstance(user, Unary) and user.sign in ("-", "~"):
        yield from _signed_uses(user, span._replace(low=-span.high - 1, high=-span.low))
    elif isinstance(user, Conditional) and user.condition is not value:
        yield from _signed_uses(user, span)
    elif span.low < 0 and not value.is_statement:
        yield isinstance(user, Call) and user.name in user.rules.words["sign_readers"]


def _in_operation(user: Binary, value: Node, span: _Range) -> Iterator[bool]:
    sign, kind, other = user.sign.removesuffix("="), type_of(user.other(value)), _range_of(user.other(value))
    if sign in ("<<", ">>"):
        if user.left is value:
            yield from (
                [True] if sign == ">>" and span.low < 0 else _signed_uses(user, span._replace(high=inf))
            )
    elif kind.is_floating or kind.bits == 64 or kind.is_pointer or not sign:
        yield from [bool(kind.bits)] if span.low < 0 else []
    elif sign not in ("=", "!", "&&", "||") and not _is_unsigned_on_both(user.other(value)):
        low, is_assumed = min(span.low, other.low), span.is_assumed or other.is_assumed
        if sign in ("<", ">", "/", "%") and (low < 0 or is_assumed):
            yield low < 0 or (sign in "/%" and user.right is value and kind.is_signed)
        if sign not in ("<", ">") and not user.sign.endswith("="):
            left, right = (span, other) if user.left is value else (other, span)
            yield from _signed_uses(user, _Range(*_bounds(sign, left, right), is_assumed, span.earlier))


def _is_unsigned_on_both(node: Node) -> bool:
    variable = variable_of(node)
    source = variable.value if variable and variable.value and _is_deduced(variable) else node
    return type_of(node).name == "unsigned" and not any(nodes_in(source, node.rules.words["other_signs"]))


def _is_deduced(declared: Decl) -> bool:
    """Whether it takes the type of what it is given."""
    if isinstance(declared.parent, FunctionDecl) and declared_type(declared).parameter:
        return True
    return declared.written is not None and declared.written.built_in == ["auto"]


def _bounds(sign: str, left: _Range, right: _Range) -> tuple[float, float]:
    if sign in ("+", "-"):
        low, high = (right.low, right.high) if sign == "+" else (-right.high, -right.low)
        return left.low + low, left.high + high
    if min(left.low, right.low) < 0 and not (sign == "&" and max(left.low, right.low) >= 0):
        return -inf, inf
    return 0, left.high * right.high if sign == "*" and left.high and right.high else max(
        left.high, right.high
    )


@check("complex-range")
def complex_ranges(file: CppFile) -> Iterator[Hazard]:
    """A constant whose square does not fit reaches the call."""
    names = file.program.with_hip_names(file.rules.words["squaring_calls"])
    if not file.has(names):
        return
    exponents = {word: int(match[1]) for word in file.words if (match := _EXPONENT.fullmatch(word))}
    for least, is_single in ((20, True), (155, False)):
        constants = file.nodes({word for word, exponent in exponents.items() if exponent >= least})
        calls = dict.fromkeys(value.call for value in follow(constants, _keeps_size))
        for call in filter(None, calls):
            if call.name in names and call.name.endswith("f") == is_single:
                yield Hazard("complex-range", call, call.name)


def _keeps_size(value: Node) -> bool:
    if call := value.call:
        return call.name.startswith("make_") and not callees(call)
    return isinstance(value.parent, Unary | Binary) and value.parent.sign in ("-", "*")


@check("unclamped-cast")
def unclamped_casts(file: CppFile) -> Iterator[Hazard]:
    """On the device, the hardware clamps a conversion to 32 bits."""
    words = file.rules.words
    halves = file.program.with_hip_names(words["single_halves"])
    integers = file.find_any(words["unclamped_integers"]) if file.sees(halves) else []
    operands = {at + n for at in integers for n in (2, 3) if file.text[at + n - 1] in ("(", ")", "::")}
    names = names_of_type(file, halves) if operands else set()
    for at in sorted(at for at in operands if file.text[at] in names):
        value = file.node_at(at)
        while value and isinstance(value.parent, Subscript) and value.parent.array is value:
            value = value.parent
        if value and isinstance(value.parent, Cast | Call) and receiving_type(value).is_integer:
            kind = type_of(value)
            if kind.name in halves and not kind.is_pointer and not kind.declaration:
                yield Hazard("unclamped-cast", value, kind.name)


@check("raw-pair-part")
def raw_pair_parts(file: CppFile) -> Iterator[Hazard]:
    pairs = file.rules.words["raw_pairs"]
    for part in file.members(frozenset("xy")) if file.has(pairs) else ():
        kind = type_of(part.owner)
        if kind.name in pairs and not kind.declaration and not _is_used_as_raw_half(part):
            yield Hazard("raw-pair-part", part, kind.name)


def _is_used_as_raw_half(part: Member) -> bool:
    """As code for HIP does: it takes the part's own member, also by a macro, or keeps it in such a type."""
    users = meanings(part.call) if part.call else [part.parent]
    if any(isinstance(user, Member) and user.owner.words == part.words for user in users):
        return True
    is_in_braces = isinstance(part.parent, InitList)
    return not is_in_braces and receiving_type(part).name in part.rules.words["raw_halves"]


@check("ignored-bound")
def ignored_bounds(file: CppFile) -> Iterator[Hazard]:
    """CUB's shuffles up and down take the first and the last thread that may be read."""
    for name in file.nodes(file.rules.words["bounded_shuffles"]):
        if isinstance(name, Identifier) and name.arguments and name.called and not callees(name.called):
            bound, width = name.called.argument(2), name.arguments[0]
            edge = 0 if name.name.endswith("Up") else (value_of(width) or inf) - 1
            if bound and value_of(bound) != edge and bound.spelling != f"{width.spelling}-1":
                yield Hazard("ignored-bound", name.called, name.name)


@check("failing-call")
def failing_calls(file: CppFile) -> Iterator[Hazard]:
    """A hint that fails does harm only if its error is read."""
    words, named = file.rules.words, file.program.with_hip_names
    for call in expanded_calls(file, named(words["failing_calls"])):
        is_unread = as_written(call).is_statement or isinstance(call.parent, Cast)
        if not (is_unread and call.name in named(words["mere_hints"])) and not _is_replaced(call, file):
            yield Hazard("failing-call", call, call.name)


def _is_replaced(call: Call, file: CppFile) -> bool:
    """By a function of the project's, or by a macro that does more than rename it."""
    hip = file.rules.names[file.program.cuda_name(call.name)].hip
    macros = [each for each in declarations(call.callee) if isinstance(each, MacroDecl)]
    is_renamed = not macros or any(hip in macro.replacement for macro in macros)
    return bool(callees(call)) or hip in file.program.defined or not is_renamed
