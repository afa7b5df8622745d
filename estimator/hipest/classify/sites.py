"""Folds a file's references into sites: a call takes the worst verdict among its own arguments.

Until `as_site` writes its record, a site is a list of parts. The first gives it its name and place.
"""

import zlib
from collections.abc import Iterable
from typing import NamedTuple, cast

from msgspec import Struct
from msgspec.structs import replace

from hipest.classify.judge import Judge, Ruling
from hipest.classify.suppress import Suppressions
from hipest.model import Kind, Site, Verdict
from hipest.model.place import Place, Subject
from hipest.model.project import Unit
from hipest.rules.ruleset import release_key
from hipest.rules.schema import Rule

_SEVERITY = {"ported": 0, "auto": 1, "review": 2, "manual": 3}


class Part(Struct, frozen=True, gc=False):
    """A reference with its ruling."""

    place: Place
    subject: Subject
    ruling: Ruling
    snippet: str | None
    suppressed: str | None = None
    excuse: "Part | None" = None
    """The finding that shows it harmless, and decides in its place. `hipest fix` cures it all the same."""

    @property
    def rule(self) -> Rule:
        return self.ruling.rule

    def under(self, rule: Rule) -> "Part":
        return replace(self, ruling=self.ruling._replace(rule=rule))


class ClassifiedFile(NamedTuple):
    unit: Unit
    judge: Judge
    sites: list[list[Part]]
    unchanged: list[Part]
    """What HIP takes as it is. That is no site, but still a use of its library."""


def fold(parts: Iterable[Part]) -> list[list[Part]]:
    sites: list[list[Part]] = []
    calls: list[list[Part]] = []  # the sites whose arguments go on
    for part in (part for part in parts if part.rule.verdict != "same"):
        place = part.place
        while calls and calls[-1][0].place.arguments_end <= place.offset:
            calls.pop()
        is_plain_name = part.subject.kind == "name" and not place.called
        if sites and sites[-1][0].place.offset == place.offset:
            sites[-1].append(part)
        elif calls and is_plain_name and calls[-1][0].place.branch == place.branch:
            calls[-1].append(part)
        else:
            sites.append([part])
            calls.append(sites[-1])
    return sites


def suppressed(site: list[Part], file: str, suppressions: Suppressions) -> list[Part]:
    """Each part is suppressed by its own rule, so ignoring one fault of a call does not hide another."""
    place = site[0].place

    def marked(part: Part) -> Part:
        rule = part.rule
        part = replace(part, excuse=marked(part.excuse)) if part.excuse else part
        if rule.verdict != "ported" and (
            reason := suppressions.reason(rule.id, file, place.line, place.end_line)
        ):
            return replace(part.under(replace(rule, verdict="review", breaks=None)), suppressed=reason)
        return part

    return list(map(marked, site))


def with_excuses(site: list[Part]) -> list[Part]:
    return site + [part.excuse for part in site if part.excuse]


def worst(site: list[Part]) -> Part:
    """An excuse decides for its part. A suppressed part counts too, so that the user's reason is shown."""
    if len(site) == 1 and not site[0].excuse:
        return site[0]
    deciding = []
    for part in site:
        if part.suppressed or not part.excuse:
            deciding.append(part)
        if part.excuse:
            deciding.append(part.excuse)
    return max(deciding, key=_severity)


def _severity(part: Part) -> tuple[int, bool, bool]:
    return _SEVERITY[part.rule.verdict], part.rule.breaks == "build", part.subject.kind == "hazard"


def as_site(parts: list[Part], file: ClassifiedFile) -> Site:
    """The record of a site, so far without its cures, component and price."""
    first, deciding, facts = parts[0], worst(parts), file.unit.facts
    place, rule, cause = first.place, deciding.rule, deciding.subject.symbol
    library, function = deciding.ruling.library or first.ruling.library, facts.function_at(place)
    reason, fix = file.judge.wording(deciding.ruling, cause)
    releases = [
        file.judge.cured_in(part.subject) for part in with_excuses(parts) if part.rule.verdict == "manual"
    ]
    return Site(
        file=file.unit.path,
        line=place.line,
        end_line=place.end_line,
        column=place.column,
        span=place.span,
        symbol=first.subject.symbol,
        hip=first.ruling.hip or None,
        kind=_kind(first.subject),
        verdict=cast(Verdict, rule.verdict),
        breaks=rule.breaks if rule.verdict == "manual" else None,
        rule=rule.id,
        cause=cause,
        reason=reason,
        fix=fix,
        cured_in=max(filter(None, releases), key=release_key) if releases and all(releases) else None,
        library=library.name if library else None,
        function=function.name if function else None,
        snippet=first.snippet or facts.snippet(place),
        fingerprint=f"{zlib.crc32(first.subject.symbol.encode()):08x}{place.content:08x}",
        suppressed=deciding.suppressed,
        minutes=0,
        function_number=place.function if function and rule.verdict == "manual" else None,
    )


def _kind(subject: Subject) -> Kind:
    if subject.kind == "name":
        return "call" if subject.called else "name"
    if subject.kind == "hazard":
        return "launch" if subject.symbol.endswith("<<<>>>") else "hazard"
    return "include"
