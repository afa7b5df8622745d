"""Which values number threads and lanes, which are the wave size, and which calls span the wavefront."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from hipest.cpp.macros import as_written, expansions, is_live, nodes_in
from hipest.cpp.program import CppFile, Program, file_of
from hipest.cpp.semantics.flow import follow
from hipest.cpp.semantics.functions import definitions, passed_values
from hipest.cpp.semantics.launches import launches_of
from hipest.cpp.semantics.meaning import callees, is_type, results, type_of
from hipest.cpp.semantics.spaces import names_leading_to
from hipest.cpp.semantics.values import value_given, value_of
from hipest.cpp.semantics.variables import (
    aliases_of,
    given_values,
    is_global_name,
    is_parameter,
    uses,
    variable_of,
)
from hipest.cpp.syntax.nodes import (
    Binary,
    Call,
    Cast,
    FunctionDecl,
    Identifier,
    InitList,
    Member,
    Node,
    Subscript,
    Unary,
    VarDecl,
    remembered,
)
from hipest.util.expression import Value

WARP = 32
"""The lanes of an NVIDIA warp."""
WAVEFRONT = 64
LANE_BITS = 5
"""A shift by so many multiplies or divides by `WARP`."""
MOST_FUNCTIONS = 100
"""In a library of templates, a name may lead to thousands. No run gets through so many."""
_Code = TypeVar("_Code", bound=Node)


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
    """Whether the thread index leads to it, by arithmetic or as the index of a load."""
    if isinstance(node, Binary | Unary | Subscript):
        return any(map(depends_on_thread, node.parts))
    given = sources(node) or _arguments_for(node)
    return numbers_threads(node) or is_lane_id(node) or any(map(depends_on_thread, given))


@remembered(False)
def counts_threads(node: Node) -> bool:
    """Whether the size of the block, or of the grid in threads, is a term of the sum."""
    if isinstance(node, Binary):
        if node.sign == "*" and not node.rules.words["grid_size"].isdisjoint(node.words):
            return any(map(counts_threads, node.parts))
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
    if isinstance(node, Identifier) and node.name in chosen_sizes(file_of(node).program):
        return value_of(node) == WAVEFRONT
    variable = variable_of(node)
    return (variable is not None and _is_queried(variable)) or (
        bool(sources(node)) and all(map(is_wave_size, sources(node)))
    )


def chosen_sizes(program: Program) -> frozenset[str]:
    """The constants that an `#if` makes 64 for AMD, and else 32."""
    return program.shared(_chosen_sizes, program)


def _chosen_sizes(program: Program) -> frozenset[str]:
    found = set[str]()
    for file in (program.file(unit.number) for unit in program.project.units if unit.amd_tests):
        for_amd = {name for name, arm in _constants_of(file, WAVEFRONT).items() if arm in file.unit.amd_tests}
        found |= for_amd and for_amd & _constants_of(file, WARP).keys()
    return frozenset(found)


def _constants_of(file: CppFile, number: int) -> dict[str, int]:
    """Each with the arm that it stands in."""
    macros = (each for each in file.unit.facts.definitions if each.value == (str(number),))
    places = file.find("=", str(number), ";") if file.unit.number in file.program.words[str(number)] else []
    variables = {file.text[at - 1]: file.branch(at) for at in places}
    return variables | {macro.name: macro.place.branch for macro in macros}


def wave_size_names(program: Program) -> frozenset[str]:
    """The names that may stand for the wave size."""
    return program.rules.words["wave_size"] | chosen_sizes(program) | program.matching("warp_constant")


def follows_wave_size(name: Identifier | Member) -> bool:
    """The wave size, or a constant whose name says so and that is 64, or a macro that the build chooses."""
    if name.name in name.rules.words["wave_size"] or name.name in chosen_sizes(file_of(name).program):
        return is_wave_size(name) or value_of(name) == WAVEFRONT
    if name.name not in file_of(name).program.matching("warp_constant"):
        return False
    is_chosen = (
        value_of(name) is None and isinstance(name, Identifier) and not (variable_of(name) or name.called)
    )
    return is_chosen or value_of(name) == WAVEFRONT or is_wave_size(name)


def _is_queried(variable: VarDecl) -> bool:
    file = file_of(variable)
    attributes = file.program.with_hip_names(file.rules.words["wave_size_attributes"])
    if not file.has(attributes):
        return False
    calls = (use.parent.call for use in uses(variable) if isinstance(use.parent, Unary))
    return any(call and not attributes.isdisjoint(call.words) for call in calls)


def value_on(lanes: int) -> Callable[[Node], Value]:
    """Evaluates for a GPU of so many lanes."""

    def given(node: Node) -> Value:
        is_size = is_built_in_wave_size(node) or (isinstance(node, Identifier) and is_wave_size(node))
        return lanes if is_size else None

    return lambda node: value_given(node, given)


@remembered(False)
def is_wavefront_lane(node: Node) -> bool:
    """Whether a value is the lane's number in the real wavefront, and so goes up to 63."""
    match node:
        case Binary("%", left, right):
            return numbers_threads(left) and is_wave_size(right)
        case Binary("-", left, Binary("*", Binary("/", whole, size), again)) if left.words == whole.words:
            return numbers_threads(left) and is_wave_size(size) and is_wave_size(again)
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


