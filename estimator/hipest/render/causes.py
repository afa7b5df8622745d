"""Manual sites grouped by what causes them."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from hipest.model import Result, Site, WorkItem


class Cause(NamedTuple):
    title: str
    sites: list[Site]

    @property
    def minutes(self) -> float:
        return round(sum(site.minutes for site in self.sites), 4)


def cause_namer(result: Result) -> Callable[[Site | WorkItem], str]:
    """A rule's title names a cause, except for the rules that many libraries share."""
    titles = {rule.id: rule.title for rule in result.rules}
    missing = {library.name for library in result.libraries if library.missing}
    users: dict[str, set[str | None]] = defaultdict(set)
    for site in result.sites:
        if site.verdict == "manual":
            users[site.rule].add(site.library)

    def name(found: Site | WorkItem) -> str:
        if found.library in missing:
            return f"Code that uses {found.library}"
        title = found.title if isinstance(found, WorkItem) else titles.get(found.rule, found.rule)
        return f"{title} ({found.library})" if found.library and len(users[found.rule]) > 1 else title

    return name


def manual_causes(result: Result) -> list[Cause]:
    """The dearest first."""
    name = cause_namer(result)
    groups: dict[str, list[Site]] = defaultdict(list)
    for site in result.sites:
        if site.verdict == "manual":
            groups[name(site)].append(site)
    causes = [Cause(title, sites) for title, sites in groups.items()]
    return sorted(causes, key=lambda cause: (-len(cause.sites), cause.title))
