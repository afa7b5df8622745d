"""Writes folded sites as the records of a result."""

import zlib
from typing import cast

from hipest.classify.judge import Judge, Ruling
from hipest.classify.sites import Folded, Part
from hipest.model import Kind, Site, Verdict
from hipest.resolve.project import Unit
from hipest.rules.ruleset import release_key


def _library_of(site: Folded) -> str | None:
    library = site.worst.ruling.library or site.parts[0].ruling.library
    return library.name if library else None


class SiteWriter:
    """The sites are unpriced; `hipest.plan` prices them."""

    def __init__(self) -> None:
        self._texts: dict[tuple[object, ...], tuple[str, str | None]] = {}

    def _wording(self, ruling: Ruling, symbol: str) -> tuple[str, str | None]:
        key = (ruling.rule.id, symbol, ruling.hip)
        if key not in self._texts:
            self._texts[key] = ruling.text(ruling.rule.reason, symbol), ruling.fix(symbol)
        return self._texts[key]

    def site(self, unit: Unit, folded: Folded, judge: Judge) -> Site:
        first, worst = folded.parts[0], folded.worst
        place, rule = first.place, worst.ruling.rule
        reason, fix = self._wording(worst.ruling, worst.subject.symbol)
        cures = [
            judge.cured_in(part.subject) for part in folded.parts if part.ruling.rule.verdict == "manual"
        ]
        return Site(
            file=unit.path,
            line=place.line,
            end_line=place.end_line,
            column=place.column,
            symbol=first.subject.symbol,
            hip=first.ruling.hip or None,
            kind=_kind(first),
            verdict=cast(Verdict, rule.verdict),
            breaks=rule.breaks if rule.verdict == "manual" else None,
            rule=rule.id,
            cause=worst.subject.symbol,
            reason=reason,
            fix=fix,
            cured_in=max(filter(None, cures), key=release_key) if cures and all(cures) else None,
            library=_library_of(folded),
            function=unit.facts.functions[place.function].name if place.function >= 0 else None,
            snippet=unit.facts.snippets.get(place.line),
            fingerprint=f"{zlib.crc32(first.subject.symbol.encode()):08x}{place.content:08x}",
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
