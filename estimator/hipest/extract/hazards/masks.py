"""Lane masks and votes that are kept in 32 bits."""

from collections.abc import Iterator

from hipest.extract.code import Code
from hipest.facts import Finding, Tokens

_MOST_STEPS = 4
_NEARBY = 30


def lane_masks(code: Code) -> Iterator[Finding]:
    for at in code.occurrences("masked"):
        body = code.body_at(at)
        if (arguments := code.arguments(at)) and not (body and body.name_at == at):
            mask = _outline(code, arguments[0], _MOST_STEPS)
            yield Finding("narrow-mask", code.text[at], code.call_place(at), "mask", mask)


def _outline(code: Code, span: range, steps: int) -> Tokens:
    """The parts of an expression that decide its width, with each local variable replaced by its type."""
    text, outline = code.text, list[str]()
    at = span.start
    while at < span.stop:
        word, after = text[at], at + 1
        if word == "(" and text[at - 1] not in code.rules.words["votes"] and (cast := _cast(code, at)):
            outline += cast
            after = _operand_end(code, code.partner[at] + 1)
        elif word in (".", "->"):
            after += 1
        elif word == "[":
            after = code.skip(at)
        elif (opening := code.call_opening(at)) is not None and word.isidentifier():
            outline += (
                text[at + 2 : opening - 1] if word.endswith("_cast") else [code.return_type(word) or word]
            )
            after = code.partner[opening] + 1
        elif word.isidentifier():
            outline += _variable(code, at, steps)
        elif word == "?":
            outline.clear()  # the test does not decide the type
        else:
            outline.append(word)
        at = after
    return tuple(outline)


def _cast(code: Code, opening: int) -> Tokens:
    inside = code.words(range(opening + 1, code.partner.get(opening, opening)))
    is_type = code.rules.patterns["integer_type"].fullmatch
    return (
        inside
        if inside and is_type(inside[-1]) and all(w.isidentifier() or w == "::" for w in inside)
        else ()
    )


def _operand_end(code: Code, at: int) -> int:
    while code.text[at] in ("~", "-", "+"):
        at += 1
    return code.skip(at + 1) if code.text[at + 1] == "(" and code.text[at] != "(" else code.skip(at)


def _variable(code: Code, at: int, steps: int) -> Tokens:
    variable = code.variable(at)
    if variable is None or code.text[at + 1] in (".", "->", "::"):
        return (code.text[at],) if code.text[at + 1] != "::" else ()
    if "auto" in variable.type and variable.value and steps:
        return _outline(code, variable.value, steps - 1)
    if "const" in variable.type or "constexpr" in variable.type:
        return (*_type_words(variable.type), "=", *code.words(variable.value)[:1])[
            : None if variable.value else -1
        ]
    return _type_words(variable.type)


def _type_words(declared: Tokens) -> Tokens:
    names = [word for word in declared if word.isidentifier() and word not in ("const", "constexpr")]
    return ("long",) if "long" in names else tuple(names[-1:])


def truncated_votes(code: Code) -> Iterator[Finding]:
    text, words = code.text, code.rules.words
    followed: set[int] = set()
    for at in code.occurrences("votes"):
        body = code.body_at(at)
        if body is None or at < body.open or code.call_opening(at) is None:
            continue
        first = code.expression_start(at, frozenset("=,"))
        if text[first - 1] == "," or (text[first - 1] == "(" and text[first - 2] in words["masked"]):
            continue
        if _is_narrowed(code, at, first):
            yield code.finding("truncated-vote", at)
        elif (name := code.assigned_name(at)) is not None and name not in followed:
            followed.add(name)
            uses = (
                [] if _takes_upper_half(code, name, body.close) else code.within(text[name], at, body.close)
            )
            counters = filter(None, (_counter_around(code, use) for use in uses))
            yield from (code.finding("truncated-vote", counter) for counter in counters)


def _counter_around(code: Code, at: int) -> int | None:
    """The 32-bit counting call that the token at `at` is an argument of."""
    first = code.expression_start(at)
    while code.text[first - 1] == "(" and not code.text[first - 2].isidentifier():
        first = code.expression_start(first - 1)
    return first - 2 if code.text[first - 2] in code.rules.words["narrow_bit_calls"] else None


def _takes_upper_half(code: Code, name: int, stop: int) -> bool:
    return any(code.text[at + 1] == ">>" for at in code.within(code.text[name], name, stop))


def _is_narrowed(code: Code, at: int, first: int) -> bool:
    text = code.text
    if _counter_around(code, at) is not None:
        return True
    if {"==", "!=", "!", ">>", "?"} & set(text[max(first, at - _NEARBY) : at]) or text[code.skip(at + 1)] in (
        "==",
        "!=",
        ">>",
    ):
        return False
    declared: Tokens = ()
    if text[at - 1] == ")":
        declared = _cast(code, code.partner.get(at - 1, at))
    elif text[first - 1] == "(" and text[first - 2] == ">":
        declared = code.words(range(code.before_template(first - 2), first - 2))
    elif (name := code.assigned_name(at)) is not None and (variable := code.variable(name)):
        declared = variable.type
    elif text[first] == "return" and (body := code.body_at(at)):
        declared = code.words(range(max(body.head, body.name_at - 3), body.name_at))
    patterns = code.rules.patterns
    is_wide = "bool" in declared or any(map(patterns["wide_type"].fullmatch, declared))
    return not is_wide and any(map(patterns["narrow_type"].fullmatch, declared))
