"""Writes folded sites as the records of a result."""

import zlib
from collections.abc import Iterator
from typing import cast

from msgspec.structs import replace

from hipest.classify.components import Members
from hipest.classify.cures import Cures
from hipest.classify.judge import Judge
from hipest.classify.sites import Folded, Part
from hipest.model import Kind, Site, Verdict
from hipest.model.project import Unit
from hipest.rules.ruleset import release_key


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
