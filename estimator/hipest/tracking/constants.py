"""Recognises a 32 that was given a name. Its sites go, and one comes at the constant, under another rule."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from hipest.model import Result, Site
from hipest.tracking.includes import includers

CONSTANT = "warp-size-constant"
OF_LITERALS = ("cub-warp-width", "lane-arithmetic", "lane-stride", "shuffle-loop", "wave-size-test")
"""The rules whose checks blame the constant where the number has a name."""


def named(gone: Iterable[Site], added: Iterable[Site], result: Result) -> Iterator[tuple[Site, Site]]:
    """Each new constant with one site that went from a file which sees it."""
    literals: dict[str, list[Site]] = defaultdict(list)
    for site in (site for site in gone if site.rule in OF_LITERALS and site.verdict == "manual"):
        literals[site.file].append(site)
    users = includers(result)
    for site in (site for site in added if site.rule == CONSTANT and site.verdict == "manual"):
        if file := next(filter(literals.get, [site.file, *sorted(users([site.file]))]), None):
            yield literals[file].pop(), site
