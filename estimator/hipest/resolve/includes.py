"""Which file an `#include` means, usually without knowing the build's include paths."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence

from hipest.facts import Include
from hipest.rules.ruleset import RuleSet


class IncludeFinder:
    def __init__(self, paths: Iterable[str], include_dirs: Sequence[str], rules: RuleSet) -> None:
        self._paths = set(paths)
        self._include_dirs, self._rules = include_dirs, rules
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self._paths):
            self._by_name[posixpath.basename(path).lower()].append(path)
        self._found: dict[tuple[str, str, bool], str | None] = {}

    def find(self, includer: str, include: Include) -> str | None:
        key = (posixpath.dirname(includer), include.path, include.angled)
        if key not in self._found:
            self._found[key] = self._search(*key)
        found = self._found[key]
        return None if found == includer else found

    def _search(self, folder: str, path: str, angled: bool) -> str | None:
        for base in [*([] if angled else [folder]), *self._include_dirs]:
            if (candidate := posixpath.normpath(posixpath.join(base, path))) in self._paths:
                return candidate
        row = self._rules.headers.get(path)
        if row and row.library:
            return None  # <cuda.h> is NVIDIA's, even where some far folder has a cuda.h
        tail = "/" + posixpath.normpath(path).lstrip("./").lower()
        named = self._by_name.get(posixpath.basename(tail), [])
        return _nearest(folder, [candidate for candidate in named if f"/{candidate}".lower().endswith(tail)])


def _nearest(folder: str, candidates: list[str]) -> str | None:
    """The candidate that shares most folders with the includer. A tie among strangers is left open."""
    here = folder.split("/")

    def closeness(path: str) -> tuple[int, int]:
        there = path.split("/")[:-1]
        shared = next(
            (n for n, (a, b) in enumerate(zip(here, there, strict=False)) if a != b),
            min(len(here), len(there)),
        )
        return shared, shared - len(there)

    ranked = sorted(candidates, key=closeness, reverse=True)
    if not ranked or (len(ranked) > 1 and closeness(ranked[0]) == closeness(ranked[1])):
        return None
    return ranked[0]
