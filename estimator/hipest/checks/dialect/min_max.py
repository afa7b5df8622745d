"""The global `min` and `max`. HIP has only `int` ones on the host, and makes a `double` of mixed integers."""

from collections.abc import Iterator

from hipest.checks.check import Hazard, check, is_gpu_source, one_for_each_statement
from hipest.checks.dialect.host_code import is_opened, is_toolkit_call, lacks_headers, runs_on_host, sees_std
from hipest.cpp.macros import as_written, expanded_calls, meanings
from hipest.cpp.program import CppFile, Program, once
from hipest.cpp.semantics.flow import follow, initialised_by, receiving_type
from hipest.cpp.semantics.functions import template_arguments
from hipest.cpp.semantics.meaning import is_type, named_type, type_of
from hipest.cpp.semantics.spaces import side_of
from hipest.cpp.semantics.type import UNKNOWN, Type, common
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import only_value, variable_of
from hipest.cpp.syntax.nodes import (
    Binary,
    Call,
    Cast,
    Constant,
    Identifier,
    If,
    InitList,
    Node,
    Subscript,
    Unary,
    VarDecl,
    remembered,
)

_FOR_INTEGERS = frozenset(["%", "<<", ">>", "&", "|", "^", "%=", "<<=", ">>=", "&=", "|=", "^="])


@check("host-min-max", "possible-host-min-max")
@one_for_each_statement
def host_min_max(file: CppFile) -> Iterator[Hazard]:
    if not is_gpu_source(file):
        return
    for call in expanded_calls(file, file.rules.words["min_max"]):
        if not _is_plain(call) or side_of(call) not in ("host", "both") or (is_sure := _is_cut(call)) is None:
            continue
        left, right = map(_type, call.arguments)
        is_std = (not left or not right or left.name == right.name) and sees_std(call.callee)
        if not is_std and (is_sure or side_of(call) == "host") and is_toolkit_call(call):
            is_sure = is_sure and not lacks_headers(file) and runs_on_host(call)
            yield Hazard("host-min-max" if is_sure else "possible-host-min-max", call, call.name)


@check("pytorch-host-min-max", "pytorch-possible-min-max", "pytorch-constant-min-max")
@one_for_each_statement
def converted_min_max(file: CppFile) -> Iterator[Hazard]:
    """PyTorch's converter makes `::min(` of `std::min(`."""
    if file.unit.extension not in file.rules.words["pytorch_math_endings"] or not _uses_torch(file.program):
        return
    for name in file.nodes(file.rules.words["min_max"]):
        if (
            isinstance(name, Identifier)
            and name.spelling.lstrip(":") == f"std::{name.name}"
            and (call := name.called)
        ):
            if len(call.arguments) != 2 or _must_be_constant(call):
                yield Hazard("pytorch-constant-min-max", call, name.qualified)
            elif _is_cut(call) and runs_on_host(call) and not is_opened(file, name.qualified):
                is_floating = any(_type(argument).is_floating for argument in call.arguments)
                yield Hazard(f"pytorch-{'host' if is_floating else 'possible'}-min-max", call, name.qualified)


@once
def _uses_torch(program: Program) -> bool:
    includes = (include for unit in program.project.units for include in unit.facts.includes)
    return any(
        include.path.startswith(tuple(program.rules.data.pytorch.torch_headers)) for include in includes
    )


def _must_be_constant(call: Call) -> bool:
    for around in call.ancestors():
        if isinstance(around, VarDecl):
            return around.says("constexpr") or any(bound and bound.holds(call) for bound in around.bounds)
        if isinstance(around, Identifier) or around.is_statement:
            return isinstance(around, Identifier)
    return False


def _is_min_or_max(call: Call) -> bool:
    return call.name in call.rules.words["min_max"] and len(call.arguments) == 2


def _is_plain(node: Node) -> bool:
    """A call of the global `min` or `max` on two values."""
    if not isinstance(node, Call) or not isinstance(name := node.callee, Identifier):
        return False
    return _is_min_or_max(node) and not name.scope and name.arguments is None


@remembered(UNKNOWN)
def _type(node: Node) -> Type:
    """As CUDA has it, through nested calls."""
    if isinstance(node, Call) and _is_min_or_max(node) and not type_of(node):
        return common(*map(_type, node.arguments)) if isinstance(node.callee, Identifier) else UNKNOWN
    return _widest(node) if type_of(node).is_dependent else type_of(node)


