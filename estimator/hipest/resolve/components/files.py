"""What the build and its own path say of each file, before any `#include` is followed."""

import re
from collections import Counter
from collections.abc import Collection

from hipest.builds.record import BuildTarget, Word
from hipest.model.components import Component
from hipest.resolve.components.graph import Graph
from hipest.resolve.components.labels import ROLES, Labels
from hipest.resolve.components.targets import Targets, programs_by_main
from hipest.util.paths import folder_of, folders_above

_MOST_UNBUILT = 3
"""With more GPU sources outside its targets than this for each one inside, a build was not understood."""


class FileParts:
    def __init__(self, graph: Graph, labels: Labels, project: str, from_database: bool) -> None:
        """A compilation database lists just what is built, so with one the build files are not asked."""
        self._graph, self._labels, build = graph, labels, labels.build
        self._named = {word.text: word for word in sorted(build.named, key=lambda word: not word.off)}
        targets = [] if from_database else build.targets
        known = {word.text for target in targets for word in target.sources}
        self._folders = {folder for path in graph.numbers for folder in folders_above(path)}
        self.trusted = {} if from_database else self._trusted(known | self._named.keys())
        """By folder: the builds that account for the GPU sources there."""
        unknown = [n for n in graph.sources if graph.path(n) not in known and not self._top_of(graph.path(n))]
        self.targets = Targets([*targets, *programs_by_main(graph, labels, unknown)], graph, labels, project)
        self._listed = self.targets.by_source()
        self._separate = {
            folder_of(top): part
            for top in self.targets.gpu_tops
            if (part := self.targets.separate_build(top))
        }
        loaders = {folder_of(path) for path in build.run_time_loaders if not labels.role(path)}
        self._compiled_late = (
            ("",) if _compiles_at_run_time(graph, labels.words.run_time_compilers) else (*loaders,)
        )
        """The folders whose CUDA files may be compiled at run time."""

    def _trusted(self, known: Collection[str]) -> dict[str, str]:
        graph, build = self._graph, self._labels.build
        doubtful = {
            target.top for target in build.targets if target.opaque and not self._labels.role(target.file)
        }
        doubtful |= {top for top, problem in build.tops.items() if problem}
        making = {target.top for target in build.targets if target.sources}
        tops = {folder_of(top): top for top in sorted(making, reverse=True)}
        counts = Counter[tuple[str, bool]]()
        for path in (graph.path(number) for number in graph.sources if graph.has_gpu_code(number)):
            if path in known or not (self._labels.role(path) or self._labels.package(path)):
                counts.update((folder, path in known) for folder in folders_above(path) if folder in tops)
        spoilt = {folder_of(top) for top in doubtful}
        return {
            folder: ""
            if folder in spoilt or counts[folder, False] > _MOST_UNBUILT * counts[folder, True]
            else top
            for folder, top in tops.items()
            if counts[folder, True] or folder in spoilt
        }

    def _top_of(self, path: str) -> str:
        """The build that would compile a file, if it was understood."""
        return next((self.trusted[folder] for folder in folders_above(path) if folder in self.trusted), "")

    def by_path(self, path: str) -> Component | None:
        separate = next(filter(None, map(self._separate.get, folders_above(path))), None)
        return self._labels.role(path) or self._backend(path) or separate or self._labels.vendored(path)

    def of_source(self, number: int) -> Component | None:
        """None if the file is required."""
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
        if (top := self._top_of(path)) and not (
            path.startswith(self._compiled_late) and path.endswith(".cu")
        ):
            return self._labels.unbuilt(path, top)
        return self._alternative(path)

    def of_header(self, number: int) -> Component | None:
        """None if only its includers can tell."""
        path = self._graph.path(number)
        listed = self._listed.get(path, ())
        reasons = [word.off or target.off for target, word in listed if not self.targets.parts[target]]
        if part := self.by_path(path) or self._left_out(path):
            return part
        return self._labels.switched_off(reasons[0][0]) if reasons and all(reasons) else None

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
        is_product = not (
            self.by_path(word.text) or self._graph.has_main(number) or self._listed[word.text][1:]
        )
        return None if part.kind in ROLES and is_product else role or part

    def _backend(self, path: str) -> Component | None:
        """Code in a folder such as `opencl/` that has a `cuda/` beside it."""
        for folder in folders_above(path):
            parent, _, name = folder[:-1].rpartition("/")
            if name.lower() in self._labels.words.build.backends:
                beside = [f"{parent}/{cuda}/".lstrip("/") for cuda in ("cuda", "CUDA")]
                if twin := next((other for other in beside if other in self._folders), None):
                    return self._labels.make(folder, "backend", f"Another back end, beside {twin}.", path)
        return None

    def _alternative(self, path: str) -> Component | None:
        words, name = self._labels.words, path[len(folder_of(path)) :]
        for word in (word for word in (*words.alternatives, *words.build.backends) if word in name):
            stem = folder_of(path) + name.replace(word, "cuda").rpartition(".")[0]
            for twin in (stem + ending for ending in self._graph.project.rules.data.extensions["source"]):
                if twin in self._graph.numbers:
                    why = f"By its name, another back end beside {twin}."
                    return self._labels.make(f"{word} back end", "backend", why, path)
        return None

    def of_setup_file(self, path: str, line: int) -> Component | None:
        """For a line of a Python, build or container file."""
        labels, build = self._labels, self._labels.build
        kind = self._graph.project.rules.ecosystem.kind_of(path)
        part, off = self.by_path(path), build.off_at(path, line)
        if off and not (part and part.kind in ROLES):
            return labels.switched_off(off[0])
        if (
            part is None
            and kind in labels.words.script_kinds
            and not re.search(labels.words.setup_script, path)
        ):
            why = "Scripts, containers and notebooks that the build does not need."
            return labels.make("scripts", "scripts", why, path, line)
        return part


def _compiles_at_run_time(graph: Graph, compilers: Collection[str]) -> bool:
    headers = {include.path for unit in graph.units for include in unit.facts.includes}
    libraries = filter(None, map(graph.project.rules.libraries.of_header, headers))
    return any(library.name in compilers for library in libraries)
