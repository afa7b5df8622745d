"""The lane analysis: which lanes reach a place, and whether a kernel does with 64 lanes what it does with 32.

One block of the kernel is run symbolically, in the shape that it is launched with.

1. A value is a vector over the threads (`values.py`). An entry is an integer where the source fixes it, as
   for `threadIdx.x % 32`, and else a hash of the term that made it. It also carries its origin: the warp
   operations that it came through, and the threads that had a share in it.
2. All threads take each statement together (`run.py`, `paths.py`). A branch splits the active threads and
   joins them again; where the data decide, both arms run and a variable becomes a choice between them. The
   project's functions are inlined. A loop runs to its end if the source fixes its count and threads exchange
   values in it, and else twice.
3. Shuffles, votes and shared memory move entries between threads (`machine.py`). All other stores are
   recorded, and so is what is given to functions whose code is not there (`toolkit.py`).
4. For results, the block runs with 32 lanes and with 64, and the same stores mean the same results. Code that
   reads the wave size may differ by design. There a store must not lose the share of some threads, come to
   use an undefined value, get a second writer, or change a layout that the host takes for fixed.

Every question is answered yes, no, or unknown. It is unknown where a run takes too many steps or meets code
that it cannot follow. The checks then keep to their plain rule: a wave-wide operation beside a 32 is manual.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import partial, reduce
from itertools import chain
from operator import or_
from typing import NamedTuple

from hipest.cpp.budget import LimitError
from hipest.cpp.lanes.run import MISSING_OPERATION, Run, Setting
from hipest.cpp.lanes.threads import (
    MOST_FUNCTIONS,
    WARP,
    WAVEFRONT,
    depends_on_thread,
    is_launched_by_wave_size,
    nearest,
    usual_value,
    value_on,
    wave_size_names,
)
from hipest.cpp.lanes.values import (
    BLURRED,
    EXCHANGED,
    FIRST_CALL,
    FIRST_THREAD,
    LOADED,
    OPAQUE,
    ORDERED,
    PRIME,
    ROUGH,
    UNDEFINED,
    VOTED,
    Value,
    rows,
    spread,
    truth,
)
from hipest.cpp.macros import is_live, macros_named, nodes_in
from hipest.cpp.program import file_of
from hipest.cpp.semantics.flow import conditions_of
from hipest.cpp.semantics.functions import callers, function_of
from hipest.cpp.semantics.launches import Launch, launches_of
from hipest.cpp.semantics.spaces import is_kernel, space_at
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import dimension, is_global_name
from hipest.cpp.syntax.nodes import (
    Binary,
    Call,
    FunctionDecl,
    Identifier,
    Loop,
    MacroDecl,
    Member,
    Node,
    remembered,
)

Answer = bool | None
_MOST_SETTINGS = 4
_BY_CALLS = 2**FIRST_THREAD - 2**FIRST_CALL
_GAVE_UP: Sequence[Run | None] = (None,)
_GUESSED_THREADS, _MOST_THREADS = 2 * WAVEFRONT, 1024


class Verdict(IntEnum):
    SAME = 0
    BY_DESIGN = 1
    """The code is written for the real wave size, and no fault was found in it."""
    UNKNOWN = 2
    DIFFERS = 3


class Outcome(NamedTuple):
    verdict: Verdict
    why: str = ""
    cause: Node | None = None
    """The warp operation, or else the store."""
    entered: frozenset[Node] = frozenset()
    """The blocks of code that ran."""


# Where a run starts


def roots(function: Node) -> list[FunctionDecl] | None:
    """The kernels that lead to a function or macro, and the functions on the way that nothing calls.

    None if too many do.
    """
    users = partial(file_of(function).program.shared, _users)
    if len(found := nearest(function, users)) == MOST_FUNCTIONS:
        return None
    return [each for each in found if isinstance(each, FunctionDecl) and not users(each)]


def _users(function: Node) -> list[Node]:
    uses: Iterable[Node] = []
    if isinstance(function, MacroDecl):
        program = file_of(function).program
        names = (
            each for n in program.words[function.name] for each in program.file(n).nodes({function.name})
        )
        uses = (each for each in names if isinstance(each, Identifier) and function in macros_named(each))
    elif isinstance(function, FunctionDecl) and not is_kernel(function):
        uses = callers(function)
    return [
        user
        for user in dict.fromkeys(map(function_of, filter(is_live, uses)))
        if user and user is not function
    ]


def _settings(function: FunctionDecl, lanes: int, guess: int = _GUESSED_THREADS) -> list[Setting]:
    launches = launches_of(function) if is_kernel(function) else None
    return [_setting(function, launch, lanes, guess) for launch in [*(launches or ())] or [None]]


def _setting(function: FunctionDecl, launch: Launch | None, lanes: int, guess: int) -> Setting:
    """What the source does not show is guessed: so many threads, in rows of a warp if the code uses rows."""
    parts = [dimension(launch.block, axis) if launch else None for axis in range(3)]
    x, y, z = (
        value_on(lanes)(part) or usual_value(part) if isinstance(part, Node) else part for part in parts
    )
    is_guessed, words = not (x and y and z), function.rules.words
    if y is None:
        axes = {
            name.parent.name
            for name in nodes_in(function, words["thread_index"])
            if isinstance(name.parent, Member)
        }
        y = max(guess // (x or WARP), 1) if "y" in axes else 1
    row = lanes if any(nodes_in(function, words["wave_size"])) else WARP
    block = (x or (row if y > 1 else guess), y, z or 1)
    if min(block) < 1 or block[0] * block[1] * block[2] > _MOST_THREADS:
        block, is_guessed = (guess, 1, 1), True
    given = zip(
        function.template or (), getattr(launch and launch.kernel, "arguments", None) or (), strict=False
    )
    constants = ((parameter, usual_value(argument)) for parameter, argument in given)
    return Setting(block, is_guessed, tuple((each, value) for each, value in constants if value is not None))


# Does it compute the same?


def outcome(root: FunctionDecl) -> Outcome:
    return file_of(root).program.shared(_outcome, root)


def _outcome(root: FunctionDecl) -> Outcome:
    found = Outcome(Verdict.SAME)
    try:
        pairs = dict.fromkeys(zip(_settings(root, WARP), _settings(root, WAVEFRONT), strict=True))
        if len(pairs) > _MOST_SETTINGS:
            return Outcome(Verdict.UNKNOWN, "too many shapes of launch")
        for pair in pairs:
            latest = _compared(root, *pair)
            if latest.verdict >= Verdict.UNKNOWN:
                return latest
            found = Outcome(max(found.verdict, latest.verdict), entered=found.entered | latest.entered)
    except LimitError as error:
        return Outcome(Verdict.UNKNOWN, str(error))
    except RecursionError:
        return Outcome(Verdict.UNKNOWN, "deep nesting")
    return found


def _compared(root: FunctionDecl, for_warps: Setting, for_wavefronts: Setting) -> Outcome:
    wide = Run(for_wavefronts, WAVEFRONT).through(root, for_results=True)
    if wide.toolkit.misses_operation:
        return Outcome(Verdict.UNKNOWN, MISSING_OPERATION)
    is_scaled = for_warps != for_wavefronts or (is_kernel(root) and is_launched_by_wave_size(root))
    is_by_size = is_scaled or wide.toolkit.reads_wave_size
    narrow = (
        Run(for_warps, WARP).through(root, for_results=True) if is_by_size or wide.machine.crossing else wide
    )
    is_for_64 = narrow.machine.needs_wavefront or (wide.counts_wavefronts and file_of(root).unit.sees_hip)
    if is_for_64 and not is_by_size:
        return Outcome(Verdict.BY_DESIGN)
    # Where no warp operation leads to a store, the code is a fragment, and sameness shows nothing.
    is_shown = any(
        each.origin & _BY_CALLS for store in chain(*wide.machine.stores.values()) for each in store
    )
    found = [Outcome(Verdict.SAME if is_shown and not is_scaled else Verdict.BY_DESIGN)]
    if for_wavefronts.is_guessed and wide.passed_by - wide.entered:
        found.append(Outcome(Verdict.UNKNOWN, "an unknown block size"))
    for node in narrow.machine.stores | wide.machine.stores:
        if narrow.machine.stores.get(node) != wide.machine.stores.get(node):
            before, after = _Writes(narrow, node), _Writes(wide, node)
            if before.contents() != after.contents():
                verdict, why = _by_wave_size(root, before, after) if is_by_size else _by_warps(before, after)
                found.append(Outcome(verdict, why, after.cause() or node))
    return max(found, key=lambda each: each.verdict)._replace(entered=frozenset(wide.entered))


class _Write(NamedTuple):
    thread: int
    condition: int
    address: int
    value: int
    of_condition: int
    of_address: int
    of_value: int

    @property
    def shares(self) -> int:
        """A bit for each thread that had a share in it."""
        return 1 << self.thread | (self.of_condition | self.of_address | self.of_value) >> FIRST_THREAD


class _Writes:
    """What one store in the code has written during a run."""

    def __init__(self, run: Run, node: Node) -> None:
        self.run, self.node, self.all = run, node, list[_Write]()
        for store in run.machine.stores.get(node, []):
            columns = (*(each.numbers for each in store), *(each.origins for each in store))
            self.all += (_Write(*row) for row in rows(run.machine.threads.numbers, *columns) if row[1])
        self.origin = reduce(
            or_, (each.of_condition | each.of_address | each.of_value for each in self.all), 0
        )
        self.is_sure = not (self.origin & ROUGH or any(each.of_condition & BLURRED for each in self.all))
        """Whether the run knows which threads write, and what."""

    def contents(self) -> Counter[tuple[int, ...]]:
        if getattr(self.node, "name", "") not in self.node.rules.words["atomic_sums"]:
            return Counter((each.condition, each.address, each.value) for each in self.all)
        sums = Counter[tuple[int, ...]]()
        for each in self.all:
            sums[each.condition, each.address] = (sums[each.condition, each.address] + each.value) % PRIME
        return sums

    def values(self) -> set[tuple[int, int]]:
        """Each address with what is stored or added there, whatever the conditions."""
        if not isinstance(self.node, Call):
            return {(each.address, each.value) for each in self.all}
        sums = Counter[int]()
        for each in self.all:
            sums[each.address] += each.value
        return {(address, total % PRIME) for address, total in sums.items()}

    def most_shares(self) -> int:
        return max((each.shares.bit_count() for each in self.all), default=0)

    def all_shares(self) -> int:
        return reduce(or_, (each.shares for each in self.all), 0).bit_count()

    def has_clash(self) -> bool:
        writers = {(each.address, each.thread) for each in self.all}
        return not isinstance(self.node, Call) and len(writers) > len({address for address, _ in writers})

    def hangs_on_votes_alone(self) -> bool:
        """Whether it sets flags, each by a vote and no test of the thread's own."""
        first = [each for each in self.all if each.thread < WAVEFRONT]
        is_flag = not isinstance(self.node, Call) and not any(each.of_value & OPAQUE for each in first)
        return is_flag and len({each.condition for each in first}) == 1 < len(
            {each.address for each in self.all}
        )

    def cause(self) -> Call | None:
        machine = self.run.machine
        calls = [call for call, bit in machine.calls.items() if self.origin & bit]
        return max(calls, key=machine.crossing.__contains__, default=None)


