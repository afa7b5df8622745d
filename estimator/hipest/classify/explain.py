"""What the rules say about one name, header, library, package or rule id."""

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hipest.classify.judge import Judge, Ruling
from hipest.errors import HipestError
from hipest.model.place import Subject
from hipest.rules.ecosystem import Advice, Ecosystem, Package, package_rule
from hipest.rules.examples import Case, cases
from hipest.rules.schema import KnownLibrary, Replacement, Rule
from hipest.util.words import some

Lines = Iterator[tuple[str, str | None] | Case]
_MOST_NAMES = 12


class Line(NamedTuple):
    label: str
    text: str
    is_code: bool = False


def explanation(name: str, judge: Judge) -> list[Line]:
    rules, known = judge.rules, judge.rules.ecosystem
    libraries = {key.lower(): library for key, library in rules.libraries.by_name.items()}
    is_header = re.search(r"/|\.\w+$", name[1:]) is not None
    subject = Subject("header" if is_header else "name", name, called=True, on_device=True)
    ruling = judge.rule_on(subject)
    if name in rules.rules:
        lines = _rule(rules.rules[name], judge)
    elif name.lower() in libraries and name not in rules.names:
        lines = _library(libraries[name.lower()])
    elif entries := [advice for advice in (*known.advice, *known.trap) if advice.id == name]:
        lines = _advice(entries)
    elif not rules.is_known(name) and (package := known.package_named(name)):
        lines = _package(package, known)
    elif rules.is_known(name) or ruling.library or ruling.hip or _conditional(name, judge):
        lines = _subject(subject, ruling, judge)
    elif ptx := _ptx_rule(name, judge):
        lines = _ptx(name, ptx)
    else:
        others = [a.id for a in (*known.advice, *known.trap)] + [p.name.lower() for p in known.package]
        candidates = {*rules.names, *rules.rules, *rules.headers, *rules.rule_names(), *others}
        close = " or ".join(difflib.get_close_matches(name, candidates, n=3))
        raise HipestError(f"no rule or table knows {name}" + (f"; did you mean {close}?" if close else ""))
    return list(_written(lines))


def _written(lines: Lines) -> Iterator[Line]:
    for line in lines:
        if isinstance(line, Case):
            conditions = f"({line.conditions})\n" if line.conditions else ""
            yield Line(line.role.title(), conditions + line.listing, is_code=True)
        elif line[1]:
            yield Line(line[0], line[1])


def _examples(rule: Rule, replacement: Replacement | None = None) -> Iterable[Case]:
    return (case for case in cases(rule) if case.replacement is replacement)


def _ptx_rule(name: str, judge: Judge) -> Rule | None:
    """The rule for an instruction or special register, which may be cut short: `ex2.approx`."""
    rules = judge.rules
    if name.lower().endswith(rules.c_extensions):
        return None
    for_ptx = {rule.ptx: rule for rule in rules.data.rule}
    if rules.patterns["ptx_matrix"].search(f"{name}."):
        return for_ptx["matrix"]
    rule = for_ptx["other"]
    return rule if _ptx_replacements(name, rule) or rules.patterns["ptx"].search(f"{name};") else None


def _ptx_replacements(name: str, rule: Rule) -> list[Replacement]:
    if exact := rule.replacement_for(name) or rule.replacement_for(f"%{name.lstrip('%')}"):
        return [exact]
    starts = (f"{name}.", f"{name}*", f"{name.replace('.', '*.')}*")
    return [each for each in rule.replacement if any(known.startswith(starts) for known in each.names)]


def _ptx(name: str, rule: Rule) -> Lines:
    replacements = _ptx_replacements(name, rule)
    yield "PTX", name
    yield "Verdict", _verdict(rule)
    yield "Reason", rule.reason
    yield "Rule", rule.id
    for replacement in replacements:
        yield "For", ", ".join(replacement.names)
        yield "Fix", replacement.text()
        yield from _examples(rule, replacement)
    if not replacements:
        yield "Fix", rule.fix
        yield from _examples(rule)


def _conditional(name: str, judge: Judge) -> list[Rule]:
    """The rules that hold for some uses of the name only."""
    return [
        rule
        for rule in judge.rules.data.rule
        if ((rule.argument or rule.usage) and name in rule.names)
        or name in rule.about
        or any(name in judge.rules.words.get(key, ()) for key in rule.about)
    ]


