"""Classifies a whole project for one target and release."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from hipest.classify.judge import Judge
from hipest.classify.libraries import LibraryUses
from hipest.classify.records import SiteWriter
from hipest.classify.sites import Folded, Part, fold, judged, suppress
from hipest.model import Site
from hipest.resolve.mentions import Mention
from hipest.resolve.project import Project, Unit
from hipest.suppress import Suppressions


class _File(NamedTuple):
    judge: Judge
    parts: list[Part]
    sites: list[Folded]


class Classified:
    def __init__(
        self,
        project: Project,
        mentions: Mapping[int, list[Mention]],
        judge_of: Callable[[Unit], Judge],
        suppressions: Suppressions,
    ) -> None:
        self._project, self._mentions, self._suppressions = project, mentions, suppressions
        self._files = {
            n: self._classify(n, judge_of(project.units[n])) for n, found in mentions.items() if found
        }
        self.libraries = self._libraries(self._files)

    def _classify(self, number: int, judge: Judge) -> _File:
        unit = self._project.units[number]
        parts = judged(unit, self._mentions[number], judge)
        sites = fold(parts)
        if self._suppressions:
            sites = [suppress(site, unit.path, self._suppressions) for site in sites]
            parts = [part for part in parts if part.ruling.rule.verdict == "same"]
            parts = sorted(
                parts + [part for site in sites for part in site.parts], key=lambda p: p.place.offset
            )
        return _File(judge, parts, sites)

    def _libraries(self, files: Mapping[int, _File]) -> LibraryUses:
        uses = LibraryUses()
        for number, file in files.items():
            uses.add_parts(self._project.units[number].path, file.parts)
        return uses

    def what_if(self, judge_of: Callable[[Unit], Judge]) -> tuple[Counter[str], LibraryUses]:
        """Verdicts and libraries under other judges. Files that come out the same are not folded again."""
        differs = cache(
            lambda old, new, subject: old.rule_on(subject).rule.id != new.rule_on(subject).rule.id
        )
        files = {}
        for number, file in self._files.items():
            judge = judge_of(self._project.units[number])
            changed = any(differs(file.judge, judge, mention.subject) for mention in self._mentions[number])
            files[number] = self._classify(number, judge) if changed else file
        verdicts = Counter[str](
            site.worst.ruling.rule.verdict for file in files.values() for site in file.sites
        )
        return verdicts, self._libraries(files)

    def sites(self) -> tuple[Site, ...]:
        writer = SiteWriter()
        units = self._project.units
        sites = [
            writer.site(units[n], site, file.judge) for n, file in self._files.items() for site in file.sites
        ]
        return tuple(sorted(sites, key=lambda site: (site.file, site.line, site.column, site.symbol)))
