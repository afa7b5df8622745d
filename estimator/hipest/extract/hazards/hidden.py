"""NVIDIA names that HIPIFY cannot see: pasted together, or inside strings."""

import re
from collections.abc import Iterator

from hipest.extract.code import Code
from hipest.extract.literals import content
from hipest.facts import Finding
from hipest.rules.ruleset import RuleSet


def pasted_names(code: Code) -> Iterator[Finding]:
    for at in code.where("##"):
        stem = code.text[at - 1]
        body = code.body_at(at)
        is_parameter = body is not None and stem in code.text[body.head + 1 : body.open]
        if code.text[at - 2] != "##" and not is_parameter and _starts_renamed_names(code.rules, stem):
            yield Finding("pasted-name", f"{stem}##", code.place(at - 1))


def _starts_renamed_names(rules: RuleSet, stem: str) -> bool:
    if rules.is_renamed(stem) or not (rules.libraries.of_name(stem) or stem.startswith(("CU", "__nv"))):
        return False
    return any(
        name.startswith(stem) and rules.is_renamed(name) and row.library for name, row in rules.names.items()
    )


def names_in_strings(code: Code) -> Iterator[Finding]:
    if not code.strings:
        return
    everything = "\n".join(code.text[at] for at in code.strings)
    for rule in code.rules.data.rule:
        for pattern in (re.compile(pattern) for pattern in rule.strings):
            # Anchors are for one literal's content, so the look at the whole file goes without them.
            if not re.search(pattern.pattern.strip("^$"), everything):
                continue
            for at in code.strings:
                if match := pattern.search(content(code.text[at])):
                    yield Finding(rule.id, match[match.lastindex or 0], code.place(at))
