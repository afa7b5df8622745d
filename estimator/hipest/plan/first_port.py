"""The first working port as tasks. Its range, its causes and what `hipest fix` leaves are their sums."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec.structs import replace

from hipest.model import Advisory, Library, Result, Site, Summary
from hipest.model.price import Cost
from hipest.plan.breakdown import AUTOMATIC, Breakdown, replacing
from hipest.plan.pricing import Prices
from hipest.util.groups import group_by
from hipest.util.words import count, duration


class Range(NamedTuple):
    low: Cost
    """With each fix made once."""
    high: Cost
    """Site by site."""
    beyond: str = ""
    """What has no price. With that there is no figure to plan by, and `low` is a floor for the rest."""

    @property
    def rank(self) -> tuple[bool, int]:
        return bool(self.beyond), self.low.seconds

    def __str__(self) -> str:
        low = duration(self.low.minutes)
        if self.beyond:
            return f"{self.beyond} + {low}" if self.low.is_work else self.beyond
        return low if self.high.counts == self.low.counts else f"{low} to {duration(self.high.minutes)}"


class Task(NamedTuple):
    """A work item, a setup item, the replacement of a library or the converter's run."""

    kind: Literal["manual", "setup", "library", "auto"]
    title: str
    places: Sequence[Site | Advisory | Library]
    low: Cost
    high: Cost


class Cause(NamedTuple):
    """The tasks of one title."""

    title: str
    tasks: list[Task]
    now: Range
    after_fix: Range

    @property
    def sites(self) -> list[Site]:
        return [place for task in self.tasks for place in task.places if isinstance(place, Site)]

    @property
    def place(self) -> Site | Advisory | Library:
        return self.tasks[0].places[0]

    @property
    def size(self) -> str:
        edits = sum(len(task.places) for task in self.tasks if task.kind == "setup")
        return count(edits, "setup edit") if edits else count(len(self.sites), "site") if self.sites else ""


class FirstPort:
    def __init__(self, result: Result, breakdown: Breakdown) -> None:
        self._result, self._breakdown, self._prices = result, breakdown, Prices(result.yardstick.rates)
        self.rewrites = [each for each in result.rewrites if each.component not in breakdown.optional]
        self.grade = grade = result.summary.first_port_grade if result.components else result.summary.grade
        self.beyond = grade.replace("-", " ") if grade in ("redesign", "not-sized") else ""

    @cached_property
    def tasks(self) -> list[Task]:
        return list(self._tasks(is_fixed=False))

    @cached_property
    def left(self) -> list[Task]:
        """After `hipest fix`."""
        return list(self._tasks(is_fixed=True))

    @property
    def by_hand(self) -> list[Task]:
        return [task for task in self.left if task.kind != "auto"]

    def _tasks(self, *, is_fixed: bool) -> Iterator[Task]:
        breakdown, prices = self._breakdown, self._prices

        def is_due(found: Site | Advisory) -> bool:
            return not (breakdown.can_wait(found) or (is_fixed and found.fixable))

        for setup in breakdown.setup if self._result.components else ():
            if edits := list(filter(is_due, setup.edits)):
                cost = prices.of_fix(setup.item.rule, len(edits))
                yield Task("setup", setup.item.title, edits, cost, cost)
        for name, row in breakdown.libraries.items():
            if row.in_first_port.is_work and not (is_fixed and row.library.fixable):
                yield Task("library", replacing(name), [row.library], row.charge, row.charge)
        automatic = list(filter(is_due, breakdown.automatic.sites))
        for item in breakdown.items:
            split = group_by(lambda site: is_fixed and site.automatic_after_fix, filter(is_due, item.sites))
            automatic += map(_as_left, split[True])
            if sites := split[False]:
                once = prices.of_fix(item.item.rule, len(sites))
                yield Task("manual", breakdown.bar_of(sites[0]), sites, once, prices.of_sites(sites))
        if automatic:
            cost = prices.of_sites(automatic)
            yield Task("auto", AUTOMATIC, automatic, cost, cost)

    def total(self, tasks: Sequence[Task]) -> Range:
        return Range(self._prices.of_all(t.low for t in tasks), self._prices.of_all(t.high for t in tasks))

    def figure(self, tasks: Sequence[Task]) -> Range:
        """Their range, or else a floor for those that are no part of a redesign."""
        if not self.beyond:
            return self.total(tasks)
        return self.total([task for task in tasks if not self.is_redesigned(task)])._replace(
            beyond=self.beyond
        )

    def is_redesigned(self, task: Task) -> bool:
        """Other work in a function that is written anew goes with it."""
        libraries, functions = self._redesigned
        return task.kind != "setup" and all(
            place.name in libraries
            if isinstance(place, Library)
            else isinstance(place, Site)
            and (place.library in libraries or (place.file, place.function) in functions)
            for place in task.places
        )

    @cached_property
    def _redesigned(self) -> tuple[set[str], set[tuple[str, str | None]]]:
        """Nothing is, in a result that was stored without the size of its redesign."""
        libraries = {library.name for library in self._result.libraries if library.redesign and self.rewrites}
        return libraries, {(each.file, each.function) for each in self.rewrites if each.function}

    @cached_property
    def causes(self) -> list[Cause]:
        """Of the figure, so without a redesign. The dearest site by site comes first."""

        def by_title(tasks: Iterable[Task]) -> dict[str, list[Task]]:
            return group_by(lambda task: task.title, (task for task in tasks if not self.is_redesigned(task)))

        left = by_title(self.left)
        causes = (
            Cause(t, tasks, self.total(tasks), self.total(left[t]))
            for t, tasks in by_title(self.tasks).items()
        )
        return sorted(causes, key=lambda cause: (-cause.now.high.seconds, cause.title))

    def filled_in(self, summary: Summary) -> Summary:
        if summary.first_port_minutes is None:
            return summary
        knows_fix = summary.first_port_after_fix_minutes is not None
        return replace(
            summary,
            first_port_site_minutes=self.total(self.tasks).high.minutes,
            first_port_after_fix_minutes=self.total(self.left).low.minutes if knows_fix else None,
            first_port_floor_minutes=self.figure(self.tasks).low.minutes if self.beyond else None,
        )


def _as_left(site: Site) -> Site:
    """Of a site that `hipest fix` makes automatic. Its rule's own rate was for the part that is cured."""
    return replace(site, verdict="auto", rule="") if site.automatic_after_fix else site


def after_fix(result: Result, prices: Prices) -> Cost:
    """Of the whole project, site by site."""
    left = (_as_left(site) for site in result.sites if not site.fixable)
    return prices.of_sites(left, sum(each.units for each in result.libraries if not each.fixable))
