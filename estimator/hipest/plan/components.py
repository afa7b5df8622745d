"""The price of the first working port, and of what each optional component adds to it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hipest.model import Advisory, Result, Site
from hipest.plan.pricing import Prices, fixed_once, total


def _adding(found: Site | Advisory) -> Sequence[str | None]:
    return [found.component] if found.added_by is None else found.added_by


class _Items:
    """The work items or the setup items, by their positions, as the components share them."""

    def __init__(self, indexes: Sequence[Sequence[int]], findings: Sequence[Site | Advisory]) -> None:
        self.users = [[findings[index].component for index in each] for each in indexes]
        """For each item, the component of each of its places."""
        self.places: dict[str | None, Counter[int]] = defaultdict(Counter)
        """For each component, how many places of each item it brings in."""
        for number, each in enumerate(indexes):
            for name in (name for index in each for name in _adding(findings[index])):
                self.places[name][number] += 1
        self.in_first_port = Counter[int]()

    def charge(self, name: str, is_optional: bool) -> list[int]:
        """The items that a component pays for: those that no required one has paid for before it."""
        unpaid = [number for number in self.places[name] if number not in self.in_first_port]
        if not is_optional:
            self.in_first_port.update(self.places[name])
        return unpaid


def priced_components(result: Result, prices: Prices) -> Result:
    """A fix that the first port has paid for is only repeated, and such a library is free."""
    if not result.components:
        return result
    own = Counter((site.component, site.verdict) for site in result.sites)
    automatic: dict[str | None, list[Site]] = defaultdict(list)
    for site in (site for site in result.sites if site.verdict == "auto"):
        for name in _adding(site):
            automatic[name].append(site)
    work = _Items([item.site_indexes for item in result.work_items], result.sites)
    setup = _Items([item.advisory_indexes for item in result.setup_items], result.advisories)
    unpaid = [library for library in result.libraries if library.units]
    parts = []
    for part in sorted(result.components, key=lambda part: part.optional):
        fixes = [result.work_items[number].rule for number in work.charge(part.name, part.optional)]
        decisions = [result.setup_items[number].rule for number in setup.charge(part.name, part.optional)]
        libraries = [
            each
            for each in unpaid
            if part.name in (each.components if each.added_by is None else each.added_by)
        ]
        if not part.optional:
            unpaid = [library for library in unpaid if library not in libraries]
        sites, edits = work.places[part.name].total(), setup.places[part.name].total()
        units = sum(library.units for library in libraries)
        charges = fixed_once(fixes + decisions, sites + edits, automatic[part.name], units)
        parts.append(
            replace(
                part,
                auto_sites=own[part.name, "auto"],
                manual_sites=own[part.name, "manual"],
                work_items=len(fixes),
                libraries=tuple(library.name for library in libraries),
                setup_items=len(decisions),
                charges=charges,
                minutes=prices.of(charges).minutes,
            )
        )
    required = [part for part in parts if not part.optional]
    components = (*required, *sorted(parts[len(required) :], key=lambda part: (-part.minutes, part.name)))
    rank: dict[str | None, int] = {part.name: number for number, part in enumerate(components)}

    def first(names: Iterable[str | None]) -> str | None:
        return min(names, key=lambda name: rank.get(name, len(rank)))

    return replace(
        result,
        components=components,
        summary=replace(result.summary, first_port_charges=total(part.charges for part in required)),
        work_items=tuple(
            replace(item, component=first(work.users[number]), first_port_sites=work.in_first_port[number])
            for number, item in enumerate(result.work_items)
        ),
        setup_items=tuple(
            replace(item, component=first(setup.users[n])) for n, item in enumerate(result.setup_items)
        ),
    )
