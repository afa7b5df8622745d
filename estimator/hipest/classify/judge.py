"""The verdict on one name, header or hazard, where HIPIFY converts the file and where PyTorch does."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from hipest.model.place import Subject
from hipest.rules.ruleset import RuleSet, release_key
from hipest.rules.schema import KnownLibrary, Name, Rule, Target
from hipest.util.words import fill


class Ruling(NamedTuple):
    rule: Rule
    hip: str | None = None
    """What HIPIFY writes."""
    library: KnownLibrary | None = None
    twin: str | None = None
    """The HIP name to write by hand."""
    since: str = ""
    converter: str = "HIPIFY"

    def text(self, template: str, symbol: str) -> str:
        library = self.library
        values = {
            "symbol": symbol,
            "hip": self.hip or self.twin or "nothing",
            "since": self.since,
            "converter": self.converter,
            "library": library.name if library else "CUDA",
            "counterpart": (library.counterpart if library else "") or "HIP",
        }
        return fill(template, values)

    def fix(self, symbol: str) -> str | None:
        if replacement := self.rule.replacement_for(symbol):
            return self.text(replacement.text(), symbol)
        if self.rule.fix or self.rule.verdict not in ("manual", "review"):
            return self.text(self.rule.fix, symbol) or None
        closest = f" The closest name is {self.twin}." if self.twin else ""
        return (self.library.fix if self.library else "Replace it, or guard it for the AMD build.") + closest


SAME = Rule(id="same", title="The same in HIP", verdict="same", reason="HIP takes it as it is.", source="")


class Judge:
    def __init__(self, rules: RuleSet, target: Target, release: str) -> None:
        self.rules, self.target, self.release = rules, target, release
        self.rule_on = cache(self._rule_on)
        self.cured_in = cache(self._cured_in)
        self._wordings: dict[tuple[object, ...], tuple[str, str | None]] = {}
        self._at = cache(self._for_release)
        self._other_converters_faults = rules.data.pytorch.own_faults

    def wording(self, ruling: Ruling, symbol: str) -> tuple[str, str | None]:
        """The reason and the fix, which thousands of sites may share."""
        key = (symbol, ruling.rule.id, ruling.rule.verdict, *ruling[1:])
        if key not in self._wordings:
            self._wordings[key] = ruling.text(ruling.rule.reason, symbol), ruling.fix(symbol)
        return self._wordings[key]

    def alternatives(self) -> list["Judge"]:
        """The same release on a GPU of the other wave size, and the same GPU on the newest release."""
        rules = self.rules
        typical = map(rules.target, rules.data.typical_targets)
        others = [Judge(rules, t, self.release) for t in typical if t.wave_size != self.target.wave_size]
        return others + [self._at(release) for release in rules.releases[-1:] if release != self.release]

    def _rule_on(self, subject: Subject) -> Ruling:
        if subject.kind == "hazard":
            rule = self.rules.rules[subject.rule]
            too_small = 0 < subject.size <= self.target.shared_kib * 1024
            library = self.rules.libraries.by_name.get(rule.library or "")
            return Ruling(rule if self.holds(rule) and not too_small else SAME, None, library)
        return self._name(subject) if subject.kind == "name" else self._header(subject)

    def _cured_in(self, subject: Subject) -> str | None:
        """The first later release in which the subject is not manual."""
        later = [self._at(release) for release in self.rules.releases if self._before(release)]
        cured = [judge.release for judge in later if judge.rule_on(subject).rule.verdict != "manual"]
        return cured[0] if self.rules.releases[-1] in cured else None

    def _for_release(self, release: str) -> "Judge":
        return Judge(self.rules, self.target, release)

    def _before(self, release: str | None) -> bool:
        return release is not None and release_key(self.release) < release_key(release)

    def holds(self, rule: Rule) -> bool:
        if rule.id in self._other_converters_faults:
            return False
        on_target = all(getattr(self.target, field) in values for field, values in rule.when.items())
        is_cured = rule.cured_in is not None and not self._before(rule.cured_in)
        return on_target and not self._before(rule.since) and not is_cured

    def _first(self, rules: Iterable[Rule]) -> Rule | None:
        return next(filter(self.holds, rules), None)

    def _by_id(
        self, rule: str, hip: str | None, library: KnownLibrary | None, twin: str = "", since: str = ""
    ) -> Ruling:
        return Ruling(self.rules.rules[rule], hip, library, twin or None, since)

    def _name(self, subject: Subject) -> Ruling:
        name, rules = subject.symbol, self.rules
        row, listed = rules.row(name), rules.names.get(name)
        library = rules.libraries.by_name.get(listed.library) if listed else rules.libraries.of_name(name)
        hip = row.hip if row and row.hip != name and not self._before(row.since) else None
        candidates = rules.for_name(name)
        matching = [rule for rule in candidates if _used_as(rule, subject)]
        if subject.declared and hip:
            return self._by_id("own-declaration", hip, library)
        if rule := self._first(matching):
            if rule.rewrite and re.search(rule.rewrite[0], subject.written or name):
                hip = re.sub(*rule.rewrite, subject.written or name)
            elif rule.rewrite and rule.verdict == "auto":
                rule = SAME  # reached through `using`, so that there is nothing to rewrite here
            return Ruling(rule, hip or None, rules.libraries.by_name.get(rule.library or "", library))
        if library and library.missing:
            return self._by_id("missing-library", hip, library, row.twin if row else "")
        if candidates and not hip:
            return Ruling(SAME, None, library)
        return self._from_table(subject, row, library) if row else self._from_library(subject, library)

    def _from_table(self, subject: Subject, row: Name, library: KnownLibrary | None) -> Ruling:
        if subject.kind == "name" and not (row.hip and row.hip != row.name):
            everyday = not self.rules.patterns["distinctive"].match(row.name)
            if everyday and not (subject.called and subject.on_device):
                return Ruling(SAME)
        if (row.hip or row.twin) and self._before(row.since):
            return self._by_id("later-release", None, library, row.hip or row.twin, row.since)
        if row.hip == row.name:
            return Ruling(SAME, None, library)
        if row.hip:
            return self._by_id("hipify-experimental" if row.experimental else "hipify", row.hip, library)
        return self._by_id("not-rewritten" if row.twin else "unsupported", None, library, row.twin)

    def _from_library(self, subject: Subject, library: KnownLibrary | None) -> Ruling:
        name = subject.symbol
        if library and library.same_names:
            if self._before(library.since):
                return self._by_id("later-release", None, library, since=library.since or "")
            return Ruling(SAME, None, library)
        # Projects borrow the prefixes of the big libraries, so a name that their tables lack is in doubt,
        # unless it is a function or constant that nothing else that the file sees can have declared.
        borrowed = library is None or ("::" not in name and library.name in self.rules.tabled_libraries)
        if borrowed and not (subject.closed and subject.called != name.isupper()):
            return self._by_id("unknown-name", None, None)
        return self._by_id("unconverted-name", None, library)

    def _header(self, subject: Subject) -> Ruling:
        path, rules = subject.symbol, self.rules
        row, library = rules.row(path, is_header=True), rules.libraries.of_header(path)
        hip = rules.rewritten_include(path)
        if subject.kind == "own-header" or not (library or row or rules.for_header(path)):
            return Ruling(SAME) if hip is None else self._by_id("mangled-header", hip, None)
        if rule := self._first(rules.for_header(path)):
            return Ruling(rule, hip or None, rules.libraries.by_name.get(rule.library or "", library))
        if library and library.missing:
            return self._by_id("missing-library", hip, library)
        if row and row.hip:
            return self._from_table(subject, row, library)
        if library and library.same_headers:
            return self._from_library(subject, library)
        return self._by_id("unconverted-header" if hip is None else "mangled-header", hip, library)


def _used_as(rule: Rule, subject: Subject) -> bool:
    return rule.only is None or (subject.called and (rule.only == "call" or subject.on_device))


class PyTorchJudge(Judge):
    """HIPIFY's ruling says what HIP has; PyTorch's table says what gets renamed."""

    def __init__(
        self,
        rules: RuleSet,
        target: Target,
        release: str,
        quoted: frozenset[str] = frozenset(),
        unconverted: str | None = None,
    ) -> None:
        """`quoted` holds the headers that would be converted if they stood in angle brackets.

        `unconverted` is the rule that says why the converter never opens the file, if it does not.
        """
        super().__init__(rules, target, release)
        self._behaviour, self._quoted, self._unconverted = rules.data.pytorch, quoted, unconverted
        self._other_converters_faults = self._behaviour.hipify_faults

    def _for_release(self, release: str) -> Judge:
        return PyTorchJudge(self.rules, self.target, release, self._quoted, self._unconverted)

    def _rule_on(self, subject: Subject) -> Ruling:
        ruling = self._converted(subject)
        if self._unconverted is None:
            return ruling
        if (ruling.rule.valid_hip or ruling.rule.mangles_include) and ruling.library is None:
            return Ruling(SAME)  # clang takes the chevrons, and the include stays whole
        if ruling.hip and ruling.rule.verdict != "manual":
            return self._as(self._unconverted, ruling)
        return ruling._replace(hip=None, twin=ruling.twin or ruling.hip)

    def _converted(self, subject: Subject) -> Ruling:
        ruling = super()._rule_on(subject)
        if subject.kind == "hazard":
            return self._as(ruling.rule.under_pytorch, ruling) if ruling.rule.under_pytorch else ruling
        return self._on_name(subject, ruling) if subject.kind == "name" else self._on_header(subject, ruling)

    def _as(self, rule: str, ruling: Ruling, hip: str | None = None) -> Ruling:
        return ruling._replace(rule=self.rules.rules[rule], hip=hip, twin=ruling.hip or ruling.twin)

    def _is_cured_by_renaming(self, rule: Rule) -> bool:
        return rule.verdict == "auto" or rule.id in self._behaviour.cured_by_renaming

    def _on_name(self, subject: Subject, ruling: Ruling) -> Ruling:
        rule, hip = ruling.rule, self.rules.pytorch.rewritten(subject.written or subject.symbol)
        is_torchs = ruling.library is not None and ruling.library.name == self._behaviour.library
        if is_torchs or rule.verdict == "same" or (subject.declared and not hip):
            return Ruling(SAME, None, ruling.library)
        if hip and self._is_cured_by_renaming(rule):
            doubtful = ruling.hip not in (None, hip) and hip not in self.rules.hip_names
            return self._as("pytorch-doubtful" if doubtful else "pytorch", ruling, hip)
        return self._unrenamed(ruling, hip)

    def _on_header(self, subject: Subject, ruling: Ruling) -> Ruling:
        path, rule = subject.symbol, ruling.rule
        hip = self.rules.pytorch.rewritten_include(path, path not in self._quoted)
        if subject.kind == "own-header":
            return self._as("pytorch-mangled-header", ruling, hip) if hip else Ruling(SAME)
        if hip and not self.rules.pytorch.is_meant_for(path):
            return self._as("pytorch-mangled-header", ruling, hip)
        if hip and (self._is_cured_by_renaming(rule) or rule.verdict == "same" or rule.mangles_include):
            return self._as("pytorch", ruling, hip)
        if rule.mangles_include and ruling.library is None:
            return Ruling(SAME)
        return self._unrenamed(ruling, hip)

    def _unrenamed(self, ruling: Ruling, hip: str | None) -> Ruling:
        if rule := "pytorch-unmapped" if ruling.rule.verdict == "auto" else ruling.rule.under_pytorch:
            return self._as(rule, ruling)
        # The verdict stands, because it is about what HIP lacks. Only the converter's part in it differs.
        converter = "PyTorch" if hip is None else ruling.converter
        return ruling._replace(hip=hip, twin=ruling.twin or ruling.hip, converter=converter)
