"""Where a variable is used, and which values it is given."""

from collections.abc import Iterator, Sequence

from hipest.cpp.macros import meanings
from hipest.cpp.program import CppFile, Program, file_of, once
from hipest.cpp.semantics.meaning import declaration, declarations, owner_of, type_of
from hipest.cpp.syntax.nodes import (
    ASSIGNMENTS,
    Binary,
    Block,
    Call,
    ClassDecl,
    Decl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    InitList,
    Member,
    Node,
    Subscript,
    TypedefDecl,
    TypeName,
    Unary,
    VarDecl,
    remembered,
)

AXES = ("x", "y", "z")
_CHANGES = ASSIGNMENTS | {"++", "--"}
_Axes = Sequence[Node | int | None]
_UNKNOWN_AXES: _Axes = (None, None, None)


def variable_of(node: Node) -> VarDecl | None:
    """The variable or field that a name or member refers to."""
    declared = declaration(node)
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


def _spellings(variable: VarDecl, after: int = 0) -> list[int]:
    """The tokens that spell its name: in its scope if it is local, and else in its file."""
    return variable.run.positions({variable.name}, max(after, variable.at + 1), _scope(variable).stop)


def _scope(variable: VarDecl) -> Node:
    if not is_local(variable):
        return file_of(variable).root
    scope = variable.parent or variable
    if isinstance(scope, DeclGroup) and scope.parent and not variable.is_template_parameter:
        return scope.parent
    return scope


def _use_at(variable: VarDecl, at: int) -> Node | None:
    node = _scope(variable).node_at(at)
    return node if any(each is variable for each in declarations(node)) else None


def uses(variable: VarDecl, after: int = 0) -> Iterator[Node]:
    """The names and members in its own file that refer to it, from the token `after` on."""
    return filter(None, (_use_at(variable, at) for at in _spellings(variable, after)))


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
        if around and not is_read:
            found.append(around)
    return found


def _is_input(node: Binary) -> bool:
    return node.sign == ">>" and not type_of(node.left).is_integer


def initial_value(variable: VarDecl) -> Node | None:
    """The one expression in `= x`, `{x}` or `(x)`, or else the whole list."""
    value = variable.value
    is_single = isinstance(value, InitList) and value.written is None and len(value.items) == 1
    return value.items[0] if isinstance(value, InitList) and is_single and not variable.bounds else value


@remembered(list[Node]())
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
    if not is_local(variable) and (owner_of(variable) or _is_shared(variable)):
        return None
    if variable.value is not None:
        return None if changes(variable) else initial_value(variable)
    given = given_values(variable) if isinstance(variable.parent, DeclGroup) else []
    return given[0] if len(given) == 1 == len(changes(variable)) else None


def _is_shared(variable: VarDecl) -> bool:
    """Whether other files may change a global."""
    return not variable.says("static") and len(file_of(variable).program.declared[variable.name]) > 1


def dimension(extent: Node, axis: int) -> Node | int | None:
    """One axis (0 is x) of a `dim3`, or of a number in its place: an expression, or 1 if left out."""
    return _dimensions(extent)[axis]


@remembered(_UNKNOWN_AXES)
def _dimensions(extent: Node) -> _Axes:
    node, *others = meanings(extent)
    extents = node.rules.words["extent_types"]
    if others:
        return _UNKNOWN_AXES
    if isinstance(node, InitList) or (isinstance(node, Call) and node.name in extents):
        items = node.arguments if isinstance(node, Call) else node.items
        return _dimensions(items[0]) if len(items) == 1 else [*items, 1, 1, 1]
    kind = type_of(node)
    if kind.name not in extents:
        return [node, 1, 1] if kind.bits or isinstance(node, Binary) else [node, None, None]
    variable = variable_of(node)
    if variable is None or not isinstance(variable.parent, DeclGroup) or owner_of(variable):
        return _UNKNOWN_AXES
    return _dimensions_held(variable)


@remembered(_UNKNOWN_AXES)
def _dimensions_held(variable: VarDecl) -> _Axes:
    is_blank, value = variable.value is None and not changes(variable), only_value(variable)
    axes = list(_dimensions(value) if value else [None, 1, 1] if is_blank else _UNKNOWN_AXES)
    fields = [use.parent for use in uses(variable) if isinstance(use.parent, Member)]
    for axis, name in enumerate(AXES):
        match [field.parent for field in fields if field.name == name and _is_changed(field)]:
            case [Binary("=", _, given)] if is_blank:
                axes[axis] = given
            case [_, *_]:
                axes[axis] = None
    return axes


def _is_changed(target: Node) -> bool:
    user = target.parent
    return isinstance(user, Binary | Unary) and user.sign in _CHANGES and user.parts[0] is target


def is_global_name(node: Node, names: frozenset[str]) -> bool:
    """Whether a node is one of these names, and the project declares nothing by it."""
    return isinstance(node, Identifier) and node.name in names and not node.scope and not declarations(node)


def names_of_type(file: CppFile, types: frozenset[str]) -> set[str]:
    """The names in a file that may have one of these types, or point to one. `type_of` tells for sure.

    A check that starts from them need not ask for the type of every expression.
    """
    if not file.sees(types):
        return set()
    program = file.program
    outer = program.index(_outer_names_of_type, types)
    found = {name for name in outer.in_file(file) if outer[name].intersect(file.visible)}
    fresh = types | aliases_of(program, types)
    while declared := list(declared_with(file, fresh)):
        fresh = frozenset(each.name for each in declared if isinstance(each, TypedefDecl)) - found - fresh
        found.update(each.name for each in declared)
    return found - {""}


def _outer_names_of_type(program: Program, types: frozenset[str]) -> Iterator[tuple[int, set[str]]]:
    spellings = types | aliases_of(program, types)
    return program.of_each(_outer_names, program.holders(spellings), spellings)


def _outer_names(file: CppFile, types: frozenset[str]) -> set[str]:
    """Of the fields, globals and functions that are written with one of the types."""
    return {
        each.name
        for each in declared_with(file, types, outer=True)
        if isinstance(each, FunctionDecl) or (isinstance(each, VarDecl) and not is_parameter(each))
    }


@once
def aliases_of(program: Program, types: frozenset[str]) -> frozenset[str]:
    """The names that a `typedef` or `using` outside functions gives to these types, or makes from them."""
    files = program.holders(types) & program.words.with_any(["typedef", "using"])
    return frozenset(name for _, names in program.of_each(_aliases_in, files, types) for name in names)


def _aliases_in(file: CppFile, types: frozenset[str]) -> set[str]:
    return {each.name for each in declared_with(file, types, outer=True) if isinstance(each, TypedefDecl)}


def _type_uses(file: CppFile, types: frozenset[str], outer: bool) -> Iterator[Node]:
    """The uses of some types that may declare something, unlike casts and calls."""
    text = file.text
    for at in file.find_any(types):
        after = text[at + 1 + (text[at + 1] in (">", ">>", "*"))]
        is_argument = after in ("(", ")") or (after == "," and text[at - 1] == "(")
        if not (is_argument or (outer and file.body_number(at) >= 0)) and (node := file.node_at(at)):
            yield node


def declared_with(file: CppFile, types: frozenset[str], *, outer: bool = False) -> Iterator[Decl]:
    """The declarations whose types are written with these names. The `outer` ones are outside functions."""
    for name in _type_uses(file, types, outer):
        while isinstance(name.parent, Identifier):
            name = name.parent
        if isinstance(written := name.parent, TypeName):
            holder = written.parent
            if isinstance(holder, DeclGroup):
                yield from holder.declared
            elif isinstance(holder, Decl):
                yield holder
