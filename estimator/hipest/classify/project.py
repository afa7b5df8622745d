"""Classifies a whole project for one target and release."""

from collections import Counter
from collections.abc import Callable, Mapping

from hipest.classify.judge import Judge
from hipest.classify.libraries import LibraryUses
from hipest.classify.records import SiteWriter, library_of
from hipest.classify.sites import Folded, fold, judged, suppress
from hipest.model import Site
from hipest.resolve.mentions import Mention
from hipest.resolve.project import Project, Unit
from hipest.suppress import Suppressions


class Classified:
    def __init__(
        self,
        project: Project,
        mentions: Mapping[int, list[Mention]],
        judge_of: Callable[[Unit], Judge],
        suppressions: Suppressions,
    ) -> None:
        self.libraries = LibraryUses()
        self.counts = Counter[str]()
        self._folded: list[tuple[Unit, Judge, list[Folded]]] = []
        for number, found in mentions.items():
            unit = project.units[number]
            judge = judge_of(unit)
            parts = judged(unit, found, judge)
            sites = fold(parts)
            if suppressions:
                sites = [suppress(site, unit.path, suppressions) for site in sites]
                parts = [part for part in parts if part.ruling.rule.verdict == "same"]
                parts = sorted(
                    parts + [part for site in sites for part in site.parts], key=lambda p: p.place.offset
                )
            self.libraries.add_parts(unit.path, parts)
            for site in sites:
                self.counts[verdict := site.worst.ruling.rule.verdict] += 1
                if verdict in ("auto", "manual"):
                    self.libraries.count_site(library_of(site))
            self._folded.append((unit, judge, sites))

    def sites(self) -> tuple[Site, ...]:
        writer = SiteWriter()
        sites = [writer.site(unit, site, judge) for unit, judge, folded in self._folded for site in folded]
        return tuple(sorted(sites, key=lambda site: (site.file, site.line, site.column, site.symbol)))