@remembered(UNKNOWN)
def _widest(node: Node) -> Type:
    """Of the types that a template's users give a value or type, the one that loses most as an `int`."""
    kind = named_type(node) if is_type(node) else type_of(node)
    if not kind.is_dependent:
        return Type(kind.name)
    parts = node.parts if isinstance(node, Binary | Unary) else ()
    found = map(_widest, template_arguments(kind.parameter) if kind.parameter else parts)
    return max(found, key=lambda each: (each.is_floating, each.bits or 0), default=UNKNOWN)


def _is_cut(call: Call) -> bool | None:
    """Whether an argument loses by becoming an `int`: surely, perhaps (False) or not (None)."""
    receiver, losses = receiving_type(as_written(call)), list[bool]()
    for argument in call.arguments:
        kind = _type(argument)
        if kind.is_floating and not receiver.is_integer:
            losses.append(not _is_whole(argument))
        elif not kind and type_of(argument).is_dependent and side_of(call) == "host":
            losses.append(False)
        elif kind.is_integer and (kind.bits == 64 or kind.name == "unsigned") and not _fits_int(argument):
            losses.append(kind.bits == 64 and not _ends_in_32_bits(as_written(call)))
    return max(losses, default=None)


def _ends_in_32_bits(result: Node) -> bool:
    """Then CUDA cuts the result too, and only an operand that is not chosen can differ."""
    receiver, user = receiving_type(result), result.parent
    extents = result.rules.words["extent_types"]
    is_extent = receiver.name in extents or (
        isinstance(user, Call | InitList | VarDecl) and user.words[0] in extents
    )
    return is_extent or (receiver.is_integer and receiver.bits != 64)


def _is_whole(node: Node) -> bool:
    """A constant such as `1.0f`, or an integer after a cast."""
    match meanings(node)[0]:
        case Constant(word):
            return not word.rstrip("fFlL").partition(".")[2].strip("0") and "e-" not in word.lower()
        case Unary("-", operand):
            return _is_whole(operand)
        case Cast(_, operand):
            return type_of(operand).is_integer
    return False


@remembered(False)
def _fits_int(node: Node) -> bool:
    """A small constant, or an `int` that was only widened."""
    if (value := value_of(node)) is not None:
        return -(2**31) <= value < 2**31
    if type_of(node).is_signed and type_of(node).bits != 64:
        return True
    is_cast = isinstance(node, Cast) or (isinstance(node, Call) and is_type(node.callee))
    variable = variable_of(node)
    source = node.parts[-1] if is_cast else only_value(variable) if variable else None
    return source is not None and _fits_int(source)


@check("mixed-min-max")
@one_for_each_statement
def mixed_min_max(file: CppFile) -> Iterator[Hazard]:
    if not is_gpu_source(file):
        return
    for call in expanded_calls(file, file.rules.words["min_max"]):
        is_double = side_of(call) in ("device", "both") and _is_double(call) and is_toolkit_call(call)
        if is_double and any(map(_needs_integer, follow([call], _keeps_type, _is_converted))):
            yield Hazard("mixed-min-max", call, call.name)


def _is_double(node: Node) -> bool:
    if not isinstance(node, Call) or not _is_plain(node):
        return False
    left, right = map(_type, node.arguments)
    is_mixed = left.name != right.name or any(map(_is_double, node.arguments))
    return (
        left.is_integer
        and right.is_integer
        and is_mixed
        and node.rules.words["wave_size"].isdisjoint(node.words)
    )


def _keeps_type(value: Node) -> bool:
    user = value.parent
    return (
        isinstance(user, Binary)
        and user.sign in ("+", "-", "*")
        and not type_of(user.other(value)).is_floating
    )


def _is_converted(value: Node) -> bool:
    variable = initialised_by(value)
    is_deduced = variable and variable.written and variable.written.built_in == ["auto"]
    return not is_deduced and not _keeps_type(value)


def _needs_integer(value: Node) -> bool:
    """A division compiles, but no longer rounds down."""
    match user := value.parent:
        case Subscript(array, index):
            return index is value and type_of(array).is_pointer
        case Binary("+" | "-" | "+=" | "-="):
            return type_of(user.other(value)).is_pointer
        case Binary("/"):
            return type_of(user.other(value)).is_integer and not receiving_type(user).is_integer
        case Binary(sign):
            return sign in _FOR_INTEGERS and bool(_type(user.other(value)).bits)
        case If("switch"):
            return True
    return isinstance(user, InitList) and user.has_braces and receiving_type(value).is_integer
