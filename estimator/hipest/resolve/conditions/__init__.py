"""Decides the branches of all files, with what only the project as a whole can tell."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from hipest.model.facts import Definition, Tokens
from hipest.model.project import State, Unit
from hipest.resolve.conditions.file import Guards, VendorWords
from hipest.resolve.conditions.macros import UNDEFINED
from hipest.rules.ruleset import RuleSet

FileMacros = Callable[[str], dict[str, Tokens]]
_HAS_INCLUDE = re.compile(r'__has_include\([<"]([^>"]+)[>"]\)')
_NO_ARMS = frozenset[int]()
_MOST_ROUNDS = 4
_MOST_COPIED = 200
"""With more macros in one header, a source takes from it only those that its own tests can reach."""


class Preprocessor:
    def __init__(
        self, units: Sequence[Unit], order: list[list[int]], macros: FileMacros, rules: RuleSet
    ) -> None:
        """In `order`, each group of units comes after those that it includes."""
        self._units, self._order, self._macros, self._rules = units, order, macros, rules
        self._words = [{word for arm in unit.facts.branches for word in arm.condition} for unit in units]
        self.tested = set[str]().union(*self._words)
        self._definitions: dict[str, list[tuple[Unit, Definition]]] = defaultdict(list)
        self._made_of: dict[str, set[str]] = defaultdict(set)
        """For each word, the tested macros that have it in their bodies."""
        for unit in units:
            for macro in unit.facts.definitions:
                if macro.name in self.tested and macro.value is not None:
                    self._definitions[macro.name].append((unit, macro))
                    for word in macro.value:
                        self._made_of[word].add(macro.name)
        self._followed = frozenset({*self.tested, *self._made_of})
        self._included = {target for unit in units for target in (*unit.targets, *unit.forced)}
        self._assumed: dict[str, Tokens] = {}
        self._guards: dict[int | None, Guards] = {}

    def decide(self, assumed: Mapping[str, Tokens], vendors: VendorWords, in_build: Collection[str]) -> None:
        """`assumed` macros give way to the user's. Those `in_build` may be set by some build."""
        asked = self._asked_headers()
        hip = {test: ("1",) for test, path in asked.items() if path.startswith("hip/")}
        self._assume({**self._absent_guards(), **hip, **assumed}, vendors, in_build)
        absent = {test: path for test, path in asked.items() if self._is_absent(path)}
        for test, path in sorted(absent.items()):
            before = [[unit.state(n) for n in range(len(unit.states))] for unit in self._units]
            self._assume({test: ("0",)}, vendors, in_build)
            for unit, states in zip(self._units, before, strict=True):
                lost = (n for n, state in enumerate(states) if state < State.OFF == unit.state(n))
                unit.absent_headers |= dict.fromkeys(lost, path)
        if absent:
            for unit in self._units:
                unit.states = [
                    State.BYPASSED if n in unit.absent_headers else unit.state(n)
                    for n in range(len(unit.states))
                ]
            self.mark_unreached()

    def _assume(self, fresh: Mapping[str, Tokens], vendors: VendorWords, in_build: Collection[str]) -> None:
        """A macro that only skipped branches define is undefined, which may hide more definitions."""
        for _ in range(_MOST_ROUNDS):
            self._assumed |= fresh
            self._run({name.partition("(")[0] for name in fresh}, vendors)
            self.mark_unreached()
            fresh = {
                name: body
                for name, definitions in self._definitions.items()
                if (body := _without_skipped(definitions))
                and not (name in self._assumed or name in in_build or self._may_be_anothers(name))
            }
            if not fresh:
                break

    def _may_be_anothers(self, name: str) -> bool:
        """The compiler's or HIP's, which a project supplies where they are missing."""
        return (
            name.startswith("__")
            or name in self._rules.names
            or bool(self._rules.patterns["hip_name"].match(name))
        )

    def _run(self, changed: set[str], vendors: VendorWords) -> None:
        """After the first round, only the files that the `changed` macros can affect."""
        changed |= {name for word in changed for name in self._made_of.get(word, ())}
        guards, differing = self._guards, set[int | None]()
        common: tuple[object, dict[str, Tokens]] = None, {}
        for unit in (self._units[number] for group in self._order for number in group):
            old = guards.get(unit.number)
            if (
                old
                and changed.isdisjoint(self._words[unit.number])
                and differing.isdisjoint([*unit.targets, *unit.forced])
            ):
                continue
            included = [guards.get(target) for target in unit.targets]
            forced = [guards[number] for number in unit.forced if number in guards]
            given = self._macros(unit.path)
            fixed = common[1] if given is common[0] else self._assumed | given
            common = given, fixed  # most files are given the same macros, and need no copy each
            is_large = any(len(file.defined) > _MOST_COPIED for file in (*included, *forced) if file)
            is_narrowed = is_large and unit.number not in self._included
            followed = self._needed_by(unit, fixed) if is_narrowed else self._followed
            guards[unit.number] = new = Guards(unit.facts, included, forced, fixed, vendors, followed)
            if old and old.defined != new.defined:
                differing.add(unit.number)
            unit.states, unit.guard_findings = new.states, new.findings
            # Most files have none of these, and empty ones of their own would be a tenth of a scan's memory.
            unit.amd_tests, unit.left_out = new.amd_tests or _NO_ARMS, new.left_out or _NO_ARMS
            unit.macros = ChainMap(fixed, new.defined) if new.defined else fixed

    def _needed_by(self, unit: Unit, fixed: Mapping[str, Tokens]) -> frozenset[str]:
        """The macros in a file's conditions, and in the bodies of those."""
        found, pending = set[str](), list(self._words[unit.number])
        while pending:
            if (word := pending.pop().partition("(")[0]) not in found:
                found.add(word)
                pending += (*self._body_words.get(word, ()), *fixed.get(word, ()))
        return self._followed & found

    @cached_property
    def _body_words(self) -> dict[str, set[str]]:
        found = defaultdict[str, set[str]](set)
        for macro in (macro for unit in self._units for macro in unit.facts.definitions):
            if macro.name in self._followed:
                found[macro.name].update(macro.value or ())
        return found

    def _asked_headers(self) -> dict[str, str]:
        """Each `__has_include` test with its header, but for those whose absence is an error."""
        asked, needed = {}, set()
        for unit in (unit for unit in self._units if "__has_include" in self._words[unit.number]):
            branches = unit.facts.branches
            refusing = {
                n
                for number, arm in enumerate(branches)
                if arm.content == "error"
                for n in (number, arm.previous)
            }
            for number, arm in enumerate(branches):
                for test in _HAS_INCLUDE.finditer("".join(arm.condition)):
                    asked[test[0]] = test[1]
                    needed.update([test[1]] if number in refusing else [])
        return {test: path for test, path in asked.items() if path not in needed}

    def _is_absent(self, path: str) -> bool:
        """One of NVIDIA's that neither ROCm nor the project has, and that HIPIFY does not rename."""
        library = self._rules.libraries.of_header(path)
        if (
            library is None
            or library.same_headers
            or any(f"/{u.path}".endswith(f"/{path}") for u in self._units)
        ):
            return False
        return library.missing or self._rules.rewritten_include(path) is None

    def _absent_guards(self) -> dict[str, Tokens]:
        """Code under the guard of a library that nothing includes is compiled for neither GPU."""
        rules = self._rules
        paths = {include.path for unit in self._units for include in unit.facts.includes}
        used = {library.name for library in map(rules.libraries.of_header, paths) if library}
        unused = [library for library in rules.data.library if not library.core and library.name not in used]
        return {guard: UNDEFINED for library in unused for guard in library.guards}

    def mark_unreached(self) -> None:
        sources = self._rules.data.extensions["source"]
        included: set[int] = set()
        live: set[int] = set()
        for group in reversed(self._order):
            members = [self._units[number] for number in group]
            skipped = included.intersection(group) and not live.intersection(group)
            for unit in members:
                unit.unreached = bool(skipped) and unit.extension not in sources
            for unit in members:
                live.update(unit.forced)
                for include, target in unit.includes():
                    if target is not None:
                        included.add(target)
                        live.update([target] if unit.state(include.place.branch) != State.OFF else [])


def _without_skipped(definitions: Sequence[tuple[Unit, Definition]]) -> Tokens | None:
    """What a macro is whose definitions the AMD build skips, but for a default under `#ifndef`."""
    live = [(unit, macro) for unit, macro in definitions if unit.state(macro.place.branch) != State.OFF]
    if not live:
        return UNDEFINED
    unit, macro = live[0]
    is_default = unit.facts.branches[macro.place.branch].condition == ("!", "defined", macro.name)
    return macro.value if is_default and len(live) == 1 < len(definitions) else None
