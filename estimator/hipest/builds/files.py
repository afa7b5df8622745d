"""The files of a scan as a build names them, and its build files, with those above it that lead into it."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache

from hipest.builds.record import is_whole_project
from hipest.model.notes import UNKNOWN, UNREADABLE, Command, Notes
from hipest.model.tree import Tree
from hipest.rules.ruleset import RuleSet
from hipest.util.paths import folder_of, folders_above, glob_pattern

_MOST_OUTSIDE = 100
_OTHER_MAKEFILE = r"(?i)(?:makefile[._-][\w.-]+(?<!\.in)(?<!\.am)|\.(?:mk|mak|make))$"
_MAIN_FILES = ("CMakeLists.txt", "meson.build", "setup.py", "Makefile", "makefile", "GNUmakefile")


def _starting_with(texts: Sequence[str], prefix: str) -> range:
    """`texts` are sorted."""
    return range(bisect_left(texts, prefix), bisect_left(texts, prefix + "\U0010ffff"))


class Files:
    def __init__(self, paths: Sequence[str], rules: RuleSet, prefix: str = "") -> None:
        """`prefix` leads from the folder of the outermost build file down to the scanned one."""
        self._paths, self._root = paths, f"/@root/{prefix}".rstrip("/")
        self.matching, self.scan_path = cache(self._matching), lru_cache(2**14)(self._scan_path)
        self.source_endings = tuple(rules.data.extensions["source"])
        self.code_endings = rules.c_extensions

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._paths)

    @cached_property
    def _backwards(self) -> list[str]:
        """Each path spelt backwards, so that those with one ending lie together."""
        return sorted(path[::-1] for path in self._paths)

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

    def _scan_path(self, folder: str, path: str) -> str:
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
        return _starting_with(self._sorted, prefix)

    def has(self, path: str) -> bool:
        at = bisect_left(self._sorted, path)
        return self._sorted[at : at + 1] == [path]

    def _matching(self, pattern: str) -> tuple[list[str], int]:
        """The files that a path or glob stands for, and how many were looked at."""
        if "*" not in (pattern := re.sub(r"\?|\[[^\]/]*\]", "*", pattern)):
            return [pattern] * self.has(pattern), 1
        leads_back = pattern.startswith("../")  # a wildcard may lead back into the scanned folder
        by_start = self.under("" if leads_back else pattern.partition("*")[0])
        # `**/` may stand for nothing, so its slash is no part of the ending.
        ending = pattern.rpartition("*")[2].rpartition("/")[2]
        by_end = _starting_with(self._backwards, ending[::-1])
        if len(by_end) < len(by_start):
            candidates = sorted(self._backwards[at][::-1] for at in by_end)
        else:
            candidates = self._sorted[by_start.start : by_start.stop]
        root = f"{self._root}/" if leads_back else ""
        matches = glob_pattern(self.absolute(pattern) if leads_back else pattern).fullmatch
        return [path for path in candidates if matches(root + path)], len(candidates)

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


class Scripts:
    def __init__(self, notes: Mapping[str, Notes], tree: Tree, read: Callable[[str], Notes | None]) -> None:
        """`read` gives the notes of a file outside the scan."""
        self._tree, self._read = tree, read
        self.outside: dict[str, tuple[Command, ...]] = {}
        """The files outside the scan that have been read."""
        self.asked_outside: dict[str, None] = {}
        """Those, and the ones that were asked for in vain."""
        self._starts = tuple(f"{start}/".lstrip("/") for start in tree.starts)
        self._commands = {path: file.commands for path, file in notes.items()}
        self.prefix = tree.prefix or f"{tree.root.name}/"
        inside = [path for path, commands in self._commands.items() if commands and _is_top(path)]
        inside = [path for path in inside if not path.endswith("meson.build") or self._is_meson_top(path)]
        inside.sort(key=lambda path: (path.count("/"), path))
        self.tops = [*self._above(inside), *inside, *self._other_makefiles()]
        """The files that a build may start from, the outermost first."""

    def given(self) -> object:
        """All that decides what `get` answers inside the scan, and where an evaluation starts."""
        return self.prefix, self._starts, self.tops, [each for each in self._commands.items() if each[1]]

    def _is_meson_top(self, path: str) -> bool:
        is_outermost = not any(f"{folder}meson.build" in self._commands for folder in folders_above(path)[1:])
        return is_outermost or any(
            command.name in ("project", UNREADABLE) for command in self._commands[path]
        )

    def _other_makefiles(self) -> list[str]:
        """Those for `make -f`: they have a rule, and no file includes them."""
        others = {path: file for path, file in self._commands.items() if re.search(_OTHER_MAKEFILE, path)}
        every = (command for file in self._commands.values() for command in nested(file)) if others else ()
        names = (
            name
            for each in every
            if each.name.endswith("include")
            for name in " ".join(each.arguments).split()
        )
        included = set(map(posixpath.basename, names))
        return sorted(
            path
            for path, file in others.items()
            if {command.name for command in nested(file)} & {"rule", UNREADABLE} == {"rule"}
            and posixpath.basename(path) not in included
        )

    def paths(self) -> list[str]:
        return [path for path, commands in (self._commands | self.outside).items() if commands]

    @cached_property
    def properties(self) -> set[str]:
        """The last word of each `get_property` and its like, which names the property."""
        commands = (command for commands in self._commands.values() for command in nested(commands))
        asking = (command for command in commands if command.name.startswith("get_"))
        return {word.removeprefix('"') for command in asking for word in command.arguments[-1:]}

    def _above(self, inside: list[str]) -> list[str]:
        """The nearest whole build, up to the top of the checkout."""
        is_of_files = any(map(self._tree.has, self._tree.starts))
        for depth in range(0 if is_of_files else self.prefix.count("/") + 1):
            if found := [path for name in _MAIN_FILES if self._is_whole(path := "../" * depth + name)]:
                return [path for path in found if path not in inside]
        return []

    def _is_whole(self, path: str) -> bool:
        commands = self.get(path)
        return bool(commands) and (
            not path.endswith(("CMakeLists.txt", "meson.build")) or is_whole_project(commands)
        )

    def get(self, path: str) -> tuple[Command, ...]:
        """Nothing for a file that the scan lacks. Folders beside the scanned one are not built."""
        if path in self._commands:
            return self._commands[path]
        is_outside = path.startswith("../") or not path.startswith(self._starts)
        if is_outside and path not in self.outside and "*" not in path:
            self.asked_outside[path] = None
            folder, name = folder_of(path), posixpath.basename(path)
            leads_in = re.fullmatch(r"(?:\.\./)*[^/]*", path) or (
                folder and any(start.startswith(folder) for start in self._starts)
            )
            is_beside = name in _MAIN_FILES and not leads_in
            if is_beside or len(self.outside) >= _MOST_OUTSIDE or not self._may_read(path):
                return ()
            self.outside[path] = file.commands if (file := self._read(path)) else ()
        return self.outside.get(path, ())

    def _may_read(self, path: str) -> bool:
        """Its options and targets are named in reports, so without git it must be among the scanned paths."""
        return self._tree.has(path) and self._tree.boundary.holds(self._tree.root / path)


def is_own(path: str, rules: RuleSet) -> bool:
    """Not in vendored code, tests or examples, whose builds say nothing of the project's."""
    path = path.replace("../", "")
    return not (rules.patterns["vendored"].search(path) or rules.ecosystem.pattern("secondary").search(path))


def nested(commands: Iterable[Command]) -> Iterator[Command]:
    """These, and all that they hold."""
    for command in commands:
        yield command
        if command.body:
            yield from nested(command.body)


def _is_top(path: str) -> bool:
    name = posixpath.basename(path)
    return name in _MAIN_FILES or name.endswith(".py")
