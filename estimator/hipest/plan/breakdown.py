"""The work by what it is for: work items, setup edits, libraries and files, each with its cost."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from hipest.model import Advisory, Charges, Library, PortStep, Result, Rewrite, SetupItem, Site, WorkItem
from hipest.model.findings import rules_with
from hipest.model.price import Cost
from hipest.plan.pricing import Prices
from hipest.util.groups import group_by
from hipest.util.words import count, some

AUTOMATIC = "Automatic sites"
_MOST_FIXES = 3


class ItemCost(NamedTuple):
    number: int
    item: WorkItem
    title: str
    sites: list[Site]
    cost: Cost
    """Site by site."""
    fixed_once: Cost
    in_first_port: Cost

    @property
    def fixable(self) -> int:
        return sum(site.fixable or site.automatic_after_fix for site in self.sites)


class SetupCost(NamedTuple):
    item: SetupItem
    edits: list[Advisory]
    """Those of the first port first."""
    cost: Cost
    in_first_port: Cost


class AutomaticCost(NamedTuple):
    sites: list[Site]
    cost: Cost
    in_first_port: Cost


class LibraryCost(NamedTuple):
    library: Library
    charge: Cost
    in_first_port: Cost
    """That fixed charge, unless only parts that can wait use it."""
    saves: Cost
    """What dropping it takes off the whole project."""


class Breakdown:
    def __init__(self, result: Result) -> None:
        self._result, self._prices = result, Prices(result.yardstick.rates)
        self.optional: set[str | None] = {part.name for part in result.components if part.optional}
        self.titles = {rule.id: rule.title for rule in result.rules}
        self._about_parts = rules_with("part-of-library", result.rules)
        self._missing = {library.name for library in result.libraries if library.missing}
        self._manual = [site for site in result.sites if site.verdict == "manual"]
        self._libraries_of_rule = Counter(rule for rule, _ in {(s.rule, s.library) for s in self._manual})

    def cause_of(self, found: Site | WorkItem) -> str:
        """A rule's title names a cause, except for the rules that many libraries share."""
        if found.library in self._missing:
            return f"Code that uses {found.library}"
        if found.library and found.rule in self._about_parts:
            return f"Parts of {found.library} that HIP lacks"
        title = found.title if isinstance(found, WorkItem) else self.titles.get(found.rule, found.rule)
        is_shared = found.library and self._libraries_of_rule[found.rule] > 1
        return f"{title} ({found.library})" if is_shared else title

    def bar_of(self, site: Site) -> str:
        """The cause that a priced site is listed under."""
        if site.library and site.library in self._missing:
            return replacing(site.library)
        return self.cause_of(site) if site.verdict == "manual" else AUTOMATIC

    @cached_property
    def items(self) -> list[ItemCost]:
        """In the result's order, which numbers them."""
        rows = []
        for number, item in enumerate(self._result.work_items, 1):
            sites = [self._result.sites[index] for index in item.site_indexes]
            cost = self._prices.of_sites(sites)
            rows.append(ItemCost(number, item, self.cause_of(item), sites, cost, *self._once(item, sites)))
        return rows

    @cached_property
    def dearest_items(self) -> list[ItemCost]:
        return sorted(self.items, key=lambda row: -row.cost.seconds)

    @property
    def item_totals(self) -> tuple[Cost, Cost]:
        """Site by site, and with each fixed once."""
        return self._prices.of_sites(self._manual), self._prices.of_all(row.fixed_once for row in self.items)

    @cached_property
    def setup(self) -> list[SetupCost]:
        rows = []
        for item in self._result.setup_items:
            edits = [self._result.advisories[index] for index in item.advisory_indexes]
            rows.append(SetupCost(item, sorted(edits, key=self.can_wait), *self._once(item, edits)))
        return rows

    def edit_costs(self) -> dict[int, Cost]:
        """By the `id` of each setup edit. The first of an item pays for the fix, and the others repeat it."""
        repeat = self._prices.of(Charges(auto=1))
        costs = {id(edit): repeat for row in self.setup for edit in row.edits}
        return costs | {id(row.edits[0]): self._prices.of_fix(row.item.rule, 1) for row in self.setup}

    @property
    def automatic(self) -> AutomaticCost:
        sites = [site for site in self._result.sites if site.verdict == "auto"]
        required = (site for site in sites if not self.can_wait(site))
        return AutomaticCost(sites, self._prices.of_sites(sites), self._prices.of_sites(required))

    @cached_property
    def libraries(self) -> dict[str, LibraryCost]:
        prices, costs = self._prices, {}
        uses = group_by(lambda site: site.library, self._result.sites)
        for library in self._result.libraries:
            can_wait = library.components and self.optional.issuperset(library.components)
            costs[library.name] = LibraryCost(
                library,
                charge=prices.of_libraries(library.units),
                in_first_port=prices.of_libraries(0 if can_wait else library.units),
                saves=prices.of_sites(uses[library.name], library.units),
            )
        return costs

    @cached_property
    def files(self) -> dict[str, Cost]:
        """Those with work in them."""
        return self._prices.of_sites_by(lambda site: site.file, self._result.sites)

    def of_files(self, paths: Iterable[str]) -> Cost:
        return self._prices.of_all(self.files[path] for path in paths if path in self.files)

    @property
    def rewrites(self) -> list[list[Rewrite]]:
        """By file and component: the first port's, then the others, each with the most lines first."""
        groups = group_by(lambda each: (each.file, each.component), self._result.rewrites).values()
        return sorted(groups, key=lambda g: (g[0].component in self.optional, -sum(each.lines for each in g)))

    @property
    def port_order(self) -> tuple[list[PortStep], list[PortStep]]:
        """The steps with work for the first port, and those that can wait."""
        priced = (site for site in self._result.sites if site.verdict in ("auto", "manual"))
        required = {site.file for site in priced if not self.can_wait(site)}
        steps = group_by(lambda step: required.isdisjoint(step.files), self._result.port_order)
        return steps[False], steps[True]

    def _once(self, item: WorkItem | SetupItem, places: Sequence[Site | Advisory]) -> tuple[Cost, Cost]:
        """What an item costs with its fix made once: in all its places, and in those of the first port."""
        required = sum(not self.can_wait(place) for place in places)
        return self._prices.of_fix(item.rule, len(places)), self._prices.of_fix(item.rule, required)

    def can_wait(self, found: Site | Advisory) -> bool:
        return found.component in self.optional


def replacing(library: str) -> str:
    """The name for all that a library with no equivalent costs: its sites and its charge."""
    return f"Replacing {library}"


def fix_for(sites: Sequence[Site]) -> str:
    """What to do about these sites. Where that is not one thing, each fix says which sites it is for."""
    groups = sorted(group_by(lambda site: site.fix or "", sites).items(), key=lambda group: -len(group[1]))
    if len(groups) == 1:
        return groups[0][0]
    said = [
        f"For {some((f'`{site.cause}`' for site in own), 1)} ({count(len(own), 'site')}): {fix}"
        for fix, own in groups[:_MOST_FIXES]
    ]
    if others := sum(len(own) for _, own in groups[_MOST_FIXES:]):
        said.append(f"The list of sites has the fix for {count(others, 'other site')}.")
    return " ".join(said)
