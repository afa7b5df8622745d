"""Code that is not C++, of which nvcc at most warns and which clang refuses.

Each check starts from a few tokens that stand side by side, so that little is parsed for it.
"""

from collections.abc import Iterator
from functools import partial

from hipest.checks.check import Hazard, check, is_gpu_source
from hipest.cpp.macros import branch_of, nodes_in
from hipest.cpp.outline import function_names, functions_where
from hipest.cpp.program import CppFile, file_of, global_calls
from hipest.cpp.semantics.flow import initialised_by
from hipest.cpp.semantics.functions import signature
from hipest.cpp.semantics.meaning import callees, declared_type, is_type, named_type, owner_of, type_of
from hipest.cpp.semantics.spaces import device_functions_with, space_at
from hipest.cpp.semantics.type import UNKNOWN
from hipest.cpp.semantics.variables import changes, is_global_name, varies
from hipest.cpp.syntax.nodes import (
    Binary,
    Block,
    Call,
    Cast,
    DeclGroup,
    FunctionDecl,
    Identifier,
    InitList,
    Jump,
    Lambda,
    Node,
    TypeName,
    Unary,
    VarDecl,
)

_STEPS = frozenset(["+", "-", "+=", "-=", "++", "--"])
_ORDERS = frozenset(["<", "<=", ">", ">="])
_CASE = frozenset(["case"])
_AFTER_DECLARATOR = frozenset(",);=")
_AFTER_OWNER = frozenset(["[", "->", ".", "("])


@check("void-pointer-arithmetic", "pointer-cut", "pointer-against-number")
def pointers(file: CppFile) -> Iterator[Hazard]:
    if not is_gpu_source(file):
        return
    text, cuts = file.text, file.rules.words["narrow_integer_ends"]
    found = [at + 3 for at in file.find("void", "*", ")") if text[at + 4] in _STEPS or text[at + 3] == "("]
    untyped, typed = set[str](), set[str]()
    for star in file.find("*"):
        at = star + 1 + (text[star + 1] in file.rules.words["pointer_qualifiers"])
        if text[at + 1] in _AFTER_DECLARATOR and text[at].isidentifier():
            (untyped if text[star - 1] == "void" else typed).add(text[at])
    for at in file.find_any(typed | untyped):
        before, after = text[at - 1], text[at + 1]
        if after not in _AFTER_OWNER and (
            (text[at] in untyped and (before in _STEPS or after in _STEPS))
            or (before in ("(", ")") and not cuts.isdisjoint(text[at - 3 : at - 1]))
            or text[at + 2] in (("0",) if after in _ORDERS else ("'\\0'",))
        ):
            found.append(at)
    for node in filter(None, map(file.node_at, found)):
        yield from _misused_pointer(node)
        if isinstance(node.parent, Cast):
            yield from _misused_pointer(node.parent)


def _misused_pointer(value: Node) -> Iterator[Hazard]:
    kind, user = type_of(value), value.parent
    if not (kind.is_pointer and user):
        return
    if isinstance(user, Binary | Unary) and user.sign in _STEPS:
        if (kind.name, kind.pointers, kind.bounds) == ("void", 1, ()):
            yield Hazard("void-pointer-arithmetic", user, value.spelling)
    elif isinstance(user, Binary) and user.right is not value:
        if user.right.spelling == ("0" if user.sign in _ORDERS else "'\\0'") and user.sign != "=":
            yield Hazard("pointer-against-number", user, value.spelling)
    elif isinstance(user, Cast) or (isinstance(user, Call) and is_type(user.callee)):
        to = named_type(user.to if isinstance(user, Cast) else user.callee)
        if to.is_integer and to.name != "bool" and to.bits != 64:
            yield Hazard("pointer-cut", user, value.spelling)


@check("misplaced-restrict")
def restricts(file: CppFile) -> Iterator[Hazard]:
    if not is_gpu_source(file):
        return
    for at in file.find_any(file.rules.words["restrict"]):
        if file.text[at - 1] != "*" and "*" in file.text[at + 1 : at + 3]:
            kind = named_type(written) if isinstance(written := file.node_at(at), TypeName) else UNKNOWN
            if kind.bits or kind.parameter:
                yield Hazard("misplaced-restrict", file.place(at), file.text[at])


@check("bare-return", "case-past-initialiser")
def jumps(file: CppFile) -> Iterator[Hazard]:
    """The host's compiler refuses these too, so they are found only in device code."""
    if not is_gpu_source(file):
        return
    for at in file.find("return", ";"):
        function = file.function_at(at)
        result = declared_type(function) if isinstance(function, FunctionDecl) else None
        if result and (result.bits or result.pointers) and isinstance(jump := file.node_at(at), Jump):
            is_own = jump.enclosing(FunctionDecl) is function and not jump.enclosing(Lambda)
            if is_own and function and branch_of(jump) == branch_of(function) and space_at(jump) == "device":
                yield Hazard("bare-return", jump, function.name)
    labels = (label for function in device_functions_with(file, _CASE) for label in nodes_in(function, _CASE))
    for block in dict.fromkeys(label.parent for label in labels if isinstance(label, Jump)):
        if isinstance(block, Block):
            yield from _passed_initialisers(block)