def _by_warps(before: _Writes, after: _Writes) -> tuple[Verdict, str]:
    """For code that is meant to give what 32 lanes give."""
    setting, origin = after.run.setting, before.origin | after.origin
    if not (before.is_sure and after.is_sure):
        return Verdict.UNKNOWN, "lanes that may cross warps"
    # A branch on a vote may only spare work, unless each row of the block is meant as a warp.
    has_rows = setting.block[0] == WARP and not setting.is_guessed
    if origin & (EXCHANGED | VOTED) or has_rows or after.hangs_on_votes_alone():
        return Verdict.DIFFERS, "lanes of two warps in one result"
    return Verdict.UNKNOWN, "a branch on two warps' votes"


def _by_wave_size(root: FunctionDecl, before: _Writes, after: _Writes) -> tuple[Verdict, str]:
    shares, wide_shares = before.most_shares(), after.most_shares()
    is_of_a_warp = abs(shares - WARP) <= 1 and after.run.machine.size >= WAVEFRONT
    has_shrunk = (shares >= WARP and wide_shares < shares) or (is_of_a_warp and wide_shares <= WARP + 1)
    has_lost = shares >= WARP and 0 < after.all_shares() < before.all_shares()
    if has_lost or (has_shrunk and after.origin & _BY_CALLS):
        why = "lanes left out of a result"
    elif after.origin & ~before.origin & UNDEFINED:
        why = "an undefined value in a result"
    elif after.has_clash() and not before.has_clash():
        why = "two lanes with one address"
    elif _has_other_sums(before, after):
        why = "other values from the same inputs"
    elif _has_other_layout(root, before, after):
        return _by_warps(before, after)
    else:
        return Verdict.BY_DESIGN, ""
    return Verdict.DIFFERS if after.is_sure else Verdict.UNKNOWN, why


