"""Which targets are the product, and which are tests, side programs or separate builds."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from hipest.builds.record import BuildTarget, Word
from hipest.model.components import Component
from hipest.model.units import union
from hipest.resolve.components.graph import Graph
from hipest.resolve.components.labels import ROLES, Labels
from hipest.util.paths import folder_of, folders_above

_MOST_PROGRAMS = 200
"""More files with `main` than this are a collection, in which none is the product."""


def programs_by_main(graph: Graph, labels: Labels, sources: Iterable[int]) -> list[BuildTarget]:
    """Stands in for the build: a target for each of the sources that has a `main`."""
    mains = [number for number in sources if graph.has_main(number) and not labels.role(graph.path(number))]
    return [
        BuildTarget(
            graph.path(number),
            "program",
            graph.path(number),
            1,
            "",
            sources=[Word(graph.path(n)) for n in graph.program(number)],
        )
        for number in (mains if len(mains) <= _MOST_PROGRAMS else ())
    ]


class Targets:
    def __init__(self, targets: Sequence[BuildTarget], graph: Graph, labels: Labels, project: str) -> None:
        self.all, self._graph, self._labels = targets, graph, labels
        self._sources = {target: graph.sources_of(target) for target in targets}
        self._gpu_files = {target: graph.gpu_files(self._sources[target]) for target in targets}
        self._weights = {target: graph.weight(self._gpu_files[target]) for target in targets}
        self._by_name = {(target.top, target.name): target for target in targets}
        self._names = {_plain(name) for name in (project, *labels.build.projects[:1])}
        self.gpu_tops = {target.top for target in targets if self._weights[target] and not target.off}
        self._enclosing = {folder_of(top): top for top in sorted(self.gpu_tops) if _is_build(top)}
        self.parts: dict[BuildTarget, Component | None] = {target: self._aside(target) for target in targets}
        """None for a required target. What switches one off is not looked at here."""
        self._find_side_programs([t for t in targets if not (t.off or self.parts[t])])
        for target in self.linked(t for t in targets if not (t.off or self.parts[t])):
            self.parts[target] = None

    def linked(self, targets: Iterable[BuildTarget]) -> set[BuildTarget]:
        """These, and the libraries that they need."""
        found = set(pending := list(targets))
        while pending:
            target = pending.pop()
            others = (self._by_name.get((target.top, word.text)) for word in target.links if not word.off)
            fresh = {other for other in others if other and other.kind == "library"} - found
            found |= fresh
            pending += fresh
        return found

    def separate_build(self, top: str) -> Component | None:
        """A build inside the folder of another one that has GPU code and does not lead to it."""
        outer = next(filter(None, map(self._enclosing.get, folders_above(folder_of(top)))), None)
        if outer is None or not _is_build(top) or top in self._labels.build.fragments or self._labels.ignored:
            return None
        why = f"It has a build of its own, which {outer} does not lead to."
        return (
            self._labels.role(top)
            or self._labels.vendored(top)
            or self._labels.make(folder_of(top), "program", why, top)
        )

    def _aside(self, target: BuildTarget) -> Component | None:
        labels, graph = self._labels, self._graph
        roles = {number: labels.role(graph.path(number)) for number in self._sources[target]}
        plain = [number for number, role in roles.items() if role is None]
        is_program = target.kind == "program"
        by_sources = next(filter(None, roles.values()), None)
        if plain and not (
            is_program and by_sources and by_sources.kind in ROLES and not any(map(graph.has_main, plain))
        ):
            by_sources = None
        return (
            labels.role(folder_of(target.file))
            or by_sources
            or (labels.named_role(target) if is_program else None)
            or self.separate_build(target.top)
            or labels.vendored(target.file)
        )

    def _find_side_programs(self, targets: list[BuildTarget]) -> None:
        if self._labels.ignored:
            return
        weights = {
            t: self._weight(self.linked([t])) if t.kind == "program" else self._weights[t] for t in targets
        }
        by_default = {target.top for target in targets if target.default and weights[target]}
        for target in targets:
            if not target.default and target.top in by_default:
                why = "The build makes it only when asked for it by name."
                self.parts[target] = self._labels.program(target, why)
            elif target.kind == "program" and self._is_tool(target):
                self.parts[target] = self._labels.program(
                    target, "A program in a folder of tools or applications."
                )
        rest = [target for target in targets if weights[target] and not self.parts[target]]
        programs = sorted((t for t in rest if t.kind == "program"), key=lambda target: -weights[target])
        if len(programs) > 1 and (main := self._main_program(programs, weights, rest)):
            for target in (target for target in programs if target.name != main.name):
                why = f"A side program: the main one is taken to be {posixpath.basename(main.name)}."
                self.parts[target] = self._labels.program(target, why)

    def _main_program(
        self, programs: list[BuildTarget], weights: dict[BuildTarget, int], rest: list[BuildTarget]
    ) -> BuildTarget | None:
        """None where the programs are alike in weight and share little: then all of them are the project."""
        if named := next(filter(self._is_named_as_project, programs), None):
            return named
        total, first, second = self._weight(rest), weights[programs[0]], weights[programs[1]]
        if 2 * self._weight(target for target in rest if target.kind == "library") >= total:
            with_main = (
                t for t in programs if any(posixpath.basename(w.text).startswith("main.") for w in t.sources)
            )
            return next(with_main, programs[0])
        return programs[0] if 2 * first >= total and first >= 2 * second else None

    def _is_named_as_project(self, target: BuildTarget) -> bool:
        return _plain(posixpath.splitext(posixpath.basename(target.name))[0]) in self._names

    def _is_tool(self, target: BuildTarget) -> bool:
        mains = [self._graph.path(n) for n in self._sources[target] if self._graph.has_main(n)] or [
            target.file
        ]
        pattern = self._labels.words.tool_folder
        return all(re.search(pattern, path) for path in mains) and not self._is_named_as_project(target)

    def _weight(self, targets: Iterable[BuildTarget]) -> int:
        return self._graph.weight(union(self._gpu_files[target] for target in targets))

    def heaviest(self) -> BuildTarget | None:
        """Of the required targets of a build."""
        required = (
            target
            for target in self.all
            if target.top and target.sources and not (target.off or self.parts[target])
        )
        return max(required, key=self._weights.__getitem__, default=None)

    def by_source(self) -> dict[str, list[tuple[BuildTarget, Word]]]:
        listed = defaultdict(list)
        for target in self.all:
            for word in target.sources:
                listed[word.text].append((target, word))
        return listed


def _is_build(top: str) -> bool:
    """A module that compiles its extension when it is imported is part of its package."""
    return bool(top) and (top.endswith("setup.py") or not top.endswith(".py"))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
