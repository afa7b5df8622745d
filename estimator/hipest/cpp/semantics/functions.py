"""Which declarations are one function, where it is defined, who calls it, and what they pass."""

from collections import defaultdict
from collections.abc import Mapping

from hipest.cpp.program import CppFile, file_of, once
from hipest.cpp.semantics.meaning import declared_type, functions_named, owner_of
from hipest.cpp.syntax.nodes import (
    Call,
    Chevrons,
    Decl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    MacroDecl,
    Member,
    Node,
    VarDecl,
    remembered,
)
from hipest.model.project import State
from hipest.util.paths import folders_above


def function_of(node: Node) -> FunctionDecl | MacroDecl | None:
    """The function, or else the macro's definition, that a node is in. A lambda is a part of its function."""
    return node.enclosing(FunctionDecl) or node.enclosing(MacroDecl)


def definitions(found: list[FunctionDecl]) -> list[FunctionDecl]:
    """Those with a body. For a prototype alone, that of its name in the nearest file."""
    if (defined := [function for function in found if function.body]) or not found:
        return defined
    first, program = found[0], file_of(found[0]).program
    folders = set(folders_above(file_of(first).unit.path))
    holders = program.declared[first.name]
    first.run.budget.spend(len(holders))
    for number in sorted(holders, key=lambda n: -len(folders.intersection(folders_above(program.path(n))))):
        others = (
            each for each in program.file(number).declared(first.name) if isinstance(each, FunctionDecl)
        )
        is_member = owner_of(first) is not None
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
    program, found = file_of(function).program, list[Node]()
    number, visible = file_of(function).unit.number, program.sight
    holders = program.words[function.name]
    function.run.budget.spend(len(holders))
    # A file that sees neither this definition nor another of its name may have a prototype of its own.
    definers = program.definers[function.name]
    seeing = (n for n in holders if number in visible(n) or not visible(n).intersect(definers))
    for other in dict.fromkeys([number, *seeing]):
        file = file_of(function) if other == number else program.file(other)
        found += _referents(file, function.name).get(function, ())
    function.run.budget.spend(len(found))
    return found


@once
def _referents(file: CppFile, name: str) -> dict[FunctionDecl, list[Node]]:
    """A file's uses of a name, by the definitions that they may mean."""
    found = defaultdict[FunctionDecl, list[Node]](list)
    for node in map(file.node_at, file.find(name)):
        if isinstance(node, Identifier | Member):
            for function in dict.fromkeys(definitions(functions_named(node))):
                found[function].append(node)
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


def template_arguments(parameter: Decl) -> list[Node]:
    """What the uses of a template give a parameter, and the arguments of calls that it is deduced from."""
    group, program = parameter.parent, file_of(parameter).program
    if not isinstance(group, DeclGroup) or not group.template:
        return []
    owner = (group.written and group.written.defined) or next(iter(group.declared), None)
    number, found = group.template.index(parameter), list[Node]()
    if isinstance(owner, FunctionDecl):
        names = references(owner)
        deduced = [n for n, each in enumerate(owner.parameters) if declared_type(each).parameter is parameter]
    elif owner is None:
        return []
    else:
        seeing = [n for n in program.words[owner.name] if file_of(owner).unit.number in program.sight(n)]
        named = (file.node_at(at) for file in map(program.file, seeing) for at in file.find(owner.name, "<"))
        names, deduced = list(filter(None, named)), []
    for name in names:
        given = (getattr(name, "arguments", None) or [])[number : number + 1]
        found += given or filter(None, map(name.called.argument, deduced) if name.called else ())
    return found


def compile_together(one: Decl, other: Decl) -> bool:
    """Two undecided branches of one file may exclude each other."""
    file = file_of(other)
    if file is not file_of(one):
        visible = file_of(one).visible
        return file.unit.number in visible and file.is_live(other.at)
    branches = {file.branch(one.at), file.branch(other.at)}
    is_undecided = len(branches) == 2 and all(file.unit.state(each) == State.MAYBE for each in branches)
    return file.is_live(other.at) and not is_undecided


def signature(function: FunctionDecl, renames: Mapping[str, str] = {}) -> tuple[object, ...]:
    """What tells it from its overloads, after some types are renamed."""
    function.run.budget.spend(1 + 4 * len(function.parameters))
    parameters = (_parameter_type(parameter, renames) for parameter in function.parameters)
    return (function.name, "const" in function.trailing[:1], *parameters)


def _parameter_type(parameter: VarDecl, renames: Mapping[str, str]) -> tuple[object, ...]:
    kind, written = declared_type(parameter).decayed(), parameter.written
    spelt = written.name.name if written and written.name and not kind.parameter else ""
    is_const = (kind.is_pointer or parameter.is_reference) and parameter.says("const")
    arguments = [argument.spelling for argument in kind.arguments]
    return (
        renames.get(kind.name, kind.name) or spelt,
        *arguments,
        kind.pointers,
        parameter.is_reference,
        is_const,
    )
