"""The include graph: which file each `#include` means, and what each file can see through it."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from operator import and_

from pyroaring import BitMap

from hipest.model.facts import Include
from hipest.model.project import Visibility
from hipest.model.units import Units, union
from hipest.rules.ruleset import RuleSet
from hipest.util.graph import leaves_first

_Folder = tuple[str, ...]


class _Nearest(dict[_Folder, tuple[int, str | None]]):
    """For each folder, the header that lies the fewest folders below it. A tie is left open."""

    def offer(self, folder: _Folder, depth: int, header: str) -> None:
        least = self[folder][0] if folder in self else depth + 1
        if depth <= least:
            self[folder] = depth, header if depth < least else None


class IncludeFinder:
    def __init__(self, paths: Iterable[str], include_dirs: Sequence[str], rules: RuleSet) -> None:
        self._paths = set(paths)
        self._include_dirs, self._rules = include_dirs, rules
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in self._paths:
            self._by_name[posixpath.basename(path).lower()].append(path)
        self._search, self._on_include_path = cache(self._beside_or_far), cache(self._in_include_dirs)
        self._endings, self._candidates = cache(self._by_ending), cache(self._by_folder)

    def find(self, includer: str, include: Include) -> str | None:
        found = self._search(posixpath.dirname(includer), include.path, include.angled)
        return None if found == includer else found

    def _beside_or_far(self, folder: str, path: str, angled: bool) -> str | None:
        if found := (not angled and self._in(folder, path)) or self._on_include_path(path):
            return found
        row = self._rules.headers.get(path)
        if row and row.library:
            return None  # <cuda.h> is NVIDIA's, even where some far folder has a cuda.h
        # What is likeliest on the includer's include path: a shared folder beats a sibling project.
        anywhere, shared = self._candidates("/" + posixpath.normpath(path).lstrip("./").lower())
        here = tuple(part for part in folder.split("/") if part)
        parents = [here[:depth] for depth in reversed(range(len(here)))]
        for table, folders in ((anywhere, [here]), (shared, parents), (anywhere, parents)):
            for parent in folders:
                if parent in table:
                    return table[parent][1]
        return None

    def _in(self, folder: str, path: str) -> str | None:
        candidate = posixpath.normpath(posixpath.join(folder, path))
        return candidate if candidate in self._paths else None

    def _in_include_dirs(self, path: str) -> str | None:
        return next(filter(None, (self._in(folder, path) for folder in self._include_dirs)), None)

    def _by_ending(self, name: str) -> dict[str, list[str]]:
        """The files of one name, under each way to write the end of their path."""
        endings = defaultdict(list)
        for path in self._by_name.get(name, ()):
            parts = path.lower().split("/")
            for first in range(len(parts)):
                endings["/" + "/".join(parts[first:])].append(path)
        return endings

    def _by_folder(self, ending: str) -> tuple[_Nearest, _Nearest]:
        """All headers whose path ends so, and those that only folders such as `include` lead down to."""
        anywhere, shared = _Nearest(), _Nearest()
        for header in self._endings(posixpath.basename(ending)).get(ending, ()):
            base, is_shared = tuple(header.split("/")[: -ending.count("/")]), True
            for depth in reversed(range(len(base) + 1)):
                anywhere.offer(base[:depth], len(base), header)
                if is_shared:
                    shared.offer(base[:depth], len(base), header)
                    is_shared = bool(
                        depth and self._rules.patterns["include_folder"].fullmatch(base[depth - 1])
                    )
        return anywhere, shared


def visibility(count: int, edges: list[tuple[int, int]]) -> Visibility:
    includes: list[list[int]] = [[] for _ in range(count)]
    includers: list[list[int]] = [[] for _ in range(count)]
    for source, target in edges:
        includes[source].append(target)
        includers[target].append(source)
    order = leaves_first(count, edges)

    closure: list[Units] = [BitMap()] * count
    for group in order:
        seen = _joined(BitMap(group), [closure[target] for unit in group for target in includes[unit]])
        for unit in group:
            closure[unit] = seen

    always, sometimes = list(closure), list(closure)
    for group in reversed(order):
        if outside := {source for unit in group for source in includers[unit]}.difference(group):
            # An includer sees all that the group does, so the group's own closure adds nothing.
            common = reduce(and_, (always[source] for source in outside))
            first, *others = (sometimes[source] for source in outside)
            either = _joined(first, others)
            for unit in group:
                always[unit], sometimes[unit] = common, either
    return Visibility(closure, always, sometimes)


def _joined(first: Units, others: Sequence[Units]) -> Units:
    if not others:
        return first
    units = union([first, *others])
    units.run_optimize()  # a folder of headers is a run of numbers
    return units
