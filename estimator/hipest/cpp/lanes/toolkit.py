"""What a run makes of the names and calls that the project does not define."""

from collections.abc import Callable, Sequence

from hipest.cpp.lanes.machine import Store
from hipest.cpp.lanes.paths import Paths, Place, target
from hipest.cpp.lanes.threads import (
    chosen_sizes,
    follows_wave_size,
    spans_wavefront,
    usual_value,
    warp_calls,
    warp_words,
)
from hipest.cpp.lanes.values import BLURRED, NO, OF_BLOCK, Value, calculated, column, converted, term
from hipest.cpp.program import file_of
from hipest.cpp.semantics.meaning import declared_type, type_of
from hipest.cpp.semantics.type import Type
from hipest.cpp.semantics.variables import AXES, is_global_name, variable_of
from hipest.cpp.syntax.nodes import Call, Identifier, Member, Node, VarDecl

_BLOCKS = 2
_FUNCTIONS: dict[str, Callable[..., int]] = {
    "least": min,
    "most": max,
    "bit_counts": lambda bits: (bits % 2**64).bit_count(),
    "lowest_bits": lambda bits: (bits & -bits).bit_length(),
}
"""By the keys of their names in `rules/syntax.toml`."""


class Toolkit:
    def __init__(self, paths: Paths, block: Sequence[int], wave_size: int) -> None:
        self._paths, self._machine, self._block, self._wave_size = paths, paths.machine, block, wave_size
        self.reads_wave_size = self.reads_grid_size = False
        self.misses_operation = False
        """The run has met a warp operation whose code is not there."""

    def named(self, name: Identifier | Member) -> Value | None:
        """The thread's place in the launch, or the wave size."""
        words, threads = name.rules.words, self._machine.threads
        if isinstance(name, Member) and name.name in AXES:
            axis, (x, y, _) = AXES.index(name.name), self._block
            size, step = self._block[axis], (1, x, x * y)[axis]
            if is_global_name(name.owner, words["thread_index"]):
                return Value(column(thread // step % size for thread in threads.numbers))
            if is_global_name(name.owner, words["block_size"]):
                return Value((size,))
            for key, number in ("block_index", 0), ("grid_size", _BLOCKS):
                if is_global_name(name.owner, words[key]):
                    self.reads_grid_size |= key == "grid_size"
                    return Value((number,), (OF_BLOCK,))
        if follows_wave_size(name):
            self.reads_wave_size = True
            return Value((self._wave_size,))
        return threads if is_global_name(name, words["thread_index"]) else None

    def called(self, call: Call, values: list[Value]) -> Value:
        words, name, machine, callee = call.rules.words, call.name, self._machine, call.callee
        if isinstance(callee, Member):
            return self._of_group(callee) or self.foreign(call, [callee.owner, *call.arguments], values)
        if name in words["lane_index"]:
            self.reads_wave_size |= spans_wavefront(call)
            return Value(column(thread % machine.lanes for thread in machine.threads.numbers))
        if name in warp_calls(file_of(call).program):
            return machine.warp_operation(call, values[name in words["masked"] :], self._paths.now.active)
        if name in words["cached_loads"] and values:
            return self._paths.read(target(values[0]))
        if name in words["narrow_bit_calls"]:
            values = [converted(value, Type("unsigned")) for value in values]
        if name in words["bit_counts"] and len(values) == 1 and values[0].is_vote:
            return Value(column(map(_FUNCTIONS["bit_counts"], values[0].numbers)), values[0].origins)
        for key, function in _FUNCTIONS.items():
            if name in words[key] and len(values) == 1 + (function in (min, max)):
                return calculated(key, function, *values)
        if name in words["warp_barriers"] or (name in words["block_barriers"] and not values):
            return NO
        return term(name, *values) if _is_pure(call, values) else self.foreign(call, call.arguments, values)

    def _of_group(self, method: Member) -> Value | None:
        """A thread's place in the block, the grid, or a cooperative tile of a known size."""
        words, threads = method.rules.words, self._machine.threads.numbers
        declared = variable_of(method.owner)
        written = filter(None, [declared, declared.written] if declared else [method.owner])
        names = [each for part in written for each in part.walk() if isinstance(each, Identifier)]
        tile = next((each for each in names if each.name in words["tiles"]), None)
        if (
            tile is None
            and method.name in words["thread_index"]
            and any(each.name in words["whole_groups"] for each in names)
        ):
            return Value(threads, (OF_BLOCK,))
        if not (size := usual_value(tile.arguments[0]) if tile and tile.arguments else None):
            return None
        if method.name in words["thread_index"]:
            return Value(column(thread % size for thread in threads))
        if method.name in words["tile_index"]:
            return Value(column(thread // size for thread in threads))
        return Value((size,)) if method.name in words["tile_size"] else None

    def foreign(self, node: Node, operands: Sequence[Node], values: Sequence[Value]) -> Value:
        """Code that is not there may store what it is given, and change what it can reach."""
        paths, machine = self._paths, self._machine
        self.misses_operation |= _may_be_wave_wide(node)
        places = [target(value) for value in values if isinstance(value.region, VarDecl)]
        given = term("given", *values, *map(paths.read, places))
        result = term("result", given, machine.threads).marked(BLURRED)
        if isinstance(node, Call) and node.name.startswith("atomic") and len(values) > 1:
            machine.load(paths.now.active, values[0])
            store = Store(paths.now.active, values[0], values[1] if len(values) == 2 else given)
        else:
            store = Store(paths.now.active, NO, given)
            places += (
                Place(each) for each in map(variable_of, operands) if each and self._may_be_output(each)
            )
        machine.stores[node].append(store)
        for place in places:
            paths.write(node, place, result)
        return result

    def _may_be_output(self, variable: VarDecl) -> bool:
        """A pointer is taken for an input, and so is a number that is made from the thread's."""
        held = self._paths.now.variables.get(variable)
        if held is None or variable.is_const or declared_type(variable).is_pointer:
            return False
        return len(held.numbers) == 1 or not held.is_known


def _is_pure(call: Call, values: Sequence[Value]) -> bool:
    """Whether it looks like a function of numbers, as those of the maths library do."""
    scope = call.callee.scope if isinstance(call.callee, Identifier) else None
    return (
        bool(values)
        and not (call.is_statement or (scope and scope.name != "std") or call.name.startswith("atomic"))
        and not any(value.region for value in values)
        and not any(type_of(each).is_pointer for each in call.arguments)
        and not (call.name in call.rules.words["block_barriers"] or _may_be_wave_wide(call))
    )


def _may_be_wave_wide(node: Node) -> bool:
    """By its name, by the class of its owner, or by its PTX."""
    words, own = node.rules.words, node.callee if isinstance(node, Call) else node
    names = {*own.words} - words["wave_size"] - chosen_sizes(file_of(node).program)
    if not words["asm"].isdisjoint(names):
        return any(map(node.rules.patterns["lane_ptx"].search, node.words))
    if isinstance(own, Member):
        names = (names - words["tile_operations"]) | {type_of(own.owner).name.rpartition("::")[2]}
    return not warp_words(file_of(node).program).isdisjoint(names)
