"""The include graph as the components see it, and how much GPU code each file holds."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pyroaring import BitMap

from hipest.builds.record import BuildTarget, Reason
from hipest.model.packed import SEPARATOR
from hipest.model.place import Reference
from hipest.model.project import Project, State
from hipest.model.units import Units, union
from hipest.util.graph import reached


class Graph:
    """A file's weight is the number of places in it that concern a GPU, whatever their verdicts."""

    def __init__(self, project: Project, references: Mapping[int, Sequence[Reference]]) -> None:
        self.project, self.units, self.numbers = project, project.units, project.numbers
        self.by_branch: dict[int, dict[int, int]] = {}
        self.weights = [0] * len(project.units)
        for number, found in references.items():
            unit, counts = project.units[number], Counter(reference.place.branch for reference in found)
            self.by_branch[number] = {b: n for b, n in counts.items() if unit.state(b) < State.OFF}
            self.weights[self.numbers[unit.path]] += sum(self.by_branch[number].values())
        self._heavy = BitMap(number for number, weight in enumerate(self.weights) if weight)
        self._endings = endings = project.rules.data.extensions
        self.is_header = [unit.extension in endings["header"] for unit in project.units]
        self.sources = [n for n in self.numbers.values() if self.units[n].extension in endings["source"]]
        self._by_stem: dict[str, list[int]] = defaultdict(list)
        for number in self.sources:
            self._by_stem[_stem(self.path(number))].append(number)

    def path(self, number: int) -> str:
        return self.units[number].path

    def has_main(self, number: int) -> bool:
        return self.units[number].facts.has_main

    def sources_of(self, target: BuildTarget, allowed: Sequence[Reason] = ()) -> list[int]:
        """Without those that are switched off, unless for the `allowed` reasons."""
        found = (self.numbers.get(word.text) for word in target.sources if set(word.off).issubset(allowed))
        return [number for number in found if number is not None and not self.is_header[number]]

    def gpu_files(self, roots: Iterable[int]) -> Units:
        """The files with GPU code, among the `roots` and all that they include."""
        return union(self.project.possible.closure[number] for number in roots) & self._heavy

    def has_gpu_code(self, number: int) -> bool:
        return self.project.possible.closure[number].intersect(self._heavy)

    def weight(self, files: Units) -> int:
        return sum(map(self.weights.__getitem__, files))

    def implementations(self, header: int) -> list[int]:
        """The sources of a header's name: those beside it, or else the only one."""
        path = self.path(header)
        named = self._by_stem.get(_stem(path), []) if self.is_header[header] else []
        if len(named) > 1:
            beside = (posixpath.splitext(path)[0] + ending for ending in self._endings["source"])
            return [self.numbers[each] for each in beside if each in self.numbers]
        return named

    def program(self, start: int) -> list[int]:
        """What a file needs, where no build says: its headers, their sources, and so on."""

        def needs(number: int) -> list[int]:
            sources = (source for source in self.implementations(number) if not self.has_main(source))
            return [*self.units[number].included(), *sources]

        return sorted(reached([start], needs))

    def called(self, callers: Iterable[int], sources: Sequence[int]) -> list[int]:
        """Those of the sources that alone define a function which a caller, or one of them, declares."""
        if not sources:
            return []
        definers = Counter(name for unit in self.units for name in {f.name for f in unit.facts.functions})
        homes = {f.name: n for n in sources for f in self.units[n].facts.functions if definers[f.name] == 1}

        def needs(number: int) -> list[int]:
            code = self.units[number].facts.code
            return [homes[name] for name in homes.keys() & code.declared.split(SEPARATOR)] if code else []

        return sorted(reached((home for caller in callers for home in needs(caller)), needs))


def _stem(path: str) -> str:
    return path[path.rfind("/") + 1 :].rpartition(".")[0]
