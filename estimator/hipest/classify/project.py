"""Classifies a whole project for one target and release."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from operator import attrgetter
from typing import NamedTuple, cast

from msgspec.structs import replace

from hipest.classify.components import Members
from hipest.classify.cures import Cures
from hipest.classify.judge import Judge
from hipest.classify.libraries import LibraryUses, NamedLibraries
from hipest.classify.records import SiteWriter
from hipest.classify.routes import Routes
from hipest.classify.sites import Folded, Part, fold, judged, suppress
from hipest.classify.suppress import Suppressions
from hipest.model import Advisory, Component, Library, LibraryUnit, Scenario, Site, Verdict
from hipest.model.partition import Partition
from hipest.model.pricing import rule_counts
from hipest.model.project import Project
from hipest.model.references import Reference


class _File(NamedTuple):
    judge: Judge
    parts: list[Part]
    sites: list[Folded]


class Classified:
    """The project's sites and libraries, unpriced."""

    def __init__(
        self,
        project: Project,
        references: Mapping[int, list[Reference]],
        named: NamedLibraries,
        judge: Judge,
        routes: Routes,
        suppressions: Suppressions,
        unit: LibraryUnit,
        cures: Cures,
        partition: Partition,
    ) -> None:
        self._cures, self._members = cures, Members(partition)
        self._project, self._references, self._named = project, references, named
        self._routes, self._suppressions, self._unit = routes, suppressions, unit
        judge_of = routes.judges(judge)
        self._files = {
            n: self._classify(n, judge_of(project.units[n])) for n, found in references.items() if found
        }
        self.sites = self._sites()
        counts = Counter(site.library for site in self.sites if site.verdict in ("auto", "manual"))
        for number, file in self._files.items():
            self._members.add_uses(number, file.parts)
        self.libraries = tuple(
            self._members.library(replace(used, sites=counts[used.name]), named.uses_of(used.name))
            for used in self._libraries(self._files)
        )

    def _classify(self, number: int, judge: Judge) -> _File:
        unit = self._project.units[number]
        parts = self._cures.credited(unit, judged(unit, self._references[number], judge), judge)
        sites = fold(parts)
        if self._suppressions:
            sites = [suppress(site, unit.path, self._suppressions) for site in sites]
            parts = [part for part in parts if part.ruling.rule.verdict == "same"]
            parts = sorted(
                parts + [part for site in sites for part in site.parts], key=lambda p: p.place.offset
            )
        return _File(judge, parts, sites)

    def _sites(self) -> tuple[Site, ...]:
        writer, units = SiteWriter(self._cures, self._members), self._project.units
        sites = (
            site for n, file in self._files.items() for site in writer.sites(units[n], file.sites, file.judge)
        )
        return tuple(sorted(sites, key=attrgetter("file", "line", "column", "symbol")))

    def _libraries(self, files: Mapping[int, _File]) -> list[Library]:
        uses = LibraryUses()
        for number, file in files.items():
            uses.add_parts(self._project.units[number].path, file.parts)
        return self._named.joined(uses, self._unit)

    def advisories(self, found: Iterable[Advisory]) -> tuple[Advisory, ...]:
        """In order, each with the reason for which it is suppressed, if it is."""
        reason = self._suppressions.reason
        marked = [replace(a, suppressed=reason(a.file, range(a.line, a.line + 1), a.rule)) for a in found]
        marked += self._named.suppressed(self.libraries)
        marked.sort(key=lambda a: (a.file, a.line, a.rule, a.message))
        return self._members.advisories(marked)

    def placed(self, sites: Iterable[Site]) -> list[Site]:
        """Sites from outside the scan, each in its file's component."""
        return [self._members.at_line(site) for site in sites]

    def components(self) -> tuple[Component, ...]:
        """Those of the sites, the libraries and the advisories so far."""
        return self._members.components()

    def what_if(self, other: Judge) -> Scenario:
        """The counts under another judge. Files that come out the same are not folded again."""
        differs = cache(
            lambda old, new, subject: old.rule_on(subject).rule.id != new.rule_on(subject).rule.id
        )
        files, judge_of = {}, self._routes.judges(other)
        for number, file in self._files.items():
            judge = judge_of(self._project.units[number])
            changed = any(differs(file.judge, judge, each.subject) for each in self._references[number])
            files[number] = self._classify(number, judge) if changed else file
        rules = (site.worst.ruling.rule for file in files.values() for site in file.sites)
        by_rule = rule_counts((cast(Verdict, rule.verdict), rule.id) for rule in rules)
        auto, manual = sum(by_rule.auto.values()), sum(by_rule.manual.values())
        units, target = sum(library.units for library in self._libraries(files)), other.target
        return Scenario(target.name, target.wave_size, other.release, auto, manual, units, 0, by_rule)
