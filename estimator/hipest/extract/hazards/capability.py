"""Run-time tests of the compute capability, which AMD GPUs answer with numbers of their own."""

from collections.abc import Iterator

from hipest.expression import integer
from hipest.extract.code import Code
from hipest.facts import Finding

_COMPARISONS = frozenset(["<", "<=", ">", ">=", "==", "!="])
_OPERAND_ENDS = _COMPARISONS | {",", "&&", "||", "?", ":"}


def capability_tests(code: Code) -> Iterator[Finding]:
    pending = list(_reads(code))
    seen = set(pending)
    tests: dict[int, Finding] = {}
    while pending:
        at = pending.pop()
        if (sign := _comparison(code, at)) is not None:
            statement = code.source.line(code.start[sign])
            found = Finding(_rule(code, sign), "compute capability", code.place(at))
            if statement not in tests or found.rule == "capability-test":
                tests[statement] = found
        elif (name := code.assigned_name(at)) is not None:
            later = set(_later_uses(code, name, at)) - seen
            seen |= later
            pending += later
    yield from (tests[line] for line in sorted(tests))


def _reads(code: Code) -> Iterator[int]:
    """Tokens that hold the major version."""
    text = code.text
    is_properties = code.rules.patterns["device_properties"].fullmatch
    for at in code.occurrences("capability_fields"):
        if text[at - 1] in (".", "->"):
            owner = (
                code.partner[at - 2] - 1 if text[at - 2] in ("]", ")") and at - 2 in code.partner else at - 2
            )
            variable = code.variable(owner) if text[owner].isidentifier() else None
            evidence = (*variable.type, *code.words(variable.value)) if variable else (text[owner],)
            if any(map(is_properties, evidence)):
                yield at
    for at in code.where_any(
        code.rules.words["capability_attributes"] | code.rules.words["capability_calls"]
    ):
        first = at + 2 if text[at + 1] == "(" else code.expression_start(at)
        if text[first] == "&":
            yield from _later_uses(code, first + 1, at + 3)


def _later_uses(code: Code, name: int, after: int) -> list[int]:
    body = code.body_at(name)
    uses = code.within(code.text[name], after + 1, body.close) if body else []
    return [at for at in uses if code.text[at - 1] not in (".", "->", "&")]


def _comparison(code: Code, at: int) -> int | None:
    """The comparison that the value at `at` is an operand of, seen through plain parentheses."""
    text = code.text
    while True:
        first, end = code.expression_start(at, _OPERAND_ENDS), code.expression_end(at, _OPERAND_ENDS)
        if text[end] in _COMPARISONS:
            return end
        if text[first - 1] in _COMPARISONS:
            return first - 1
        if text[first - 1] != "(" or (text[first - 2].isidentifier() and text[first - 2] != "switch"):
            return None
        if text[first - 2] == "switch":
            return first - 2
        at = first - 1


def _rule(code: Code, sign: int) -> str:
    """A floor that every AMD GPU clears does no harm; a test for a newer feature does."""
    literals = [word for word in (code.text[sign + 1], code.text[sign - 1]) if integer(word) is not None]
    if not literals:
        return "capability-test" if code.text[sign] == "switch" else "capability-floor"
    number, is_hex = integer(literals[0]) or 0, "x" in literals[0].lower()
    # The number may hold the minor version too: 0x70, 70 and 700 all mean major 7.
    if number >= 10 and not code.text[sign - 1].lower().endswith("major"):
        number //= 16 if is_hex else 10 if number < 200 else 100
    is_feature = number >= code.rules.data.syntax.sizes["feature_capability"]
    return "capability-test" if is_feature else "capability-floor"
