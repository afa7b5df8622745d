"""Advisories about build files, containers, Python that assumes NVIDIA, and run-time traps."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping

from hipest.model import Advisory
from hipest.model.notes import Mark, Notes
from hipest.rules.ecosystem import Advice, Ecosystem
from hipest.rules.ruleset import RuleSet, release_key
from hipest.rules.schema import Target
from hipest.util.words import fill, some

_MOST_SHOWN = 5
_FIRST_LIST = (7, 0)
"""The oldest support list on record, which stands for the earlier ones too."""


def listed(words: Iterable[str]) -> str:
    return some(words, _MOST_SHOWN)


def elsewhere(files: int) -> str:
    return f" The same holds for {files - 1} other file{'s' if files > 2 else ''}." if files > 1 else ""


def prominence(path: str, known: Ecosystem) -> tuple[bool, int, str]:
    """Sorts the project's main files first."""
    return bool(known.pattern("secondary").search(path)), path.count("/"), path


def main_file(paths: Iterable[str], known: Ecosystem) -> str:
    """The file in which to show something that concerns the whole project."""
    return min(paths, key=lambda path: prominence(path, known))


def advisory(
    advice: Advice, file: str, line: int, values: Mapping[str, str], *, needs_edit: bool, more: str = ""
) -> Advisory:
    return Advisory(
        rule=advice.id,
        file=file,
        line=line,
        message=fill(advice.message, values) + more,
        fix=fill(advice.fix, values),
        title=advice.title,
        source=advice.source,
        needs_edit=needs_edit,
    )


def for_build(
    advice: Advice, path: str, file: Notes, line: int, values: Mapping[str, str], known: Ecosystem
) -> Advisory:
    done = advice.needs_edit and file.rocm_branch
    return advisory(
        advice,
        path,
        line,
        values,
        needs_edit=advice.needs_edit and not done,
        more=f" {known.rocm_branch_note}" if done else "",
    )


def _by_rule(file: Notes) -> dict[str, list[Mark]]:
    marks = defaultdict(list)
    for mark in sorted(file.marks, key=lambda mark: (mark.line, mark.text)):
        marks[mark.rule].append(mark)
    return marks


def by_line(file: Notes, rules: Container[str]) -> dict[tuple[str, int], list[Mark]]:
    marks = defaultdict(list)
    for mark in (mark for mark in file.marks if mark.rule in rules):
        marks[mark.rule, mark.line].append(mark)
    return marks


def build_advisories(notes: Mapping[str, Notes], known: Ecosystem, target: Target) -> Iterator[Advisory]:
    causes = {advice.id for advice in known.family("build")}
    for path, file in notes.items():
        for rule, marks in _by_rule(file).items():
            if rule in causes:
                kind = known.kind_of(path) or ""
                advice = known.advice_for(rule, "shell" if kind == "notebook" else kind)
                left = [mark for mark in marks if mark.reaches_amd]
                values = {"found": listed(mark.text for mark in left or marks), "target": target.name}
                if left:
                    yield advisory(advice, path, left[0].line, values, needs_edit=advice.needs_edit)
                else:
                    yield for_build(advice, path, file, marks[0].line, values, known)


def trap_advisories(
    notes: Mapping[str, Notes], gpu_uses: Mapping[str, int], rules: RuleSet, target: Target, release: str
) -> Iterator[Advisory]:
    """`gpu_uses` has a line for each file that shows that the project runs on a GPU at all."""
    known, since = rules.ecosystem, target.supported_since
    is_new = since is not None and release_key(since) > max(release_key(release), _FIRST_LIST)
    derived = {
        "listed": "never" if since is None else "later" if is_new else "yes",
        "has_override": target.hsa_override is not None,
    }
    values = {"target": target.name, "override": target.hsa_override or "", "since": since or ""}
    marks = {path: _by_rule(file) for path, file in notes.items() if file.marks}
    for trap in known.trap:
        if not all(derived.get(key, getattr(target, key, None)) in on for key, on in trap.when.items()):
            continue
        if not trap.names and gpu_uses:
            path = main_file(gpu_uses, known)
            yield advisory(trap, path, gpu_uses[path], values, needs_edit=False)
        elif uses := {path: found[trap.id] for path, found in marks.items() if trap.id in found}:
            path = main_file(uses, known)
            found = {"found": listed(mark.text for mark in uses[path])}
            line, more = uses[path][0].line, elsewhere(len(uses))
            yield advisory(trap, path, line, values | found, needs_edit=False, more=more)


def python_advisories(notes: Mapping[str, Notes], known: Ecosystem, target: Target) -> Iterator[Advisory]:
    """Each line has its own advisory, because each is a decision of its own."""
    entries = {advice.id: advice for advice in known.family("python") if advice.holds_on(target)}
    for path, file in notes.items():
        # A build script's first look at CUDA's version has an advisory already.
        shown = min((mark.line for mark in file.marks if mark.rule == "cuda-toolchain"), default=0)
        for (rule, line), marks in by_line(file, entries).items():
            if line == shown:
                continue
            advice, values = entries[rule], {"found": listed(m.text for m in marks), "target": target.name}
            if advice.fails_silently:
                yield for_build(advice, path, file, line, values, known)
                continue
            caught = advice.needs_edit and all(mark.caught for mark in marks)
            more = f" {known.caught_note}" if caught else ""
            yield advisory(advice, path, line, values, needs_edit=advice.needs_edit and not caught, more=more)
