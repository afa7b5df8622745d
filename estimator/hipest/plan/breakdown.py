"""The work by what it is for: its causes, work items, setup edits and libraries, each with its cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from hipest.model import Advisory, Charges, Library, Result, Site, WorkItem
from hipest.model.findings import rules_with
from hipest.model.price import Cost
from hipest.plan import pricing
from hipest.plan.pricing import Prices


class Cause(NamedTuple):
    title: str
    sites: list[Site]
    """Those of the first port first."""
    cost: Cost
    can_wait: bool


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
        return sum(site.fixable for site in self.sites)

    @property
    def components(self) -> list[str]:
        return sorted({site.component for site in self.sites if site.component})

    @property
    def standing(self) -> str:
        """Whether the first port needs it."""
        needed = self.in_first_port.auto + self.in_first_port.manual
        if not needed:
            return f"Optional: {self.item.component}"
        return f"First port ({needed:,} of its sites)" if needed < len(self.sites) else "First port"


class SetupCost(NamedTuple):
    edits: list[Advisory]
    """Those of the first port first."""
    cost: Cost
    in_first_port: Cost
    first: Cost
    repeat: Cost
    """With `first`: what one edit costs."""


class AutomaticCost(NamedTuple):
    sites: list[Site]
    cost: Cost
    in_first_port: Cost


class LibraryCost(NamedTuple):
    charge: Cost
    in_first_port: Cost
    """That fixed charge, unless only parts that can wait use it."""
    saves: Cost
    saves_of_planning: Cost
    """With `saves`: what dropping it takes off the whole project, and off the figure to plan by."""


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
        """The bar of "Where the time goes" that a priced site belongs to."""
        if site.library and site.library in self._missing:
            return replacing(site.library)
        return self.cause_of(site) if site.verdict == "manual" else "Automatic sites"

    @cached_property
    def causes(self) -> list[Cause]:
        """Of the manual sites, the dearest first."""
        groups: dict[str, list[Site]] = defaultdict(list)
        for site in sorted(self._manual, key=self._can_wait):
            groups[self.cause_of(site)].append(site)
        causes = (
            Cause(title, s, self._prices.of_sites(s), self._can_wait(s[0])) for title, s in groups.items()
        )
        return sorted(causes, key=lambda cause: (-cause.cost.seconds, -len(cause.sites), cause.title))

    @cached_property
    def items(self) -> list[ItemCost]:
        """In the result's order, which numbers them."""
        prices, rows = self._prices, []
        for number, item in enumerate(self._result.work_items, 1):
            sites = [self._result.sites[index] for index in item.site_indexes]
            once, first_port = (prices.of_fix(item.rule, n) for n in (item.sites, self._required(sites)))
            rows.append(
                ItemCost(number, item, self.cause_of(item), sites, prices.of_sites(sites), once, first_port)
            )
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
        rows, repeat = [], self._prices.of(Charges(auto=1))
        for item in self._result.setup_items:
            edits = sorted(
                (self._result.advisories[index] for index in item.advisory_indexes), key=self._can_wait
            )
            cost, first_port, first = (
                self._prices.of_fix(item.rule, n) for n in (item.edits, self._required(edits), 1)
            )
            rows.append(SetupCost(edits, cost, first_port, first, repeat))
        return rows

    @property
    def automatic(self) -> AutomaticCost:
        sites = [site for site in self._result.sites if site.verdict == "auto"]
        required = (site for site in sites if not self._can_wait(site))
        return AutomaticCost(sites, self._prices.of_sites(sites), self._prices.of_sites(required))

    @cached_property
    def libraries(self) -> dict[str, LibraryCost]:
        prices, saves, required = self._prices, savings(self._result, self._prices), self._required_uses()
        costs = {}
        for library in self._result.libraries:
            name, charge = library.name, prices.of(Charges(libraries=self._required_units(library)))
            costs[name] = LibraryCost(
                prices.of(Charges(libraries=library.units)),
                charge,
                saves[name],
                prices.of_all([*required[name], charge]),
            )
        return costs

    def _required_uses(self) -> dict[str | None, list[Charges]]:
        """What the first port is charged for the sites of each library."""
        uses: dict[str | None, list[Charges]] = defaultdict(list)
        automatic = (s for s in self._result.sites if s.verdict == "auto" and not self._can_wait(s))
        for name, charges in pricing.charges_by(attrgetter("library"), automatic).items():
            uses[name].append(charges)
        for row in self.items:
            libraries = Counter(site.library for site in row.sites if not self._can_wait(site))
            for name, number in libraries.items():
                # Where other code still needs the fix, only its repeats go with the library.
                uses[name].append(row.in_first_port if len(libraries) == 1 else Charges(auto=number))
        return uses

    def _required_units(self, library: Library) -> int:
        return 0 if library.components and self.optional.issuperset(library.components) else library.units

    def _can_wait(self, found: Site | Advisory) -> bool:
        return found.component in self.optional

    def _required(self, found: Iterable[Site | Advisory]) -> int:
        return sum(not self._can_wait(each) for each in found)


def replacing(library: str) -> str:
    """The name for all that a library with no equivalent costs: its sites and its charge."""
    return f"Replacing {library}"


def savings(result: Result, prices: Prices) -> dict[str, Cost]:
    """What dropping each library would take off the whole project: its sites and its charge."""
    uses = pricing.charges_by(attrgetter("library"), result.sites)
    return {
        library.name: prices.of_all([uses.get(library.name, Charges()), Charges(libraries=library.units)])
        for library in result.libraries
    }
