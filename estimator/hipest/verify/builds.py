"""Compares the compiler's errors with the sites that the scan said would break the build."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import pairwise

from hipest.model import Site
from hipest.rules.ruleset import RuleSet
from hipest.util.words import some
from hipest.verify.compiler import Attempt, Error, Location, parse_errors, trouble
from hipest.verify.findings import Findings
from hipest.verify.report import Compilation, Extent, Gap, GapKind
from hipest.verify.sources import Copy, SourceLines, SourceTexts

_MOST_NAMED = 4
_DECLARED = re.compile(r"#[ \t]*define[ \t]+(\w+)|\b(?!return\b|else\b)\w+[>*&\s]+(\w+)\s*[(=;\[{]")


class LostNames:
    """Names that a source loses at a predicted site, so that their errors stand far from that site.

    A converter may swap the include of a project's header, and a test for CUDA may switch off part of one.
    Either is one edit, however many lines then fail.
    """

    def __init__(self, sources: SourceTexts, findings: Findings) -> None:
        self._sources, self._findings = sources, findings
        self._in_file = cache(lambda path: dict(self._lost_in(path)))
        self.of_source = cache(self._of_source)

    def _of_source(self, source: str) -> dict[str, Site]:
        """Each name, with the manual site at which the source loses its declaration."""
        paths = sorted(self._sources.closure(source))
        return {name: site for path in paths for name, site in self._in_file(path).items()}

    def unseen_headers(self, source: str) -> list[str]:
        """Those that are swapped and are not in the project, so that nothing says what they declare."""
        sites = self._findings.seen_by(source)
        return sorted({site.symbol for site in sites if _is_swapped(site) and not self._header(site)})

    def _lost_in(self, path: str) -> Iterator[tuple[str, Site]]:
        sources, lines = self._sources, cache(lambda: SourceLines(self._sources.text[path]))
        for site in (site for site in self._findings.in_file(path) if site.verdict == "manual"):
            texts = []
            if _is_swapped(site) and (header := self._header(site)):
                texts = [sources.text.get(each, "") for each in sources.included([header])]
            elif re.match(r"#\s*(?:el)?if", sources.line(path, site.line)):
                texts = [lines().text_under(site.line)]
            yield from ((a or b, site) for text in texts for a, b in _DECLARED.findall(text))

    def _header(self, site: Site) -> str | None:
        return self._sources.target_of(site.file, site.symbol)


def _is_swapped(site: Site) -> bool:
    return site.kind == "include" and site.breaks == "build" and site.hip is not None


class BuildComparison:
    def __init__(self, sources: SourceTexts, copy: Copy, findings: Findings, rules: RuleSet) -> None:
        self._sources, self._copy, self._findings, self._rules = sources, copy, findings, rules
        self._hip_headers = {row.hip for row in rules.headers.values()}
        self._with_errors: set[str] = set()
        self._lost = LostNames(sources, findings)

    def compare(self, attempts: Mapping[str, Attempt]) -> tuple[Compilation, ...]:
        compilations = tuple(self._compilation(source, attempt) for source, attempt in attempts.items())
        clean = (each.file for each in compilations if each.outcome == "clean")
        compiled = {path for source in clean for path in self._sources.closure(source)}
        # A template or macro in a header may break only some of the sources that include it.
        for path in compiled - self._with_errors:
            sites = [site for site in self._findings.in_file(path) if site.breaks == "build"]
            if not sites:
                continue
            compiled_lines = SourceLines(self._sources.text.get(path, "")).always_compiled()
            for site in (site for site in sites if site.line in compiled_lines):
                self._findings.overturned.add(site)
                message = f"{site.cause} was to break the build"
                self._findings.disagree("compiled-anyway", path, site.line, message, site.rule)
        return compilations

    def _compilation(self, source: str, attempt: Attempt) -> Compilation:
        findings, run = self._findings, attempt.run
        flagged = any(site.breaks == "build" for site in findings.seen_by(source))
        last = parse_errors(run.output)
        broke_off = run.code is None or (run.code != 0 and not last)
        if broke_off:
            findings.gaps.append(Gap("not-run", source, None, f"The compiler {trouble(run)}."))
        errors = self._distinct([*attempt.stops, *last])
        verdicts, in_doubt = self._judge_all(source, errors, attempt)
        extent: Extent = "whole"
        if broke_off or any(error.fatal for error in last):
            extent = "none"
        elif in_doubt or None in attempt.stand_ins.values():
            extent = "part"
        return Compilation(
            source,
            "failed" if verdicts else "clean" if extent == "whole" else "unchecked",
            flagged,
            first_error_located=bool(verdicts) and verdicts[0],
            checked=extent,
            stand_ins=tuple(attempt.stand_ins),
        )

    def _distinct(self, errors: list[Error]) -> list[Error]:
        """Each run, and each side of one, may report the same error."""
        for earlier, error in pairwise(errors):
            # clang does not repeat the notes for a second error in the same instantiation.
            if self._is_in_library(earlier) and self._is_in_library(error) and not error.fatal:
                error.notes = error.notes if self._in_project(error.notes) else earlier.notes
        first: dict[object, Error] = {}
        for error in errors:
            first.setdefault((error.place, error.message, *self._in_project(error.notes)[-1:]), error)
        return list(first.values())

    def _judge_all(self, source: str, errors: list[Error], attempt: Attempt) -> tuple[list[bool], bool]:
        """Whether the scan predicted each error that counts, and whether some could not be judged."""
        verdicts: list[bool] = []
        explained: dict[Location | None, Site] = {}
        lacking, in_doubt, set_aside = self._lost.unseen_headers(source), False, 0
        for error in errors:
            header = error.missing_header or ""
            # clang goes on with a name that is spelt alike, so the same line may fail again.
            if site := self._lost.of_source(source).get(error.unknown_name) or explained.get(error.place):
                explained[error.place] = site
                self._with_errors.add(site.file)
                verdicts.append(True)
                continue
            stands = error.fatal or error.is_about_the_gpu or self._rules.is_known(error.unknown_name)
            # Once a name from an absent header is missed, nearly any error may follow from that.
            in_doubt |= bool(lacking) and error.is_about_an_unknown_name and not stands
            if in_doubt and not stands:
                self._with_errors.update(file for file, _ in self._places(error))
                set_aside += 1
                continue
            verdict = self._judge(source, error, bool(verdicts), attempt.stand_ins)
            if verdict is not None:
                verdicts.append(verdict)
            if attempt.stand_ins.get(header, "") is None:
                lacking.append(header)
            in_doubt |= verdict is None and not header
        if set_aside:
            cause = (
                f"It lacks {some(lacking, _MOST_NAMED)}" if lacking else "A header outside the scan failed"
            )
            message = f"{cause}. {set_aside:,} of its errors may follow from that, and are not counted."
            self._findings.gaps.append(Gap("hidden-errors", source, None, message))
        return verdicts, in_doubt

    def _places(self, error: Error) -> list[Location]:
        near = self._in_project([*filter(None, [error.place]), *error.notes])
        return near or self._in_project(error.included_from)[:1]

    def _judge(
        self, source: str, error: Error, may_follow: bool, stand_ins: Mapping[str, str | None]
    ) -> bool | None:
        """Whether the scan predicted the error; None if it says nothing about the scan."""
        findings = self._findings
        own = self._in_project([error.place] if error.place else [])
        near = self._places(error)
        places = [place for place in near if place[0] in self._sources.scanned]
        self._with_errors.update(file for file, _ in places)
        predicted = any(site.breaks == "build" for place in places for site in findings.at(*place))
        file, line = next(iter(places or near), (source, None))

        header = error.missing_header or ""
        result = (
            "an empty file stood in for it"
            if header in stand_ins
            else f"the rest of {source} was not checked"
        )
        if header and not predicted and (kind := self._lacking(header, own)):
            findings.gaps.append(Gap(kind, file, line, f"{header} is not on this machine, so {result}."))
            return None
        if error.fatal and not stand_ins.get(header):
            cause = f"There is no {header}" if header else f"The compiler stopped here ({error.message})"
            findings.gaps.append(Gap("hidden-errors", file, line, f"{cause}, so {result}."))
        if predicted:
            return True
        if file not in self._sources.scanned:
            findings.gaps.append(Gap("outside-scan", file, line, error.message))
            return None
        if not (error.fatal and error.place is None and may_follow):  # "too many errors" is no new error
            sites = findings.at(file, line)
            findings.overturned.update([site for site in sites if site.verdict == "auto"][-1:])
            rule = sites[-1].rule if sites else None
            findings.disagree("unpredicted-error", file, line, error.message, rule, may_follow)
        return False

    def _in_project(self, places: Iterable[Location]) -> list[Location]:
        return [(path, line) for name, line in places if (path := self._copy.original(name))]

    def _is_in_library(self, error: Error) -> bool:
        return error.place is not None and not self._in_project([error.place])

    def _lacking(self, header: str, own: list[Location]) -> GapKind | None:
        """None where installing something would not help: the header is NVIDIA's, or HIPIFY made it up."""
        library = self._rules.libraries.of_header(header)
        is_amds = self._rules.patterns["hip_header"].match(header)
        # Later releases of HIPIFY put a folder before the same name: hiprand/hiprand.h.
        is_mapped = header in self._hip_headers or (is_amds and header.partition("/")[2] in self._hip_headers)
        is_torchs = header.startswith(self._rules.data.pytorch.torch_headers) and not library
        if not own or is_mapped or is_torchs or (library and library.relation == "drop-in"):
            return "library-header"
        if library or header not in self._sources.line(*own[0]):
            return None
        return "library-header" if is_amds else "third-party-header"