def _has_other_sums(before: _Writes, after: _Writes) -> bool:
    """A block that reads and writes the same addresses at both widths must store the same there."""
    if isinstance(after.node, Call) and after.node.name not in after.node.rules.words["atomic_sums"]:
        return False
    writes = before.all + after.all
    if any(each.of_value & (ORDERED | BLURRED) or each.of_condition >> FIRST_THREAD for each in writes):
        return False
    is_of_inputs = any(each.of_value & LOADED for each in writes)
    return is_of_inputs and before.values() != after.values() and _work(before.run) == _work(after.run)


def _work(run: Run) -> tuple[Counter[int], set[int]]:
    """The addresses outside the block that it reads, and that it writes."""
    loads = (access for access in run.machine.loads if access[1].region is None)
    return Counter(_addresses(loads)), set(_addresses(chain(*run.machine.stores.values())))


def _addresses(accesses: Iterable[Sequence[Value]]) -> Iterator[int]:
    return (at for each in accesses for is_active, at in rows(each[0].numbers, each[1].numbers) if is_active)


def _has_other_layout(root: FunctionDecl, before: _Writes, after: _Writes) -> bool:
    """Whether outputs are made by other threads, for a host that never asks for the wave size."""
    runs = before.run, after.run
    if isinstance(after.node, Call) or any(run.setting.is_guessed or run.has_cut_serial_loop for run in runs):
        return False
    # An address that hangs on a vote or on an atomic is a slot in a list, whose order is free.
    if not after.origin & _BY_CALLS or any(each.of_address & (_BY_CALLS | BLURRED) for each in after.all):
        return False
    old, new = ({each.address: each for each in writes.all} for writes in (before, after))
    if any(run.has_cut_loop for run in runs):  # later rounds are unknown, but those of the first must be made
        first = _addresses(before.run.machine.stores[after.node][:1])
        is_other = not after.run.toolkit.reads_grid_size and not new.keys() >= {*first}
    else:
        is_other = old.keys() != new.keys() or any(_has_other_inputs(old[at], new[at]) for at in old)
    return is_other and not _host_knows_wave_size(root)


