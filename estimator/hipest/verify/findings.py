"""The evidence on a scan's sites, and what follows from it: the measured share, the coverage, new sites."""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence

from hipest.model import Site
from hipest.rules.schema import Rule
from hipest.util.groups import group_by
from hipest.verify.report import Compilation, Coverage, Disagreement, DisagreementKind, Gap, Share
from hipest.verify.sources import SourceTexts

COMPILE_ERROR = "compile-error"
_PRICED = ("auto", "manual")


class Findings:
    def __init__(self, sites: Sequence[Site], sources: SourceTexts) -> None:
        self._sources, self._priced = sources, [site for site in sites if site.verdict in _PRICED]
        self._by_file = group_by(lambda site: site.file, sites)
        self._by_line: dict[tuple[str, int | None], list[Site]] = defaultdict(list)
        for site in sites:
            for line in range(site.line, site.end_line + 1):
                self._by_line[site.file, line].append(site)
        self._disagreements: dict[tuple[str, str, int], Disagreement] = {}
        self.gaps: list[Gap] = []
        self.overturned: set[Site] = set()
        """Automatic sites that need a person after all, and manual ones that do not."""

    def in_file(self, file: str) -> list[Site]:
        return self._by_file.get(file, [])

    def seen_by(self, source: str) -> list[Site]:
        """The sites of a source and of the headers that it includes."""
        return [site for path in self._sources.closure(source) for site in self.in_file(path)]

    def at(self, file: str, line: int | None) -> list[Site]:
        return self._by_line.get((file, line), [])

    def disagree(
        self,
        kind: DisagreementKind,
        file: str,
        line: int | None,
        message: str,
        rule: str | None = None,
        may_follow: bool = False,
    ) -> None:
        """One of each kind for a line, however many sources include it."""
        key = (kind, file, line or 0)
        known = self._disagreements.get(key)
        if known is None or (known.may_follow and not may_follow):
            code = self._sources.line(file, line)
            self._disagreements[key] = Disagreement(kind, file, line, message, code, rule, may_follow)

    def disagreements(self) -> tuple[Disagreement, ...]:
        return tuple(self._disagreements[key] for key in sorted(self._disagreements))

    def measured(self) -> Share:
        """The scan's counts, corrected wherever a tool showed otherwise."""
        auto = sum((site.verdict == "auto") != (site in self.overturned) for site in self._priced)
        manual = len(self._priced) - auto
        for kind, file, line in self._disagreements:
            if kind == "unpredicted-error":
                manual += not any(site.verdict in _PRICED for site in self.at(file, line))
            elif kind == "rewritten-without-site":
                auto += ("unpredicted-error", file, line) not in self._disagreements
        return Share(auto, manual)

    def coverage(self, total: int, compilations: Sequence[Compilation]) -> Coverage:
        """`total` is the number of sources in the scan."""
        whole = [each.file for each in compilations if each.checked == "whole"]
        part = sum(each.checked == "part" for each in compilations)
        files = {path for source in whole for path in self._sources.closure(source)}
        checked = sum(site.file in files for site in self._priced)
        return Coverage(total, len(whole), part, total - len(whole) - part, len(self._priced), checked)

    def error_sites(self, rule: Rule) -> list[Site]:
        """A site for each line with an unpredicted error, unless the line is manual or suppressed already."""
        return [
            error_site(error, rule)
            for error in self.disagreements()
            if error.kind == "unpredicted-error"
            and not any(s.verdict == "manual" or s.suppressed for s in self.at(error.file, error.line))
        ]


def cause_of(message: str) -> str:
    """Errors about one name are one work item."""
    if operator := re.search(r"operator '(\S+)'", message):
        return f"operator{operator[1]}"
    named = re.search(r"'([\w:./+-]+)['(]", message)
    return named[1] if named else re.sub(r"'.*?'", "…", message)[:60]


def error_site(error: Disagreement, rule: Rule) -> Site:
    symbol = cause_of(error.message)
    digests = (zlib.crc32("".join(text.split()).encode(errors="replace")) for text in (symbol, error.code))
    return Site(
        file=error.file,
        line=error.line or 1,
        end_line=error.line or 1,
        column=1,
        symbol=symbol,
        hip=None,
        kind="hazard",
        verdict="manual",
        breaks="build",
        rule=rule.id,
        cause=symbol,
        reason=f"{rule.reason} The compiler says: {error.message[:300]}",
        fix=rule.fix,
        cured_in=None,
        library=None,
        function=None,
        snippet=error.code or None,
        fingerprint="".join(f"{digest:08x}" for digest in digests),
        suppressed=None,
        minutes=0,
    )
