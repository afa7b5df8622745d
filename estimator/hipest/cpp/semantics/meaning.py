"""Which declaration a name refers to, and which type an expression has in the AMD build, or `UNKNOWN`.

In C++ each question needs the other: a member is looked up in its owner's type, and a type is a name.
"""

import re
from collections.abc import Iterable, Iterator
from typing import cast

from msgspec.structs import replace

from hipest.cpp.budget import LEVELS_IN_A_STEP, TOKENS_IN_A_STEP
from hipest.cpp.macros import expansions, is_live, macros_named, meanings, position
from hipest.cpp.program import CppFile, file_of
from hipest.cpp.semantics.type import BOOL, DEPENDENT, UNKNOWN, Type, built_in, common, of_constant
from hipest.cpp.syntax.nodes import (
    ASSIGNMENTS,
    COMPARISONS,
    Binary,
    Block,
    Call,
    Cast,
    Chevrons,
    ClassDecl,
    Conditional,
    Constant,
    Decl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    If,
    InitList,
    Jump,
    Lambda,
    Loop,
    MacroDecl,
    Member,
    Node,
    Subscript,
    TypedefDecl,
    TypeName,
    TypeParameter,
    Unary,
    VarDecl,
    remembered,
)
from hipest.model.project import State

_DECLARATIONS_IN_A_STEP = 4
_SCOPES = (Block, Decl, DeclGroup, Lambda, Loop, If)
_TESTS = frozenset([*COMPARISONS, "&&", "||", "and", "or"])
_LIKE_ARGUMENT = re.compile(r"argument (\d)")


@remembered(list[Decl]())
def declarations(node: Node) -> list[Decl]:
    """Of a name or member. There are several for overloads, or where an `#if` is undecided."""
    if isinstance(node, Member):
        owner = type_of(node.owner).declaration
        return members(owner, node.name) if owner else []
    if not isinstance(node, Identifier):
        return []
    if node.scope:
        return _qualified(node, node.scope)
    is_called = isinstance(node.parent, Call) and node.parent.callee is node
    macros: list[Decl] = [macro for macro in macros_named(node) if is_called or macro.parameters is None]
    return macros or ([] if node.is_global else _local(node)) or _outer(node, ())


def declaration(node: Node) -> Decl | None:
    """The nearest one."""
    return next(iter(declarations(node)), None)


