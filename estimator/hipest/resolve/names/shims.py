"""The macros and namespace aliases by which a project maps NVIDIA's names for its AMD build."""

from bisect import bisect_right
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from typing import Literal, NamedTuple

from pyroaring import BitMap

from hipest.model.facts import Definition, Tokens
from hipest.model.place import Place
from hipest.model.project import Project, State, Unit
from hipest.model.units import NameIndex
from hipest.util.graph import reached

Mapping = Literal["renamed", "replaced", "broken"]
"""A plain rename cures only what a converter would. A replacement is the project's own code.

A broken macro leads back to NVIDIA's name, or to a misspelling of HIP's.
"""

_TYPO = 0.93  # the likeness of two names of ordinary length that differ in a letter


class Shims:
    def __init__(self, project: Project) -> None:
        self._project, self._rules = project, project.rules
        self._macros = NameIndex[Definition]()
        self._namespaces = NameIndex[str]()
        self._renaming, self._declared = BitMap(), NameIndex[None]()
        self._own: set[str] = set()
        """The names with HIP's prefixes that the project defines itself."""
        rules, is_hips = self._rules, self._rules.patterns["hip_name"].match
        namespaces = rules.libraries.namespaces
        api = rules.api_names
        for unit in project.units:
            facts = unit.facts
            for each in (d for d in facts.declarations if unit.state(d.branch) < State.BYPASSED):
                self._declared.add(each.name, unit.number, None)
            for macro in (d for d in facts.definitions if d.name in api or d.name in namespaces):
                if macro.value is not None and holds_on_amd(unit, macro.place.branch):
                    self._macros.add(macro.name, unit.number, macro)
                    if rules.is_renamed(macro.name) and is_hips(macro.callee or "".join(macro.value)):
                        self._renaming.add(unit.number)
                    if macro.name in namespaces and macro.value and is_hips(macro.value[0]):
                        self._namespaces.add(macro.name, unit.number, macro.value[0])
            for alias in (a for a in facts.aliases if is_hips(a.target) and holds_on_amd(unit, a.branch)):
                # `namespace cub { using namespace hipcub; }` does what `namespace cub = hipcub;` does.
                names = [alias.name] if alias.name else filter(alias.target.endswith, facts.namespaces)
                for name in names:
                    self._namespaces.add(name, unit.number, alias.target)
            if unit.sees_hip:
                self._own.update(function.name for function in facts.functions if is_hips(function.name))
                self._own.update(macro.name for macro in facts.definitions if is_hips(macro.name))

    def mapping(self, unit: Unit, name: str) -> Mapping | None:
        """What the AMD build is sure to make of the name, or of its HIP name, where the file uses it."""
        visible, root = self._project.certain.always[unit.number], name.partition("::")[0]
        if self._namespaces.among(root, visible):
            return "renamed"
        row = self._rules.row(name)
        if row is None:
            return None
        if row.hip != name and self._macros.among(row.hip, visible):
            return "replaced"
        # A macro around a function that HIP has may add what a rename would lack, such as a cast.
        bodies = [
            (macro.callee,) if macro.callee and not row.hip else macro.value or ()
            for macro in self._macros.among(name, visible)
        ]
        if not bodies:
            return None
        if all(self._is_rename(name, row.hip or row.twin, body) for body in bodies):
            return "renamed"
        return "broken" if all(self._is_broken(name, row.hip, body) for body in bodies) else "replaced"

    def could_have_renamed(self, unit: Unit, name: str) -> bool:
        """Whether the file gets HIP's names from the project's macros, and this one from nowhere."""
        visible = self._project.certain.always[unit.number]
        if name in self._rules.macros.renamed or not self._renaming.intersect(visible):
            return False
        return not self._declared.among(name, self._project.possible.sometimes[unit.number])

    def _is_alike(self, name: str, other: str) -> bool:
        """They differ only in the vendor's prefix."""
        prefix = self._rules.patterns["vendor_prefix"]
        return prefix.sub(r"\1", name) == prefix.sub(r"\1", other)

    def _is_broken(self, name: str, hip: str | None, body: Tokens) -> bool:
        if not hip or len(body) != 1 or body[0] in self._own or body[0] in self._rules.hip_names:
            return False
        is_alike = self._is_alike(body[0], name)  # HIP has some names both ways
        return body[0] == name or (not is_alike and bool(get_close_matches(body[0], [hip], cutoff=_TYPO)))

    def _is_rename(self, name: str, hip: str, body: Tokens) -> bool:
        """HIP's name for it, or the one that it would have. Whether HIP has that is for the rules to say."""
        if len(body) != 1 or body[0] in self._own:
            return False
        guessed = not hip and body[0] not in self._rules.hip_names
        return body[0] == hip or (guessed and self._is_alike(body[0], name))


def holds_on_amd(unit: Unit, branch: int) -> bool:
    """Live for certain, or undecided only by tests that stand around the choice of AMD or come after it."""
    if unit.state(branch) != State.MAYBE:
        return unit.state(branch) == State.ON
    deciding = (n for n in unit.outwards(branch) if n in unit.amd_arms or unit.state(n) != State.MAYBE)
    number = next(deciding, 0)
    return number in unit.amd_arms or unit.facts.branches[number].uses_hip


