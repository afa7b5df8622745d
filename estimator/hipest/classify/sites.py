"""Folds a file's references into sites: a call takes the worst verdict among its own arguments."""

from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from hipest.classify.credit import branch_rule, credited_rule
from hipest.classify.judge import Judge, Ruling
from hipest.classify.suppress import Suppressions
from hipest.model.facts import Place
from hipest.model.project import Unit
from hipest.model.references import Reference, Subject
from hipest.rules.schema import Rule

_SEVERITY = {"ported": 0, "auto": 1, "review": 2, "manual": 3}


class Part(Struct, frozen=True, gc=False):
    place: Place
    subject: Subject
    ruling: Ruling
    suppressed: str | None = None

    def under(self, rule: Rule) -> "Part":
        return replace(self, ruling=self.ruling._replace(rule=rule))


class Folded(Struct, gc=False):
    """One site. Its first part gives it its name and place."""

    parts: list[Part]
    worst: Part

    def add(self, part: Part) -> None:
        self.parts.append(part)
        self.worst = max(self.worst, part, key=_severity)


def _severity(part: Part) -> tuple[int, bool, bool]:
    rule = part.ruling.rule
    return (
        _SEVERITY[rule.verdict],
        rule.breaks == "build",
        part.subject.kind == "hazard",
    )


def judged(unit: Unit, references: list[Reference], judge: Judge) -> list[Part]:
    """Each reference with its ruling, softened where the AMD build does not compile it as it stands."""
    extension, rules = unit.extension, judge.rules
    softer = [branch_rule(unit, branch) for branch in range(len(unit.facts.branches))]
    uses = cache(lambda names: any(each.subject.symbol in names for each in references))
    parts = []
    for reference in references:
        place, subject = reference.place, reference.subject
        ruling = judge.rule_on(subject)
        needed = ruling.rule.in_files_with
        if extension in ruling.rule.except_extensions or (needed and not uses(needed)):
            continue
        if ruling.rule.softens:
            rule = None
        elif rule := "shim" if subject.shimmed else softer[place.branch]:
            if ruling.rule.verdict == "same":
                continue
        elif subject.renamed or subject.supplied or unit.converter:
            rule = credited_rule(unit, subject, ruling.rule, rules)
        parts.append(Part(place, subject, ruling._replace(rule=rules.rules[rule]) if rule else ruling))
    return _with_hip_launches(parts, rules.rules["hip-launch"]) if unit.sees_hip else parts


def _with_hip_launches(parts: list[Part], ported: Rule) -> list[Part]:
    """A launch is the same in both languages, so it is work only while its file awaits the converter."""
    if any(part.ruling.rule.verdict == "auto" and part.subject.rule != "launch" for part in parts):
        return parts
    return [part.under(ported) if part.ruling.rule.verdict == "auto" else part for part in parts]


def fold(parts: list[Part]) -> list[Folded]:
    sites: list[Folded] = []
    calls: list[tuple[Place, Folded]] = []
    offset = -1
    milder = _milder(parts)
    if milder and any(part.ruling.rule.id == "fixed" for part in parts):
        milder = {}  # what HIPIFY would skip or replace, `hipest fix` has brought into the build
    for part in parts:
        place, rule = part.place, part.ruling.rule
        if rule.verdict == "same" or rule.softens:
            continue
        while calls and calls[-1][0].arguments_end <= place.offset:
            calls.pop()
        if place.offset == offset:
            (site := sites[-1]).add(part)
        elif (
            calls and not place.called and part.subject.kind == "name" and calls[-1][0].branch == place.branch
        ):
            (site := calls[-1][1]).add(part)
        else:
            sites.append(site := Folded([part], part))
            offset = place.offset
            if place.arguments_end:
                calls.append((place, site))
        if milder and _is_softened(part, milder):
            site.parts.append(milder[place.offset])
            site.worst = _worst(site.parts)
    return sites


def _milder(parts: list[Part]) -> dict[int, Part]:
    """By offset, those whose rule takes the place of another."""
    return {
        part.place.offset: part
        for part in parts
        if part.ruling.rule.softens and part.ruling.rule.verdict != "same"
    }


def _is_softened(part: Part, milder: dict[int, Part]) -> bool:
    rule, other = part.ruling.rule, milder.get(part.place.offset)
    patterns = other.ruling.rule.softens if other and rule.verdict == "manual" else ()
    return any(fnmatchcase(rule.id, pattern) for pattern in patterns)


def _worst(parts: list[Part]) -> Part:
    """A softened part decides nothing. It stays in its site, so that `hipest fix` still cures it."""
    milder = _milder(parts)
    return max(
        (part for part in parts if part.ruling.rule.softens or not _is_softened(part, milder)), key=_severity
    )


def suppress(site: Folded, file: str, suppressions: Suppressions) -> Folded:
    """Each part is suppressed by its own rule, so ignoring one fault of a call does not hide another."""
    place = site.parts[0].place
    parts = []
    for part in site.parts:
        rule = part.ruling.rule
        reason = (
            None
            if rule.verdict == "ported"
            else suppressions.reason(file, range(place.line, place.end_line + 1), rule.id)
        )
        reviewed = part.under(replace(rule, verdict="review", breaks=None))
        parts.append(replace(reviewed, suppressed=reason) if reason else part)
    return Folded(parts, _worst(parts))
