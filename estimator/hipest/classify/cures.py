"""Which sites `hipest fix` cures, and which it has cured already.

The command writes what `Site.cures` names, and a later scan credits a site by the same decision.
"""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from hipest.classify.amd_code import AmdCode
from hipest.classify.judge import Judge
from hipest.classify.pytorch import PyTorchJudge
from hipest.classify.quoted import is_quoted
from hipest.classify.sites import Folded, Part
from hipest.cpp.program import Program
from hipest.model import Hint, Site
from hipest.model.compat import ALIASES, SHADOW, Compat
from hipest.model.project import State, Unit
from hipest.model.references import Subject
from hipest.rules.fixes import RUNTIME, Edit, Shim
from hipest.rules.renames import Limits, alias, shadowed
from hipest.rules.schema import Replacement
from hipest.util.ptx import twin_statement

_PRICED = ("auto", "manual")


class Cure(NamedTuple):
    id: str
    safe: bool = True
    applied: bool = False
    """It is an edit, and the line has had it."""


class Cures:
    def __init__(
        self, program: Program, installed: Mapping[str, Compat], release: str, pytorch: bool
    ) -> None:
        """`installed` holds what earlier runs wrote, by folder. `pytorch`: it converts some of the files."""
        self._program, project = program, program.project
        self._project, self._rules, self._fixes = project, project.rules, project.rules.fixes
        self._installed = sorted(installed.items(), reverse=True)  # the innermost folder first
        self._amd = AmdCode(project)
        self._wavefront_code = self._amd.wavefront_code(pytorch)
        self._limits = Limits(self._fixes, release, project.numbers, bool(self._wavefront_code))
        self._in_use = bool(installed)
        self._edits = cache(self._fixes.edits_for)
        self._by_header = cache(self._header_cure)
        self._completing = cache(self._completing_shims)
        self._needs = cache(lambda shim: self._fixes.with_needs([shim]))

    def hints(self) -> list[Hint]:
        message = (
            "This code counts on the real width of a wavefront, which the warp layer of hipest fix would "
            "break. No site is counted as cured by that layer."
        )
        code = self._wavefront_code
        return [Hint("fix", *code, message)] if code and self._in_use else []

    def curable_branches(self, unit: Unit) -> list[bool]:
        return [self._is_curable(unit, branch) for branch in range(len(unit.facts.branches))]

    def _is_curable(self, unit: Unit, branch: int) -> bool:
        """Code in a string is compiled at run time, without the header."""
        return self._project.numbers[unit.path] == unit.number and unit.state(branch) < State.BYPASSED

    def has_edit(self, folded: Folded) -> bool:
        """Without one, a site is cured alike in every curable branch."""
        return any(self._edits(part.ruling.rule.id, part.subject.symbol) for part in folded.parts)

    def marked(self, site: Site, unit: Unit, folded: Folded, judge: Judge) -> Site:
        """A site is fixable only if nothing priced is left of it."""
        if site.verdict == "ported" or site.suppressed:
            return site
        cures = [self._cure(unit, part, judge) for part in folded.parts]
        left = any(
            not (cure and cure.safe) and part.ruling.rule.verdict in _PRICED
            for part, cure in zip(folded.parts, cures, strict=True)
        )
        ids = tuple(dict.fromkeys(cure.id for cure in cures if cure))
        self._in_use |= bool(ids)
        return replace(site, fixable=site.verdict in _PRICED and not left, cures=ids) if ids else site

    def credited(self, unit: Unit, parts: list[Part], judge: Judge) -> list[Part]:
        """The parts, with those that are cured already counted as ported."""
        compat = next((found for folder, found in self._installed if unit.path.startswith(folder)), None)
        fixed, marked = self._rules.rules["fixed"], self._fixes.marked_rules
        if compat is None and not any(part.subject.rule in marked for part in parts):
            return parts
        written = (shim for shim in self._fixes.shim if shim.id in compat.shims) if compat else ()
        brought_back = {rule for shim in written for rule in shim.brings_back}

        def is_cured(part: Part) -> bool:
            cure = self._cure(unit, part, judge)
            if cure is None or cure.id in self._fixes.edits:
                return cure is not None and cure.applied
            return compat is not None and self._holds(compat, cure.id, part, isinstance(judge, PyTorchJudge))

        def credited(part: Part) -> Part:
            rule = part.ruling.rule
            if rule.verdict == "same" and part.subject.rule in brought_back and _is_live(unit, part):
                rule = self._rules.rules[part.subject.rule]
            elif is_cured(part):
                rule = fixed
            return part if rule is part.ruling.rule else part.under(rule)

        return list(map(credited, parts))

    def _holds(self, compat: Compat, cure: str, part: Part, by_pytorch: bool) -> bool:
        kind, symbol = part.subject.kind, part.subject.symbol
        shim = cure if cure in self._fixes.shims else RUNTIME
        if kind == "header" and symbol not in compat.files:
            return False
        only_adds = not by_pytorch and symbol in self._fixes.shims[shim].overloads
        if (cure == ALIASES or (only_adds and alias(self._rules, symbol))) and symbol not in compat.macros:
            return False
        # A shim that completes another matters only where its header is in use.
        wanted = [
            *self._needs(shim),
            *(other for other in self._completing(shim) if other.file in compat.files),
        ]
        return all(each.id in compat.shims for each in wanted if each.code)

    def _cure(self, unit: Unit, part: Part, judge: Judge) -> Cure | None:
        rule = part.ruling.rule
        if rule.verdict in ("same", "ported") or not self._is_curable(unit, part.place.branch):
            return None
        for edit in self._edits(rule.id, part.subject.symbol):
            if self._suits(edit, unit) and (cure := self._edit(edit, unit, part)):
                return cure
        return self._by_header(part.subject, rule.id, isinstance(judge, PyTorchJudge))

    def _suits(self, edit: Edit, unit: Unit) -> bool:
        """A header is compiled as whatever includes it."""
        if not edit.extensions:
            return True
        written, units = self._project.written, self._project.units
        readers = (units[n] for n in written.sometimes[unit.number] if unit.number in written.closure[n])
        return unit.extension in edit.extensions and all(
            reader.extension in edit.extensions or reader.extension.startswith(".h") for reader in readers
        )

    def _edit(self, edit: Edit, unit: Unit, part: Part) -> Cure | None:
        line = unit.facts.snippets.get(part.place.line, "")
        if edit.done and re.search(edit.done, line):
            return Cure(edit.id, applied=True)
        if edit.widens and self._amd.tests_for_amd(unit, part.place.line):
            return Cure(RUNTIME) if part.ruling.rule.verdict == "auto" else None
        if part.place.span is None or (edit.unless and re.search(edit.unless, line)):
            return None
        rule, symbol = part.ruling.rule, part.subject.symbol
        if edit.within == "statement":
            applies = self._has_twin(rule.replacement_for(symbol), line) and not _is_in_macro(unit, part)
        else:
            applies = edit.within == "site" or any(find.search(line) for find, _ in edit.changes_for(symbol))
        if applies and not edit.widens and is_quoted(self._program, unit, part.place):
            return None  # the edit would change the string, and with it the CUDA build
        return Cure(edit.id, edit.is_safe(rule, symbol)) if applies else None

    def _has_twin(self, twin: Replacement | None, line: str) -> bool:
        if twin is None or (self._wavefront_code and re.search(self._fixes.fix.lane_twin, twin.code)):
            return False
        return twin_statement(line, twin.code) is not None

    def _header_cure(self, subject: Subject, rule: str, by_pytorch: bool) -> Cure | None:
        rules, symbol = self._rules, subject.symbol
        automatic = rules.rules[rule].verdict == "auto"
        if by_pytorch and automatic:
            return None  # PyTorch does it as it builds
        if subject.kind == "own-header":
            return None if by_pytorch else Cure(RUNTIME)  # nothing renames the include any more
        if subject.kind == "header" and self._limits.owns(symbol):
            return None
        for shim in self._fixes.shims_for(rule, symbol, automatic=automatic):
            if self._limits.allows(shim, by_pytorch=by_pytorch):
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
            unit.state(place.branch) < State.BYPASSED
            for unit in self._project.files()
            for name, places in unit.facts.names.items()
            if not words.isdisjoint(name.split("::"))
            for place in places
        )


def _is_live(unit: Unit, part: Part) -> bool:
    return unit.state(part.place.branch) < State.BYPASSED


def _is_in_macro(unit: Unit, part: Part) -> bool:
    """No directive can stand there."""
    function = unit.facts.functions[part.place.function] if part.place.function >= 0 else None
    return function is None or (function.space == "unknown" and function.name.isupper())
