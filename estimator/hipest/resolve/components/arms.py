"""The arms of `#if` that only an optional component compiles, by what the tested macros are without it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pyroaring import BitMap

from hipest.builds.record import Reason, Word, option_values
from hipest.model import Hint
from hipest.model.components import Component
from hipest.model.facts import Definition, Tokens
from hipest.model.project import Project, State, Unit
from hipest.resolve.components.files import compiles_at_run_time
from hipest.resolve.components.labels import Labels
from hipest.resolve.conditions import HAS_INCLUDE
from hipest.resolve.conditions.macros import UNDEFINED, UNKNOWN
from hipest.util.expression import Value, evaluate

Arms = dict[int, dict[int, tuple[Component, ...]]]
"""By unit and branch: the components that the arm needs, the outermost first."""
LEFT_OUT = "left out for AMD"
_MOST_ROUNDS = 8


class Default(NamedTuple):
    """A macro as it is without a component."""

    part: Component
    defined: bool = False
    value: int = 0


class Defaults:
    def __init__(self, project: Project, labels: Labels) -> None:
        self._project, self._labels = project, labels
        self.tests: dict[str, list[tuple[Unit, int]]] = defaultdict(list)
        for unit in project.units:
            for branch in unit.facts.branches:
                for word in branch.condition:
                    self.tests[word].append((unit, branch.place.line))
        self._definitions: dict[str, list[tuple[Unit, Definition]]] = defaultdict(list)
        for unit in project.units:
            for macro in unit.facts.definitions:
                if macro.value is not None and macro.name in self.tests:
                    self._definitions[macro.name].append((unit, macro))
        self._flags: dict[str, list[Word]] = defaultdict(list)
        for flag in sorted(option_values(labels.build.all_flags(), "-D"), key=lambda flag: len(flag.off)):
            self._flags[flag.text.partition("=")[0]].append(flag)
        self._replaced = {library.name.upper() for library in project.rules.data.library if library.missing}
        namespaces = project.rules.libraries.namespaces
        self._library_prefixes = tuple(f"{name.upper()}_" for name in namespaces)
        self._commented_out = {name for unit in project.units for name in unit.facts.commented_out}
        build, rules = labels.build, project.rules
        is_read = build.targets and not (build.not_understood or any(build.tops.values()))
        is_late = any(unit.at_run_time for unit in project.units) or compiles_at_run_time(project)
        self._knows_flags = is_read and not is_late and not any("*" in name for name in self._flags)
        self._with_unread_headers = BitMap(
            unit.number
            for unit in project.units
            for include, target in unit.includes()
            if target is None and not re.fullmatch(labels.words.plain_header, include.path)
            if not rules.libraries.of_header(include.path)
        )

    def of(self, name: str, arms: Arms) -> Default | None:
        """What a tested macro is in the default build, if some component would change that."""
        labels, words = self._labels, self._labels.words
        unit, line = self.tests[name][0]
        if name in labels.unwanted:
            return Default(labels.chosen(name, unit.path, line))
        if left_out := self._project.amd.undefined.get(name):
            return Default(labels.make("CUDA only", "backend", *left_out))
        if not name.isidentifier() or re.search(words.platform_macro, name):
            return None
        reasons = (reason for flag in self._flags.get(name, ()) for reason in flag.off)
        # CUDA's own macro switches no component, unless the AMD build leaves it undefined.
        if words.build.is_cuda_switch(name) and not any(r.switch in labels.build.switches for r in reasons):
            return None
        values = [flag.text.partition("=")[2] or "1" for flag in self._flags.get(name, ()) if not flag.off]
        optional = []
        for owner, macro in self._definitions.get(name, ()):
            if needs := arms.get(owner.number, {}).get(macro.place.branch):
                optional.append(needs[0])
            elif owner.states[macro.place.branch] < State.BYPASSED:
                values.append("".join(macro.value or ()) or "1")
        if any(map(words.build.is_true, values)):
            return self._set_while_off(name)
        part = self._build_switch(name) or next(iter(optional), None)
        is_own = name not in labels.build.variables and not name.startswith(self._library_prefixes)
        # A build that was not evaluated may define it. Still, the code does without a library that it guards.
        is_own &= name not in labels.build_words or name.rpartition("_")[2] in self._replaced
        if part is None and is_own and (words.build.is_switch(name) or self._is_never_set(name)):
            why = f"It is compiled only with {name}, which no source or readable build file turns on."
            part = labels.make(name, "option", why, unit.path, line)
        return Default(part, bool(values)) if part else None

    def _is_never_set(self, name: str) -> bool:
        """Its `#define` is commented out, or all that could define it was read."""
        if name in self._commented_out:
            return True
        if not self._knows_flags or re.search(self._labels.words.outside_macro, name):
            return False
        sees = self._project.possible.sometimes
        return not any(sees[unit.number].intersect(self._with_unread_headers) for unit, _ in self.tests[name])

    def _build_switch(self, name: str) -> Component | None:
        """A macro that is named as a variable of the build is taken to pass it on, as `#cmakedefine` does."""
        build = self._labels.build
        reason = next((flag.off[0] for flag in self._flags.get(name, ()) if flag.off), build.unset.get(name))
        option = build.options.get(name)
        is_on = self._labels.words.build.is_true
        if not reason and option and not is_on(build.switches.get(name, option.default)):
            reason = Reason(name, "ON", option.file, option.line)
        return reason and self._labels.switched_off(reason)

    def _set_while_off(self, name: str) -> Default | None:
        """The default of a macro such as `NO_X`, which the build defines only because an option is off."""
        flags = [flag for flag in self._flags.get(name, ()) if not flag.off]
        reasons = [self._labels.build.while_off.get((flag.file, flag.line)) for flag in flags]
        is_plain = all(flag.text in (name, f"{name}=1") for flag in flags) and name not in self._definitions
        reason = reasons[0] if is_plain and reasons and all(reasons) else None
        return Default(self._labels.switched_off(reason), True, 1) if reason else None


class OptionalArms:
    def __init__(self, project: Project, labels: Labels) -> None:
        self._project, self._labels, self._chosen = project, labels, labels.unwanted
        self._defaults = Defaults(project, labels)
        self._off: dict[str, Default] = {}
        self.hints: list[Hint] = []
        self.arms: Arms = {unit.number: dict(self._arms_of(unit)) for unit in project.units if unit.left_out}
        self._decide(["__has_include"])
        for rounds in range(_MOST_ROUNDS + 1):  # an optional arm may define a macro that others test
            names = (name for name in self._defaults.tests if name not in self._off)
            if not (found := {name: off for name in names if (off := self._defaults.of(name, self.arms))}):
                break
            if rounds < _MOST_ROUNDS:
                self._off |= found
                self._decide(found)
        else:
            unit, line = self._defaults.tests[name := min(found)][0]
            message = (
                f"{name} ends a chain of more than {_MOST_ROUNDS} optional macros, which the scan does not "
                "follow. The code under it counts as required."
            )
            self.hints.append(Hint("components", unit.path, line, message))

    def _decide(self, macros: Iterable[str]) -> None:
        units = {unit.number: unit for name in macros for unit, _ in self._defaults.tests.get(name, ())}
        self.arms |= {number: dict(self._arms_of(unit)) for number, unit in units.items()}

    def _arms_of(self, unit: Unit) -> Iterator[tuple[int, tuple[Component, ...]]]:
        needs: dict[int, tuple[Component, ...]] = {0: ()}
        for chain in unit.conditionals():
            is_demanded = chain.has_else and chain.arms[-1].content == "error"
            outer, taken = needs[chain.parent], None
            for number, arm in zip(chain.numbers, chain.arms, strict=True):
                value, cause = self._outcome(unit, arm.condition, arm.place.line)
                cause = None if is_demanded else cause
                own = cause if value == 0 and cause else taken
                taken = taken or (cause if value else None)
                if number in unit.left_out:
                    why = "The AMD build skips it, and has nothing in its place."
                    own = self._labels.make(LEFT_OUT, "backend", why, unit.path, arm.place.line)
                needs[number] = (*outer, own) if own and own not in outer else outer
                if needs[number]:
                    yield number, needs[number]

    def _outcome(self, unit: Unit, condition: Tokens, line: int) -> tuple[Value, Component | None]:
        """The value of a condition in the default build, and the component that decides it."""
        causes = []

        def known(name: str, asks_defined: bool) -> Value:
            if header := HAS_INCLUDE.fullmatch(name):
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
