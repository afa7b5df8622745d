"""The files of a scan, as a build file names them."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property

from hipest.model.notes import UNKNOWN
from hipest.rules.ruleset import RuleSet
from hipest.util.paths import glob_pattern


class Files:
    def __init__(self, paths: Sequence[str], rules: RuleSet, prefix: str = "") -> None:
        """`prefix` leads from the folder of the outermost build file down to the scanned one."""
        self._paths, self._root = paths, f"/@root/{prefix}".rstrip("/")
        self.matching = cache(self._matching)
        self.source_endings = tuple(rules.data.extensions["source"])
        self.code_endings = rules.c_extensions

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._paths)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        by_stem = defaultdict(list)
        for path in self._sorted:
            if path.endswith(self.source_endings):
                by_stem[posixpath.basename(path).rpartition(".")[0]].append(path)
        return by_stem

    def absolute(self, folder: str, path: str = "") -> str:
        """As a build's variables have it. A path that starts with an unknown part may lie anywhere."""
        start = (
            ""
            if path.startswith("/")
            else "/@root/"
            if path.startswith(UNKNOWN)
            else f"{self._root}/{folder}/"
        )
        return posixpath.normpath(start + path)

    def scan_path(self, folder: str, path: str) -> str:
        """`path` is seen from `folder`, which is a path of the scan. A foreign one stays absolute."""
        full = self.absolute(folder, path)
        if full.startswith(f"{self._root}/"):
            return full[len(self._root) + 1 :]
        return posixpath.relpath(full, self._root) if full.startswith("/@root") else full

    def folder_path(self, absolute: str) -> str:
        """As a prefix for paths of the scan."""
        path = self.scan_path("", absolute)
        return "" if path == "." else f"{path}/"

    def relative(self, path: str, folder: str) -> str:
        """A path of the scan as seen from a folder."""
        if path.startswith(folder):
            return path.removeprefix(folder)
        return posixpath.relpath(self.absolute(path), self.absolute(folder))

    def under(self, prefix: str) -> range:
        return range(bisect_left(self._sorted, prefix), bisect_left(self._sorted, prefix + "\U0010ffff"))

    def has(self, path: str) -> bool:
        at = bisect_left(self._sorted, path)
        return self._sorted[at : at + 1] == [path]

    def _matching(self, pattern: str) -> tuple[list[str], int]:
        """The files that a path or glob stands for, and how many were looked at."""
        if "*" not in (pattern := re.sub(r"\?|\[[^\]/]*\]", "*", pattern)):
            return [pattern] * self.has(pattern), 1
        if pattern.startswith("../"):  # a wildcard may lead back into the scanned folder
            matches = glob_pattern(self.absolute(pattern)).fullmatch
            return [path for path in self._sorted if matches(f"{self._root}/{path}")], len(self._sorted)
        candidates = self.under(pattern.partition("*")[0])
        found = filter(glob_pattern(pattern).fullmatch, self._sorted[candidates.start : candidates.stop])
        return list(found), len(candidates)

    def sources_of(self, folder: str, object_file: str) -> list[str]:
        """What an object file is compiled from: the sources of its name whose paths are most like its own."""
        stem = object_file.rpartition(".")[0]
        stem = stem.rpartition(".")[0] if stem.endswith(self.source_endings) else stem
        beside = self.scan_path(folder, stem)
        if found := [beside + ending for ending in self.source_endings if self.has(beside + ending)]:
            return found
        named = self._by_stem.get(posixpath.basename(stem), [])
        folder = "" if folder.startswith("../") else folder
        inside = named[bisect_left(named, folder) : bisect_left(named, folder + "\U0010ffff")]
        return inside or (named if len(named) == 1 else [])
