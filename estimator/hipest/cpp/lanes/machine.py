"""What threads do together: warp operations, as HIP's `amd_warp_functions.h` defines them, and memory."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from hipest.cpp.lanes.threads import WARP
from hipest.cpp.lanes.values import (
    EXCHANGED,
    FIRST_CALL,
    FIRST_THREAD,
    LOADED,
    OPAQUE,
    ORDERED,
    ROUGH,
    UNDEFINED,
    VOTED,
    YES,
    Value,
    both,
    column,
    negated,
    rows,
    spread,
    term,
    truth,
)
from hipest.cpp.syntax.nodes import Call, Node

_HALF = 2**WARP - 1


Access = tuple[Value, Value]
"""The active threads, and an address or other value."""


class Store(NamedTuple):
    """Also what is handed to an atomic, or to a function whose code is not there."""

    active: Value
    address: Value
    value: Value


class Machine:
    """One block of threads, in wavefronts of so many lanes."""

    def __init__(self, threads: int, lanes: int) -> None:
        self.size, self.lanes = threads, lanes
        self.threads = Value(column(range(threads)))
        self.stores: dict[Node, list[Store]] = defaultdict(list)
        """Those whose effect outlasts the block."""
        self.shared_stores: list[Store] = []
        self.loads: list[Access] = []
        self.calls: dict[Call, int] = {}
        """Each warp operation that ran, with its bit in origins."""
        self.crossing: set[Call] = set()
        """Those in which a lane read from the other half of its wavefront."""
        self.needs_wavefront = False
        """A shuffle has named a lane that no warp has."""
        self.has_open_distance = False
        """The source does not fix the distance or width of some shuffle."""
        self.exchanges = 0
        """How often threads have passed values to each other."""
        self._shared: dict[Node, dict[int, tuple[int, int]]] = defaultdict(dict)
        self._scattered: set[Node] = set()

    # Warp operations

    def warp_operation(self, call: Call, operands: Sequence[Value], active: Value) -> Value:
        """The operands come without the mask, which is taken to name the active lanes."""
        self.exchanges += 1
        number = len(self.calls) % (FIRST_THREAD - FIRST_CALL)
        bit, words = self.calls.setdefault(call, 1 << FIRST_CALL + number), call.rules.words
        if call.name in words["shuffles"] and len(operands) > 1:
            return self._shuffle(call, active, *operands[:3]).marked(bit | EXCHANGED)
        self.crossing.add(call)
        given = operands[0] if operands else YES
        if call.name in words["ballots"]:
            return self._ballot(both(active, truth(given))).marked(bit | VOTED)
        if call.name in words["votes"]:
            return self._matches(both(active, given)).marked(bit | VOTED)
        if call.name in words["any_lane"]:
            return self._any(both(active, truth(given))).marked(bit | VOTED)
        if call.name in words["all_lanes"]:
            return negated(self._any(both(active, negated(truth(given))))).marked(bit | VOTED)
        return self._gathered(both(active, given), self.lanes).marked(bit | EXCHANGED | ROUGH)

    def _shuffle(
        self, call: Call, active: Value, value: Value, by: Value, width: Value | None = None
    ) -> Value:
        words, is_fixed = call.rules.words, width is None or (width.is_known and len(width.numbers) == 1)
        span = max(width.numbers[0], 1) if width and is_fixed else self.lanes
        if not (by.is_known and is_fixed):
            # A distance or width that CUDA's code works out without the wave size stays within a warp.
            is_inside = not is_fixed or call.name in words["butterflies"]
            span = min(span, WARP) if is_inside else span
            self.crossing.update([call] if span > WARP else [])
            is_rough = not (is_fixed and call.name in words["broadcasts"])
            self.has_open_distance |= is_rough
            return term(call.name, self._gathered(value, span), by, self.threads).marked(
                ROUGH if is_rough else 0
            )
        distances, is_active = spread(by.numbers, self.size), spread(active.numbers, self.size)
        is_void = len(by.numbers) == 1 and distances[0] >= span and call.name not in words["broadcasts"]
        self.needs_wavefront |= self.lanes == WARP and (span > WARP or (is_void and span == WARP))
        sources = _sources(call, distances, min(span, self.lanes))
        if any(source // WARP != thread // WARP for thread, source in enumerate(sources)):
            self.crossing.add(call)
        if len(value.numbers) == 1 and not value.is_known:
            value = term("own", value, self.threads).marked(
                ROUGH
            )  # that all lanes agree is no proof of the code
        numbers, origins = spread(value.numbers, self.size), spread(value.origins, self.size)
        read = [
            (numbers[source], origins[source] | 1 << FIRST_THREAD + source)
            if source < self.size and is_active[source]
            else (0, OPAQUE | UNDEFINED)
            for source in sources
        ]
        return _from_pairs(read).marked(UNDEFINED) if is_void else _from_pairs(read)

    def _groups(self, value: Value, span: int) -> list[tuple[Sequence[int], int]]:
        """The numbers of each so many threads, with the origin of what is made from them."""
        numbers, origins = spread(value.numbers, self.size), spread(value.origins, self.size)
        groups = ((at, numbers[at : at + span]) for at in range(0, self.size, span))
        return [
            (tuple(part), reduce(or_, origins[at : at + span], 2 ** len(part) - 1 << FIRST_THREAD + at))
            for at, part in groups
        ]

    def _for_each(self, results: Sequence[tuple[int, int]], span: int) -> Value:
        """Gives each thread the result of its group."""
        return _from_pairs([results[thread // span] for thread in range(self.size)])

    def _gathered(self, value: Value, span: int) -> Value:
        return self._for_each(
            [(hash(part), origin | OPAQUE) for part, origin in self._groups(value, span)], span
        )

    def _any(self, votes: Value) -> Value:
        results = [
            (hash(frozenset(part) - {0}), origin)
            if any(part) and 1 not in part
            else (any(part), origin & ~OPAQUE)
            for part, origin in self._groups(votes, self.lanes)
        ]
        return self._for_each(results, self.lanes)

    def _ballot(self, votes: Value) -> Value:
        results = [
            (_bits(part[:WARP]) | _bits(part[WARP:]) << WARP, origin)
            for part, origin in self._groups(votes, self.lanes)
        ]
        return self._for_each(results, self.lanes)._replace(is_vote=True)

    def _matches(self, value: Value) -> Value:
        groups = self._groups(value, self.lanes)
        numbers = []
        for thread, own in enumerate(spread(value.numbers, self.size)):
            part = groups[thread // self.lanes][0]
            halves = (hash((own, *part[at : at + WARP])) % _HALF << at for at in range(0, len(part), WARP))
            numbers.append(sum(halves))
        return Value(column(numbers), self._gathered(value, self.lanes).origins, is_vote=True)

    # Memory

    def load(self, active: Value, address: Value) -> Value:
        """What the block itself has stored in global memory is not read back: that store counts already."""
        self.loads.append((active, address))
        if address.region is None:
            return term("load", address).marked(LOADED)
        self.exchanges += 1
        cells = self._shared[address.region]
        is_exact = address.is_known and address.region not in self._scattered
        read = [cells.get(offset) if is_exact else None for offset in address.numbers]
        if None in read:  # the value may then be any in the array
            everything = hash(frozenset((offset, cell[0]) for offset, cell in cells.items()))
            flags = OPAQUE | ORDERED | (UNDEFINED if is_exact else 0)
            origin = reduce(or_, {cell[1] for cell in cells.values()}, flags)
        pairs = [
            cell or (hash((everything, at)), origin) for cell, at in zip(read, address.numbers, strict=True)
        ]
        return _from_pairs(pairs).made_with(address)

    def store(self, node: Node, store: Store) -> None:
        active, address, value = store
        if address.region is None:
            self.stores[node].append(store)
            return
        self.exchanges += 1
        self.shared_stores.append(store)
        cells, written = self._shared[address.region], set()
        if not address.is_known:
            self._scattered.add(address.region)
        columns = (*active[:2], *address[:2], *value[:2])
        for thread, test, of_test, offset, of_offset, number, origin in rows(self.threads.numbers, *columns):
            if test:
                origin |= of_offset & ~OPAQUE | 1 << FIRST_THREAD + thread
                old, of_old = cells.get(offset, (0, 0))
                if test != 1 or (offset in written and old != number):
                    number, origin = hash((test, number, old)), origin | of_test | of_old | OPAQUE
                    origin |= 0 if offset in written else ORDERED
                cells[offset] = number, origin
                written.add(offset)


def _from_pairs(pairs: Sequence[tuple[int, int]]) -> Value:
    """Of each thread's number and origin."""
    numbers, origins = zip(*pairs, strict=True)
    return Value(column(numbers), column(origins))


def _sources(call: Call, distances: Sequence[int], width: int) -> list[int]:
    """The thread that each one reads. A lane whose source lies outside its group reads itself."""
    words, pairs = call.rules.words, enumerate(distances)
    if call.name in words["broadcasts"]:
        return [thread - thread % width + lane % width for thread, lane in pairs]
    if call.name in words["butterflies"]:
        return [
            thread ^ by if 0 <= thread ^ by < thread - thread % width + width else thread
            for thread, by in pairs
        ]
    sign = -1 if call.name in words["shifts_up"] else 1
    return [thread + sign * by if 0 <= thread % width + sign * by < width else thread for thread, by in pairs]


def _bits(votes: Sequence[int]) -> int:
    is_known = {*votes} <= {0, 1}
    return sum(vote << lane for lane, vote in enumerate(votes)) if is_known else hash(votes) % _HALF