# Operations across the wavefront


def warp_calls(program: Program) -> frozenset[str]:
    return program.shared(_warp_calls, program)


def _warp_calls(program: Program) -> frozenset[str]:
    words = program.rules.words
    return (words["masked"] | words["votes"] | words["shuffles"] | words["other_warp_calls"]) - words[
        "warp_barriers"
    ]


def warp_words(program: Program) -> frozenset[str]:
    """The names through which a function may come to use the wavefront."""
    return program.shared(_warp_words, program)


def _warp_words(program: Program) -> frozenset[str]:
    lists = program.rules.words
    classes = lists["warp_classes"] | aliases_of(program, lists["warp_classes"])
    sizes = lists["wave_size"] | chosen_sizes(program)
    operations = warp_calls(program) | program.matching("warp_operation")
    return names_leading_to(program, operations | classes | sizes)


def called_by(function: Node, names: frozenset[str]) -> list[FunctionDecl]:
    """The definitions, among the functions of these names, that the AMD build may call from some code."""
    return file_of(function).program.shared(_called_by, function, names)


def _called_by(function: Node, names: frozenset[str]) -> list[FunctionDecl]:
    calls = (name.called for name in nodes_in(function, names) if name.called and is_live(name))
    return list(dict.fromkeys(each for call in calls for each in definitions(callees(call))))


def nearest(start: _Code, leads_to: Callable[[_Code], Sequence[_Code]]) -> list[_Code]:
    """It and what it leads to, nearest first. A list of `MOST_FUNCTIONS` may lack some."""
    found = [start]
    for each in found:
        found += (other for other in leads_to(each)[:MOST_FUNCTIONS] if other not in found)
        if len(found) >= MOST_FUNCTIONS:
            break
    return found[:MOST_FUNCTIONS]


def shuffle_operand(call: Call, number: int) -> Node | None:
    """Counted after the mask: 1 is the distance or lane, and 2 the width."""
    return call.argument(number + (call.name in call.rules.words["masked"]))


def spans_wavefront(call: Call) -> bool:
    """For a call of HIP's. One that a macro of the project's replaces is judged by what replaces it."""
    words = call.rules.words
    if expansions(call):
        return False
    if call.name in words["shuffles"]:
        width = shuffle_operand(call, 2)
        return width is None or is_wave_size(width) or (value_of(width) or 0) > WARP
    if call.name in words["lane_index"]:
        user = as_written(call).parent
        return not (
            isinstance(user, Binary) and user.sign in ("&", "%") and value_of(user.right) in (WARP - 1, WARP)
        )
    if call.name in words["votes"]:
        users = [
            place
            for place in follow([call], lambda node: isinstance(node.parent, Cast))
            if _is_operand(place)
        ]
        return not users or not all(_takes_own_half(place) or _is_mask(place) for place in users)
    return True


def _is_operand(vote: Node) -> bool:
    user = vote.parent
    return not (isinstance(user, VarDecl | Cast) or (isinstance(user, Binary) and user.sign == "="))


def _is_mask(vote: Node) -> bool:
    call = vote.call
    return call is not None and call.name in call.rules.words["masked"] and call.arguments[0] is vote


def _takes_own_half(vote: Node) -> bool:
    """As in `vote >> (__lane_id() & 32)`: by a distance that is no constant."""
    user = vote.parent
    is_shifted = isinstance(user, Binary) and user.sign == ">>" and user.left is vote
    return is_shifted and isinstance(user, Binary) and _is_half_offset(user.right)


@remembered(False)
def _is_half_offset(distance: Node) -> bool:
    if isinstance(distance, Binary):
        factors = [value_of(distance.left), value_of(distance.right)]
        return (distance.sign in ("&", "*") and WARP in factors) or (
            distance.sign == "<<" and factors[1] == 5
        )
    return any(map(_is_half_offset, sources(distance)))


def is_launched_by_wave_size(kernel: FunctionDecl) -> bool:
    """As in `rows * properties.warpSize`, which doubles the groups of 32 in a block."""
    return any(_grows_with_wave_size(launch.block) for launch in launches_of(kernel) or ())


@remembered(False)
def _grows_with_wave_size(size: Node) -> bool:
    parts = size.parts if isinstance(size, Call | InitList) else sources(size)
    if isinstance(size, Binary):
        parts = size.parts if size.sign == "*" and "/" not in size.words else ()
    return is_wave_size(size) or any(map(_grows_with_wave_size, parts))
