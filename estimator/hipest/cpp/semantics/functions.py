"""Functions: where they run, what they return, which one a call means, and who calls them."""

from collections.abc import Iterator
from posixpath import commonprefix

from hipest.cpp.macros import MOST_FILES, macros_named, meanings
from hipest.cpp.semantics import lookup
from hipest.cpp.syntax.nodes import (
    Call,
    Chevrons,
    Decl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    Jump,
    Lambda,
    MacroDecl,
    Member,
    Node,
    VarDecl,
    remembered,
)
from hipest.model.facts import Space

_DEEPEST_MACRO = 4
_UNKNOWN_SPACE: Space = "unknown"
_WITH_BODY = (FunctionDecl, Lambda)
_MOST_CALLERS = 200


@remembered(frozenset[str]())
def specifiers_of(declared: Decl) -> frozenset[str]:
    """The specifiers and attributes before a declaration, with what the project's macros stand for."""
    written = declared.parent.written if isinstance(declared.parent, DeclGroup) else declared.written
    words = [*written.specifiers, *([written.name.name] if written.name else [])] if written else []
    return frozenset(_expanded(words, declared, _DEEPEST_MACRO))


def _expanded(words: list[str], near: Node, depth: int) -> Iterator[str]:
    for word in words:
        name = Identifier(word, near.first)
        name.run, name.first = near.run, near.first
        found = macros_named(name) if depth else []
        yield from _expanded([w for m in found for w in m.replacement], near, depth - 1) if found else [word]


@remembered(_UNKNOWN_SPACE)
def space_of(function: FunctionDecl | Lambda) -> Space:
    """From this declaration's own attributes; `unknown` behind a macro that the project lacks."""
    if isinstance(function, Lambda):
        words = frozenset(_expanded(function.specifiers, function, _DEEPEST_MACRO))
        others = words
    else:
        words = specifiers_of(function)
        others = words - {function.written.name.name} if function.written and function.written.name else words
    lists = function.file.rules.words
    if not words.isdisjoint(lists["device_qualifiers"]):
        return "device" if words.isdisjoint(lists["host_qualifiers"]) else "both"
    if any(word.isupper() and len(word) > 1 for word in others):
        return "unknown"
    return space_at(function) or "host" if isinstance(function, Lambda) else "host"


def space_at(node: Node) -> Space | None:
    """Where the code around a node runs. None outside functions; `unknown` in a macro's definition."""
    for around in node.ancestors():
        if isinstance(around, MacroDecl):
            return "unknown"
        if isinstance(around, _WITH_BODY) and node is around.body:
            return space_of(around)
        node = around
    return None


def is_kernel(function: FunctionDecl) -> bool:
    return "__global__" in specifiers_of(function)


def function_of(node: Node) -> FunctionDecl | MacroDecl | None:
    """The function, or else the macro's definition, that a node is in. A lambda is a part of its function."""
    return node.enclosing(FunctionDecl) or node.enclosing(MacroDecl)


def results(function: FunctionDecl) -> list[Node]:
    """The values of its `return` statements."""
    body = function.body
    jumps = map(body.node_at, body.run.positions({"return"}, body.first, body.stop)) if body else ()
    return [j.value for j in jumps if isinstance(j, Jump) and j.value and returning_function(j) is function]


def returning_function(jump: Jump) -> FunctionDecl | None:
    """None for a `return` in a lambda."""
    found = next((each for each in jump.ancestors() if isinstance(each, FunctionDecl | Lambda)), None)
    return found if isinstance(found, FunctionDecl) else None


def functions_named(node: Node) -> list[FunctionDecl]:
    return [d for meant in meanings(node) for d in lookup.declarations(meant) if isinstance(d, FunctionDecl)]


def callees(call: Call) -> list[FunctionDecl]:
    """The project's declarations that a call or launch may mean, by name and number of arguments."""
    found = functions_named(call.callee.kernel if isinstance(call.callee, Chevrons) else call.callee)
    return [function for function in found if _takes(function, len(call.arguments))]


def _takes(function: FunctionDecl, count: int) -> bool:
    is_variadic = any("..." in parameter.words for parameter in function.parameters[-1:])
    needed = sum(parameter.value is None for parameter in function.parameters)
    return is_variadic or needed <= count <= len(function.parameters)


def definitions(found: list[FunctionDecl]) -> list[FunctionDecl]:
    """Those with a body. For a prototype alone, that of its name in the nearest file."""
    if (defined := [function for function in found if function.body]) or not found:
        return defined
    first, program = found[0], found[0].file.program
    path, units = first.file.unit.path, program.project.units
    holders = program.declared[first.name][:MOST_FILES]
    for number in sorted(holders, key=lambda n: -len(commonprefix([units[n].path, path]))):
        others = (
            each for each in program.file(number).declared(first.name) if isinstance(each, FunctionDecl)
        )
        is_member = lookup.owner_of(first) is not None
        if defined := [
            f
            for f in others
            if f.body and len(f.parameters) == len(first.parameters) and bool(f.qualifier) >= is_member
        ]:
            return defined
    return []


@remembered(list[Node]())
def references(function: FunctionDecl) -> list[Node]:
    """The names and members, in any file, that refer to a function or to its prototype."""
    program, found = function.file.program, list[Node]()
    number, visible = function.file.unit.number, program.project.possible.sometimes
    holders = program.words[function.name]
    seeing = (n for n in holders[:_MOST_CALLERS] if number in visible[n] or len(holders) <= MOST_FILES)
    for other in dict.fromkeys([number, *seeing]):
        file = function.file if other == number else program.file(other)
        for node in map(file.node_at, file.find(function.name)[:_MOST_CALLERS]):
            if isinstance(node, Identifier | Member) and any(
                map(function.is_same, definitions(functions_named(node)))
            ):
                found.append(node)
    return found


def callers(function: FunctionDecl) -> list[Call]:
    """Its calls, without its launches."""
    around = ((name, name.parent) for name in references(function))
    return [call for name, call in around if isinstance(call, Call) and call.callee is name]


def passed_values(parameter: VarDecl) -> list[Node]:
    """What calls, launches and instantiations give a parameter of a function or its template."""
    group = parameter.parent
    function = next(iter(group.declared), None) if isinstance(group, DeclGroup) else group
    if not isinstance(function, FunctionDecl) or function.body is None:
        return []
    found: list[Node] = []
    for name in references(function):
        if parameter.is_template_parameter:
            given = getattr(name, "arguments", None) or []
            number = (function.template or []).index(parameter)
        elif parameter in function.parameters:
            call = name.called or (name.parent.called if isinstance(name.parent, Chevrons) else None)
            given, number = call.arguments if call else [], function.parameters.index(parameter)
        else:
            return []
        found += given[number : number + 1] or [parameter.value or name]
    return found
