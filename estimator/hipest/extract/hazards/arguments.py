"""Rules about one argument of a call: names that HIP has, but not for what is passed."""

import re
from collections.abc import Iterator

from hipest.extract.code import SPECIFIERS, Code
from hipest.facts import Finding
from hipest.rules.schema import Argument


def argument_rules(code: Code) -> Iterator[Finding]:
    for rule in code.rules.data.rule:
        if rule.argument is None:
            continue
        for at in code.where_any(rule.names):
            body, arguments = code.body_at(at), code.arguments(at)
            if code.text[at - 1] in (".", "->") or (body and body.name_at == at):
                continue
            if rule.argument.index < len(arguments) and _holds(
                code, rule.argument, arguments[rule.argument.index]
            ):
                yield code.finding(rule.id, at)


def _holds(code: Code, test: Argument, argument: range) -> bool:
    if test.text and not re.fullmatch(test.text, "".join(code.words(argument))):
        return False
    shown = _type_shown(code, argument) if test.type or test.unless_type else ""
    if test.type and not re.fullmatch(test.type, shown):
        return False
    return not (test.unless_type and re.fullmatch(test.unless_type, shown))


def _type_shown(code: Code, argument: range) -> str:
    """The type of a cast or of the first variable, without pointers or qualifiers; empty if none shows."""
    text = code.text
    for at in argument:
        declared: tuple[str, ...] = ()
        if text[at].endswith("_cast"):
            declared = code.words(range(at + 2, code.after_template(at + 1) - 1))
        elif text[at] == "(" and code.skip(at) < argument.stop and _is_cast(code, at):
            declared = code.words(range(at + 1, code.partner[at]))
        elif text[at].isidentifier():
            selects = {".", "->"} & set(code.words(range(at, code.expression_end(at, frozenset("[+,")))))
            variable = None if selects or text[at + 1] == "(" else code.variable(at)
            declared = variable.type if variable else ()
        else:
            continue
        return " ".join(
            w for w in declared if w.isidentifier() and w not in SPECIFIERS and not w.endswith("__")
        )
    return ""


def _is_cast(code: Code, opening: int) -> bool:
    inside = code.words(range(opening + 1, code.partner.get(opening, opening)))
    plain = all(word.isidentifier() or word in ("*", "::") for word in inside)
    after = code.text[code.skip(opening)]
    return bool(inside) and plain and (inside[-1] == "*" or after == "(" or after[0].isalnum())
