"""The verdict on a name, header or hazard in a file that PyTorch converts with its own table."""

from functools import cache, cached_property

from msgspec.structs import replace

from hipest.classify.judge import Judge, Ruling
from hipest.ecosystem import converter
from hipest.resolve.mentions import Subject
from hipest.rules.ruleset import RuleSet, release_key
from hipest.rules.schema import Rule, Target

_KEPT = Rule(id="same", title="The same on ROCm", verdict="same", reason="It needs no change.", source="")


class PyTorchJudge(Judge):
    """HIPIFY's ruling says what HIP has; PyTorch's table says what gets renamed."""

    def __init__(
        self, rules: RuleSet, target: Target, release: str, quoted: frozenset[str] = frozenset()
    ) -> None:
        """`quoted` holds the headers that would be converted if they stood in angle brackets."""
        super().__init__(rules, target, release)
        self._behaviour, self._quoted = converter.behaviour(), quoted
        for rule in self._behaviour.rule:
            rules.rules.setdefault(rule.id, rule)  # a result looks up its sites' rules there
        self._by_hipify = self.rule_on
        self.rule_on = cache(self._by_pytorch)
        self.cured_in = cache(self._first_cure)

    def holds(self, rule: Rule) -> bool:
        return rule.id not in self._behaviour.hipify_faults and super().holds(rule)

    @cached_property
    def _successors(self) -> list["PyTorchJudge"]:
        later = [r for r in self.rules.releases if release_key(r) > release_key(self.release)]
        return [PyTorchJudge(self.rules, self.target, release, self._quoted) for release in later]

    @cached_property
    def _hip_names(self) -> set[str]:
        return {row.hip or row.twin for row in (*self.rules.names.values(), *self.rules.later.values())}

    def _first_cure(self, subject: Subject) -> str | None:
        judges = self._successors
        if not judges or judges[-1].rule_on(subject).rule.verdict == "manual":
            return None
        return next(judge.release for judge in judges if judge.rule_on(subject).rule.verdict != "manual")

    def _by_pytorch(self, subject: Subject) -> Ruling:
        ruling = self._by_hipify(subject)
        if subject.kind == "hazard":
            return self._as("pytorch-launch", ruling) if ruling.rule.id == "launch" else ruling
        return self._on_name(subject, ruling) if subject.kind == "name" else self._on_header(subject, ruling)

    def _as(self, rule: str, ruling: Ruling, hip: str | None = None) -> Ruling:
        return ruling._replace(rule=self.rules.rules[rule], hip=hip, twin=ruling.hip or ruling.twin)

    def _is_cured_by_renaming(self, rule: Rule) -> bool:
        return rule.verdict == "auto" or rule.id in self._behaviour.cured_by_renaming

    def _on_name(self, subject: Subject, ruling: Ruling) -> Ruling:
        rule, hip = ruling.rule, converter.rewritten(subject.written or subject.symbol)
        is_torchs = ruling.library is not None and ruling.library.name == self._behaviour.library
        if is_torchs or rule.verdict == "same" or (subject.declared and not hip):
            return Ruling(_KEPT, None, ruling.library)
        if hip and self._is_cured_by_renaming(rule):
            doubtful = ruling.hip not in (None, hip) and hip not in self._hip_names
            return self._as("pytorch-doubtful" if doubtful else "pytorch", ruling, hip)
        if rule.verdict == "auto" or rule.id == "not-rewritten":
            return self._as("pytorch-unmapped", ruling)
        return _still(ruling, hip)

    def _on_header(self, subject: Subject, ruling: Ruling) -> Ruling:
        path, rule = subject.symbol, ruling.rule
        hip = converter.rewritten_include(path, path not in self._quoted)
        if subject.kind == "own-header":
            return self._as("pytorch-mangled-header", ruling, hip) if hip else Ruling(_KEPT)
        if hip and not converter.is_meant_for(path):
            return self._as("pytorch-mangled-header", ruling, hip)
        if hip and (
            self._is_cured_by_renaming(rule) or rule.verdict == "same" or rule.id == "mangled-header"
        ):
            return self._as("pytorch", ruling, hip)
        if rule.id == "mangled-header" and ruling.library is None:
            return Ruling(_KEPT)
        if rule.verdict == "auto":
            return self._as("pytorch-unmapped", ruling)
        if rule.id in ("mangled-header", "unconverted-header", "cub-header"):
            return self._as("pytorch-unconverted-header", ruling)
        return _still(ruling, hip)


def _still(ruling: Ruling, hip: str | None) -> Ruling:
    """The verdict stands, because it is about what HIP lacks. Only the converter's part in it differs."""
    rule = ruling.rule
    if hip is None:
        rule = replace(rule, reason=rule.reason.replace("HIPIFY leaves", "PyTorch leaves"))
    return ruling._replace(rule=rule, hip=hip, twin=ruling.twin or ruling.hip)
