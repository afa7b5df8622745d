"""Counts the lines of GPU code in languages that the scan does not size."""

import re
from collections.abc import Iterable

from hipest.extract import fortran
from hipest.model.facts import Facts
from hipest.rules.ruleset import RuleSet

KIND = "languages-"
"""How a worker's kind of file starts. The keys of the languages to look for follow, joined by `+`."""
_WINDOW = 1000
"""A longer line is searched in overlapping parts, since the patterns would be slow on the whole."""


def marked_lines(text: str, keys: Iterable[str], rules: RuleSet) -> dict[str, set[int]]:
    """For each of the languages, the lines that have its marks, if any do. They count from 0."""
    marks = {key: re.compile(rules.data.languages[key].marks).match for key in keys}
    lines = list(enumerate(map(_windows, text.split("\n"))))
    found = {key: {n for n, parts in lines if any(map(match, parts))} for key, match in marks.items()}
    return {key: numbers for key, numbers in found.items() if numbers}


def _windows(line: str) -> list[str]:
    return [line[start : start + _WINDOW] for start in range(0, len(line), _WINDOW * 4 // 5)]


def directives_in_c(text: str, rules: RuleSet) -> dict[str, int]:
    """Pragmas, those of a Fortran file that is named like a header, and the kernels of PTX in a string."""
    lines = re.findall(r"\n([ \t]*#[ \t]*pragma.*)", "\n" + text) if "pragma" in text else []
    words = ("_Pragma", "!$acc", "!$ACC", ".entry ") if "$" in text else ("_Pragma", ".entry ")
    for word in (word for word in words if word in text):
        lines += [line for line in text.split("\n") if word in line and not line.lstrip().startswith("//")]
    keys = (key for key, each in rules.data.languages.items() if each.in_c)
    return _counts(marked_lines("\n".join(lines), keys, rules)) if lines else {}


def _counts(marked: dict[str, set[int]]) -> dict[str, int]:
    return {key: len(numbers) for key, numbers in marked.items()}


def read_other_language(text: str, kind: str, rules: RuleSet) -> Facts:
    keys, known = kind.removeprefix(KIND).split("+"), rules.data.languages
    found = marked_lines(text, keys, rules)
    return Facts(
        lines=len(text.splitlines()),
        languages=_counts(found),
        extents={key: fortran.measure(text, known[key], found[key]) for key in found if known[key].spans},
        fortran_includes=tuple(fortran.INCLUDE.findall(text)) if any(known[k].spans for k in keys) else (),
    )