def _verdict(rule: Rule) -> str:
    if rule.verdict == "same":
        return "no work"
    effect = {"build": ", breaks the build", "results": ", gives wrong results", None: ""}[rule.breaks]
    return rule.verdict + effect


def _subject(subject: Subject, ruling: Ruling, judge: Judge) -> Lines:
    name, rules = subject.symbol, judge.rules
    row = rules.names.get(name)
    row = row if row and row.since else rules.later.get(name)
    depends = [rule for rule in _conditional(name, judge) if judge.holds(rule)]
    settled = not ruling.rule.in_doubt and not (depends and ruling.rule.verdict == "same")
    yield "Name", name
    verdict = _verdict(ruling.rule) if settled else "depends on its use"
    yield "Verdict", f"{verdict} ({judge.target.name}, ROCm {judge.release})"
    yield "Library", ruling.library.name if ruling.library else None
    yield "HIP", ruling.hip or ruling.twin or (name if row and row.hip == name else None)
    yield "Since", f"ROCm {row.since}" if row and row.since else None
    if settled:
        yield "Reason", ruling.text(ruling.rule.reason, name)
        yield "Fix", ruling.fix(name)
        cure = judge.cured_in(subject) if ruling.rule.verdict == "manual" else None
        yield "Cured in", cure and f"ROCm {cure}"
        yield "Rule", ruling.rule.id if ruling.rule.verdict != "same" else None
        yield "Source", ruling.rule.source
        yield "Rests on", ruling.rule.rests_on
        replacement = ruling.rule.replacement_for(name)
        if replacement or ruling.rule in (*rules.for_name(name), *rules.for_header(name)):
            yield from _examples(ruling.rule, replacement)  # a catch-all rule's are about other names
    for rule in depends:
        yield "But", f"{rule.title} ({rule.id}) is {_verdict(rule)}. {Ruling(rule).fix(name)}"
        yield from (case for case in _examples(rule, rule.replacement_for(name)) if case.role != "good")


def _rule(rule: Rule, judge: Judge) -> Lines:
    matches = [*rule.names, *rule.patterns, *rule.headers, *rule.definitions]
    yield "Rule", f"{rule.id}: {rule.title}"
    exception = "" if judge.holds(rule) else f" (not for {judge.target.name} on ROCm {judge.release})"
    yield "Verdict", _verdict(rule) + exception
    yield "Reason", rule.general(rule.reason)
    yield "Fix", rule.general(rule.fix)
    yield "Matches", some(matches, _MOST_NAMES)
    yield "Holds", rule.conditions()
    yield "Source", rule.source
    yield "Rests on", rule.rests_on
    yield from _examples(rule)
    for replacement in rule.replacement:
        yield "For", f"{', '.join(replacement.names)}: {rule.general(replacement.text())}"


def _library(library: KnownLibrary) -> Lines:
    yield "Library", library.name
    cost = ": no HIP equivalent, so it costs the library rate" if library.missing else ""
    yield "Verdict", library.relation + cost
    yield "HIP", library.counterpart or "none"
    yield "Since", library.since and f"ROCm {library.since}"
    yield "Note", library.note
    yield "Fix", library.fix
    yield "Source", library.source


def _advice(entries: list[Advice]) -> Lines:
    """Entries that share an id are one cause, in different files or on different targets."""
    yield "Rule", f"{entries[0].id}: {entries[0].title}"
    yield "Verdict", "an edit to the build or setup" if entries[0].needs_edit else "advice"
    for advice in entries:
        yield "Files", ", ".join(advice.kinds)
        yield "Holds", advice.conditions()
        yield "Reason", advice.general(advice.message)
        yield "Fix", advice.general(advice.fix)
        yield "Source", advice.source
        yield "Rests on", advice.rests_on
        yield from cases(advice)


def _package(package: Package, known: Ecosystem) -> Lines:
    cost = ": no ROCm equivalent, so it costs the library rate" if package.missing else ""
    yield "Package", package.name
    yield "Verdict", package.relation + cost
    yield "Matches", ", ".join(dict.fromkeys([*package.distributions, *package.cuda_only, *package.imports]))
    yield "Note", package.note
    yield "Fix", known.package_texts.fix(package)
    yield "Rule", package_rule(package.name)
    yield "Source", package.source
    yield from cases(package)
