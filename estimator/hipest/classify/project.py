"""Classifies a whole project for one target and release."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import NamedTuple, cast

from msgspec.structs import replace

from hipest.classify.components import Members
from hipest.classify.credit import Credit
from hipest.classify.cures import Cures
from hipest.classify.judge import Judge
from hipest.classify.libraries import NamedLibraries
from hipest.classify.routes import Routes
from hipest.classify.sites import Folded, Part, fold, suppress
from hipest.classify.suppress import Suppressions
from hipest.config import Settings
from hipest.cpp.program import Program
from hipest.model import Advisory, Component, Hint, Kind, Library, LibraryUnit, Scenario, Site, Verdict
from hipest.model.compat import Compat
from hipest.model.components import Partition
from hipest.model.facts import Facts, Finding
from hipest.model.place import Reference
from hipest.model.price import rule_counts
from hipest.model.project import Unit
from hipest.rules.ruleset import release_key
from hipest.rules.schema import KnownLibrary


class Found(NamedTuple):
    """What resolve and the checks found, before any of it is judged."""

    files: Mapping[str, Facts]
    program: Program
    findings: Sequence[tuple[Unit, Finding]]
    references: Mapping[int, Sequence[Reference]]
    advisories: Sequence[Advisory]
    named: Sequence[Library]
    """The libraries that packages and link flags bring in."""
    copies: Mapping[str, KnownLibrary]
    installed: Mapping[str, Compat]
    """What earlier runs of `hipest fix` wrote, by folder."""
    errors: Sequence[Site]
    """Those that `hipest verify` got from a compiler. They are planned like the scan's own manual sites."""


class Classified(NamedTuple):
    """Nothing in it is priced."""

    sites: tuple[Site, ...]
    libraries: tuple[Library, ...]
    advisories: tuple[Advisory, ...]
    components: tuple[Component, ...]
    scenarios: tuple[Scenario, ...]
    cure_hints: Sequence[Hint]
    suppression_hints: Sequence[Hint]


def classify(
    found: Found, partition: Partition, judge: Judge, routes: Routes, settings: Settings, *, what_if: bool
) -> Classified:
    suppressions = Suppressions(
        settings.ignore, found.files, {*judge.rules.rules, *judge.rules.ecosystem.ids()}
    )
    credit, members = Credit(found.program.project, found.findings, partition), Members(partition)
    classifier = _Classifier(found, credit, judge, routes, suppressions, settings.library_unit)
    sites, libraries = classifier.sites_and_libraries(members)
    errors = [_suppressed_error(members.at_line(site), suppressions) for site in found.errors]
    advisories = members.advisories(classifier.advisories(libraries))
    problems = list(suppressions.problems())  # before another target makes use of more of them
    others = judge.alternatives() if what_if else []
    return Classified(
        tuple(sorted([*sites, *errors], key=attrgetter("file", "line", "column", "symbol"))),
        libraries,
        advisories,
        members.components(),
        tuple(classifier.what_if(other, errors) for other in others),
        classifier.cures.hints(),
        problems,
    )


def _suppressed_error(site: Site, suppressions: Suppressions) -> Site:
    reason = suppressions.reason(site.file, range(site.line, site.end_line + 1), site.rule)
    return replace(site, verdict="review", breaks=None, suppressed=reason) if reason else site


class _File(NamedTuple):
    judge: Judge
    parts: list[Part]
    sites: list[Folded]