def _has_other_inputs(old: _Write, new: _Write) -> bool:
    if old[1:4] == new[1:4]:
        return False
    if new.shares.bit_count() > 2:  # the same inputs may only be combined in another order
        return old.shares != new.shares
    # At the edge of a warp, a thread may load what it otherwise takes from its neighbour.
    return bool(old.of_value & _BY_CALLS) or new.shares.bit_count() < 2


@remembered(True)
def _host_knows_wave_size(kernel: FunctionDecl) -> bool:
    """Whether the code that launches it may learn that, from the device or from a constant."""
    program = file_of(kernel).program
    names = wave_size_names(program) | program.with_hip_names(kernel.rules.words["wave_size_attributes"])
    homes = {file_of(launch.node) for launch in launches_of(kernel) or ()}
    files = (program.file(number) for home in homes for number in program.holders(names) & home.visible)
    uses = (each for file in files for each in file.nodes(names) if isinstance(each, Identifier | Member))
    return any(
        space_at(each) != "device"
        and value_of(each) != WARP
        and not is_global_name(each, kernel.rules.words["wave_size"])
        for each in uses
    )


# Which lanes get here?


class Visit(NamedTuple):
    """One time that some threads evaluate a node, with an entry for each lane of their wavefronts."""

    active: Sequence[int]
    """1, 0, or a hash where the data decide."""
    value: Value

    def groups(self, size: int) -> Iterator[range]:
        return (range(at, at + size) for at in range(0, len(self.active), size))


def _wave_size(node: Node, lanes: int) -> int:
    """Under the warp layer the code counts 32 lanes, though all of a wavefront's still run in step."""
    return WARP if file_of(node).program.has_warp_layer else lanes


def _runs(wanted: tuple[FunctionDecl, int]) -> Sequence[Run | None]:
    root, lanes = wanted
    settings = list(dict.fromkeys(_settings(root, size := _wave_size(root, lanes))))
    try:
        return (
            [Run(each, lanes, size).through(root) for each in settings]
            if len(settings) <= _MOST_SETTINGS
            else _GAVE_UP
        )
    except (LimitError, RecursionError):
        root.run.budget.spend(0)  # the file's own limit is no limit of this question alone
        return _GAVE_UP


def _runs_through(node: Node, lanes: int, *, alone: bool = False) -> Iterator[Run | None]:
    """From each kernel that leads to a node, or `alone` from its own function. None for one that gave up."""
    function = function_of(node)
    starts = [function] if alone or function is None else roots(function)
    if starts is None:
        yield None
    for root in starts or ():
        if isinstance(root, FunctionDecl):
            yield from node.run.budget.answer(_runs, (root, lanes), _GAVE_UP)


