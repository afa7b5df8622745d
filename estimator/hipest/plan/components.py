"""The price of the first working port, and of what each optional component adds to it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from hipest.model import Component, Result
from hipest.plan.pricing import Prices, fixed_once


@dataclass
class _Work:
    """What some components hold. Items and libraries are known by their positions in the result."""

    auto_rules: list[str] = field(default_factory=list)
    sites_by_item: Counter[int] = field(default_factory=Counter)
    edits_by_item: Counter[int] = field(default_factory=Counter)
    libraries: set[int] = field(default_factory=set)

    def add(self, other: "_Work") -> None:
        self.auto_rules += other.auto_rules
        self.sites_by_item.update(other.sites_by_item)
        self.edits_by_item.update(other.edits_by_item)
        self.libraries |= other.libraries


def priced_components(result: Result, prices: Prices) -> Result:
    """`result` has its work items and setup items."""
    if not result.components:
        return result
    work, first_port = _work_by_component(result), _Work()
    required = []
    for part in (part for part in result.components if not part.optional):
        required.append(_priced(part, work[part.name], first_port, result, prices))
        first_port.add(work[part.name])
    optional = [_priced(p, work[p.name], first_port, result, prices) for p in result.components if p.optional]
    components = (*required, *sorted(optional, key=lambda part: (-part.minutes, part.name)))
    whole = _priced(Component(name="", optional=False), first_port, _Work(), result, prices)
    rank: dict[str | None, int] = {part.name: number for number, part in enumerate(components)}

    def first(names: Iterable[str | None]) -> str | None:
        return min(names, key=lambda name: rank.get(name, len(rank)))

    return replace(
        result,
        components=components,
        summary=replace(result.summary, first_port_charges=whole.charges),
        work_items=tuple(
            replace(
                item,
                component=first(result.sites[index].component for index in item.site_indexes),
                first_port_sites=first_port.sites_by_item[number],
            )
            for number, item in enumerate(result.work_items)
        ),
        setup_items=tuple(
            replace(item, component=first(result.advisories[i].component for i in item.advisory_indexes))
            for item in result.setup_items
        ),
    )


def _work_by_component(result: Result) -> dict[str | None, _Work]:
    work: dict[str | None, _Work] = defaultdict(_Work)
    for site in result.sites:
        if site.verdict == "auto":
            work[site.component].auto_rules.append(site.rule)
    for number, item in enumerate(result.work_items):
        for index in item.site_indexes:
            work[result.sites[index].component].sites_by_item[number] += 1
    for number, setup in enumerate(result.setup_items):
        for index in setup.advisory_indexes:
            work[result.advisories[index].component].edits_by_item[number] += 1
    for number, library in enumerate(result.libraries):
        if library.units:
            for name in library.components:
                work[name].libraries.add(number)
    return work


def _priced(part: Component, work: _Work, paid: _Work, result: Result, prices: Prices) -> Component:
    """A fix that is `paid` for already is only repeated, and such a library is free."""
    fixes = [result.work_items[n].rule for n in work.sites_by_item if n not in paid.sites_by_item]
    decisions = [result.setup_items[n].rule for n in work.edits_by_item if n not in paid.edits_by_item]
    libraries = [result.libraries[n] for n in sorted(work.libraries - paid.libraries)]
    repeats = work.sites_by_item.total() + work.edits_by_item.total() - len(fixes) - len(decisions)
    units = sum(library.units for library in libraries)
    charges = fixed_once(work.auto_rules, fixes + decisions, repeats, units)
    return replace(
        part,
        auto_sites=len(work.auto_rules),
        manual_sites=work.sites_by_item.total(),
        work_items=len(fixes),
        libraries=tuple(library.name for library in libraries),
        setup_items=len(decisions),
        charges=charges,
        minutes=prices.of(charges).minutes,
    )
