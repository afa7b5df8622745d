"""Everything in the project that may be a site: NVIDIA's names and headers, launches and hazards."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from hipest.facts import Place
from hipest.resolve.aliases import Aliases
from hipest.resolve.constants import Constants
from hipest.resolve.macros import State
from hipest.resolve.ownership import Ownership
from hipest.resolve.project import Project, Unit


class Subject(NamedTuple):
    """All that a verdict depends on, besides the rules, the target and the release."""

    kind: Literal["name", "header", "own-header", "hazard"]
    symbol: str
    rule: str = ""
    size: int = 0
    called: bool = False
    on_device: bool = False
    declared: bool = False
    """This is the project's own declaration of the name."""
    shimmed: bool = False
    closed: bool = False
    """The file includes the name's library and no header that is missing, so nothing else can declare it."""
    written: str = ""
    """The spelling in the source, where an alias or `using` makes it differ."""


class Mention(NamedTuple):
    place: Place
    subject: Subject


def find_mentions(project: Project) -> dict[int, list[Mention]]:
    """By unit, in the order of the source."""
    ownership, aliases, constants = Ownership(project), Aliases(project), Constants(project)
    found: dict[int, list[Mention]] = defaultdict(list)
    hazards: set[tuple[int, Mention]] = set()  # many uses may lead to one constant
    is_mangled = cache(project.rules.rewritten_include)
    for unit in (unit for unit in project.units if unit.sized):
        found[unit.number] += [
            *_headers(project, unit, ownership, is_mangled),
            *_names(project, unit, ownership, aliases),
        ]
        hazards.update(_hazards(project, unit, ownership, constants))
    for number, mention in sorted(hazards, key=lambda pair: pair[1].subject):
        found[number].append(mention)
    return {number: sorted(found[number], key=lambda m: m.place.offset) for number in sorted(found)}


def _hazards(
    project: Project, unit: Unit, ownership: Ownership, constants: Constants
) -> Iterator[tuple[int, Mention]]:
    for finding in (*unit.facts.findings, *unit.guards.findings):
        is_overload = finding.symbol in project.rules.overloaded
        owner = ownership.of_plain(unit, finding.symbol)[0] if is_overload else "nvidia"
        shimmed = owner == "shim" or ownership.is_replaced(unit, finding.symbol)
        for home, settled in constants.settle(unit, finding) if owner != "project" else ():
            moved = settled.place is not finding.place
            if home.sized and not (moved and unit.state(finding.place.branch) > State.MAYBE):
                size = settled.expected if settled.test == "bytes" else 0
                subject = Subject("hazard", settled.symbol, settled.rule, size, shimmed=shimmed)
                yield home.number, Mention(settled.place, subject)


def _headers(
    project: Project, unit: Unit, ownership: Ownership, is_mangled: Callable[[str], object]
) -> Iterator[Mention]:
    for include, target in unit.includes():
        library = project.rules.libraries.of_header(include.path)
        is_own = target is not None or (library is not None and library.name in ownership.own_libraries)
        if not is_own or is_mangled(include.path):
            yield Mention(include.place, Subject("own-header" if is_own else "header", include.path))


def _names(project: Project, unit: Unit, ownership: Ownership, aliases: Aliases) -> Iterator[Mention]:
    rules, functions = project.rules, unit.facts.functions
    for spelling, places in unit.facts.names.items():
        written = spelling.removeprefix("::")
        name = aliases.expand(unit, written)
        library = rules.libraries.of_name(name)
        if library and library.name in ownership.own_libraries:
            continue
        if not (
            library or rules.is_known(name) or (rules.patterns["lookalike"].match(name) and "::" not in name)
        ):
            continue
        if (
            library
            and library.needs_header
            and not rules.is_known(name)
            and not ownership.has_header(unit, library)
        ):
            continue
        owner, classes = (
            ("nvidia", frozenset[str]()) if "::" in written else ownership.of_plain(unit, written)
        )
        if owner == "nvidia" and ("::" in name or name in rules.libraries.namespaces):
            owner = ownership.of_qualified(unit, name)
        if owner == "nvidia" and rules.has_rule_for(name) and ownership.is_replaced(unit, name):
            owner = "shim"
        closed = library is not None and not rules.is_known(name) and ownership.must_come_from(unit, library)
        for place in places if owner != "project" else ():
            function = functions[place.function] if place.function >= 0 else None
            if classes and function and spelling == written and function.name.rpartition("::")[0] in classes:
                continue
            on_device = function is not None and function.space != "host"
            flags = (place.called, on_device, place.declares, owner == "shim", closed)
            yield Mention(place, Subject("name", name, "", 0, *flags, "" if written == name else written))