def _ever(node: Node, lanes: int, happens: Callable[[Visit], Answer], *, alone: bool = False) -> Answer:
    """Whether something happens at any visit. It is unknown where no run gets to the node."""
    answers = set[Answer]()
    for run in _runs_through(node, lanes, alone=alone):
        answers |= {happens(_visit(run, *each)) for each in run.seen.get(node, ())} if run else {None}
        if True in answers or run is None:
            break
    return _any(answers)


def _visit(run: Run, active: Value, value: Value) -> Visit:
    size = run.machine.size
    return Visit([*spread(active.numbers, size), *[0] * (-size % run.machine.lanes)], value)


def _is_split(conditions: set[int]) -> Answer:
    return False if len(conditions) < 2 else True if conditions == {0, 1} else None


def _any(answers: set[Answer]) -> Answer:
    return True if True in answers else None if None in answers or not answers else False


def leaves_lanes_idle(node: Node) -> Answer:
    """Whether a wavefront gets to a node with only some of its 64 lanes."""

    def is_partial(visit: Visit) -> Answer:
        groups = ({visit.active[lane] for lane in group} for group in visit.groups(WAVEFRONT))
        return _any({(0 in each and any(each)) or _is_split(each) for each in groups})

    return _ever(node, WAVEFRONT, is_partial)


def splits(test: Node, lanes: int, *, by_data: bool = False) -> Answer:
    """Whether a test parts the lanes of a wavefront of this size. `by_data`, their own loads do."""
    function, size, answers = test.enclosing(FunctionDecl), _wave_size(test, lanes), set[Answer]()
    if function is None:
        return None
    for setting in dict.fromkeys(_settings(function, size, _MOST_THREADS)):
        try:
            outcomes = truth(Run(setting, lanes, size).alone(test))
        except LimitError:
            return None
        groups = ({*outcomes.numbers[at : at + lanes]} for at in range(0, len(outcomes.numbers), lanes))
        found = set(map(_is_split, groups))
        answers |= {True} if None in found and by_data and outcomes.origin & LOADED else found
    return _any(answers)


def _never(node: Node, lanes: int, happens: Callable[[Visit], Answer]) -> bool:
    """What its own function rules out holds for every caller, and is quicker to show."""
    return _is_under_a_test(node) and any(
        _ever(node, lanes, happens, alone=alone) is False for alone in (True, False)
    )


@remembered(False)
def _is_under_a_test(node: Node) -> bool:
    """Of the thread, here or at each call that leads here. If not, all lanes come, and no run is needed."""
    operands = (
        each.left for each in node.ancestors() if isinstance(each, Binary) and each.sign in ("&&", "||")
    )
    if any(map(depends_on_thread, chain(conditions_of(node), operands))):
        return True
    function = node.enclosing(FunctionDecl)
    calls = [call for call in callers(function) if is_live(call)] if function else []
    return bool(calls) and all(map(_is_under_a_test, calls))


def is_for_one_lane(node: Node, lanes: int) -> bool:
    """Whether it was shown that no two lanes of a wavefront of this size get to a node together."""

    def has_two(visit: Visit) -> bool:
        return any(sum(bool(visit.active[lane]) for lane in group) > 1 for group in visit.groups(lanes))

    return _never(node, lanes, has_two)


def is_for_lower_lanes(node: Node) -> bool:
    """Whether it was shown that lanes 32 to 63 never get to a node."""

    def has_upper(visit: Visit) -> bool:
        return any(visit.active[lane] for group in visit.groups(WAVEFRONT) for lane in group[WARP:])

    return _never(node, WAVEFRONT, has_upper)


def waits_for_own_wavefront(loop: Loop) -> Answer:
    """Whether one half of a wavefront waits in a loop for what the other writes."""
    runs = list(_runs_through(loop, WAVEFRONT))
    for run in filter(None, runs):
        stores = [
            each for node, stores in run.machine.stores.items() if not loop.holds(node) for each in stores
        ]
        written = {
            each for store in (*stores, *run.machine.shared_stores) for each in _accesses(run, *store[:2])
        }
        read = {each for load in run.seen.get(loop, ()) for each in _accesses(run, *load)}
        if any((warp ^ 1, address, region) in read for warp, address, region in written - read):
            return True
    return None if None in runs else False


def _accesses(run: Run, active: Value, address: Value) -> set[tuple[int, int, Node | None]]:
    """Each warp with the addresses that it touches."""
    threads = rows(run.machine.threads.numbers, active.numbers, address.numbers)
    return {(thread // WARP, number, address.region) for thread, is_active, number in threads if is_active}
