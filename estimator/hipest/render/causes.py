"""Manual sites grouped by what causes them."""

from collections import defaultdict
from typing import NamedTuple

from hipest.model import Result, Site


class Cause(NamedTuple):
    title: str
    sites: list[Site]

    @property
    def minutes(self) -> float:
        return sum(site.minutes for site in self.sites)


def manual_causes(result: Result) -> list[Cause]:
    """The dearest first."""
    titles = {rule.id: rule.title for rule in result.rules}
    groups: dict[tuple[str, str], list[Site]] = defaultdict(list)
    for site in result.sites:
        if site.verdict == "manual":
            groups[site.rule, site.library or ""].append(site)
    causes = [
        Cause(titles[rule] + f" ({library})" * bool(library), s) for (rule, library), s in groups.items()
    ]
    return sorted(causes, key=lambda cause: (-len(cause.sites), cause.title))
