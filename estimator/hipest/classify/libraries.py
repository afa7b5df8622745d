"""Which libraries the project uses, and how much of each HIP has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from hipest.classify.sites import ClassifiedFile, Part
from hipest.classify.suppress import Suppressions
from hipest.model import Advisory, Library, LibraryUnit
from hipest.model.findings import MISSING_LIBRARY, as_advisory, library_record
from hipest.model.project import Unit
from hipest.rules.ecosystem import package_rule
from hipest.rules.schema import KnownLibrary


class Use(NamedTuple):
    library: Library
    in_code: list[tuple[Unit, Part]]
    named: list[Library]
    """Its imports, requirements and link flags."""


class Libraries:
    def __init__(
        self,
        named: Sequence[Library],
        copies: Mapping[str, KnownLibrary],
        suppressions: Suppressions,
        unit: LibraryUnit,
    ) -> None:
        """Packages and link flags bring in the `named` ones, and the tree holds the `copies`."""
        self._copies, self._unit = copies, unit
        self._named = [(use, _suppressed(use, suppressions)) for use in named]

    def uses(self, files: Iterable[ClassifiedFile]) -> list[Use]:
        """One for each library. Its place is that of the first use in code, or else of a copy."""
        uses: dict[str, Use] = {}
        for known, parts in _in_code(files).items():
            uses[known.name] = Use(self._record(known, parts), parts, [])
        for path, known in self._copies.items():
            uses.setdefault(
                known.name, Use(replace(library_record(known, path, 1), units=int(known.missing)), [], [])
            )
        for each in (each for each, reason in self._named if reason is None):
            uses.setdefault(each.name, Use(replace(each, units=int(each.missing)), [], [])).named.append(each)
        return [uses[name] for name in sorted(uses, key=str.lower)]

    def _record(self, known: KnownLibrary, parts: Sequence[tuple[Unit, Part]]) -> Library:
        is_drop_in = known.relation == "drop-in" and not known.same_names
        hip_has = {
            part.subject.symbol: part.rule.verdict != "manual" or part.rule.has_twin or is_drop_in
            for _, part in parts
            if part.subject.called
        }
        matched, (unit, first) = sum(hip_has.values()), parts[0]
        lacking = 0 if known.core or self._unit == "library" else len(hip_has) - matched
        return replace(
            library_record(known, unit.path, first.place.line),
            functions=len(hip_has),
            functions_with_twin=matched,
            units=max(lacking, int(known.missing)),
        )

    def suppressed(self, charged: Iterable[Library]) -> Iterator[Advisory]:
        """A library that is suppressed at every use stays in sight, as a suppressed site does."""
        listed = {library.name for library in charged}
        for use, reason in self._named:
            if use.name not in listed:
                listed.add(use.name)
                yield as_advisory(use, reason)


def _in_code(files: Iterable[ClassifiedFile]) -> dict[KnownLibrary, list[tuple[Unit, Part]]]:
    found = defaultdict(list)
    for file in files:
        for part in sorted(chain(file.unchanged, *file.sites), key=attrgetter("place.offset")):
            if part.ruling.library and part.rule.verdict in ("auto", "manual", "same"):
                found[part.ruling.library].append((file.unit, part))
    return found


def _suppressed(use: Library, suppressions: Suppressions) -> str | None:
    """Why one import, requirement or link flag is not to be charged, if it is not."""
    rules = (MISSING_LIBRARY, package_rule(use.name)) if use.missing else ()
    return next(filter(None, [suppressions.reason(rule, use.file, use.line) for rule in rules]), None)
