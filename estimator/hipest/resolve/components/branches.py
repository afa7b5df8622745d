"""The arms of `#if` that only an optional component compiles."""

import re
from collections.abc import Iterable, Iterator

from hipest.model.components import Component
from hipest.model.facts import Tokens
from hipest.model.project import Project, Unit
from hipest.resolve.components.defaults import Arms, Default, Defaults
from hipest.resolve.components.labels import Labels
from hipest.resolve.macros import UNDEFINED, UNKNOWN
from hipest.util.expression import Value, evaluate

LEFT_OUT = "left out for AMD"
_ROUNDS = 4
_HAS_INCLUDE = re.compile(r'__has_include\([<"](.*)[>"]\)')


class OptionalArms:
    def __init__(self, project: Project, labels: Labels) -> None:
        self._project, self._labels, self._chosen = project, labels, labels.unwanted
        self._defaults = Defaults(project, labels)
        self._off: dict[str, Default] = {}
        self.arms: Arms = {}

        self.arms |= {unit.number: dict(self._arms_of(unit)) for unit in project.units if unit.left_out}
        self._decide(["__has_include"])
        for _ in range(_ROUNDS):  # an optional arm may define a macro that others test
            found = {
                name: off
                for name in self._defaults.candidates(self.arms)
                if name not in self._off and (off := self._defaults.of(name, self.arms))
            }
            if not found:
                break
            self._off |= found
            self._decide(found)

    def _decide(self, macros: Iterable[str]) -> None:
        units = {unit.number: unit for name in macros for unit, _ in self._defaults.tests.get(name, ())}
        self.arms |= {number: dict(self._arms_of(unit)) for number, unit in units.items()}

    def _arms_of(self, unit: Unit) -> Iterator[tuple[int, tuple[Component, ...]]]:
        needs: dict[int, tuple[Component, ...]] = {0: ()}
        taken: dict[int, Component | None] = {0: None}
        demanded = set()  # the arms of each `#if` whose `#else` is an `#error`
        for number, arm in reversed(list(enumerate(unit.facts.branches))):
            if number and (number in demanded or (arm.content == "error" and not arm.condition)):
                demanded |= {number, arm.previous}
        for number, arm in enumerate(unit.facts.branches[1:], 1):
            value, cause = self._outcome(unit, arm.condition, arm.place.line) if arm.condition else (1, None)
            cause, earlier = None if number in demanded else cause, taken[arm.previous]
            taken[number] = earlier or (cause if value else None)
            own = cause if value == 0 and cause else earlier
            if number in unit.left_out:
                why = "The AMD build skips it, and has nothing in its place."
                own = self._labels.make(LEFT_OUT, "backend", why, unit.path, arm.place.line)
            needs[number] = needs[arm.parent] + ((own,) if own and own not in needs[arm.parent] else ())
            if needs[number]:
                yield number, needs[number]

    def _outcome(self, unit: Unit, condition: Tokens, line: int) -> tuple[Value, Component | None]:
        """The value of a condition in the default build, and the component that decides it."""
        causes = []

        def known(name: str, asks_defined: bool) -> Value:
            if header := _HAS_INCLUDE.fullmatch(name):
                off = self._optional_header(header[1], unit.path, line)
            else:
                off = self._off.get(name)
                off = None if off and self._is_given(name, unit) else off
            if off is None:
                return None
            causes.append(off.part)
            return int(off.defined) if asks_defined else off.value

        value = evaluate(condition, lambda name: known(name, False), lambda name: known(name, True))
        return value, next(iter(causes), None)

    def _is_given(self, name: str, unit: Unit) -> bool:
        """A `-D` of the user or of the compilation database has the last word."""
        is_set = unit.macros.get(name, UNKNOWN) not in (UNKNOWN, UNDEFINED, ("0",))
        return is_set and name not in self._chosen and name not in self._project.amd.undefined

    def _optional_header(self, header: str, file: str, line: int) -> Default | None:
        library = self._project.rules.libraries.of_header(header)
        if library is None or library.core:
            return None
        why = f"It is compiled only where {header} is found."
        return Default(self._labels.make(library.name, "option", why, file, line))
