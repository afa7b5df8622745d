"""Names and explains the optional components."""

import posixpath
import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import cast

from hipest.builds.record import BuildTarget, EvaluatedBuild, Reason
from hipest.model.components import Component, ComponentKind
from hipest.rules.ruleset import RuleSet

ROLES = ("examples", "benchmarks", "tests")


class Labels:
    """There is one component of each name, and the first cause met explains it."""

    def __init__(
        self,
        build: EvaluatedBuild,
        build_words: Collection[str],
        rules: RuleSet,
        ignored: str | None,
        unwanted: Collection[str],
        submodules: Sequence[str],
        in_notebooks: bool,
    ) -> None:
        """The `ignored` kind of code is the project itself. The user calls `unwanted` ones optional."""
        self.unwanted, self._submodules, self.ignored = unwanted, submodules, ignored
        self.build, self.build_words, self.words = build, build_words, rules.data.components
        self.script_kinds = set(self.words.script_kinds) - ({"notebook"} if in_notebooks else set())
        """Where all the CUDA is `in_notebooks`, they are the project."""
        self.made: dict[str, Component] = {}
        self._roles = {kind: re.compile(text) for kind, text in self.words.roles.items() if kind != ignored}
        self._vendored = rules.patterns["vendored"]
        self.role = cache(self._role)

    def make(
        self, name: str, kind: ComponentKind, why: str, file: str | None, line: int | None = 1
    ) -> Component:
        if name not in self.made:
            self.made[name] = Component(name=name, optional=True, kind=kind, why=why, file=file, line=line)
        return self.made[name]

    def _role(self, path: str) -> Component | None:
        """What a path says of its file."""
        found = [(*match.span(), kind) for kind, role in self._roles.items() if (match := role.search(path))]
        if not found:
            return None
        start, end, kind = min(found)
        if (vendored := self._vendored.search(path)) and vendored.start() < start:
            return None
        if kind == "program":
            return self.make(path[:end], "program", "Its folder's name marks it as work on the side.", path)
        return self.of_role(kind, path, 1)

    def of_role(self, kind: str, file: str, line: int) -> Component:
        why = f"The project runs without its {kind}, which are known by the names of their files or targets."
        return self.make(kind, cast(ComponentKind, kind), why, file, line)

    def named_role(self, target: BuildTarget) -> Component | None:
        name = f"{posixpath.basename(target.name)}.x"
        kind = next((kind for kind in ROLES if kind in self._roles and self._roles[kind].search(name)), None)
        return self.of_role(kind, target.file, target.line) if kind else None

    def package(self, path: str) -> str | None:
        """The folder of the vendored code that a file is part of."""
        if module := next(filter(path.startswith, self._submodules), None):
            return module
        match = self._vendored.search(path)
        return match and path[: path.find("/", match.end()) + 1 or match.end()]

    def vendored(self, path: str) -> Component | None:
        folder = self.package(path)
        why = "Vendored code that nothing required includes or links."
        return self.make(folder, "vendored", why, path) if folder else None

    def chosen(self, name: str, file: str | None, line: int | None = 1) -> Component:
        return self.make(name, "user", "The settings call it optional.", file, line)

    def unbuilt(self, path: str, top: str) -> Component:
        return self.make("unbuilt files", "unbuilt", f"No target of {top} compiles them.", path)

    def unused(self, path: str) -> Component:
        return self.make("unused headers", "unbuilt", "Nothing includes them.", path)

    def program(self, target: BuildTarget, why: str) -> Component:
        name = posixpath.basename(target.name)
        name = target.file if name in self.words.usual_goals else name
        return self.make(name, "program", why, target.file, target.line)

    def switched_off(self, reason: Reason) -> Component:
        switch, value, file, line = reason
        words, option = self.words.build, self.build.options.get(switch)
        if not switch:
            return self.make(f"{file}:{line}", "unbuilt", "A test in the build leaves it out.", file, line)
        is_on = words.opposite(value) == "OFF"
        name = switch if is_on else f"{switch}={value or 'other'}"
        if switch in words.platform:
            return self.make(name, "option", "It is built only on another system than Linux.", file, line)
        if switch in self.unwanted:
            return self.chosen(switch, file, line)
        if switch in self.build.switches:
            why = f"Another back end: the build leaves it out with {switch}={self.build.switches[switch]}."
            return self.make(name, "backend", why, file, line)
        kind: ComponentKind = "backend" if value.lower() in words.backends else "option"
        if option is None:
            why = f"It is built only with {name}, which the build does not set."
            return self.make(name, kind, why, file, line)
        default = "off" if is_on else option.default or "unset"
        why = f"It is built only with {name}. By default {switch} is {default}."
        return self.make(name, kind, why, option.file, option.line)
