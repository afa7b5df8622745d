"""Folds a file's references into sites: a call takes the worst verdict among its own arguments."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from hipest.classify.judge import Ruling
from hipest.classify.suppress import Suppressions
from hipest.model.facts import Place
from hipest.model.place import Subject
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

    def under(self, rule: Rule) -> "Part":
        return replace(self, ruling=self.ruling._replace(rule=rule))


class Folded(Struct, gc=False):
    """One site. Its first part gives it its name and place."""

    parts: list[Part]
    worst: Part

    def add(self, part: Part) -> None:
        self.parts.append(part)
        self.worst = max(self.worst, part.excuse or part, key=_severity)

    def with_excuses(self) -> list[Part]:
        return self.parts + [part.excuse for part in self.parts if part.excuse]


def _severity(part: Part) -> tuple[int, bool, bool]:
    rule = part.ruling.rule
    return _SEVERITY[rule.verdict], rule.breaks == "build", part.subject.kind == "hazard"


def fold(parts: Iterable[Part]) -> list[Folded]:
    sites: list[Folded] = []
    calls: list[tuple[Place, Folded]] = []
    offset = -1
    for part in (part for part in parts if part.ruling.rule.verdict != "same"):
        place = part.place
        while calls and calls[-1][0].arguments_end <= place.offset:
            calls.pop()
        if place.offset == offset:
            sites[-1].add(part)
        elif (
            calls and not place.called and part.subject.kind == "name" and calls[-1][0].branch == place.branch
        ):
            calls[-1][1].add(part)
        else:
            sites.append(Folded([part], part.excuse or part))
            offset = place.offset
            if place.arguments_end:
                calls.append((place, sites[-1]))
    return sites


def suppress(site: Folded, file: str, suppressions: Suppressions) -> Folded:
    """Each part is suppressed by its own rule, so ignoring one fault of a call does not hide another."""
    place = site.parts[0].place

    def suppressed(part: Part) -> Part:
        rule, lines = part.ruling.rule, range(place.line, place.end_line + 1)
        part = replace(part, excuse=suppressed(part.excuse)) if part.excuse else part
        if rule.verdict != "ported" and (reason := suppressions.reason(file, lines, rule.id)):
            return replace(part.under(replace(rule, verdict="review", breaks=None)), suppressed=reason)
        return part

    parts = list(map(suppressed, site.parts))
    return Folded(parts, max((each for p in parts for each in _deciding(p)), key=_severity))


def _deciding(part: Part) -> list[Part]:
    """A suppressed part speaks for itself again, so that the user's reason is shown."""
    if part.excuse is None:
        return [part]
    return [part, part.excuse] if part.suppressed else [part.excuse]
