"""Advisories about build files, containers and run-time traps."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from hipest.ecosystem.knowledge import Advice, knowledge
from hipest.ecosystem.notes import Mark, Notes
from hipest.model import Advisory
from hipest.rules.ruleset import RuleSet, release_key
from hipest.rules.schema import Target

_MOST_SHOWN = 5
HAS_ROCM_BRANCH = " The file has a ROCm branch already, so no edit is counted."


def listed(words: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(words))
    more = len(distinct) - _MOST_SHOWN
    return ", ".join(distinct[:_MOST_SHOWN]) + (f" and {more} more" if more > 0 else "")


def elsewhere(files: int) -> str:
    return f" The same holds for {files - 1} other file{'s' * (files > 2)}." if files > 1 else ""


def prominence(path: str) -> tuple[bool, int, str]:
    """Sorts the project's main files first."""
    return bool(knowledge().pattern("secondary").search(path)), path.count("/"), path


def main_file(paths: Iterable[str]) -> str:
    """The file in which to show something that concerns the whole project."""
    return min(paths, key=prominence)


def advisory(
    advice: Advice, file: str, line: int, values: Mapping[str, str], *, needs_edit: bool, more: str = ""
) -> Advisory:
    def filled(text: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda field: values.get(field[1], field[0]), text)

    return Advisory(
        rule=advice.id,
        file=file,
        line=line,
        message=filled(advice.message) + more,
        fix=filled(advice.fix),
        title=advice.title,
        source=advice.source,
        needs_edit=needs_edit,
    )


def for_build(advice: Advice, path: str, file: Notes, line: int, values: Mapping[str, str]) -> Advisory:
    done = advice.needs_edit and file.rocm_branch
    return advisory(
        advice, path, line, values, needs_edit=advice.needs_edit and not done, more=HAS_ROCM_BRANCH * done
    )


def _by_rule(file: Notes) -> dict[str, list[Mark]]:
    marks = defaultdict(list)
    for mark in sorted(file.marks, key=lambda mark: (mark.line, mark.text)):
        marks[mark.rule].append(mark)
    return marks


def build_advisories(notes: Mapping[str, Notes], target: Target) -> Iterator[Advisory]:
    known = knowledge()
    causes = {advice.id for advice in known.advice}
    for path, file in notes.items():
        for rule, marks in _by_rule(file).items():
            if rule in causes:
                kind = known.kind_of(path) or ""
                advice = known.advice_for(rule, "shell" if kind == "notebook" else kind)
                values = {"found": listed(mark.text for mark in marks), "target": target.name}
                yield for_build(advice, path, file, marks[0].line, values)


def trap_advisories(
    notes: Mapping[str, Notes], gpu_uses: Mapping[str, int], rules: RuleSet, target: Target
) -> Iterator[Advisory]:
    """`gpu_uses` has a line for each file that shows that the project runs on a GPU at all."""
    since = target.supported_since
    is_new = since is not None and release_key(since) > release_key(rules.data.hipify.release)
    derived = {
        "listed": "never" if since is None else "later" if is_new else "yes",
        "has_override": target.hsa_override is not None,
    }
    values = {"target": target.name, "override": target.hsa_override or "", "since": since or ""}
    marks = {path: _by_rule(file) for path, file in notes.items() if file.marks}
    for trap in knowledge().trap:
        if not all(derived.get(key, getattr(target, key, None)) in on for key, on in trap.when.items()):
            continue
        if not trap.names and gpu_uses:
            path = main_file(gpu_uses)
            yield advisory(trap, path, gpu_uses[path], values, needs_edit=False)
        elif uses := {path: found[trap.id] for path, found in marks.items() if trap.id in found}:
            path = main_file(uses)
            found = {"found": listed(mark.text for mark in uses[path])}
            line, more = uses[path][0].line, elsewhere(len(uses))
            yield advisory(trap, path, line, values | found, needs_edit=False, more=more)
