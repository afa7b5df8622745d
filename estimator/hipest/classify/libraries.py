"""Which libraries the project uses, and how much of each HIP has."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from hipest.classify.sites import Part
from hipest.classify.suppress import Suppressions
from hipest.model import Advisory, Library, LibraryUnit
from hipest.model.findings import MISSING_LIBRARY, as_advisory, library_record
from hipest.rules import schema
from hipest.rules.ecosystem import package_rule


@dataclass
class _Use:
    library: schema.KnownLibrary
    file: str
    line: int
    functions: dict[str, bool] = field(default_factory=dict)
    """Each function called, and whether it has a twin."""


def _uses(files: Iterable[tuple[str, Iterable[Part]]]) -> dict[str, _Use]:
    uses: dict[str, _Use] = {}
    for path, parts in files:
        for part in parts:
            library, rule = part.ruling.library, part.ruling.rule
            if library and rule.verdict in ("auto", "manual", "same"):
                if library.name not in uses:
                    uses[library.name] = _Use(library, path, part.place.line)
                if part.subject.called:
                    is_drop_in = library.relation == "drop-in" and not library.same_names
                    works = rule.verdict != "manual" or rule.has_twin or is_drop_in
                    uses[library.name].functions[part.subject.symbol] = works
    return uses


def _record(use: _Use, unit: LibraryUnit) -> Library:
    known, twins = use.library, sum(use.functions.values())
    lacking = 0 if known.core or unit == "library" else len(use.functions) - twins
    return replace(
        library_record(known, use.file, use.line),
        functions=len(use.functions),
        functions_with_twin=twins,
        units=max(lacking, int(known.missing)),
    )


class NamedLibraries:
    """The libraries that a package, a link flag or a copy in the tree brings in."""

    def __init__(
        self, named: Sequence[Library], copies: Mapping[str, schema.KnownLibrary], suppressions: Suppressions
    ) -> None:
        self._copies = copies
        self._named = [(use, _suppressed(use, suppressions)) for use in named]

    def joined(self, files: Iterable[tuple[str, Iterable[Part]]], unit: LibraryUnit) -> list[Library]:
        """With those that the parts of the C++ files use, each library once."""
        uses = _uses(files)
        for path, library in self._copies.items():
            uses.setdefault(library.name, _Use(library, path, 1))
        by_name = {name: _record(use, unit) for name, use in uses.items()}
        for use, reason in self._named:
            if reason is None:
                by_name.setdefault(use.name, replace(use, units=int(use.missing)))
        return [by_name[name] for name in sorted(by_name, key=str.lower)]

    def uses_of(self, name: str) -> list[Library]:
        return [use for use, reason in self._named if use.name == name and reason is None]

    def suppressed(self, charged: Iterable[Library]) -> Iterator[Advisory]:
        """A library that is suppressed at every use stays in sight, as a suppressed site does."""
        listed = {library.name for library in charged}
        for use, reason in self._named:
            if use.name not in listed:
                listed.add(use.name)
                yield as_advisory(use, reason)


def _suppressed(use: Library, suppressions: Suppressions) -> str | None:
    """Why one import, requirement or link flag is not to be charged, if it is not."""
    if not (use.missing and suppressions):
        return None
    lines, rules = range(use.line, use.line + 1), (MISSING_LIBRARY, package_rule(use.name))
    return next(filter(None, [suppressions.reason(use.file, lines, rule) for rule in rules]), None)
