"""The include graph: which file each `#include` means, and what each file can see through it."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, reduce
from operator import and_

from msgspec.structs import replace
from pyroaring import FrozenBitMap

from hipest.model.compat import holds_additions
from hipest.model.facts import Facts, Include
from hipest.model.project import Source, State, Unit, Visibility, conditionals_by_branch
from hipest.model.units import NO_UNITS, Units, union
from hipest.rules.ruleset import RuleSet
from hipest.util.files import extension_of
from hipest.util.graph import leaves_first
from hipest.util.paths import joined, tails

_Folder = tuple[str, ...]


def linked_sources(
    sized: Mapping[str, Facts], context: Mapping[str, Facts], include_dirs: Sequence[str], rules: RuleSet
) -> tuple[list[Source], dict[str, int]]:
    """Each file and each piece of code in its strings, and the number of each file's own source."""
    files = sorted({**context, **sized}.items())
    parts = [(path, part) for path, facts in files for part in (facts, *facts.embedded)]
    numbers: dict[str, int] = {}
    for number, (path, _) in enumerate(parts):
        numbers.setdefault(path, number)
    own = (path for path, facts in files if not holds_additions(path, facts.generated))
    finder = _IncludeFinder(own, include_dirs, rules)
    sources = [
        Source(
            number,
            path,
            extension_of(path),
            facts,
            sized=path in sized,
            conditional_of=conditionals_by_branch(facts.branches),
            targets=tuple(numbers.get(finder.find(path, include) or "") for include in facts.includes),
            forced=(),
            shadows=False,
            converter=None,
            at_run_time=numbers[path] != number,
        )
        for number, (path, facts) in enumerate(parts)
    ]
    return sources, numbers


class _Nearest(dict[_Folder, tuple[int, str | None]]):
    """For each folder, the header that lies the fewest folders below it. A tie is left open."""

    def offer(self, folder: _Folder, depth: int, header: str) -> None:
        least = self[folder][0] if folder in self else depth + 1
        if depth <= least:
            self[folder] = depth, header if depth < least else None


class _IncludeFinder:
    """Finds the file that an include means, usually without knowing the build's include paths."""

    def __init__(self, paths: Iterable[str], include_dirs: Sequence[str], rules: RuleSet) -> None:
        self._paths = set(paths)
        self._include_dirs, self._rules = include_dirs, rules
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        for path in self._paths:
            for tail in tails(path.lower()):
                self._by_ending[tail].append(path)
        self._on_include_path, self._candidates = cache(self._in_include_dirs), cache(self._by_folder)

    def find(self, includer: str, include: Include) -> str | None:
        folder = posixpath.dirname(includer)
        found = None if include.angled else self._in(folder, include.path)
        found = found or self._on_include_path(include.path) or self._guess(folder, include.path)
        return None if found == includer else found

    def _in(self, folder: str, path: str) -> str | None:
        return candidate if (candidate := joined(folder, path)) in self._paths else None

    def _in_include_dirs(self, path: str) -> str | None:
        return next(filter(None, (self._in(folder, path) for folder in self._include_dirs)), None)

    def _guess(self, folder: str, path: str) -> str | None:
        row = self._rules.headers.get(path)
        if row and row.library:
            return None  # <cuda.h> is NVIDIA's, even where some far folder has a cuda.h
        # What is likeliest on the includer's include path: a shared folder beats a sibling project.
        anywhere, shared = self._candidates(posixpath.normpath(path).lstrip("./").lower())
        here = tuple(part for part in folder.split("/") if part)
        parents = [here[:depth] for depth in reversed(range(len(here)))]
        for table, folders in ((anywhere, [here]), (shared, parents), (anywhere, parents)):
            for parent in folders:
                if parent in table:
                    return table[parent][1]
        return None

    def _by_folder(self, ending: str) -> tuple[_Nearest, _Nearest]:
        """All headers whose path ends so, and those that only folders such as `include` lead down to."""
        anywhere, shared = _Nearest(), _Nearest()
        is_include_folder = self._rules.patterns["include_folder"].fullmatch
        for header in self._by_ending.get(ending, ()):
            base = tuple(header.split("/")[: -len(ending.split("/"))])
            for depth in range(len(base) + 1):
                anywhere.offer(base[:depth], len(base), header)
                if all(map(is_include_folder, base[depth:])):
                    shared.offer(base[:depth], len(base), header)
        return anywhere, shared


class IncludeGraph:
    def __init__(self, sources: Sequence[Source], rules: RuleSet) -> None:
        self._compiled = rules.data.extensions["source"]
        self._forced = [(source.number, header) for source in sources for header in source.forced]
        self._edges = self._forced + [(s.number, n) for s in sources for n in s.included()]
        self.order = leaves_first(len(sources), self._edges)
        """Each group of files that include one another comes after those that it includes."""
        self.written = visibility(len(sources), self._edges, self.order)

    def visible(self, units: Sequence[Unit]) -> tuple[Visibility, Visibility]:
        """What is certain to be seen, and what may be."""
        taken, sure = self._taken(units, State.BYPASSED), self._taken(units, State.ON)
        possible = self.written if taken == self._edges else visibility(len(units), taken)
        return possible if sure == taken else visibility(len(units), sure), possible

    def _taken(self, units: Sequence[Unit], up_to: State) -> list[tuple[int, int]]:
        return self._forced + [(unit.number, n) for unit in units for _, n in unit.taken_includes(up_to)]

    def with_unreached(self, given: Sequence[Unit]) -> tuple[Unit, ...]:
        """The units, with those marked that only skipped branches include."""
        units, included, live = list(given), set[int](), set[int]()
        for group in reversed(self.order):
            is_skipped = not included.isdisjoint(group) and live.isdisjoint(group)
            for number in group:
                is_unreached = is_skipped and units[number].extension not in self._compiled
                unit = units[number] = replace(units[number], unreached=is_unreached)
                included.update(unit.included())
                live.update(unit.forced, (target for _, target in unit.taken_includes()))
        return tuple(units)


def visibility(count: int, edges: list[tuple[int, int]], order: list[list[int]] | None = None) -> Visibility:
    includes: list[list[int]] = [[] for _ in range(count)]
    includers: list[list[int]] = [[] for _ in range(count)]
    for source, target in edges:
        includes[source].append(target)
        includers[target].append(source)
    order = order or leaves_first(count, edges)

    closure: list[Units] = [NO_UNITS] * count
    for group in order:
        seen = _joined([FrozenBitMap(group), *(closure[n] for unit in group for n in includes[unit])])
        for unit in group:
            closure[unit] = seen

    always, sometimes = list(closure), list(closure)
    for group in reversed(order):
        if outside := {source for unit in group for source in includers[unit]}.difference(group):
            # An includer sees all that the group does, so the group's own closure adds nothing.
            common = reduce(and_, (always[source] for source in outside))
            either = _joined([sometimes[source] for source in outside])
            for unit in group:
                always[unit], sometimes[unit] = common, either
    return Visibility(tuple(closure), tuple(always), tuple(sometimes))


def _joined(sets: Sequence[Units]) -> Units:
    if len(sets) == 1:
        return sets[0]  # shared, to save memory
    units = union(sets)
    units.run_optimize()  # a folder of headers is a run of numbers
    return FrozenBitMap(units)
