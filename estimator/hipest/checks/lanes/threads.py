"""Which values number threads and lanes, and which are the wave size."""

from collections.abc import Callable, Iterator

from hipest.cpp.macros import expansions
from hipest.cpp.program import file_of
from hipest.cpp.semantics.functions import definitions, passed_values
from hipest.cpp.semantics.meaning import callees, is_type, results, type_of
from hipest.cpp.semantics.values import value_given, value_of
from hipest.cpp.semantics.variables import given_values, is_global_name, is_parameter, uses, variable_of
from hipest.cpp.syntax.nodes import Binary, Call, Cast, Identifier, Member, Node, Unary, VarDecl, remembered
from hipest.util.expression import Value

WARP = 32
"""The lanes of an NVIDIA warp."""
WAVEFRONT = 64
LANE_BITS = 5
"""A shift by so many multiplies or divides by `WARP`."""


def sources(node: Node) -> list[Node]:
    """The expressions that a node takes its value from unchanged, one step back."""
    if found := expansions(node):
        return found
    if isinstance(node, Cast):
        return [node.operand]
    if isinstance(node, Call):
        if is_type(node.callee):
            return node.arguments[:1]
        return [result for function in definitions(callees(node)) for result in results(function)]
    variable = variable_of(node)
    return given_values(variable) if variable else []


def _arguments_for(node: Node) -> list[Node]:
    variable = variable_of(node)
    return passed_values(variable) if variable and is_parameter(variable) and type_of(node).is_integer else []


def is_thread_index(node: Node) -> bool:
    words = node.rules.words["thread_index"]
    if isinstance(node, Member):
        return isinstance(node.owner, Identifier) and node.owner.name in words
    return isinstance(node, Identifier | Call) and node.name in words


@remembered(False)
def numbers_threads(node: Node) -> bool:
    """Whether the thread index is a term of the sum. A multiple or a part of it is not one."""
    if isinstance(node, Binary):
        return node.sign in ("+", "-") and (numbers_threads(node.left) or numbers_threads(node.right))
    if is_thread_index(node) or any(map(numbers_threads, sources(node) or _arguments_for(node))):
        return True
    is_named = isinstance(node, Identifier) and node.rules.patterns["thread_parameter"].fullmatch(node.name)
    return bool(is_named) and not sources(node)


@remembered(False)
def depends_on_thread(node: Node) -> bool:
    """Whether arithmetic leads from the thread index to it. Data loaded by the index does not count."""
    if isinstance(node, Binary | Unary):
        return any(map(depends_on_thread, node.parts))
    return numbers_threads(node) or is_lane_id(node) or any(map(depends_on_thread, sources(node)))


@remembered(False)
def counts_threads(node: Node) -> bool:
    """Whether the size of the block is a term of the sum."""
    if isinstance(node, Binary):
        return node.sign in ("+", "-") and counts_threads(node.left)
    if isinstance(node, Member) and is_global_name(node.owner, node.rules.words["block_size"]):
        return True
    return any(map(counts_threads, sources(node)))


def is_lane_id(node: Node) -> bool:
    return isinstance(node, Call) and node.name in node.rules.words["lane_index"] and not expansions(node)


def is_built_in_wave_size(node: Node) -> bool:
    """The `warpSize` of device code or of a device's properties, where the project defines none."""
    words = node.rules.words["wave_size"]
    return is_global_name(node, words) or (
        isinstance(node, Member) and node.name in words and not variable_of(node)
    )


@remembered(False)
def is_wave_size(node: Node) -> bool:
    """Whether a value is the number of lanes that the GPU really has."""
    if is_built_in_wave_size(node):
        return True
    variable = variable_of(node)
    return (variable is not None and _is_queried(variable)) or (
        bool(sources(node)) and all(map(is_wave_size, sources(node)))
    )


def _is_queried(variable: VarDecl) -> bool:
    file = file_of(variable)
    attributes = file.program.with_hip_names(file.rules.words["wave_size_attributes"])
    if not file.has(attributes):
        return False
    calls = (use.parent.call for use in uses(variable) if isinstance(use.parent, Unary))
    return any(call and not attributes.isdisjoint(call.words) for call in calls)


def value_on(lanes: int, thread: int | None = None) -> Callable[[Node], Value]:
    """Evaluates for a GPU of so many lanes, and for one thread of a block's first row."""

    def given(node: Node) -> Value:
        if is_built_in_wave_size(node) or (isinstance(node, Identifier) and is_wave_size(node)):
            return lanes
        if thread is not None and is_lane_id(node):
            return thread % lanes
        return thread if is_thread_index(node) and not node.spelling.endswith((".y", ".z")) else None

    return lambda node: value_given(node, given)


@remembered(False)
def is_wavefront_lane(node: Node) -> bool:
    """Whether a value is the lane's number in the real wavefront, and so goes up to 63."""
    match node:
        case Binary("%", left, right):
            return numbers_threads(left) and is_wave_size(right)
        case Binary("&", left, Binary("-", size, one)):
            return numbers_threads(left) and is_wave_size(size) and value_of(one) == 1
    return is_lane_id(node) or any(map(is_wavefront_lane, sources(node)[:1] or _arguments_for(node)))


def usual_value(node: Node) -> Value:
    """Its value if each parameter has what every caller gives it, or else its default."""

    def default(part: Node) -> Value:
        variable = variable_of(part)
        if variable is None or not is_parameter(variable):
            return None
        given = {value_of(each) for each in _arguments_for(part) or filter(None, [variable.value])}
        return given.pop() if len(given) == 1 else None

    value = value_of(node)
    return value_given(node, default) if value is None else value


def named_parts(node: Node) -> Iterator[Identifier]:
    return (part for part in node.walk() if isinstance(part, Identifier))
