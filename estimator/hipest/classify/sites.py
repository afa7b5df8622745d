"""Folds a file's mentions into sites: a call takes the worst verdict among its own arguments."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from hipest.classify.judge import Judge, Ruling
from hipest.facts import Place
from hipest.resolve.macros import State
from hipest.resolve.mentions import Mention, Subject
from hipest.resolve.project import Unit

_SEVERITY = {"ported": 0, "auto": 1, "review": 2, "manual": 3}
Part = tuple[Subject, Ruling]


@dataclass(slots=True)
class Folded:
    """One site. Its first part gives it its name."""

    place: Place
    parts: list[Part]

    @property
    def worst(self) -> Part:
        return max(
            self.parts, key=lambda part: (_SEVERITY[part[1].rule.verdict], part[1].rule.breaks == "build")
        )


def judged(unit: Unit, mentions: list[Mention], judge: Judge) -> Iterator[tuple[Place, Part]]:
    """Each mention with its ruling, softened where the AMD build does not compile it as it stands."""
    extension = PurePosixPath(unit.path).suffix.lower()
    for place, subject in mentions:
        ruling = judge.rule_on(subject)
        if extension in ruling.rule.except_extensions:
            continue
        state = unit.state(place.branch)
        softer = ""
        if state == State.OFF or subject.shimmed:
            softer = "not-compiled" if state == State.OFF else "shim"
        elif state == State.BYPASSED or unit.facts.doubtful:
            softer = "bypassed" if state == State.BYPASSED else "in-string"
        if softer and ruling.rule.verdict == "same":
            continue
        yield place, (subject, ruling._replace(rule=judge.rules.rules[softer]) if softer else ruling)


def fold(rulings: list[tuple[Place, Part]]) -> list[Folded]:
    sites: list[Folded] = []
    calls: list[Folded] = []
    for place, part in rulings:
        if part[1].rule.verdict == "same":
            continue
        while calls and calls[-1].place.reach <= place.offset:
            calls.pop()
        if sites and sites[-1].place.offset == place.offset:
            sites[-1].parts.append(part)
        elif calls and not place.reach and part[0].kind == "name" and calls[-1].place.branch == place.branch:
            calls[-1].parts.append(part)
        else:
            sites.append(Folded(place, [part]))
            calls += sites[-1:] if place.reach else []
    return sites
