"""The final rule of each reference, with credit for what the AMD build skips or has dealt with already."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from msgspec.structs import replace

from hipest.classify.judge import Judge
from hipest.classify.sites import Part
from hipest.model.amd_build import Converter
from hipest.model.components import NOT_BUILT, Partition
from hipest.model.facts import Finding
from hipest.model.place import Reference, Subject
from hipest.model.project import Project, State, Unit
from hipest.model.units import Units, union
from hipest.rules.schema import Rule

_NOT_BUILT = (*NOT_BUILT, "program")


class Credit:
    """What resolve knew of the AMD build, with what the checks and the components have shown since."""

    def __init__(
        self,
        project: Project,
        findings: Iterable[tuple[Unit, Finding]],
        partition: Partition,
        fixed: Iterable[str],
    ) -> None:
        """`fixed` are the folders in which `hipest fix` keeps the aliases."""
        self._fixed = tuple(fixed)
        self._project, self._rules, self._partition = project, project.rules, partition
        self._bypassed: dict[int, set[int]] = defaultdict(set)
        for unit, finding in findings:
            self._bypassed[unit.number].update(finding.bypassed)

    def state(self, unit: Unit, branch: int) -> State:
        """The AMD build is taken to pass by the arms that it loses to a harmless test."""
        is_bypassed = branch in self._bypassed.get(unit.number, ())
        return max(unit.state(branch), State.BYPASSED) if is_bypassed else unit.state(branch)

    def _converter(self, unit: Unit) -> Converter | None:
        """The build converts only what it builds."""
        is_left = self._project.amd.skips_kernels or self._partition.units[unit.number].kind in _NOT_BUILT
        return None if is_left else unit.converter

    def parts(self, unit: Unit, references: Sequence[Reference], judge: Judge) -> list[Part]:
        rules, converter = self._rules.rules, self._converter(unit)
        by_branch = [self._branch_rule(unit, branch) for branch in range(len(unit.facts.branches))]
        symbols = {reference.subject.symbol for reference in references}
        parts, excuses = list[Part](), dict[int, Part]()
        for reference in references:
            place, subject = reference.place, reference.subject
            part = Part(place, subject, judge.rule_on(subject), reference.snippet)
            rule = part.rule
            if unit.extension in rule.except_extensions:
                continue
            if rule.in_files_with and symbols.isdisjoint(rule.in_files_with):
                continue
            if not rule.softens:
                skipped = "not-compiled" if reference.dropped else by_branch[place.branch]
                instead = "shim" if subject.shimmed else skipped
                if instead and rule.verdict == "same":
                    continue
                instead = instead or self._dealt_with(subject, rule, converter)
                if not instead and self._lacks_alias(unit, part):
                    instead = "alias-missing"
                parts.append(part.under(rules[instead]) if instead else part)
            elif rule.verdict != "same":
                excuses[place.offset] = part
        parts = [_excused(part, excuses.get(part.place.offset)) for part in parts]
        return self._with_hip_launches(parts) if unit.sees_hip else parts

    def _branch_rule(self, unit: Unit, branch: int) -> str | None:
        """The rule for all that stands in a branch which the AMD build does not compile as it is."""
        state = self.state(unit, branch)
        if state == State.OFF:
            return "hip-twin" if unit.replaced_by else "not-compiled"
        if state == State.BYPASSED:
            return "absent-header" if branch in unit.absent_headers else "bypassed"
        return "in-string" if unit.facts.doubtful else None

    def _dealt_with(self, subject: Subject, rule: Rule, converter: Converter | None) -> str | None:
        """The rule that takes the place of `rule` in live code, if the project has dealt with it."""
        pytorch, words = self._rules.data.pytorch, self._rules.data.amd_build
        if subject.supplied and rule.awaits_release:
            return "supplied-library"
        if subject.renamed:
            if subject.rule in pytorch.own_faults:
                return "shim-without-cast"
            only_a_name = (*pytorch.cured_by_renaming, *pytorch.hipify_faults, *words.converter_gaps)
            return "shim" if rule.verdict == "auto" or rule.id in only_a_name else None
        # On PyTorch's route its own rules decide, so a ruling of HIPIFY's is on a file that PyTorch leaves.
        if rule.verdict == "auto" and converter in ("hipify", rule.converter):
            return "converted-at-build"
        return None

    def _lacks_alias(self, unit: Unit, part: Part) -> bool:
        """The project's AMD build is sure to compile the name, and has only its own aliases to rename it."""
        subject, branch = part.subject, part.place.branch
        if not (subject.among_aliases and part.rule.verdict == "auto" and part.ruling.hip):
            return False
        is_compiled = unit.number in self._unconverted and unit.state(branch) == State.ON
        return is_compiled and not self._partition.of(unit.number, branch).optional

    @cached_property
    def _unconverted(self) -> Units:
        """What the project's own AMD build is sure to compile as it is written."""
        project, endings = self._project, self._rules.data.extensions["source"]
        roots = () if project.amd.skips_kernels else project.amd.roots
        return union(
            project.certain.closure[unit.number]
            for unit in project.files()
            if unit.extension in endings and unit.path.startswith(roots)
            if not (unit.converter or unit.path.startswith(self._fixed))
            if not self._partition.units[unit.number].optional
        )

    def _with_hip_launches(self, parts: list[Part]) -> list[Part]:
        """A launch is the same in both languages, so it is work only while its file awaits the converter."""
        automatic = (part for part in parts if part.rule.verdict == "auto")
        if not all(self._is_launch(part.subject) for part in automatic):
            return parts
        ported = self._rules.rules["hip-launch"]
        return [part.under(ported) if part.rule.verdict == "auto" else part for part in parts]

    def _is_launch(self, subject: Subject) -> bool:
        return subject.kind == "hazard" and self._rules.rules[subject.rule].valid_hip


def _excused(part: Part, excuse: Part | None) -> Part:
    """Only the judge knows whether a name is manual, so a check can only offer a milder rule for it."""
    if excuse is None or part.rule.verdict != "manual":
        return part
    applies = any(fnmatchcase(part.rule.id, pattern) for pattern in excuse.rule.softens)
    return replace(part, excuse=excuse) if applies else part