def own_members(owner: ClassDecl, name: str) -> list[Decl]:
    if owner.body is None:
        owner.run.budget.spend(len(owner.enumerators) // TOKENS_IN_A_STEP)
        return [enumerator for enumerator in owner.enumerators if enumerator.name == name]
    found = [each for each in owner.body.declared(name) if not each.name.startswith("~")]
    owner.run.budget.spend(len(found))
    return _live(found)


def members(owner: ClassDecl, name: str) -> list[Decl]:
    """Its own, or else those of the bases that are known and depend on no template parameter."""
    pending, seen = [owner], {owner}
    while pending:
        if found := own_members(owner := pending.pop(), name):
            return found
        for base in map(named_type, reversed(owner.bases)):
            if base.declaration and not base.is_dependent and base.declaration not in seen:
                seen.add(base.declaration)
                pending.append(base.declaration)
    return []


@remembered(cast(ClassDecl | None, None))
def owner_of(declared: Decl) -> ClassDecl | None:
    """The class that a member belongs to, also where it is defined outside it."""
    if declared.qualifier:
        return named_type(declared.qualifier).declaration
    block = declared.enclosing(Block)
    owner = block.parent if block and block.kind == "class" else None
    return owner if isinstance(owner, ClassDecl) and isinstance(declared.parent, DeclGroup) else None


def _live(found: list[Decl]) -> list[Decl]:
    if len(found) < 2:
        return found
    return [each for each in found if is_live(each)] or found


def _local(name: Identifier) -> list[Decl]:
    inner: Node = name
    at, height, found = name.at, 0, list[Decl]()
    while not found and (around := inner.parent):
        if around.run is not inner.run:
            at = around.first
        if isinstance(around, _SCOPES):
            found = _declared_by(around, inner, name.name, at)
        inner, height = around, height + 1
    name.run.budget.spend(height // LEVELS_IN_A_STEP)
    return found


def _declared_by(around: Node, inner: Node, name: str, at: int) -> list[Decl]:
    """What `around` brings into scope for the token `at` of its part `inner`."""
    if isinstance(around, Block):
        if around.kind != "code" or not (named := around.declared(name)):
            return []
        around.run.budget.spend(len(named))
        return _latest([each for each in named if each.at < at])
    if isinstance(around, ClassDecl):
        if inner is around.body or inner in around.enumerators:
            return [around] if name == around.name else members(around, name)
        return []
    found = [each for each in _introduced(around) if each.name == name and each.at < at]
    if not found and isinstance(around, Decl) and around.qualifier and around.at < at:
        return members(owner, name) if (owner := owner_of(around)) else []
    return found


def _introduced(node: Node) -> Iterator[Decl]:
    if isinstance(node, FunctionDecl | Lambda | MacroDecl):
        yield from node.parameters or ()
    elif isinstance(node, DeclGroup):
        yield from node.template or ()
    elif isinstance(node, Loop | If):
        for part in (node.start, node.condition):
            if isinstance(part, DeclGroup):
                yield from part.declared


def _latest(found: list[Decl]) -> list[Decl]:
    """One block declares a name twice only in different arms of an `#if`."""
    found = _live(found)
    if (
        len(found) > 1
        and file_of(found[-1]).unit.state(file_of(found[-1]).branch(position(found[-1]))) == State.ON
    ):
        return found[-1:]
    return found[::-1]


def _qualified(name: Identifier, scope: Identifier) -> list[Decl]:
    owner = named_type(scope)
    if owner.declaration:
        return members(owner.declaration, name.name)
    return [] if owner.is_dependent else _outer(name, tuple(scope.qualified.split("::")))


def _outer(name: Identifier, qualifier: tuple[str, ...]) -> list[Decl]:
    """Only syntax decides this, so the answer is kept for other files, and each pays the same for it."""
    file = file_of(name)
    if name.name not in file.program.declared:
        return []
    here = () if name.is_global else name.namespace
    found, steps = file.program.memory.ask(_search_files, file, name.name, qualifier, here)
    file.budget.spend(steps)
    return cast(list[Decl], found)


def _search_files(
    file: CppFile, name: str, qualifier: tuple[str, ...], here: tuple[str, ...]
) -> tuple[list[Decl], int]:
    """In the file itself, else in what it includes, else in what its includers see. With the steps taken."""
    program, number = file.program, file.unit.number
    holders = program.declared[name]
    named = file.root.declared(name) if number in holders else []
    found, count = _seen(named, qualifier, here), len(named)
    for extent in ("closure", "sometimes"):
        if not found or (extent == "closure" and isinstance(found[0], FunctionDecl)):
            others = (program.file(n) for n in holders & program.sight(number, extent) if n != number)
            named = [each for other in others for each in other.root.declared(name)]
            found, count = found + _seen(named, qualifier, here), count + len(named)
    return _live(found), count // _DECLARATIONS_IN_A_STEP


def _seen(found: list[Decl], qualifier: tuple[str, ...], here: tuple[str, ...]) -> list[Decl]:
    """Those of the innermost namespace that has any, else those of one that some `using` opens."""
    spaces = [(each, each.namespace) for each in found if not each.qualifier]
    for depth in range(len(here), -1, -1):
        if nearest := [each for each, space in spaces if space == (*here[:depth], *qualifier)]:
            return nearest
    if qualifier:
        return [each for each, space in spaces if space[-len(qualifier) :] == qualifier]
    return [each for each, space in spaces if space and space[-1] in file_of(each).program.opened_namespaces]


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
    return [d for meant in meanings(node) for d in declarations(meant) if isinstance(d, FunctionDecl)]


def callees(call: Call) -> list[FunctionDecl]:
    """The project's declarations that a call or launch may mean, by name and number of arguments."""
    found = functions_named(call.callee.kernel if isinstance(call.callee, Chevrons) else call.callee)
    return [function for function in found if _takes(function, len(call.arguments))]


def _takes(function: FunctionDecl, count: int) -> bool:
    is_variadic = any("..." in parameter.words for parameter in function.parameters[-1:])
    needed = sum(parameter.value is None for parameter in function.parameters)
    return is_variadic or needed <= count <= len(function.parameters)


@remembered(UNKNOWN)
def type_of(node: Node) -> Type:
    if found := expansions(node):
        return _agreed(map(type_of, found))
    match node:
        case Constant(word):
            return of_constant(word)
        case Identifier():
            return _of_name(node)
        case Member():
            return _of_member(node)
        case Call():
            return _of_call(node)
        case Cast(to) | InitList(written=Node() as to):
            return named_type(to)
        case Subscript(array):
            return _element(type_of(array))
        case Unary(sign, operand):
            return _of_unary(sign, operand)
        case Binary(sign, left, right):
            return _of_binary(sign, left, right)
        case Conditional(_, yes, no):
            return type_of(yes) if type_of(yes) == type_of(no) else common(type_of(yes), type_of(no))
    return UNKNOWN


@remembered(UNKNOWN)
def declared_type(declared: Decl) -> Type:
    """Of a variable or alias; for a function, of its result."""
    if isinstance(declared, ClassDecl):
        is_generic = any(
            each.template for each in (declared, *declared.ancestors()) if isinstance(each, Decl)
        )
        return Type(declared.name, declaration=declared, is_dependent=is_generic)
    if isinstance(declared, TypeParameter):
        return replace(DEPENDENT, parameter=declared)
    if declared.written is None:
        enumeration = declared.parent if isinstance(declared.parent, ClassDecl) else None
        return declared_type(enumeration) if enumeration else UNKNOWN
    if declared.written.built_in == ["auto"]:
        return _deduced(declared)
    core = named_type(declared.written)
    if declared.pointers or declared.bounds:
        core = core.pointer_to(declared.pointers)
        core = replace(core, bounds=(*declared.bounds, *core.bounds))
    return (
        replace(core, aliases=(declared.name, *core.aliases)) if isinstance(declared, TypedefDecl) else core
    )


@remembered(UNKNOWN)
def named_type(node: Node) -> Type:
    """What a name or written type means. A name that the project does not declare stands for itself."""
    if isinstance(node, TypeName):
        core = built_in(node.built_in) if node.built_in else UNKNOWN
        if node.defined or node.name:
            core = declared_type(node.defined) if node.defined else named_type(node.name or node)
        elif node.of:
            core = type_of(node.of)
        return core.pointer_to(node.pointers)
    if found := expansions(node):
        return _agreed(map(named_type, found))
    if not isinstance(node, Identifier):
        return UNKNOWN
    declared = declarations(node)
    kinds = [each for each in declared if isinstance(each, ClassDecl | TypedefDecl | TypeParameter)]
    if not kinds:
        return UNKNOWN if declared else _foreign(node)
    primary = [each for each in kinds if each.specialised is None]
    meant = _agreed(map(declared_type, primary))
    if node.scope:
        meant = _bound(meant, named_type(node.scope))
    if node.arguments is not None and primary:
        return _instance(meant, primary[0], node.arguments, is_specialised=len(primary) < len(kinds))
    return meant


def is_type(node: Node) -> bool:
    """Whether a name is known to be a type."""
    if found := expansions(node):
        return all(map(is_type, found))
    if not isinstance(node, Identifier):
        return isinstance(node, TypeName)
    if declared := declarations(node):
        return any(isinstance(each, ClassDecl | TypedefDecl | TypeParameter) for each in declared)
    syntax = node.rules.data.syntax
    return (
        node.name in syntax.typedefs
        or bool(node.rules.patterns["vector_type"].fullmatch(node.name))
        or f"sizeof({node.name})" in syntax.sizes
    )


def is_dependent(node: Node) -> bool:
    """Whether a type or value hangs on a template parameter."""
    if is_type(node):
        return named_type(node).is_dependent
    names = (each for each in node.walk() if isinstance(each, Identifier))
    return any(map(_names_dependent, names))


@remembered(False)
def _names_dependent(name: Identifier) -> bool:
    declared = declaration(name)
    if not isinstance(declared, VarDecl):
        return named_type(name).is_dependent
    if declared.is_template_parameter or declared_type(declared).is_dependent:
        return True
    return declared.value is not None and declared.is_const and is_dependent(declared.value)


def _agreed(found: Iterable[Type]) -> Type:
    first, *others = [*found] or [UNKNOWN]
    for other in others:
        if (other.name, other.pointers, len(other.bounds)) != (first.name, first.pointers, len(first.bounds)):
            return UNKNOWN
        if first.bounds:
            pairs = zip(first.bounds, other.bounds, strict=True)
            first = replace(
                first, bounds=tuple(a if a and b and a.words == b.words else None for a, b in pairs)
            )
    return first


def _foreign(name: Identifier) -> Type:
    if name.scope and named_type(name.scope).is_dependent:
        return DEPENDENT
    spelt = name.qualified.removeprefix("std::")
    if meant := name.rules.data.syntax.typedefs.get(spelt):
        return Type(meant, aliases=(spelt,))
    arguments = tuple(name.arguments or ())
    return Type(name.qualified, arguments=arguments, is_dependent=any(map(is_dependent, arguments)))


def _instance(meant: Type, template: Decl, arguments: list[Node], *, is_specialised: bool) -> Type:
    """A specialisation may have other members than the template, so then none is known."""
    depends = any(map(is_dependent, arguments))
    if isinstance(template, TypedefDecl):
        return replace(_bound(meant, Type("", arguments=tuple(arguments)), template), is_dependent=depends)
    declaration = None if is_specialised else meant.declaration
    return replace(meant, arguments=tuple(arguments), is_dependent=depends, declaration=declaration)


def _bound(found: Type, owner: Type, template: Decl | None = None) -> Type:
    """A member's type, with the owner's template argument in place of the parameter."""
    template = template or owner.declaration
    parameters = template.template if template else None
    for parameter, argument in zip(parameters or (), owner.arguments, strict=False):
        if parameter is found.parameter:
            given = named_type(argument).pointer_to(found.pointers)
            return replace(given, bounds=(*found.bounds, *given.bounds))
    is_settled = found.is_dependent and bool(owner.arguments) and not owner.is_dependent
    return replace(found, is_dependent=False) if is_settled else found


def _deduced(declared: Decl) -> Type:
    value = declared.value if isinstance(declared, VarDecl) else None
    if isinstance(value, InitList) and value.written is None:
        value = value.items[0] if len(value.items) == 1 else None
    if isinstance(declared, FunctionDecl):
        return _agreed(map(type_of, results(declared)))
    if value is None:
        return UNKNOWN
    return type_of(value) if declared.is_reference else type_of(value).decayed()


def _of_name(name: Identifier) -> Type:
    if name.name == "this" and (function := name.enclosing(FunctionDecl)):
        return declared_type(owner).pointer_to(1) if (owner := owner_of(function)) else UNKNOWN
    if declared := declarations(name):
        found = _agreed(declared_type(each) if isinstance(each, VarDecl) else UNKNOWN for each in declared)
        return _bound(found, named_type(name.scope)) if name.scope else found
    if name.scope:
        return DEPENDENT if named_type(name.scope).is_dependent else UNKNOWN
    return Type(name.rules.data.syntax.results.get(name.name, ""))


def _of_member(member: Member) -> Type:
    owner = type_of(member.owner)
    if declared := declarations(member):
        return _bound(
            _agreed(declared_type(d) if isinstance(d, VarDecl) else UNKNOWN for d in declared), owner
        )
    if owner.is_dependent or owner.declaration:
        return DEPENDENT if owner.is_dependent else UNKNOWN
    results = member.rules.data.syntax.results
    is_part = member.name in ("x", "y", "z", "w")
    key = f"{owner.name.rstrip('1234')}.x" if is_part else f"{owner.name}.{member.name}"
    return Type(results.get(key, ""))


def _of_call(call: Call) -> Type:
    callee = call.callee
    if is_type(callee):
        return named_type(callee)
    if found := callees(call):
        result = _agreed(map(declared_type, found))
        if isinstance(callee, Member):
            result = _bound(result, type_of(callee.owner))
        elif isinstance(callee, Identifier) and callee.scope:
            result = _bound(result, named_type(callee.scope))
        given = tuple(getattr(callee, "arguments", None) or ())
        result = _bound(result, Type("", arguments=given), found[0])
        is_own = result.parameter is not None and result.parameter in (found[0].template or ())
        return _from_arguments(result, found[0], call) if is_own else result
    if isinstance(callee, Member):
        is_pointer = call.name in call.rules.words["pointer_getters"] and callee.arguments
        if is_pointer and callee.arguments:
            return named_type(callee.arguments[0]).pointer_to(1)
        return Type(call.rules.data.syntax.results.get(f"{type_of(callee.owner).name}.{call.name}()", ""))
    return _of_library_call(call, callee) if isinstance(callee, Identifier) else UNKNOWN


def _from_arguments(result: Type, function: FunctionDecl, call: Call) -> Type:
    for parameter, argument in zip(function.parameters, call.arguments, strict=False):
        wanted = declared_type(parameter)
        if wanted.parameter is result.parameter and wanted.pointers == result.pointers:
            return type_of(argument).decayed()
    return UNKNOWN


def _of_library_call(call: Call, callee: Identifier) -> Type:
    rules, scope = call.rules, callee.scope
    if scope and scope.name == "numeric_limits" and scope.arguments:
        return named_type(scope.arguments[0])
    if declarations(callee) or (scope and scope.name != "std"):
        return UNKNOWN
    made = rules.patterns["vector_maker"].fullmatch(callee.name)
    if made and rules.patterns["vector_type"].fullmatch(made[1]):
        return Type(made[1])
    result = rules.data.syntax.results.get(f"{callee.name}()", "")
    if like := _LIKE_ARGUMENT.fullmatch(result):
        argument = call.argument(int(like[1]))
        return type_of(argument) if argument else UNKNOWN
    return Type(result)


def _element(container: Type) -> Type:
    if container.is_pointer:
        return container.pointee()
    if container.name in ("std::vector", "std::array") and container.arguments:
        return named_type(container.arguments[0])
    return DEPENDENT if container.is_dependent else UNKNOWN


def _of_unary(sign: str, operand: Node) -> Type:
    if sign in ("!", "not"):
        return BOOL
    if sign in ("sizeof", "alignof"):
        return Type("unsigned long", aliases=("size_t",))
    found = type_of(operand)
    if sign in ("-", "+", "~"):
        return common(found, found)
    return {"*": _element(found), "&": found.pointer_to(1), "++": found, "--": found}.get(sign, UNKNOWN)


def _of_binary(sign: str, left: Node, right: Node) -> Type:
    if sign in _TESTS:
        return BOOL
    if sign == ",":
        return type_of(right)
    first = type_of(left)
    if sign in ASSIGNMENTS:
        return first
    if sign in ("<<", ">>"):
        return common(first, first) if first.is_integer else UNKNOWN
    if sign == "+" and first.is_pointer:
        return first.decayed()
    second = type_of(right)
    if sign == "+" and second.is_pointer:
        return second.decayed()
    if sign == "-" and first.is_pointer:
        return Type("long") if second.is_pointer else first.decayed() if second.is_integer else UNKNOWN
    is_vector = left.rules.patterns["vector_type"].fullmatch
    return next((each for each in (first, second) if is_vector(each.name)), None) or common(first, second)
