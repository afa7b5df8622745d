"""Which sites `hipest fix` cures, and which it has cured already.

The command writes what `Site.cures` names, and a later scan credits a site by the same decision.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace
from pyroaring import BitMap

from hipest.classify.credit import Credit
from hipest.classify.judge import Judge
from hipest.classify.sites import Part, with_excuses
from hipest.cpp.macros import quoted_spans
from hipest.cpp.program import Program
from hipest.cpp.ptx import twins
from hipest.model import Hint, Site
from hipest.model.compat import ALIASES, SHADOW, Compat
from hipest.model.packed import SNIPPET_WIDTH
from hipest.model.place import Place, Subject
from hipest.model.project import Project, State, Unit
from hipest.rules.fixes import RUNTIME, Edit, FixSettings, Shim
from hipest.rules.ruleset import Limits, alias, shadowed

_PRICED = ("auto", "manual")


class Cure(NamedTuple):
    id: str
    safe: bool = True
    applied: bool = False
    """It is an edit, and the line has had it."""


class Cures:
    def __init__(
        self,
        program: Program,
        credit: Credit,
        installed: Mapping[str, Compat],
        judge: Judge,
        pytorch: Collection[str],
    ) -> None:
        """`installed` holds what earlier runs wrote, by folder. PyTorch converts the files in `pytorch`."""
        self._credit, self._pytorch, project = credit, pytorch, program.project
        self._project, self._rules, self._fixes = project, project.rules, project.rules.fixes
        self._installed = sorted(installed.items(), reverse=True)  # the innermost folder first
        self._wavefront_code = _wavefront_code(project, bool(pytorch))
        own = (unit.path for unit in project.units if not unit.is_in_compat)
        self._limits = Limits(self._fixes, judge.target, judge.release, own, bool(self._wavefront_code))
        self.needing_compat: set[int] = set()
        """The units that were credited for what `hip_compat/` holds."""
        self._edits = cache(self._fixes.edits_for)
        self._quoted_spans = cache(lambda number: quoted_spans(program.file(number)))
        self._test_lines = cache(lambda unit: {unit.facts.branches[n].place.line for n in unit.amd_tests})
        self._twins = cache(lambda number, rule: twins(program.file(number), self._rules.rules[rule]))
        self._by_header = cache(self._header_cure)
        self._completing = cache(self._completing_shims)
        self._needs = cache(lambda shim: self._fixes.with_needs([shim]))

    def hints(self, sites: Iterable[Site]) -> list[Hint]:
        message = (
            "This code counts on the real width of a wavefront, which the warp layer of hipest fix would "
            "break. No site is counted as cured by that layer."
        )
        is_in_use = self._installed or any(site.cures for site in sites)
        return [Hint("fix", *self._wavefront_code, message)] if self._wavefront_code and is_in_use else []

    def _is_live(self, unit: Unit, branch: int) -> bool:
        return self._credit.state(unit, branch) < State.BYPASSED

    def marked(self, site: Site, unit: Unit, parts: list[Part]) -> Site:
        """A site is fixable only if nothing priced is left of it."""
        if site.verdict == "ported" or site.suppressed:
            return site
        parts = with_excuses(parts)
        cures = [self._cure(unit, part) for part in parts]
        if not (ids := tuple(dict.fromkeys(cure.id for cure in cures if cure))):
            return site
        uncured = (part for part, cure in zip(parts, cures, strict=True) if not (cure and cure.safe))
        left = {part.rule.verdict for part in uncured}
        if "review" in left:  # which decides the site's verdict before "auto" does
            left.discard("auto")
        return replace(
            site,
            cures=ids,
            fixable=site.verdict in _PRICED and left.isdisjoint(_PRICED),
            automatic_after_fix=site.verdict == "manual" and "auto" in left and "manual" not in left,
        )

    def credited(self, unit: Unit, parts: list[Part]) -> list[Part]:
        """The parts, with those that are cured already counted as ported."""
        compat = next((found for folder, found in self._installed if unit.path.startswith(folder)), None)
        if compat is None and not any(part.subject.rule in self._fixes.marked_rules for part in parts):
            return parts
        written = [shim for shim in self._fixes.shim if compat and shim.id in compat.shims]
        brought_back = {rule for shim in written for rule in shim.brings_back}
        fixed = self._rules.rules["fixed"]

        def credited(part: Part) -> Part:
            is_back = part.rule.verdict == "same" and part.subject.rule in brought_back
            if is_back and self._is_live(unit, part.place.branch):
                return part.under(self._rules.rules[part.subject.rule])
            return part.under(fixed) if self._is_cured(unit, part, compat) else part

        parts = list(map(credited, parts))
        if any(part.rule is fixed for part in parts):
            self.needing_compat.update([unit.number] if compat else [])
            # What HIPIFY would skip or replace, `hipest fix` has brought into the build.
            return [replace(part, excuse=None) for part in parts]
        return parts

    def _is_cured(self, unit: Unit, part: Part, compat: Compat | None) -> bool:
        cure = self._cure(unit, part)
        if cure is None or cure.id in self._fixes.edits:
            return cure is not None and cure.applied
        kind, symbol = part.subject.kind, part.subject.symbol
        shim = cure.id if cure.id in self._fixes.shims else RUNTIME
        if compat is None or (kind == "header" and symbol not in compat.files):
            return False
        only_adds = unit.path not in self._pytorch and symbol in self._fixes.shims[shim].overloads
        if (cure.id == ALIASES or (only_adds and alias(self._rules, symbol))) and symbol not in compat.macros:
            declaring = (shim for shim in self._fixes.shim if shim.id in compat.shims)
            return cure.id == ALIASES and any(symbol in shim.names for shim in declaring)
        # A shim that completes another matters only where its header is in use.
        completing = [other for other in self._completing(shim) if other.file in compat.files]
        return all(each.id in compat.shims for each in self._needs(shim) + completing if each.code)

    def _cure(self, unit: Unit, part: Part) -> Cure | None:
        rule = part.rule
        if rule.verdict in ("same", "ported") or not self._is_live(unit, part.place.branch):
            return None
        if unit.at_run_time:
            return None  # it is compiled without the header
        for edit in self._edits(rule.id, part.subject.symbol):
            if self._suits(edit, unit) and (cure := self._edit(edit, unit, part)):
                return cure
        return self._by_header(part.subject, rule.id, unit.path in self._pytorch, unit.extension == ".c")

    def _suits(self, edit: Edit, unit: Unit) -> bool:
        """A header is compiled as whatever includes it."""
        if unit.is_in_compat:
            return False  # what stands there is never changed
        if not edit.extensions:
            return True
        written, units = self._project.written, self._project.units
        readers = (units[n] for n in written.sometimes[unit.number] if unit.number in written.closure[n])
        return unit.extension in edit.extensions and all(
            reader.extension in edit.extensions or reader.extension.startswith(".h") for reader in readers
        )

    def _edit(self, edit: Edit, unit: Unit, part: Part) -> Cure | None:
        line = part.snippet or unit.facts.snippet(part.place)
        if edit.done and re.search(edit.done, line):
            return Cure(edit.id, applied=True)
        if edit.widens and part.place.line in self._test_lines(unit):
            return Cure(RUNTIME) if part.rule.verdict == "auto" else None
        if edit.widens and part.rule.verdict == "manual" and _guards_its_value(unit, part):
            return None  # the arm would not compile
        may_go_on = len(line) >= SNIPPET_WIDTH  # the rest of the line may be what forbids the edit
        if part.place.span is None or (edit.unless and (may_go_on or re.search(edit.unless, line))):
            return None
        symbol, safe = part.subject.symbol, edit.safe
        if edit.within == "statement":
            twin = self._twins(unit.number, part.rule.id).get(part.place.offset) if unit.facts.code else None
            counts_lanes = twin and re.search(self._fixes.fix.lane_twin, "".join(twin.lines))
            applies = twin is not None and not (self._wavefront_code and counts_lanes)
            safe = safe and twin is not None and twin.exact
        else:
            applies = edit.within == "site" or any(find.search(line) for find, _ in edit.changes_for(symbol))
        if applies and not edit.widens and self._is_quoted(unit, part.place):
            return None  # the edit would change the string, and with it the CUDA build
        return Cure(edit.id, safe) if applies else None

    def _is_quoted(self, unit: Unit, place: Place) -> bool:
        """Whether the spelling of device code may end up in the program, as in an `assert`."""
        function = unit.facts.function_at(place)
        if not (unit.facts.code and function and function.space != "host"):
            return False
        spans = self._quoted_spans(unit.number)
        before = bisect_right(spans, place.offset, key=lambda span: span.start) - 1
        return before >= 0 and place.offset in spans[before]

    def _header_cure(self, subject: Subject, rule: str, by_pytorch: bool, is_c: bool) -> Cure | None:
        rules, symbol = self._rules, subject.symbol
        automatic = rules.rules[rule].verdict == "auto"
        if by_pytorch and automatic:
            return None  # PyTorch does it as it builds
        if subject.kind == "own-header":
            return None if by_pytorch else Cure(RUNTIME)  # nothing renames the include any more
        if subject.kind == "header" and self._limits.owns(symbol):
            return None
        for shim in self._fixes.shims_for(rule, symbol, automatic=automatic):
            is_unseen = is_c and shim.compiler == "c++" and subject.kind == "name" and not automatic
            if not is_unseen and self._limits.allows(shim, by_pytorch=by_pytorch):
                return Cure(shim.id)
        if not (automatic or rule in self._fixes.fix.aliased_rules):
            return None
        if subject.kind == "header":
            return Cure(SHADOW) if shadowed(rules, symbol) else None
        return Cure(ALIASES) if subject.kind == "name" and alias(rules, symbol) else None

    def _completing_shims(self, cure: str) -> list[Shim]:
        needed = {shim.id for shim in self._needs(cure)}
        return [shim for shim in self._fixes.shim if shim.completes in needed and self._is_used(shim)]

    def _is_used(self, shim: Shim) -> bool:
        words = shim.words()
        return any(
            self._is_live(unit, place.branch)
            for unit in self._project.files()
            for name in unit.facts.names
            if not words.isdisjoint(name.split("::"))
            for place in unit.facts.places(name)
        )


def _guards_its_value(unit: Unit, test: Part) -> bool:
    uses = unit.facts.places(test.subject.symbol)
    return any(unit.facts.branches[use.branch].place == test.place for use in uses)


def _is_hip(unit: Unit, words: Mapping[str, frozenset[str]]) -> bool:
    """Written for HIP alone: it includes a header of HIP's under no condition."""
    folders = tuple(words["hip_folders"])
    return unit.extension in words["hip_extensions"] or any(
        include.path.startswith(folders) and not include.place.branch for include in unit.facts.includes
    )


