"""Where a variable is used, and which values it is given."""

from bisect import bisect_left
from collections.abc import Iterator

from hipest.cpp.macros import Expansion, meanings
from hipest.cpp.semantics import lookup, types
from hipest.cpp.syntax.nodes import (
    ASSIGNMENTS,
    Binary,
    Block,
    Call,
    ClassDecl,
    DeclGroup,
    Identifier,
    InitList,
    Node,
    Subscript,
    VarDecl,
    remembered,
)

_CHANGES = ASSIGNMENTS | {"++", "--"}
_MOST_COPIES = 6


def variable_of(node: Node) -> VarDecl | None:
    """The variable or field that a name or member refers to."""
    declared = lookup.declaration(node)
    return declared if isinstance(declared, VarDecl) else None


def is_local(variable: VarDecl) -> bool:
    """Declared in a function's body, or as a parameter."""
    block = variable.enclosing(Block)
    return not isinstance(variable.parent, DeclGroup | ClassDecl) or (
        block is not None and block.kind == "code"
    )


def is_parameter(variable: VarDecl) -> bool:
    """Of a function, template or macro."""
    return variable.is_template_parameter or not isinstance(variable.parent, DeclGroup | ClassDecl)


def varies(node: Node) -> bool:
    """Whether an expression is surely no constant expression."""
    return any(map(_varies, filter(None, map(variable_of, node.walk())))) and "sizeof" not in node.words


@remembered(False)
def _varies(variable: VarDecl) -> bool:
    if variable.is_template_parameter or variable.says("constexpr") or variable.written is None:
        return False
    return not variable.is_const or is_parameter(variable) or bool(variable.value and varies(variable.value))


def is_indexed_at_run_time(array: VarDecl) -> bool:
    """If not, the compiler keeps only the elements that are used."""
    return any(not isinstance(use.parent, Subscript) or varies(use.parent.index) for use in uses(array))


def _spellings(variable: VarDecl) -> list[int]:
    """The tokens that spell its name: in its scope if it is local, and else in its file."""
    run, scope = variable.run, _scope(variable)
    if isinstance(run, Expansion):
        return run.positions({variable.name}, variable.at + 1, scope.stop)
    found = run.find(variable.name)
    return found[bisect_left(found, variable.at + 1) : bisect_left(found, scope.stop)]


def _scope(variable: VarDecl) -> Node:
    if not is_local(variable):
        return variable.file.root
    scope = variable.parent or variable
    if isinstance(scope, DeclGroup) and scope.parent and not variable.is_template_parameter:
        return scope.parent
    return scope


def _use_at(variable: VarDecl, at: int) -> Node | None:
    node = _scope(variable).node_at(at)
    return node if any(each is variable for each in lookup.declarations(node)) else None


def uses(variable: VarDecl, after: int = 0) -> Iterator[Node]:
    """The names and members in its own file that refer to it, from the token `after` on."""
    return filter(None, (_use_at(variable, at) for at in _spellings(variable) if at >= after))


@remembered(list[Node]())
def changes(variable: VarDecl) -> list[Node]:
    """The expressions that assign to it, step it or take its address."""
    text = variable.run.text
    near = (
        at
        for at in _spellings(variable)
        if text[at + 1] in _CHANGES or text[at - 1] in ("++", "--", "&", ">>")
    )
    found = []
    for use in filter(None, (_use_at(variable, at) for at in near)):
        around = use.parent
        is_read = isinstance(around, Binary) and around.right is use and not _is_input(around)
        found += [around] if around and not is_read else []
    return found


def _is_input(node: Binary) -> bool:
    return node.sign == ">>" and not types.type_of(node.left).is_integer


def initial_value(variable: VarDecl) -> Node | None:
    """The one expression in `= x`, `{x}` or `(x)`, or else the whole list."""
    value = variable.value
    is_single = isinstance(value, InitList) and value.written is None and len(value.items) == 1
    return value.items[0] if isinstance(value, InitList) and is_single and not variable.bounds else value


def given_values(variable: VarDecl) -> list[Node]:
    """Its initial value, and the right side of each plain assignment to it."""
    assigned = (c.right for c in changes(variable) if isinstance(c, Binary) and c.sign == "=")
    return [*filter(None, [initial_value(variable)]), *assigned]


def only_value(variable: VarDecl) -> Node | None:
    """The expression that a variable has for all its life, if there is one."""
    if is_parameter(variable):
        return None
    if variable.is_const:
        return initial_value(variable)
    if not is_local(variable) and (lookup.owner_of(variable) or _is_shared(variable)):
        return None
    if variable.value is not None:
        return None if changes(variable) else initial_value(variable)
    given = given_values(variable) if isinstance(variable.parent, DeclGroup) else []
    return given[0] if len(given) == 1 == len(changes(variable)) else None


def _is_shared(variable: VarDecl) -> bool:
    """Whether other files may change a global."""
    return not variable.says("static") and len(variable.file.program.declared[variable.name]) > 1


def dimension(extent: Node, axis: int, depth: int = _MOST_COPIES) -> Node | int | None:
    """One axis (0 is x) of a `dim3`, or of a number in its place: an expression, or 1 if left out."""
    node, *others = meanings(extent)
    if others or not depth:
        return None
    if isinstance(node, InitList) or (isinstance(node, Call) and node.name == "dim3"):
        items = node.arguments if isinstance(node, Call) else node.items
        return (
            dimension(items[0], axis, depth - 1)
            if len(items) == 1
            else items[axis]
            if axis < len(items)
            else 1
        )
    kind = types.type_of(node)
    if kind.name != "dim3":
        return node if axis == 0 else 1 if kind.bits or isinstance(node, Binary) else None
    variable = variable_of(node)
    if variable is None or not isinstance(variable.parent, DeclGroup) or lookup.owner_of(variable):
        return None
    if stores := _stores(variable, "xyz"[axis]):
        change = stores[0]
        is_only = len(stores) == 1 and variable.value is None and not changes(variable)
        return change.right if is_only and isinstance(change, Binary) and change.sign == "=" else None
    if value := only_value(variable):
        return dimension(value, axis, depth - 1)
    return 1 if axis and variable.value is None and not changes(variable) else None


def _stores(variable: VarDecl, field: str) -> list[Node | None]:
    text = variable.run.text
    near = (
        at
        for at in _spellings(variable)
        if text[at + 1 : at + 3] == [".", field] and text[at + 3] in _CHANGES
    )
    return [use.parent.parent for use in (_use_at(variable, at) for at in near) if use and use.parent]


def is_global_name(node: Node, names: frozenset[str]) -> bool:
    """Whether a node is one of these names, and the project declares nothing by it."""
    return (
        isinstance(node, Identifier)
        and node.name in names
        and not node.scope
        and not lookup.declarations(node)
    )