class _Classifier:
    def __init__(
        self,
        found: Found,
        credit: Credit,
        judge: Judge,
        routes: Routes,
        suppressions: Suppressions,
        unit: LibraryUnit,
    ) -> None:
        self._found, self._routes, self._suppressions, self._unit = found, routes, suppressions, unit
        self._units, self._credit = found.program.project.units, credit
        self.cures = Cures(found.program, self._credit, found.installed, judge.release, bool(routes.pytorch))
        self._named = NamedLibraries(found.named, found.copies, suppressions)
        judge_of, numbers = routes.judges(judge), filter(found.references.get, found.references)
        self._files = {number: self._classify(number, judge_of(self._units[number])) for number in numbers}

    def _classify(self, number: int, judge: Judge) -> _File:
        unit = self._units[number]
        parts = self.cures.credited(
            unit, self._credit.parts(unit, self._found.references[number], judge), judge
        )
        sites = fold(parts)
        if self._suppressions:
            sites = [suppress(site, unit.path, self._suppressions) for site in sites]
            parts = [part for part in parts if part.ruling.rule.verdict == "same"]
            parts += [part for site in sites for part in site.parts]
            parts.sort(key=attrgetter("place.offset"))
        return _File(judge, parts, sites)

    def sites_and_libraries(self, members: Members) -> tuple[list[Site], tuple[Library, ...]]:
        writer, sites = _SiteWriter(self.cures, members), list[Site]()
        for number, file in self._files.items():
            sites += writer.sites(self._units[number], file.sites, file.judge)
            members.add_uses(number, file.parts)
        counts = Counter(site.library for site in sites if site.verdict in ("auto", "manual"))
        return sites, tuple(
            members.library(replace(used, sites=counts[used.name]), self._named.uses_of(used.name))
            for used in self._libraries(self._files)
        )

    def _libraries(self, files: Mapping[int, _File]) -> list[Library]:
        return self._named.joined(
            ((self._units[n].path, file.parts) for n, file in files.items()), self._unit
        )

    def advisories(self, charged: Iterable[Library]) -> list[Advisory]:
        """In order, each with the reason for which it is suppressed, if it is."""
        reason, found = self._suppressions.reason, self._found.advisories
        marked = [replace(a, suppressed=reason(a.file, range(a.line, a.line + 1), a.rule)) for a in found]
        marked += self._named.suppressed(charged)
        return sorted(marked, key=attrgetter("file", "line", "rule", "message"))

    def what_if(self, other: Judge, errors: Iterable[Site]) -> Scenario:
        """The counts under another judge. Nothing says that its GPU or release would cure the `errors`."""
        differs = cache(
            lambda old, new, subject: old.rule_on(subject).rule.id != new.rule_on(subject).rule.id
        )
        files, judge_of = {}, self._routes.judges(other)
        for number, file in self._files.items():
            judge = judge_of(self._units[number])
            changed = any(differs(file.judge, judge, each.subject) for each in self._found.references[number])
            files[number] = self._classify(number, judge) if changed else file
        rules = (site.worst.ruling.rule for file in files.values() for site in file.sites)
        verdicts = [(cast(Verdict, rule.verdict), rule.id) for rule in rules]
        by_rule = rule_counts([*verdicts, *((site.verdict, site.rule) for site in errors)])
        auto, manual = sum(by_rule.auto.values()), sum(by_rule.manual.values())
        units, target = sum(library.units for library in self._libraries(files)), other.target
        return Scenario(target.name, target.wave_size, other.release, auto, manual, units, 0, by_rule)


class _SiteWriter:
    """Writes folded sites as the records of a result."""

    def __init__(self, cures: Cures, members: Members) -> None:
        self._cures, self._members = cures, members
        self._alike: dict[tuple[object, ...], tuple[Site, bool]] = {}
        """Most sites differ from an earlier one only in where they are. An edit may depend on that too."""

    def sites(self, unit: Unit, found: list[Folded], judge: Judge) -> Iterator[Site]:
        facts, curable = unit.facts, self._cures.curable_branches(unit)
        for folded in found:
            place = folded.parts[0].place
            parts = [(p.subject, p.ruling.rule.id, p.suppressed) for p in folded.with_excuses()]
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
                snippet=facts.snippets.get(place.line, folded.parts[0].snippet),
                fingerprint=f"{site.fingerprint}{place.content:08x}",
                component=self._members.of_site(unit, place, site.library),
            )


def _placeless(folded: Folded, judge: Judge) -> Site:
    first, worst = folded.parts[0], folded.worst
    rule, cause = worst.ruling.rule, worst.subject.symbol
    library = worst.ruling.library or first.ruling.library
    manual = (part for part in folded.with_excuses() if part.ruling.rule.verdict == "manual")
    cures = [judge.cured_in(part.subject) for part in manual]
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
