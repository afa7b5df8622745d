"""What the build's targets and its own path say of each file, before any `#include` is followed."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from hipest.builds.record import BuildTarget, Word, option_values
from hipest.model.components import Component
from hipest.model.notes import UNKNOWN
from hipest.model.project import Project
from hipest.model.units import union
from hipest.resolve.components.graph import Graph
from hipest.resolve.components.labels import ROLES, Labels
from hipest.util.graph import reached
from hipest.util.groups import group_by
from hipest.util.paths import folder_of, folders_above

_Value = TypeVar("_Value")
_MOST_PROGRAMS = 200
"""More files with `main` than this are a collection, in which none is the product."""
_MOST_UNBUILT = 3
"""With more GPU sources outside its targets than this for each one inside, a build was not understood."""


def programs_by_main(graph: Graph, labels: Labels, sources: Iterable[int]) -> list[BuildTarget]:
    """Stands in for the build: a target for each of the sources that has a `main`."""
    mains = [number for number in sources if graph.has_main(number) and not labels.role(graph.path(number))]
    if len(mains) > _MOST_PROGRAMS:
        return []
    sources_of = {graph.path(main): [Word(graph.path(n)) for n in graph.program(main)] for main in mains}
    return [BuildTarget(path, "program", path, 1, "", sources=words) for path, words in sources_of.items()]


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

        def libraries(target: BuildTarget) -> Iterable[BuildTarget]:
            others = (self._by_name.get((target.top, word.text)) for word in target.links if not word.off)
            return (other for other in others if other and other.kind == "library")

        return reached(targets, libraries)

    def separate_build(self, top: str) -> Component | None:
        """A build inside the folder of another one that has GPU code and does not lead to it."""
        labels, outer = self._labels, _nearest(self._enclosing, folder_of(top))
        if outer is None or not _is_build(top) or top in labels.build.fragments or labels.ignored:
            return None
        if part := labels.role(top) or labels.vendored(top):
            return part
        if labels.build.tops[outer] or (outer, folder_of(top)) in self._entered:
            return None  # what was not read may lead to it, or it is a second way to build the same folder
        why = f"It has a build of its own, which {outer} does not lead to."
        return labels.make(folder_of(top), "program", why, top)

    @cached_property
    def _entered(self) -> set[tuple[str, str]]:
        """Each top, with the folders whose build files it reads and whose GPU code it compiles by default."""
        graph, files = self._graph, self._labels.build.files
        usual = (target for target in self.all if target.default and not target.off)
        sources = {(t.top, n) for t in usual for n in self._sources[t] if graph.has_gpu_code(n)}
        compiled = {(top, folder) for top, n in sources for folder in folders_above(graph.path(n))}
        return compiled & {(top.text, folder_of(path)) for path, top in files.items() if not top.off}

    def _aside(self, target: BuildTarget) -> Component | None:
        labels, graph = self._labels, self._graph
        roles = {number: labels.role(graph.path(number)) for number in self._sources[target]}
        plain = [number for number, role in roles.items() if role is None]
        is_program = target.kind == "program"
        by_sources = next(filter(None, roles.values()), None)
        is_test = is_program and by_sources and by_sources.kind in ROLES
        if plain and (not is_test or any(map(graph.has_main, plain))):
            by_sources = None
        return (
            labels.role(folder_of(target.file))
            or by_sources
            or (labels.named_role(target) if is_program and not self._is_named_as_project(target) else None)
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
                why = "A program in a folder of tools or applications."
                self.parts[target] = self._labels.program(target, why)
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
        total, first, second = self._weight(rest), weights[programs[0]], weights[programs[1]]
        named = next(filter(self._is_named_as_project, programs), None)
        if named and 4 * weights[named] >= first:  # a much lighter one may be the version for CPUs
            return named
        if 2 * self._weight(target for target in rest if target.kind == "library") >= total:
            with_main = (
                t for t in programs if any(posixpath.basename(w.text).startswith("main.") for w in t.sources)
            )
            built = (t for t in programs if t.top)  # a file that no target lists may be a leftover
            return next(with_main, next(built, programs[0]))
        return programs[0] if 2 * first >= total and first >= 2 * second else None

    def _is_named_as_project(self, target: BuildTarget) -> bool:
        return _plain(posixpath.splitext(posixpath.basename(target.name))[0]) in self._names

    def _is_tool(self, target: BuildTarget) -> bool:
        mains = [self._graph.path(n) for n in self._sources[target] if self._graph.has_main(n)]
        in_tools = all(re.search(self._labels.words.tool_folder, path) for path in mains or [target.file])
        return in_tools and not self._is_named_as_project(target)

    def _weight(self, targets: Iterable[BuildTarget]) -> int:
        return self._graph.weight(union(self._gpu_files[target] for target in targets))

    def heaviest(self) -> BuildTarget | None:
        """The required target with the most GPU code."""
        required = (t for t in self.all if t.top and t.sources and not (t.off or self.parts[t]))
        return max(required, key=self._weights.__getitem__, default=None)


def _nearest(by_folder: Mapping[str, _Value], path: str) -> _Value | None:
    return next((by_folder[folder] for folder in folders_above(path) if folder in by_folder), None)


def _is_build(top: str) -> bool:
    """A module that compiles its extension when it is imported is part of its package."""
    return bool(top) and (top.endswith("setup.py") or not top.endswith(".py"))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


class FileParts:
    def __init__(self, graph: Graph, labels: Labels, project: str, from_database: bool) -> None:
        """A compilation database lists just what is built, so with one the build files are not asked."""
        self._graph, self._labels, build = graph, labels, labels.build
        self._words = graph.project.rules.words
        self._named = {word.text: word for word in sorted(build.named, key=lambda word: not word.off)}
        targets = [] if from_database else build.targets
        known = {word.text for target in targets for word in target.sources}
        self._folders = {folder for path in graph.numbers for folder in folders_above(path)}
        self._tops = {} if from_database else self._trusted(known | self._named.keys())
        """By folder: the build that accounts for the GPU sources there. Empty if it was not understood."""
        self.has_trusted_build = any(self._tops.values())
        unknown = [
            n for n in graph.sources if graph.path(n) not in known and not _nearest(self._tops, graph.path(n))
        ]
        self.targets = Targets([*targets, *programs_by_main(graph, labels, unknown)], graph, labels, project)
        self._listed: dict[str, list[tuple[BuildTarget, Word]]] = defaultdict(list)
        for target in self.targets.all:
            for word in target.sources:
                self._listed[word.text].append((target, word))
        separate = ((top, self.targets.separate_build(top)) for top in self.targets.gpu_tops)
        self._separate = {folder_of(top): part for top, part in separate if part}
        loaders = tuple(folder_of(path) for path in build.run_time_loaders if not labels.role(path))
        self._compiled_late = ("",) if compiles_at_run_time(graph.project) else loaders
        """The folders whose CUDA files may be compiled at run time."""

    def _trusted(self, known: Collection[str]) -> dict[str, str]:
        graph, build = self._graph, self._labels.build
        doubtful = {t.top for t in build.targets if t.opaque and not self._labels.role(t.file)}
        doubtful |= {top for top, problem in build.tops.items() if problem}
        making = {target.top for target in build.targets if target.sources}
        tops = {folder_of(top): top for top in sorted(making, reverse=True)}
        counts = Counter[tuple[str, bool]]()
        for path in (graph.path(number) for number in graph.sources if graph.has_gpu_code(number)):
            if path in known or not (self._labels.role(path) or self._labels.package(path)):
                counts.update((folder, path in known) for folder in folders_above(path) if folder in tops)
        trusted = dict.fromkeys(tops.keys() & map(folder_of, doubtful), "")
        for folder, top in tops.items():
            if listed := counts[folder, True]:
                trusted.setdefault(folder, top if counts[folder, False] <= _MOST_UNBUILT * listed else "")
        return trusted

    def by_path(self, path: str) -> Component | None:
        separate = _nearest(self._separate, path)
        return self._labels.role(path) or self._backend(path) or separate or self._labels.vendored(path)

    def of_source(self, number: int) -> Component | None:
        """The component of a source, or None if it is required."""
        path = self._graph.path(number)
        if part := self._left_out(path):
            return part
        if listed := self._listed.get(path):
            parts = [self._in_target(target, word, number) for target, word in listed]
            return None if None in parts else min(filter(None, parts), key=lambda part: part.kind in ROLES)
        named = self._named.get(path)
        if part := self.by_path(path):
            return part
        if named:
            return self._labels.switched_off(named.off[0]) if named.off else None
        is_late = path.startswith(self._compiled_late) and path.endswith(
            tuple(self._words["run_time_extensions"])
        )
        if (top := _nearest(self._tops, path)) and not is_late:
            return self._labels.unbuilt(path, top)
        return self._alternative(path)

    def of_header(self, number: int) -> Component | None:
        """The component of a header, or None if only its includers can tell."""
        path = self._graph.path(number)
        listed = self._listed.get(path, ())
        reasons = [word.off or target.off for target, word in listed if not self.targets.parts[target]]
        if part := self.by_path(path) or self._left_out(path):
            return part
        return self._labels.switched_off(reasons[0][0]) if reasons and all(reasons) else None

    def unused_headers(self, own: Mapping[int, Component | None]) -> list[int]:
        """Those that nothing includes or names, unless they may be what the project offers."""
        graph, labels = self._graph, self._labels
        if any(unit.facts.includes_by_macro for unit in graph.units):
            return []
        included = {target for unit in graph.units for target in unit.targets}
        lost = {
            posixpath.basename(each.path)
            for unit in graph.units
            for each, to in unit.includes()
            if to is None
        }
        forced = {word.text for word in option_values(labels.build.all_flags(), "-include")}
        unused = [
            number
            for path, number in graph.numbers.items()
            if graph.is_header[number]
            and graph.has_gpu_code(number)
            and not (own[number] or number in included)
            if not (path.startswith(self._compiled_late) or re.search(labels.words.public_folder, path))
            if not (posixpath.basename(path) in lost or path in self._named or path in forced)
        ]
        compiled = graph.gpu_files(number for number in graph.sources if own[number] is None)
        return unused if graph.weight(graph.gpu_files(unused) - compiled) < graph.weight(compiled) else []

    def is_built(self, path: str) -> bool:
        return any(not (target.off or word.off) for target, word in self._listed.get(path, ()))

    def _left_out(self, path: str) -> Component | None:
        found = self._graph.project.amd.left_out.get(path)
        return self._labels.make(folder_of(path), "backend", *found) if found else None

    def _in_target(self, target: BuildTarget, word: Word, number: int) -> Component | None:
        part, role = self.targets.parts[target], self._labels.role(word.text)
        if off := word.off or target.off:
            aside = role or part
            return aside if aside and aside.kind in ROLES else self._labels.switched_off(off[0])
        if part is None:
            return self._backend(word.text) if target.top else self.by_path(word.text)
        # A test that compiles the product's own sources does not make them tests.
        is_its_own = self.by_path(word.text) or self._graph.has_main(number) or self._listed[word.text][1:]
        return None if part.kind in ROLES and not is_its_own else role or part

    def _backend(self, path: str) -> Component | None:
        """Code in a folder such as `opencl/` that has a `cuda/` beside it."""
        for folder in folders_above(path):
            parent, _, name = folder[:-1].rpartition("/")
            if name.lower() in self._labels.words.build.backends:
                names = sorted(self._words["cuda_back_ends"], reverse=True)
                beside = [f"{parent}/{cuda}/".lstrip("/") for cuda in names]
                if cudas := next((other for other in beside if other in self._folders), None):
                    return self._labels.make(folder, "backend", f"Another back end, beside {cudas}.", path)
        return None

    def _alternative(self, path: str) -> Component | None:
        words, name = self._labels.words, path[len(folder_of(path)) :]
        for word in (word for word in (*words.alternatives, *words.build.backends) if word in name):
            stems = (name.replace(word, cuda).rpartition(".")[0] for cuda in self._words["cuda_back_ends"])
            endings = self._graph.project.rules.data.extensions["source"]
            others = (folder_of(path) + stem + end for stem in sorted(stems, reverse=True) for end in endings)
            if other := next(filter(self._graph.numbers.__contains__, others), None):
                why = f"By its name, another back end beside {other}."
                return self._labels.make(f"{word} back end", "backend", why, path)
        return None

    @cached_property
    def _packages(self) -> Mapping[str, list[Word]] | None:
        """What the build asks for outside its targets, if all of it was read."""
        build = self._labels.build
        is_read = not (any(build.tops.values()) or any(UNKNOWN in word.text for word in build.links))
        return group_by(lambda word: word.text.lower(), build.links) if is_read else None

    def of_setup_file(self, path: str, line: int) -> Component | None:
        """The component of a line of a Python, build or container file."""
        labels, build = self._labels, self._labels.build
        kind = self._graph.project.rules.ecosystem.kind_of(path)
        part, off = self.by_path(path), build.off_at(path, line)
        module = re.search(labels.words.find_module, path)
        is_unread = (
            module or (path.endswith(".cmake") and not build.not_understood)
        ) and path not in build.files
        if is_unread and self.has_trusted_build and self._packages is not None:
            if not (asked := module and self._packages[module[1].lower()]):
                return part or labels.make(
                    "unused modules", "unbuilt", "The build asks for none of them.", path
                )
            off = min((word.off for word in asked), key=len)
        if off and not (part and part.kind in ROLES):
            return labels.switched_off(off[0])
        is_script = kind in labels.script_kinds and not re.search(labels.words.setup_script, path)
        if part is None and is_script:
            why = "Scripts, containers and notebooks that the build does not need."
            return labels.make("scripts", "scripts", why, path, line)
        return part


def compiles_at_run_time(project: Project) -> bool:
    headers = {include.path for unit in project.units for include in unit.facts.includes}
    libraries = filter(None, map(project.rules.libraries.of_header, headers))
    return any(library.name in project.rules.data.components.run_time_compilers for library in libraries)
