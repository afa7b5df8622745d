"""Extracts the facts of a tree's sources, and of the headers outside the scan that they include."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from msgspec.structs import replace

from hipest.extract.pool import Extractor
from hipest.model import Revision, Skipped
from hipest.model.facts import Facts, Include
from hipest.model.place import Place
from hipest.model.tree import Tree
from hipest.rules.ruleset import RuleSet
from hipest.util.files import extension_of, up_to_repository


@dataclass
class Sources:
    sized: dict[str, Facts] = field(default_factory=dict)
    context: dict[str, Facts] = field(default_factory=dict)
    """Headers that are read only for what they declare."""
    skipped: list[Skipped] = field(default_factory=list)
    revision: Revision | None = None

    def add(self, path: str, facts: Facts | str) -> None:
        if reason := facts if isinstance(facts, str) else facts.incomplete:
            self.skipped.append(Skipped(path, reason))
        if not isinstance(facts, str):
            self.sized[path] = facts


def extract_sources(
    tree: Tree,
    found: Iterable[tuple[str, Facts | str]],
    include_dirs: Sequence[str],
    extractor: Extractor,
    rules: RuleSet,
    forced: Mapping[str, Sequence[str]],
    listed: Iterable[str],
) -> Sources:
    """The sources that were `found`, and those that they include, which may be any `listed` file.

    `forced` has the headers that the build puts before a source.
    """
    sources, tried = Sources(revision=tree.revision()), set()
    for path, facts in found:
        tried.add(path)
        sources.add(
            path,
            _after_headers(facts, path, forced[path])
            if path in forced and not isinstance(facts, str)
            else facts,
        )

    others, fresh = _by_name(listed, rules), dict(sources.sized)
    while wanted := sorted(set(_included_others(fresh, others, rules)) - tried):
        tried.update(wanted)
        for path, facts in extractor.extract(tree, wanted):
            sources.add(path, facts)
        fresh = {path: sources.sized[path] for path in wanted if path in sources.sized}

    folders = [*include_dirs, *nearby_folders(tree)]
    fresh, exists = sources.sized, cache(tree.has)
    while wanted := sorted(set(_included(fresh.items(), folders, tried, exists, rules))):
        tried.update(wanted)
        fresh = {path: facts for path, facts in extractor.extract(tree, wanted) if not isinstance(facts, str)}
        sources.context |= fresh
    return sources


def nearby_folders(tree: Tree) -> list[str]:
    """Where to look for headers outside the tree. A scan of src/ alone needs what ../include/ declares."""
    depths = range(1, max(2, len(up_to_repository(tree.root))))
    return [posixpath.join(*[".."] * depth, name) for depth in depths for name in ("", "include")]


def _after_headers(facts: Facts, path: str, headers: Sequence[str]) -> Facts:
    """As if the file began by including them. They stand on line 0, where there is no site."""
    up = "../" * path.count("/")
    first = [Include(up + header, False, Place(-1, 0, 0, 0, 0)) for header in headers]
    return replace(facts, includes=[*first, *facts.includes])


def _by_name(listed: Iterable[str], rules: RuleSet) -> dict[str, list[str]]:
    """The files that only an include can show to be source."""
    found = defaultdict(list)
    for path in listed:
        name = posixpath.basename(path)
        if name.startswith(".") or extension_of(name) not in rules.c_extensions:  # `._k.cuh` seems stray
            found[name].append(path)
    return found


def _included_others(
    files: Mapping[str, Facts], others: Mapping[str, list[str]], rules: RuleSet
) -> Iterator[str]:
    """`<version>` is the language's, whatever files the project has, but `"version"` may lie beside it."""
    for includer, facts in files.items():
        for include in facts.includes:
            if named := others.get(posixpath.basename(include.path)):
                beside = posixpath.normpath(posixpath.join(posixpath.dirname(includer), include.path))
                tail = "/" + posixpath.normpath(include.path).lstrip("./")
                if not include.angled and beside in named:
                    yield beside
                elif not rules.patterns["system_header"].fullmatch(include.path):
                    yield from (path for path in named if f"/{path}".endswith(tail))


def _included(
    files: Iterable[tuple[str, Facts]],
    folders: Sequence[str],
    tried: set[str],
    exists: Callable[[str], bool],
    rules: RuleSet,
) -> Iterator[str]:
    names = {posixpath.basename(path) for path in tried}
    for folder, path, angled in {
        (posixpath.dirname(f), i.path, i.angled) for f, facts in files for i in facts.includes
    }:
        if posixpath.isabs(path):
            continue
        # A library's own headers would make its names look like the project's.
        far = [] if posixpath.basename(path) in names or rules.libraries.of_header(path) else folders
        for base in [*([] if angled else [folder]), *far]:
            candidate = posixpath.normpath(posixpath.join(base, path))
            if candidate in tried:
                break
            if exists(candidate):
                yield candidate
                break
