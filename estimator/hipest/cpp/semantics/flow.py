"""Where a value goes: what it is converted to, and where it turns up again."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from math import inf

from hipest.cpp.macros import as_written
from hipest.cpp.semantics.functions import callers, definitions
from hipest.cpp.semantics.meaning import callees, declared_type, is_type, returning_function, type_of
from hipest.cpp.semantics.type import UNKNOWN, Type
from hipest.cpp.semantics.variables import changes, initial_value, is_local, uses, variable_of
from hipest.cpp.syntax.nodes import (
    ASSIGNMENTS,
    Binary,
    Block,
    Call,
    Cast,
    Conditional,
    FunctionDecl,
    If,
    InitList,
    Jump,
    Lambda,
    Loop,
    Node,
    Subscript,
    Unary,
    VarDecl,
    remembered,
)


def receiving_type(value: Node) -> Type:
    """What a value is converted to by the cast, initialisation, assignment, `return` or call around it."""
    user = value.parent
    if variable := initialised_by(value):
        declared = declared_type(variable)
        return Type(declared.name, declared.pointers) if variable.bounds else declared
    if isinstance(user, Cast) or (isinstance(user, Call) and is_type(user.callee)):
        return type_of(user)
    if isinstance(user, Binary) and user.sign in ASSIGNMENTS and user.right is value:
        return type_of(user.left)
    if isinstance(user, Jump) and user.keyword == "return" and (function := returning_function(user)):
        return declared_type(function)
    found = {declared_type(parameter) for parameter in parameters_for(value)}
    return found.pop() if len(found) == 1 else UNKNOWN


def initialised_by(value: Node) -> VarDecl | None:
    holder = value.parent.parent if isinstance(value.parent, InitList) else value.parent
    if not isinstance(holder, VarDecl):
        return None
    is_element = bool(holder.bounds) and value.parent is holder.value
    return holder if is_element or initial_value(holder) is value else None


def parameters_for(argument: Node) -> list[VarDecl]:
    """The parameters of the project's functions that receive an argument. One of its own type wins."""
    call = argument.parent
    if not isinstance(call, Call) or argument not in call.arguments:
        return []
    number, found = call.arguments.index(argument), callees(call)
    parameters = [f.parameters[number] for f in definitions(found) or found if number < len(f.parameters)]
    if len(parameters) < 2 or not (given := type_of(argument)).bits:
        return parameters
    return [each for each in parameters if declared_type(each).name == given.name] or parameters


def reappearances(value: Node) -> Iterator[Node]:
    """The expressions that read a value back, after it is stored, passed or returned."""
    user = value.parent
    if variable := initialised_by(value):
        yield from _reads(variable)
    elif isinstance(user, Binary) and user.sign in ASSIGNMENTS and user.right is value:
        yield from _after_store(user)
    elif isinstance(user, Jump) and (function := returning_function(user)):
        yield from callers(function)
    for parameter in parameters_for(value):
        yield from _reads(parameter)


def _after_store(store: Binary) -> Iterator[Node]:
    target = store.left
    while isinstance(target, Subscript | Unary):
        target = target.array if isinstance(target, Subscript) else target.operand
    if variable := variable_of(target):
        is_near = is_local(variable) and variable.run is store.run
        yield from _reads(variable, store.stop if is_near else 0)
        function = variable.parent
        if isinstance(function, FunctionDecl) and (variable.is_reference or target is not store.left):
            for call in callers(function):
                yield from reads_after(call, call.argument(function.parameters.index(variable)))


def reads_after(call: Call, output: Node | None) -> Iterator[Node]:
    """The reads of what a call stores through one of its arguments, such as `&count`."""
    while isinstance(output, Unary | Cast):
        output = output.operand
    if output and (variable := variable_of(output)):
        is_near = is_local(variable) and variable.run is call.run
        if not is_near:
            yield from _reads(variable)
            return
        end = next((each.first for each in _repeats(call, variable)), inf)
        yield from takewhile(lambda read: read.first < end, _reads(variable, call.stop))


def _repeats(call: Call, output: VarDecl) -> Iterator[Call]:
    """The later calls of the same function that surely follow it, and store into the same variable."""
    later = (change.call for change in changes(output) if change.first >= call.stop)
    for other in later:
        if other and other.name == call.name and (block := other.enclosing(Block)) and block.holds(call):
            yield other


def _reads(variable: VarDecl, after: int = 0) -> Iterator[Node]:
    """For an array or pointer, of its elements."""
    for read in uses(variable, after):
        while (isinstance(read.parent, Subscript) and read.parent.array is read) or (
            isinstance(read.parent, Unary) and read.parent.sign == "*"
        ):
            read = read.parent
        user = read.parent
        is_written = isinstance(user, Binary) and user.sign == "=" and user.left is read
        if not is_written and not type_of(read).is_pointer:
            yield read


def follow(
    sources: Iterable[Node], carries: Callable[[Node], bool], until: Callable[[Node], bool] | None = None
) -> Iterator[Node]:
    """The sources and each expression that holds their values. `carries` says if a node's parent does too."""
    pending: list[tuple[Node, tuple[Call, ...]]] = [(each, ()) for each in reversed([*sources])]
    seen, given = set[tuple[Node, tuple[Call, ...]]](), set[Node]()
    while pending:
        node, entered = pending.pop()  # with the calls that it was passed into, and will return to
        node.run.budget.spend(1)
        if (key := (node := as_written(node), entered[-1:])) in seen:
            continue
        seen.add(key)
        if node not in given:
            given.add(node)
            yield node
        if until and until(node):
            continue
        if node.parent and carries(node):
            pending.append((node.parent, entered))
        elif entered and _returns_to(node, entered[-1]):
            pending.append((entered[-1], entered[:-1]))
        else:
            inner = (*entered, node.call) if node.call else entered
            pending += ((each, inner) for each in reappearances(node))


def _returns_to(value: Node, call: Call) -> bool:
    return isinstance(value.parent, Jump) and returning_function(value.parent) in definitions(callees(call))


def conditions_of(node: Node, *, early_exits: bool = True) -> Iterator[Node]:
    """The tests in its function that decide whether a node is reached, whichever way they must come out."""
    inner = node
    for around in node.ancestors():
        if isinstance(around, FunctionDecl | Lambda):
            return
        if isinstance(around, If | Loop | Conditional) and around.condition not in (inner, None):
            yield from filter(None, [around.condition])
        elif isinstance(around, Block) and early_exits:
            yield from _exits_before(around, inner)
        inner = around


def _exits_before(block: Block, statement: Node) -> list[Node]:
    exits = _early_exits(block)
    before = exits[: bisect_right(exits, statement.first, key=lambda test: test.stop)]
    block.run.budget.spend(len(before))
    return before


@remembered(list[Node]())
def _early_exits(block: Block) -> list[Node]:
    """The tests of its `if` statements that end in a jump."""
    numbers = [number for number, start in enumerate(block.starts) if block.run.text[start] == "if"]
    tests = (test for test in map(block.statement, numbers) if isinstance(test, If))
    return [test.condition for test in tests if isinstance(test.then.last_statement(), Jump)]
