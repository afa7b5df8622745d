"""Has the workers read the files that are not C++: Python, package, build and container files, and GPU code
in other languages.
"""

import posixpath
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Set

from msgspec.structs import replace

from hipest.extract.languages import KIND
from hipest.extract.pool import Extractor
from hipest.model import Skipped
from hipest.model.facts import Branch, Extent, Facts, Finding, Function
from hipest.model.notes import Notes
from hipest.model.place import Place
from hipest.model.tree import Tree
from hipest.rules.ecosystem import Ecosystem
from hipest.rules.ruleset import RuleSet
from hipest.util.groups import group_by
from hipest.util.paths import folder_of, joined
from hipest.util.progress import Progress, counted


class SetupFiles:
    """The workers start to read these files at once, and `notes` waits for them."""

    def __init__(
        self,
        tree: Tree,
        files: Iterable[str],
        extractor: Extractor,
        known: Ecosystem,
        progress: Progress | None,
    ) -> None:
        self._tree, self._extractor = tree, extractor
        kinds = {path: kind for path in files if (kind := known.kind_of(path))}
        self._coming = counted(extractor.read(tree, kinds, Notes), len(kinds), progress)
        self._found = dict[str, Notes | str]()

    def notes(self, files: Set[str]) -> tuple[dict[str, Notes], list[Skipped]]:
        """Of those among `files`, and of the lists of requirements that they lead to."""
        self._found.update(self._coming)
        replies = dict[str, Notes | str]()
        fresh = {path: reply for path, reply in self._found.items() if path in files}
        while fresh:
            replies |= fresh
            wanted = sorted(path for path in set(_named_lists(fresh)) - replies.keys() if path in files)
            fresh = dict(self._extractor.read(self._tree, dict.fromkeys(wanted, "requirements"), Notes))
        return (
            {path: reply for path, reply in replies.items() if isinstance(reply, Notes)},
            [Skipped(path, reply) for path, reply in replies.items() if isinstance(reply, str)],
        )


def _named_lists(replies: Mapping[str, Notes | str]) -> Iterator[str]:
    """The files that `-r` and `-c` lead to."""
    for path, file in replies.items():
        if isinstance(file, Notes):
            yield from (
                posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
                for name in file.more_requirements
            )


def as_sources(notes: Mapping[str, Notes]) -> dict[str, Facts]:
    """The files with CUDA in their strings, faulty kernels or suppressions, as if they were C++ files."""
    return {
        path: _as_facts(file)
        for path, file in notes.items()
        if file.embedded or file.kernel_faults or file.suppressions
    }


def _as_facts(file: Notes) -> Facts:
    functions, findings = dict[str, int](), list[Finding]()
    for order, fault in enumerate(sorted(set(file.kernel_faults), key=lambda f: (f.line, f.column, f.rule))):
        function = functions.setdefault(fault.function, len(functions)) if fault.function else -1
        content = zlib.crc32(fault.code.encode(errors="replace"))
        place = Place(order, fault.line, fault.column, fault.line, 0, function, content=content)
        findings.append(Finding(fault.rule, fault.symbol, place, fault.size, fault.snippet))
    return Facts(
        lines=file.lines,
        branches=(Branch(0, 0, (), Place(0, 1, 1, 1, 0)),) if findings else (),
        functions=tuple(Function(name, "device") for name in functions),
        findings=tuple(findings),
        suppressions=tuple(file.suppressions),
        embedded=tuple(file.embedded),
    )


def read_outside(tree: Tree, extractor: Extractor, known: Ecosystem, path: str) -> Notes | None:
    """Of a build file above the scanned folder. None if it cannot be read, which leaves nothing unsized."""
    kinds = {path: kind} if (kind := known.kind_of(path)) else {}
    found = dict(extractor.read(tree, kinds, Notes)).get(path)
    extractor.rest()  # or its threads would keep the later stages from forking
    return found if isinstance(found, Notes) else None


def extract_other_files(
    tree: Tree, files: Iterable[str], listed: Iterable[str], extractor: Extractor, rules: RuleSet
) -> tuple[dict[str, Facts], list[Skipped]]:
    """Those with GPU code, and those that are sure to have some and could not be read.

    Fortran may include any of the `listed` files, whatever its name.
    """
    languages = rules.data.languages
    any_language = re.compile("|".join(f"(?:{each.files})" for each in languages.values()), re.IGNORECASE)
    wanted = {
        path: [key for key, each in languages.items() if each.has(path)]
        for path in files
        if any_language.fullmatch(posixpath.basename(path))
    }
    found, skipped = {}, []
    for path, keys in list(wanted.items()):
        if languages[keys[0]].compiled:
            found[path] = Facts(languages=dict.fromkeys(wanted.pop(path), 0))
    by_name = group_by(posixpath.basename, listed if wanted else ())
    fresh, read = dict(wanted), dict[str, Facts]()
    while fresh:
        kinds, fresh = {path: KIND + "+".join(keys) for path, keys in fresh.items()}, {}
        for path, facts in extractor.read(tree, kinds, Facts):
            whole = [key for key in wanted[path] if languages[key].is_whole(path)]
            if isinstance(facts, str):
                skipped += [Skipped(path, facts)] if whole else []
                continue
            read[path] = facts
            if facts.lines and (whole or facts.languages):
                found[path] = replace(facts, languages=dict.fromkeys(whole, 0) | dict(facts.languages))
            for other in _included(path, facts.fortran_includes, by_name):
                if other not in wanted:
                    wanted[other] = fresh[other] = wanted[path]
    for path, facts in list(found.items()):
        for key, extent in facts.extents.items():
            for other in filter(read.__contains__, _included(path, extent.includes, by_name)):
                body = {key: Extent(0, 0, read[other].lines)}
                found[other] = replace(read[other], languages={key: 0}, extents=body)
    return found, skipped


def _included(path: str, names: Iterable[str], by_name: Mapping[str, list[str]]) -> Iterator[str]:
    """The file beside the one that includes it, or else the first of that name."""
    for name in names:
        candidates, beside = by_name.get(posixpath.basename(name), []), joined(folder_of(path), name)
        yield from [beside] if beside in candidates else candidates[:1]
