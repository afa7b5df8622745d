"""Classifies a whole project for one target and release."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import NamedTuple, cast

from msgspec.structs import replace

from hipest.classify.components import Members
from hipest.classify.cures import Cures
from hipest.classify.judge import Judge
from hipest.classify.libraries import LibraryUses, NamedLibraries
from hipest.classify.routes import Routes
from hipest.classify.sites import Folded, Part, fold, judged, suppress
from hipest.classify.suppress import Suppressions
from hipest.model import Advisory, Component, Kind, Library, LibraryUnit, Scenario, Site, Verdict
from hipest.model.components import Partition
from hipest.model.price import rule_counts
from hipest.model.project import Project, Unit
from hipest.model.references import Reference
from hipest.rules.ruleset import release_key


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


class SiteWriter:
    """The sites are unpriced; `hipest.plan` prices them."""

    def __init__(self, cures: Cures, members: Members) -> None:
        self._cures, self._members = cures, members
        self._alike: dict[tuple[object, ...], tuple[Site, bool]] = {}
        """Most sites differ from an earlier one only in where they are. An edit may depend on that too."""

    def sites(self, unit: Unit, found: list[Folded], judge: Judge) -> Iterator[Site]:
        facts, curable = unit.facts, self._cures.curable_branches(unit)
        for folded in found:
            place = folded.parts[0].place
            parts = [(part.subject, part.ruling.rule.id, part.suppressed) for part in folded.parts]
            if not (known := self._alike.get(key := (judge, curable[place.branch], *parts))):
                site, has_edit = _placeless(folded, judge), self._cures.has_edit(folded)
                known = self._alike[key] = (
                    site if has_edit else self._cures.marked(site, unit, folded, judge),
                    has_edit,
                )
            site, has_edit = known
            yield replace(
                self._cures.marked(site, unit, folded, judge) if has_edit else site,
                file=unit.path,
                line=place.line,
                end_line=place.end_line,
                column=place.column,
                span=place.span,
                function=facts.functions[place.function].name if place.function >= 0 else None,
                snippet=facts.snippets.get(place.line),
                fingerprint=f"{site.fingerprint}{place.content:08x}",
                component=self._members.of_site(unit, place, site.library),
            )


def _placeless(folded: Folded, judge: Judge) -> Site:
    first, worst = folded.parts[0], folded.worst
    rule, cause = worst.ruling.rule, worst.subject.symbol
    library = worst.ruling.library or first.ruling.library
    cures = [judge.cured_in(part.subject) for part in folded.parts if part.ruling.rule.verdict == "manual"]
    return Site(
        file="",
        line=0,
        end_line=0,
        column=0,
        symbol=first.subject.symbol,
        hip=first.ruling.hip or None,
        kind=_kind(first),
        verdict=cast(Verdict, rule.verdict),
        breaks=rule.breaks if rule.verdict == "manual" else None,
        rule=rule.id,
        cause=cause,
        reason=worst.ruling.text(rule.reason, cause),
        fix=worst.ruling.fix(cause),
        cured_in=max(filter(None, cures), key=release_key) if cures and all(cures) else None,
        library=library.name if library else None,
        function=None,
        snippet=None,
        fingerprint=f"{zlib.crc32(first.subject.symbol.encode()):08x}",
        suppressed=worst.suppressed,
        minutes=0,
    )


def _kind(part: Part) -> Kind:
    subject = part.subject
    if subject.kind == "name":
        return "call" if subject.called else "name"
    if subject.kind == "hazard":
        return "launch" if subject.symbol.endswith("<<<>>>") else "hazard"
    return "include"


class AddedSites:
    def __init__(self, sites: Sequence[Site], suppressions: Suppressions) -> None:
        self._sites = [_suppressed(site, suppressions) for site in sites]

    def among(self, sites: tuple[Site, ...]) -> tuple[Site, ...]:
        if not self._sites:
            return sites
        return tuple(sorted([*sites, *self._sites], key=lambda s: (s.file, s.line, s.column, s.symbol)))

    def counted_in(self, what_if: Scenario) -> Scenario:
        """Nothing says that another GPU or release would cure them."""
        added = Counter(site.rule for site in self._sites if site.verdict == "manual")
        by_rule = replace(what_if.by_rule, manual=what_if.by_rule.manual | added)
        return replace(what_if, manual_sites=what_if.manual_sites + added.total(), by_rule=by_rule)


def _suppressed(site: Site, suppressions: Suppressions) -> Site:
    reason = suppressions.reason(site.file, range(site.line, site.end_line + 1), site.rule)
    return replace(site, verdict="review", breaks=None, suppressed=reason) if reason else site