def _passed_initialisers(block: Block) -> Iterator[Hazard]:
    statements = block.children()
    last = [each for each in statements if each.run.text[each.first] in ("case", "default")][-1]
    for group in (each for each in statements if isinstance(each, DeclGroup) and each.first < last.first):
        for variable in (each for each in group.declared if isinstance(each, VarDecl) and each.value):
            if not variable.says("static") and branch_of(variable) == branch_of(last):
                yield Hazard("case-past-initialiser", variable, variable.name)


@check("macro-as-suffix")
def suffixes(file: CppFile) -> Iterator[Hazard]:
    if is_gpu_source(file):
        for at in file.find_any({word for word in file.words if word.endswith('"')}):
            name = file.text[at + 1]
            if name.isidentifier() and name[0].isupper() and file.are_joined(at, at + 2):
                yield Hazard("macro-as-suffix", file.place(at + 1), name)


@check("address-of-temporary")
def temporaries(file: CppFile) -> Iterator[Hazard]:
    if not is_gpu_source(file):
        return
    text = file.text
    for at in (at for at in file.find("&") if text[at + 2] == "(" and text[at - 1] in ("(", ",", "=")):
        node = file.node_at(at)
        if isinstance(node, Unary) and isinstance(call := node.operand, Call) and _gives_a_value(call):
            yield Hazard("address-of-temporary", node, call.name)


def _gives_a_value(call: Call) -> bool:
    if not isinstance(call.callee, Identifier) or call.name in file_of(call).program.defined:
        return False
    if is_type(call.callee):
        return True
    if functions := callees(call):
        return all(declared_type(f).declaration and not (f.is_reference or f.pointers) for f in functions)
    return bool(call.rules.patterns["vector_maker"].fullmatch(call.name))


@check("initialised-run-time-array", "extern-shared-shape", "launch-with-braces")
def shapes(file: CppFile) -> Iterator[Hazard]:
    if not is_gpu_source(file):
        return
    for array in file.arrays():
        is_filled = isinstance(array.value, InitList) and array.value.items
        if is_filled and any(bound and varies(bound) for bound in array.bounds):
            yield Hazard("initialised-run-time-array", array, array.name)
    if file.has(shared := file.rules.words["shared_qualifiers"]):
        groups = (node.enclosing(DeclGroup) for node in file.nodes({"extern"}))
        for variable in (each for group in groups if group for each in group.declared):
            if variable.says(*shared) and variable.bounds[:1] != [None]:
                yield Hazard("extern-shared-shape", variable, variable.name)
    for size in (size for launch in file.chevrons() for size in launch.configuration[:2]):
        if isinstance(size, InitList) and not size.written:
            yield Hazard("launch-with-braces", size, size.spelling)


@check("late-default-argument")
def late_defaults(file: CppFile) -> Iterator[Hazard]:
    """A template, or a member of a class template, gets its defaults where it is first declared."""
    if not is_gpu_source(file):
        return
    for function in (each for each in functions_where(file, partial(_has_default, file)) if each.template):
        default = next((each for each in function.parameters if each.value), None)
        if default and (owner_of(function) if function.qualifier else _is_declared_before(function)):
            yield Hazard("late-default-argument", default, function.name)


def _has_default(file: CppFile, name: int) -> bool:
    """Whether a function may have one, and an earlier declaration too."""
    text = file.text
    if text[name - 1] != "::" and function_names(file)[text[name]][0] == name:
        return False
    return text[name] == "operator" or "=" in text[name : file.skip(file.after_template(name + 1))]


def _is_declared_before(function: FunctionDecl) -> bool:
    return any(
        isinstance(each, FunctionDecl)
        and not (each.body or each.qualifier or owner_of(function))
        and each.at < function.at
        and (each.namespace, branch_of(each)) == (function.namespace, branch_of(function))
        and [p.words for p in each.template or ()] == [p.words for p in function.template or ()]
        and each.written
        and function.written
        and each.written.words == function.written.words
        and signature(each) == signature(function)
        for each in file_of(function).declared(function.plain_name)
    )


@check("warp-size-object", "half-to-printf")
def objects_for_numbers(file: CppFile) -> Iterator[Hazard]:
    """HIP's `warpSize` is an object that converts to `int`, and no object can be given to `printf`."""
    words = file.rules.words
    for name in (each for each in file.nodes(words["wave_size"]) if is_global_name(each, words["wave_size"])):
        variable, call = initialised_by(name), name.call
        is_changed_copy = variable and variable.written and "auto" in variable.written.built_in
        if (variable and is_changed_copy and changes(variable)) or (call and _needs_an_int(call)):
            yield Hazard("warp-size-object", name, name.spelling)
    if file.has(words["half_types"]):
        for function in device_functions_with(file, words["printers"]):
            calls = global_calls(nodes_in(function, words["printers"]))
            for value in (each for call in calls for each in call.arguments[1:]):
                kind = type_of(value)
                if kind.name in words["half_types"] and not kind.is_pointer and space_at(value) == "device":
                    yield Hazard("half-to-printf", value, value.spelling)


def _needs_an_int(call: Call) -> bool:
    callee, words = call.callee, call.rules.words
    if not isinstance(callee, Identifier) or callee.arguments:
        return False
    return callee.name in words["printers"] or callee.qualified in words["same_type_templates"]
