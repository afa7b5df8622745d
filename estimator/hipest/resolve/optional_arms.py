"""Whether a host function can do without the statements in an arm of an `#if`."""

from hipest.cpp.arm import Arm
from hipest.cpp.semantics.types import type_of
from hipest.cpp.semantics.variables import changes, uses, variable_of
from hipest.cpp.syntax.nodes import ASSIGNMENTS, Binary, Call, Constant, Identifier, Subscript, Unary, VarDecl


def only_asks(arm: Arm) -> bool:
    """They ask, tune or print, and nothing after them counts on an answer."""
    return (
        "return" not in arm.words
        and not (arm.own.launches or arm.macros)
        and all(map(_is_optional, arm.calls))
        and not any(_is_needed_store(node, arm) for node in arm.nodes() if isinstance(node, Identifier))
    )


def _is_optional(call: Call) -> bool:
    patterns = call.file.rules.patterns
    return bool(patterns["optional_call"].fullmatch(call.name)) or (
        bool(patterns["result_check"].fullmatch(call.name)) and _takes_a_result(call)
    )


def _takes_a_result(call: Call) -> bool:
    """Unlike a function that works on data, and has such a name by chance."""
    first = call.argument(0)
    return first is None or isinstance(first, Call | Constant | Binary) or not type_of(first).is_pointer


def _is_needed_store(name: Identifier, arm: Arm) -> bool:
    """Into memory, or into a variable that has no value without it."""
    variable, user = variable_of(name), name.parent
    if not variable or arm.holds(variable) or user is None:
        return False
    if isinstance(user, Subscript | Unary) and user.parts[0] is name:
        store = user.parent
        if isinstance(store, Binary) and store.sign in ASSIGNMENTS and store.left is user:
            return True
    return user in changes(variable) and _has_no_default(variable, arm)


def _has_no_default(variable: VarDecl, arm: Arm) -> bool:
    if variable.value is not None or not all(map(arm.holds, changes(variable))):
        return False
    return variable.is_reference or any(uses(variable, arm.tokens.stop))
