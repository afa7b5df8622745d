"""Gives each file to the most needed component that includes it."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from hipest.model.components import Component
from hipest.model.project import State
from hipest.resolve.components.defaults import Arms
from hipest.resolve.components.graph import Graph
from hipest.resolve.components.labels import ROLES
from hipest.util.paths import folder_of, folders_above

_ORDER = ("user", "option", "backend", "program", *ROLES, "monitoring", "scripts", "vendored", "unbuilt")


class Spread:
    """`parts` is the outcome, by unit. A component counts as required if its name is among `required`."""

    def __init__(self, graph: Graph, arms: Arms, core: Component, required: Collection[str]) -> None:
        self._graph, self._arms, self._core, self._required = graph, arms, core, required
        self.parts: dict[int, Component] = {}
        self._waiting: list[tuple[int, Component]] = []
        """Headers that required code includes only in an optional arm."""

    def is_required(self, part: Component) -> bool:
        return not part.optional or part.name in self._required

    def arm(self, unit: int, branch: int) -> Component | None:
        """The outermost optional component of an arm, or else the innermost required one."""
        needs = self._arms.get(unit, {}).get(branch, ())
        return next((part for part in needs if not self.is_required(part)), needs[-1] if needs else None)

    def run(
        self, own: Mapping[int, Component | None], fixed: Mapping[int, Component], public: str | None
    ) -> None:
        """`own` is what each file is by itself: a source with None is required. `fixed` is the user's word.

        Headers that no optional code accounts for are required, unless `public` is None.
        """
        graph = self._graph
        self.parts |= {number: part for number, part in fixed.items() if not self.is_required(part)}
        own = {**own, **fixed}
        roots = [(n, part or self._core) for n, part in own.items() if part or not graph.is_header[n]]
        for number, part in sorted(roots, key=lambda root: root[1] is not self._core):
            if self.is_required(part):
                self._fill(number, part)
        optional = sorted(
            (root for root in roots if root[0] not in self.parts), key=lambda root: _ORDER.index(root[1].kind)
        )
        strays: dict[int, int] = {}
        if public is not None:
            claimed = self._claimed(optional, own, re.compile(public))
            headers = [number for number, part in own.items() if part is None and graph.is_header[number]]
            strays = self._strays(headers, claimed)
            for number in (n for n in headers if n not in claimed and n not in strays):
                self._fill(number, self._core)
        for number, part in optional:
            # These say less than an option that includes the file.
            is_vague = part.kind in ("vendored", "unbuilt") or (
                part.kind == "program" and graph.is_header[number]
            )
            if not is_vague and number not in self.parts:
                self.parts[number] = part
        for number, part in [*self._waiting, *optional]:
            self._fill(number, self.parts.get(number, part), again=self.parts.get(number) is part)
        for number, lead in strays.items():
            self._fill(number, self.parts.get(lead, self._core))

    def _includes(self, number: int) -> Iterator[tuple[int, Component | None]]:
        unit = self._graph.units[number]
        for include, target in unit.includes():
            if target is not None and unit.state(include.place.branch) < State.OFF:
                yield target, self.arm(number, include.place.branch)

    def _fill(self, start: int, part: Component, again: bool = False) -> None:
        if start in self.parts and not again:
            return
        self.parts[start], pending = part, [start]
        while pending:
            owner = self.parts[number := pending.pop()]
            for target, arm in self._includes(number):
                if arm and self.is_required(owner) and not self.is_required(arm):
                    self._waiting.append((target, arm))
                elif target not in self.parts:
                    self.parts[target] = arm if arm and self.is_required(owner) else owner
                    pending.append(target)

    def _claimed(
        self,
        optional: list[tuple[int, Component]],
        own: Mapping[int, Component | None],
        public: re.Pattern[str],
    ) -> set[int]:
        """The headers that serve optional code alone. What tests and examples include is the product."""
        graph = self._graph
        behind_arms = [
            target
            for number in self._arms
            for target, arm in self._includes(number)
            if arm and not self.is_required(arm)
        ]
        switched = [number for number, part in optional if part.kind in ("user", "option", "backend")]
        aside = [number for number, part in optional if part.kind in ("program", "unbuilt", "vendored")]
        tried = [number for number, part in optional if part.kind in ROLES]
        claimed = self._reached([*behind_arms, *switched], through_arms=True)
        homes = {folder_of(graph.path(number)) for number in aside}
        for number in self._reached(aside, through_arms=True):
            path = graph.path(number)
            if not (public.search(path) or homes.isdisjoint(folders_above(path))):
                claimed.add(number)
        return claimed - self._reached(tried, through_arms=False, stop=[n for n in switched if own[n]])

    def _strays(self, headers: list[int], claimed: set[int]) -> dict[int, int]:
        """Headers that nothing includes, in folders whose others are all claimed: each with one of those."""
        graph = self._graph
        included = {target for unit in graph.units for target in unit.targets}
        folders = {number: folder_of(graph.path(number)) for number in headers}
        mixed = {folders[n] for n in headers if n in included and (n in self.parts or n not in claimed)}
        leads = {folders[n]: n for n in headers if n in claimed and folders[n] not in mixed}
        return {n: leads[folders[n]] for n in headers if n not in included and folders[n] in leads}

    def _reached(self, starts: Iterable[int], through_arms: bool, stop: Iterable[int] = ()) -> set[int]:
        found, barred = set(pending := list(starts)), set(stop)
        while pending:
            for target, arm in self._includes(pending.pop()):
                if target not in found and target not in barred and (through_arms or not arm):
                    found.add(target)
                    pending.append(target)
        return found
