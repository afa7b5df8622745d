"""The files of a scan as one program: includes found, branches decided, visibility worked out."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from hipest.facts import Facts, Include, Tokens
from hipest.files import extension_of
from hipest.graph import leaves_first
from hipest.resolve.guards import Guards
from hipest.resolve.includes import IncludeFinder
from hipest.resolve.macros import UNDEFINED, State
from hipest.resolve.visibility import Visibility
from hipest.rules.ruleset import RuleSet


@dataclass
class Unit:
    """A file, or code in one of its strings."""

    number: int
    path: str
    facts: Facts
    sized: bool
    """False for a header that is read only to learn what it declares."""
    targets: list[int | None] = field(default_factory=list)
    """The unit that each include means."""
    guards: Guards = field(init=False)
    unreached: bool = False
    """Only branches that the AMD build skips include it."""

    @property
    def extension(self) -> str:
        return extension_of(self.path)

    def state(self, branch: int) -> State:
        return State.OFF if self.unreached else self.guards.states[branch]

    def includes(self) -> Iterator[tuple[Include, int | None]]:
        return zip(self.facts.includes, self.targets, strict=True)


class Project:
    def __init__(
        self,
        sized: Mapping[str, Facts],
        context: Mapping[str, Facts],
        rules: RuleSet,
        macros: Callable[[str], Mapping[str, Tokens]],
        include_dirs: Sequence[str] = (),
        built: Collection[str] = (),
    ) -> None:
        """With `built`, the files of a build, only those and the headers that they reach are sized."""
        self.rules = rules
        self.units: list[Unit] = []
        numbers: dict[str, int] = {}
        for path, facts in sorted({**context, **sized}.items()):
            numbers[path] = len(self.units)
            for part in (facts, *facts.embedded):
                self.units.append(Unit(len(self.units), path, part, path in sized))
        finder = IncludeFinder(numbers, include_dirs, rules)
        for unit in self.units:
            unit.targets = [numbers.get(finder.find(unit.path, i) or "") for i in unit.facts.includes]

        everything = [
            (unit.number, target) for unit in self.units for target in unit.targets if target is not None
        ]
        order = leaves_first(len(self.units), everything)
        self._decide_branches(order, macros)
        self._mark_unreached(order)
        self.possible = Visibility(len(self.units), self._edges(State.BYPASSED))
        self.written = Visibility(len(self.units), everything)
        """As if every branch were live: what names mean in code that the AMD build skips."""
        self.certain = Visibility(len(self.units), self._edges(State.ON))
        self._files = numbers
        if built:
            reached = reduce(or_, (self.written.reach[numbers[path]] for path in built if path in numbers), 0)
            for unit in self.units:
                unit.sized &= bool(reached >> numbers[unit.path] & 1)

    def files(self) -> list[Unit]:
        """The sized files, without the units for code in strings."""
        return [self.units[number] for number in self._files.values() if self.units[number].sized]

    def _edges(self, up_to: State) -> list[tuple[int, int]]:
        return [
            (unit.number, target)
            for unit in self.units
            for include, target in unit.includes()
            if target is not None and unit.state(include.place.branch) <= up_to
        ]

    def _decide_branches(self, order: list[list[int]], macros: Callable[[str], Mapping[str, Tokens]]) -> None:
        tested = {word for unit in self.units for branch in unit.facts.branches for word in branch.condition}
        bodies = [
            d for unit in self.units for d in unit.facts.definitions if d.type is None and d.name in tested
        ]
        followed = frozenset(tested.union(*(definition.value or () for definition in bodies)))
        absent = self._absent_guards()
        done: dict[int | None, Guards] = {}
        for unit in (self.units[number] for group in order for number in group):
            included = [done.get(target) for target in unit.targets]
            unit.guards = Guards(
                unit.facts, included, {**absent, **macros(unit.path)}, self.rules.macros, followed
            )
            done[unit.number] = unit.guards

    def _absent_guards(self) -> dict[str, Tokens]:
        """Code under the guard of a library that nothing includes is compiled for neither GPU."""
        paths = {include.path for unit in self.units for include in unit.facts.includes}
        used = {library.name for library in map(self.rules.libraries.of_header, paths) if library}
        unused = [
            library for library in self.rules.data.library if not library.core and library.name not in used
        ]
        return {guard: UNDEFINED for library in unused for guard in library.guards}

    def _mark_unreached(self, order: list[list[int]]) -> None:
        sources = self.rules.data.extensions["source"]
        included: set[int] = set()
        live: set[int] = set()
        for group in reversed(order):
            units = [self.units[number] for number in group]
            skipped = included.intersection(group) and not live.intersection(group)
            for unit in units:
                unit.unreached = bool(skipped) and unit.extension not in sources
            for unit in units:
                for include, target in unit.includes():
                    if target is not None:
                        included.add(target)
                        live.update([target] if unit.state(include.place.branch) != State.OFF else [])
