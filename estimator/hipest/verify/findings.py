"""The evidence on a scan's sites, and what follows from it: the measured share, the coverage, new sites."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from hipest.model import Site
from hipest.rules.schema import Rule
from hipest.verify.report import Compilation, Coverage, Disagreement, DisagreementKind, Gap, Share
from hipest.verify.sources import SourceTexts


class Findings:
    def __init__(self, sites: Sequence[Site], sources: SourceTexts) -> None:
        self._sites, self._sources = sites, sources
        self._by_file: dict[str, list[Site]] = defaultdict(list)
        self._by_line: dict[tuple[str, int | None], list[Site]] = defaultdict(list)
        for site in sites:
            self._by_file[site.file].append(site)
            for line in range(site.line, site.end_line + 1):
                self._by_line[site.file, line].append(site)
        self._disagreements: dict[tuple[str, str, int], Disagreement] = {}
        self.gaps: list[Gap] = []
        self.overturned: set[Site] = set()
        """Automatic sites that need a person after all, and manual ones that do not."""

    def in_file(self, file: str) -> list[Site]:
        return self._by_file.get(file, [])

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
        counts = {"auto": 0, "manual": 0}
        for site in (site for site in self._sites if site.verdict in counts):
            counts["auto" if (site.verdict == "auto") != (site in self.overturned) else "manual"] += 1
        for (kind, file, line), _ in self._disagreements.items():
            if kind == "unpredicted-error":
                counts["manual"] += not any(site.verdict in counts for site in self.at(file, line))
            elif kind == "rewritten-without-site":
                counts["auto"] += ("unpredicted-error", file, line) not in self._disagreements
        return Share(counts["auto"], counts["manual"])


def coverage(
    total: int, compilations: Sequence[Compilation], sites: Sequence[Site], sources: SourceTexts
) -> Coverage:
    """`total` is the number of sources in the scan."""
    extents = Counter(compilation.checked for compilation in compilations)
    files = {path for c in compilations if c.checked == "whole" for path in sources.closure(c.file)}
    priced = [site for site in sites if site.verdict in ("auto", "manual")]
    return Coverage(
        sources=total,
        whole=extents["whole"],
        part=extents["part"],
        unchecked=total - extents["whole"] - extents["part"],
        sites=len(priced),
        sites_checked=sum(site.file in files for site in priced),
    )


COMPILE_ERROR = "compile-error"


def error_sites(findings: Findings, rule: Rule) -> list[Site]:
    """A site for each line with an unpredicted error, unless the line is manual or suppressed already."""
    return [
        _site(error, rule)
        for error in findings.disagreements()
        if error.kind == "unpredicted-error"
        and not any(s.verdict == "manual" or s.suppressed for s in findings.at(error.file, error.line))
    ]


def _site(error: Disagreement, rule: Rule) -> Site:
    named = re.search(r"'([\w:./]+)'", error.message)  # errors about one name are one work item
    symbol = named[1] if named else re.sub(r"'.*?'", "…", error.message)[:60]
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
