"""Classifies a whole project for one target and release."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple, cast

from msgspec.structs import replace

from hipest.classify.credit import Credit
from hipest.classify.cures import Cures
from hipest.classify.judge import Judge
from hipest.classify.libraries import Libraries, Use
from hipest.classify.routes import Routes
from hipest.classify.sites import ClassifiedFile, as_site, fold, suppressed, worst
from hipest.classify.suppress import Suppressions
from hipest.config import Settings
from hipest.cpp.program import Program
from hipest.model import Advisory, Charges, Component, Library, Scenario, Site, Verdict
from hipest.model.compat import Compat
from hipest.model.components import Partition, in_order
from hipest.model.facts import Facts, Finding
from hipest.model.place import Reference
from hipest.model.price import rule_counts
from hipest.model.project import Unit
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


class Classified:
    """The sites, libraries, advisories and components of a result, before any of them is priced."""

    def __init__(
        self, found: Found, partition: Partition, judge: Judge, routes: Routes, settings: Settings
    ) -> None:
        rules, members = judge.rules, _Members(partition)
        self._found, self._routes, self._partition = found, routes, partition
        self._suppressions = Suppressions(
            settings.ignore, found.files, {*rules.rules, *rules.ecosystem.ids()}
        )
        self._credit = Credit(found.program.project, found.findings, partition, found.installed)
        self._cures = Cures(found.program, self._credit, found.installed, judge, routes.pytorch)
        self._libraries = Libraries(found.named, found.copies, self._suppressions, settings.library_unit)

        units = (found.program.project.units[n] for n, references in found.references.items() if references)
        self._files = files = [self._file(unit, judge) for unit in units]
        self._sites_by_file = [list(self._sites(file, members)) for file in files]
        sites = [site for own in self._sites_by_file for site in own]
        priced = Counter(site.library for site in sites if site.verdict in ("auto", "manual"))
        self.libraries = tuple(
            replace(members.library(use), sites=priced[use.library.name])
            for use in self._libraries.uses(files)
        )
        self._errors = [self._error(members.at_line(site)) for site in found.errors]
        self.sites = tuple(sorted(sites + self._errors, key=attrgetter("file", "line", "column", "symbol")))
        self.advisories = members.advisories(self._advisories())
        self.components = members.components()
        self.needing_compat = frozenset(self._cures.needing_compat)
        self._required = {part.name for part in self.components if not part.optional}
        self.cure_hints = self._cures.hints(sites)
        self.suppression_hints = list(self._suppressions.problems())  # before `what_if` uses more of them

    def _file(self, unit: Unit, judge: Judge) -> ClassifiedFile:
        own = self._routes.judge_of(unit, judge)
        parts = self._credit.parts(unit, self._found.references[unit.number], own)
        sites = fold(parts := self._cures.credited(unit, parts))
        if self._suppressions:
            sites = [suppressed(site, unit.path, self._suppressions) for site in sites]
        return ClassifiedFile(unit, own, sites, [part for part in parts if part.rule.verdict == "same"])

    def _sites(self, file: ClassifiedFile, members: "_Members") -> Iterator[Site]:
        for parts in file.sites:
            site = self._cures.marked(as_site(parts, file), file.unit, parts)
            yield members.in_branch(site, file.unit, parts[0].place.branch)

    def _error(self, site: Site) -> Site:
        reason = self._suppressions.reason(site.rule, site.file, site.line, site.end_line)
        return replace(site, verdict="review", breaks=None, suppressed=reason) if reason else site

    def _advisories(self) -> list[Advisory]:
        """In order, each with the reason for which it is suppressed, if it is."""
        reason = self._suppressions.reason
        marked = [
            replace(each, suppressed=reason(each.rule, each.file, each.line))
            for each in self._found.advisories
        ]
        marked += self._libraries.suppressed(self.libraries)
        return sorted(marked, key=attrgetter("file", "line", "rule", "message"))

    def what_if(self, other: Judge) -> Scenario:
        """The counts under another judge. Nothing says that its GPU or release would cure the `errors`."""
        files, kept, charged = [], [*self._errors], list[tuple[Verdict, str, bool]]()
        for file, sites in zip(self._files, self._sites_by_file, strict=True):
            if self._is_judged_alike(file, other):
                files.append(file)
                kept += sites
            else:
                files.append(self._file(file.unit, other))
                charged += self._charged(files[-1])
        charged += ((site.verdict, site.rule, site.component in self._required) for site in kept)
        by_rule = rule_counts((verdict, rule) for verdict, rule, _ in charged)
        first = rule_counts((verdict, rule) for verdict, rule, is_required in charged if is_required)
        libraries = list(map(_Members(self._partition).library, self._libraries.uses(files)))
        needed = sum(each.units for each in libraries if self._required.intersection(each.components))
        return Scenario(
            other.target.name,
            other.target.wave_size,
            other.release,
            auto_sites=sum(by_rule.auto.values()),
            manual_sites=sum(by_rule.manual.values()),
            library_units=sum(library.units for library in libraries),
            minutes=0,
            by_rule=by_rule,
            first_port=Charges(sum(first.auto.values()), sum(first.manual.values()), needed, first),
            titles=tuple((rule, other.rules.rules[rule].title) for rule in by_rule.manual),
        )

    def _is_judged_alike(self, file: ClassifiedFile, other: Judge) -> bool:
        subjects = {reference.subject for reference in self._found.references[file.unit.number]}
        ours, theirs = file.judge.rule_on, self._routes.judge_of(file.unit, other).rule_on
        return all(ours(subject) == theirs(subject) for subject in subjects)

    def _charged(self, file: ClassifiedFile) -> Iterator[tuple[Verdict, str, bool]]:
        """The verdict and rule of each site, and whether the first port needs it."""
        for parts in file.sites:
            deciding = worst(parts)
            library = deciding.ruling.library or parts[0].ruling.library
            part = self._partition.of(
                file.unit.number, parts[0].place.branch, library.name if library else None
            )
            yield cast(Verdict, deciding.rule.verdict), deciding.rule.id, not part.optional


def _unless_own(names: frozenset[str], *parts: Component) -> tuple[str, ...] | None:
    """What `added_by` holds for a finding of these components."""
    is_usual = names == {part.name for part in parts} or not all(part.optional for part in parts)
    return None if is_usual else tuple(sorted(names))


class _Members:
    """Puts sites, libraries and advisories in components. Only those that get a member are reported."""

    def __init__(self, partition: Partition) -> None:
        self._partition = partition
        self._used = {partition.core.name: partition.core}

    def _name(self, part: Component, file: str, line: int) -> str:
        if part.name not in self._used:
            self._used[part.name] = part if part.file else replace(part, file=file, line=line)
        return part.name

    def in_branch(self, site: Site, unit: Unit, branch: int) -> Site:
        part = self._partition.of(unit.number, branch, site.library)
        added_by = _unless_own(self._partition.added_by(unit.number, branch, site.library), part)
        return replace(site, component=self._name(part, site.file, site.line), added_by=added_by)

    def at_line(self, site: Site) -> Site:
        part = self._partition.of_line(site.file, site.line)
        return replace(site, component=self._name(part, site.file, site.line))

    def advisories(self, found: Sequence[Advisory]) -> tuple[Advisory, ...]:
        """An advisory that asks for no edit does not make a component worth reporting."""
        parts = [(advisory, self._partition.of_line(advisory.file, advisory.line)) for advisory in found]
        for advisory, part in parts:
            if advisory.needs_edit:
                self._name(part, advisory.file, advisory.line)
        added_by = self._partition.line_added_by
        return tuple(
            replace(a, component=part.name, added_by=_unless_own(added_by(a.file, a.line, None), part))
            if part.name in self._used
            else a
            for a, part in parts
        )

    def library(self, use: Use) -> Library:
        """Its requirements and link flags count only if no code uses it."""
        partition, library = self._partition, use.library
        arms = {(unit.number, part.place.branch) for unit, part in use.in_code}
        parts = {partition.of(*arm, library.name) for arm in arms}
        named = [
            each
            for each in use.named
            if each.file.endswith((".py", ".ipynb")) and not each.file.endswith("setup.py")
        ]
        if not (named or parts):
            named = use.named or [library]
        parts |= {partition.using(partition.of_line(each.file, each.line), library.name) for each in named}
        names = [self._name(part, library.file, library.line) for part in in_order(parts)]
        ways = [partition.added_by(*arm, library.name) for arm in arms]
        ways += [partition.line_added_by(each.file, each.line, library.name) for each in named]
        fixable = library.fixable and all(each.fixable for each in use.named)
        return replace(
            library,
            fixable=fixable,
            components=tuple(names),
            added_by=_unless_own(frozenset().union(*ways), *parts),
        )

    def components(self) -> tuple[Component, ...]:
        return in_order(self._used.values())