def _wavefront_code(project: Project, by_pytorch: bool) -> tuple[str, int] | None:
    """The first place that counts on the real width of a wavefront, which the warp layer would break."""
    in_hip = BitMap(unit.number for unit in project.units if _is_hip(unit, project.rules.words))
    for unit in (unit for unit in project.units if unit.sized):
        lines = list(_lane_logic(unit, project, in_hip.intersect(project.written.closure[unit.number])))
        if by_pytorch:
            lines += _pytorch_lanes(unit, project.rules.fixes.fix)
        if lines:
            return unit.path, min(lines)
    return None


def _lane_logic(unit: Unit, project: Project, is_hip: bool) -> Iterator[int]:
    facts, settings = unit.facts, project.rules.fixes.fix
    headers = (each.place for each in facts.includes if each.path.startswith(settings.lane_headers))
    yield from (place.line for place in headers if unit.state(place.branch) != State.OFF)
    if unit.at_run_time and unit.extension in project.rules.c_extensions:
        # Such a kernel is compiled without the layer, and would disagree with its host.
        names = project.rules.words["wave_size"]
        yield from (place.line for name in names for place in facts.places(name))
    if not (is_hip or unit.amd_only):
        return
    places = [place for name in settings.lane_names & facts.names.keys() for place in facts.places(name)]
    places += [
        definition.place
        for definition in facts.definitions
        if re.search(settings.lane_constant, f"{definition.name} = {''.join(definition.value or ())}")
    ]
    for place in places:
        live = (is_hip or place.branch in unit.amd_only) and unit.state(place.branch) != State.OFF
        if live and not re.search(settings.keeps_to_32, facts.snippet(place)):
            yield place.line


def _pytorch_lanes(unit: Unit, settings: FixSettings) -> Iterator[int]:
    for name in settings.pytorch_lane_names & unit.facts.names.keys():
        yield unit.facts.places(name)[0].line
    yield from (i.place.line for i in unit.facts.includes if i.path.startswith(settings.pytorch_lane_headers))
