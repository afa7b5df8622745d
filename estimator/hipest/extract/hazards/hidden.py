"""NVIDIA names that HIPIFY cannot see: pasted together, or inside strings."""

from collections.abc import Iterator

from hipest.extract.code import Code
from hipest.extract.literals import content
from hipest.facts import Finding
from hipest.rules.ruleset import RuleSet

_LONGEST_SYMBOL = 80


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
    for at in code.strings:
        text = content(code.text[at])
        for pattern, rule in code.rules.string_rules if code.rules.any_string.search(text) else ():
            if match := pattern.search(text):
                yield Finding(rule.id, match[match.lastindex or 0][:_LONGEST_SYMBOL], code.place(at))