class _Timeline(NamedTuple):
    """From each offset of a file on: whether a shim's macro is in force. None if that is as it came in."""

    offsets: list[int]
    states: list[bool | None]

    def at(self, offset: float) -> bool | None:
        return self.states[bisect_right(self.offsets, offset) - 1]


_Event = tuple[int, bool]
"""An offset, and whether the macro is defined there or taken away."""


class ShimOrder:
    """Where a shim's macro or namespace alias is not in force: above it, or below an `#undef` or a pop."""

    def __init__(self, project: Project) -> None:
        self._project, self._timeline = project, cache(self._timeline_of)
        self._own: dict[str, dict[int, list[_Event]]] = defaultdict(lambda: defaultdict(list))
        self._includers: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for unit in project.units:
            for name, event in self._directives(unit):
                self._own[name][unit.number].append(event)
            for include, target in unit.taken_includes(State.MAYBE):
                self._includers[target].append((unit.number, include.place.offset))
        self._leaving = cache(self._units_leaving)
        self._popped_anywhere = {name for u in project.units for name, _, pop in u.facts.pushed if pop < 0}

    def _directives(self, unit: Unit) -> Iterator[tuple[str, _Event]]:
        """Each definition of NVIDIA's names that may count, and each removal that is sure to."""
        facts, rules = unit.facts, self._project.rules
        names = ChainMap(rules.names, rules.later)
        for macro in facts.definitions:
            is_live = unit.state(macro.place.branch) <= (State.ON if macro.value is None else State.MAYBE)
            if is_live and (macro.name in names or macro.name in rules.libraries.namespaces):
                yield macro.name, (macro.place.offset, macro.value is not None)
        for alias in (alias for alias in facts.aliases if alias.name in rules.libraries.namespaces):
            outside = (place for place in facts.places(alias.target) if place.function < 0)
            yield from ((alias.name, (place.offset, True)) for place in outside)
        yield from ((name, (pop, False)) for name, push, pop in facts.pushed if push < 0)

    def _replayed(self, number: int, name: str, events: Iterable[_Event]) -> _Timeline:
        pushed = self._project.units[number].facts.pushed
        pops = {pop: push for each, push, pop in pushed if each == name and push >= 0}
        timeline = _Timeline([-2], [None])
        for offset, state in sorted([*events, *((pop, False) for pop in pops)]):
            timeline.states.append(timeline.at(pops[offset]) if offset in pops else state)
            timeline.offsets.append(offset)
        return timeline

    def _units_leaving(self, name: str, state: bool) -> BitMap:
        """Those whose own directives leave the macro defined, or take it away."""
        own = self._own.get(name, {}).items()
        return BitMap(n for n, events in own if self._replayed(n, name, events).states[-1] is state)

    def _timeline_of(self, number: int, name: str) -> _Timeline:
        project, unit, defining = self._project, self._project.units[number], self._leaving(name, True)
        events = [*self._own[name].get(number, ())]
        if any(defining.intersect(project.possible.closure[header]) for header in unit.forced):
            events.append((-1, True))
        for include, target in unit.includes():
            if target is None:  # a header of the project's that was not found may hold anything
                if not (include.angled or project.rules.libraries.of_header(include.path)):
                    events.append((include.place.offset, True))
            elif defining.intersect(project.possible.closure[target]):
                events.append((include.place.offset, True))
            elif unit.state(include.place.branch) == State.ON and target in self._leaving(name, False):
                events.append((include.place.offset, False))
        return self._replayed(number, name, events)

    def _comes_in(self, unit: Unit, name: str) -> bool:
        """Whether the macro is in force wherever the file is included."""

        def states(number: int) -> list[tuple[int, bool | None]]:
            return [(other, self._timeline(other, name).at(at - 1)) for other, at in self._includers[number]]

        above = reached([unit.number], lambda n: (other for other, state in states(n) if state is None))
        return all(self._includers[n] and all(state is not False for _, state in states(n)) for n in above)

    def uncovered(self, unit: Unit, name: str, places: Sequence[Place]) -> set[Place]:
        """The uses that are certain to miss the macro. One in another macro's body is expanded later."""
        facts, name = unit.facts, name.partition("::")[0]
        aliases = (p for a in facts.aliases if a.name == name for p in facts.places(a.target))
        local = {place.function for place in aliases} - {-1}
        if name in self._popped_anywhere:
            return {place for place in places if not place.declares}
        if not (name in self._own or local):
            return set()
        timeline, comes_in = self._timeline(unit.number, name), cache(lambda: self._comes_in(unit, name))
        macros, tests = (
            {macro.name for macro in facts.definitions},
            {arm.place.line for arm in facts.branches[1:]},
        )

        def is_covered(place: Place) -> bool:
            function = facts.function_at(place)
            is_expanded_later = function is not None and function.name in macros
            if place.declares or place.line in tests or place.function in local or is_expanded_later:
                return True
            state = timeline.at(place.offset)
            return comes_in() if state is None else state

        return {place for place in places if not is_covered(place)}
