"""Writes folded sites and the libraries behind them as the records of a result."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from typing import cast

from hipest import pricing
from hipest.classify.judge import Judge, Ruling
from hipest.classify.sites import Folded, fold, judged
from hipest.model import Kind, Library, Rates, RuleInfo, Site, Verdict
from hipest.resolve.mentions import Mention
from hipest.resolve.project import Project, Unit
from hipest.rules import schema
from hipest.rules.ruleset import release_key


@dataclass
class Classified:
    sites: list[Site] = field(default_factory=list)
    libraries: list[Library] = field(default_factory=list)
    rules: list[RuleInfo] = field(default_factory=list)


def classify(project: Project, mentions: dict[int, list[Mention]], judge: Judge, rates: Rates) -> Classified:
    writer = _SiteWriter(judge, rates)
    sites: list[Site] = []
    first_use: dict[str, tuple[str, int]] = {}
    for number, found in mentions.items():
        unit = project.units[number]
        rulings = list(judged(unit, found, judge))
        for place, (_, ruling) in rulings:
            if ruling.library and ruling.rule.verdict in ("auto", "manual", "same"):
                first_use.setdefault(ruling.library.name, (unit.path, place.line))
        sites += [writer.site(unit, folded) for folded in fold(rulings)]
    sites.sort(key=lambda site: (site.file, site.line, site.column, site.symbol))

    counts = Counter(site.library for site in sites if site.verdict in ("auto", "manual"))
    known = judge.rules.libraries.by_name
    libraries = [
        _library(known[name], counts[name], *first_use[name], rates)
        for name in sorted(first_use, key=str.lower)
    ]
    used = [judge.rules.rules[name] for name in sorted({site.rule for site in sites})]
    infos = [RuleInfo(r.id, r.title, r.source, r.group, r.kernel_work, r.redesign) for r in used]
    return Classified(sites, libraries, infos)


def _library(known: schema.Library, sites: int, file: str, line: int, rates: Rates) -> Library:
    minutes = pricing.minutes(pricing.library_seconds(rates) * known.missing)
    return Library(
        known.name,
        known.relation,
        known.counterpart or None,
        known.missing,
        sites,
        file,
        line,
        known.note,
        minutes,
    )


class _SiteWriter:
    def __init__(self, judge: Judge, rates: Rates) -> None:
        self._judge, self._rates = judge, rates
        self._texts: dict[tuple[object, ...], tuple[str, str | None]] = {}
        self._minutes = cache(lambda verdict: pricing.minutes(pricing.site_seconds(verdict, rates)))

    def _wording(self, ruling: Ruling, symbol: str) -> tuple[str, str | None]:
        key = (ruling.rule.id, symbol, ruling.hip)
        if key not in self._texts:
            self._texts[key] = ruling.text(ruling.rule.reason, symbol), ruling.fix(symbol)
        return self._texts[key]

    def site(self, unit: Unit, folded: Folded) -> Site:
        place = folded.place
        (subject, own), (cause, ruling) = folded.parts[0], folded.worst
        verdict = cast(Verdict, ruling.rule.verdict)
        reason, fix = self._wording(ruling, cause.symbol)
        cures = [self._judge.cured_in(s) for s, r in folded.parts if r.rule.verdict == "manual"]
        library = ruling.library or own.library
        return Site(
            file=unit.path,
            line=place.line,
            end_line=place.end_line,
            column=place.column,
            symbol=subject.symbol,
            hip=own.hip or None,
            kind=_kind(folded),
            verdict=verdict,
            breaks=ruling.rule.breaks if verdict == "manual" else None,
            rule=ruling.rule.id,
            cause=cause.symbol,
            reason=reason,
            fix=fix,
            cured_in=max(filter(None, cures), key=release_key) if cures and all(cures) else None,
            library=library.name if library else None,
            function=unit.facts.functions[place.function].name if place.function >= 0 else None,
            snippet=unit.facts.snippets.get(place.line),
            minutes=self._minutes(verdict),
        )


def _kind(folded: Folded) -> Kind:
    subject = folded.parts[0][0]
    if subject.kind == "name":
        return "call" if subject.called else "name"
    if subject.kind == "hazard":
        return "launch" if subject.symbol.endswith("<<<>>>") else "hazard"
    return "include"
