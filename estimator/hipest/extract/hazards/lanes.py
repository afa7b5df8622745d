"""Logic that counts on a warp having 32 lanes. The number alone is never evidence."""

from collections.abc import Iterator

from hipest.expression import integer
from hipest.extract.code import Code
from hipest.extract.scopes import Body
from hipest.facts import Finding, Tokens

_HELPER_TOKENS = 24
_MOST_STEPS = 3
_SCALING = frozenset(["*", "/", "%", "<<", ">>", "&"])


def lane_logic(code: Code) -> Iterator[Finding]:
    words, lanes = code.rules.words, code.rules.data.syntax.sizes["lanes"]
    calls = code.where_any(words["masked"] | words["votes"] | words["shuffles"] | words["other_warp_calls"])
    spanning = [at for at in calls if _spans_wavefront(code, at)]
    numbers = {code.body_number(at) for at in spanning} - {-1}
    local = {code.text[code.bodies[number].name_at] for number in numbers}
    named = local | code.like("warp_word")
    numbers |= {code.body_number(at) for at in code.where_any(named) if _calls_helper(code, at, local)} - {-1}
    if numbers:
        numbers |= {n for n, body in enumerate(code.bodies) if body.close - body.open <= _HELPER_TOKENS}
    for number in sorted(numbers):
        yield from _lane_arithmetic(code, code.bodies[number], lanes)
    for loop, bound, expected in dict.fromkeys(_shuffle_loops(code, spanning, lanes)):
        yield Finding("shuffle-loop", "for", code.place(loop), "lanes", bound, expected)
    for word in sorted(code.like("warp_constant")) if numbers else ():
        if word not in words["wave_size"] or code.variable(code.index[word][-1]):
            yield Finding(
                "warp-size-constant", word, code.place(code.index[word][-1]), "lanes", (word,), lanes
            )
    yield from _wave_size_tests(code, lanes)


def _spans_wavefront(code: Code, at: int) -> bool:
    """A shuffle with a width keeps to groups of that many lanes on any GPU, and a barrier moves no data."""
    name, words = code.text[at], code.rules.words
    if name not in words["shuffles"]:
        return code.text[at + 1] == "(" and name != "__syncwarp"
    arguments = code.arguments(at)
    has_width = len(arguments) > (3 if name in words["masked"] else 2)
    return bool(arguments) and (not has_width or code.text[arguments[-1].start] in words["wave_size"])


def _calls_helper(code: Code, at: int, local: set[str]) -> bool:
    """A call to a function of this file that uses the wavefront, or to one elsewhere whose name says so."""
    name = code.text[at]
    if code.call_opening(at) is None or (name.startswith("__") and name not in local):
        return False
    return name in local or not (
        name in code.defined or code.text[at - 1] in (".", "->") or name[0].isupper()
    )


def _lane_arithmetic(code: Code, body: Body, lanes: int) -> Iterator[Finding]:
    text = code.text
    for sign, expected in (("%", lanes), ("/", lanes), ("&", lanes - 1), (">>", lanes.bit_length() - 1)):
        for at in code.within(sign, body.open, body.close):
            right = code.words(range(at + 1, code.skip(at + 1)))
            if len(right) == 1 and (
                integer(right[0]) not in (None, expected) or _is_parameter(code, body, right[0])
            ):
                continue
            left = code.partner.get(at - 1, at - 1)
            left -= 2 * (text[left - 1] == "." and text[at - 1] != ")") + (text[left - 1] == "thread_rank")
            if text[at - 1] != "]" and _from_thread_index(code, range(left, at), _MOST_STEPS):
                symbol = f"thread index {sign} {expected}"
                yield Finding("lane-arithmetic", symbol, code.place(at), "lanes", right, expected)


def _is_parameter(code: Code, body: Body, name: str) -> bool:
    """Of the function or its template, so that a constant of the same name elsewhere says nothing."""
    return name.isidentifier() and any(
        code.text[at - 1].isidentifier() for at in code.within(name, body.head, body.open)
    )


def _from_thread_index(code: Code, span: range, steps: int, scaled: bool = False) -> bool:
    """Whether the thread index is a term of the sum. Unless `scaled`, a multiple or part of it is not one."""
    text, at = code.text, span.start
    while at < span.stop:
        word = text[at]
        after = at + 3 if text[at + 1] in (".", "(") else at + 1
        is_term = scaled or (
            not (text[at - 1] in _SCALING and at > span.start)
            and not (after < span.stop and text[after] in _SCALING)
        )
        if is_term and word in code.rules.words["thread_index"]:
            return True
        if (
            is_term
            and steps
            and word.isidentifier()
            and text[at - 1] != "."
            and text[at + 1] not in ("[", "(")
        ):
            variable = code.variable(at)
            if variable and variable.at < at and _from_thread_index(code, variable.value, steps - 1, scaled):
                return True
        at = code.skip(at) if word == "[" else at + 1  # data loaded by thread index is no thread index
    return False


def _shuffle_loops(code: Code, calls: list[int], lanes: int) -> Iterator[tuple[int, Tokens, int]]:
    """Loops over the shuffle distance, each with a bound and the value that means 32 lanes."""
    text = code.text
    for call in calls:
        body, arguments = code.body_at(call), code.arguments(call)
        if body is None or text[call] not in code.rules.words["shuffles"] or len(arguments) < 2:
            continue
        distance = code.words(
            arguments[min(2 if text[call] in code.rules.words["masked"] else 1, len(arguments) - 1)]
        )
        for loop in code.within("for", body.open, call):
            close = code.partner.get(loop + 1, 0)
            end = code.skip(close + 1) if text[close + 1] == "{" else code.expression_end(close + 1)
            parts = code.within(";", loop, close)
            signs = code.within("=", loop, parts[0]) if len(parts) == 2 else []
            if signs and call < end and text[signs[0] - 1] in distance:
                yield from _bounds(
                    code, loop, range(signs[0] + 1, parts[0]), range(parts[0] + 1, parts[1]), lanes
                )


def _bounds(
    code: Code, loop: int, first: range, test: range, lanes: int
) -> Iterator[tuple[int, Tokens, int]]:
    comparison, limit = code.words(test)[1:2], code.words(test)[2:]
    steps = lanes.bit_length() - 1
    shifted = "<<" in code.words(range(test.stop, code.partner[loop + 1] + 40))
    if comparison == ("<",):
        yield loop, limit, steps if limit == (str(steps),) and shifted else lanes
    elif comparison == ("<=",):
        yield loop, limit, lanes // 2
    else:
        yield loop, code.words(first), lanes // 2


def _wave_size_tests(code: Code, lanes: int) -> Iterator[Finding]:
    for at in code.occurrences("wave_size"):
        in_if = (
            code.text[code.expression_start(at)] != "?" and code.text[code.expression_start(at) - 2] != "if"
        )
        if code.text[at + 1] == "!=" or (code.text[at + 1] == "==" and in_if and code.text[at + 3] != "?"):
            yield Finding(
                "wave-size-test", code.text[at], code.place(at), "lanes", (code.text[at + 2],), lanes
            )


def constant_wave_size(code: Code) -> Iterator[Finding]:
    text = code.text
    uses = code.occurrences("wave_size")
    if uses and any(macro.name in code.rules.words["wave_size"] for macro in code.layout.definitions):
        return
    for at in uses:
        if text[at - 1] in (".", "->", "::") or code.variable(at):
            continue
        first = code.expression_start(at)
        in_template = (
            text[at - 1] in ("<", ",") and text[at + 1] in (">", ">>") and code.before_template(at + 1) <= at
        )
        while text[first - 1] in ("(", "[") and text[first - 2] not in ("for", "if", "while"):
            first = code.expression_start(first - 1)
        statement = set(text[first:at])
        if (
            in_template
            or statement & {"constexpr", "static_assert", "case"}
            or {"__shared__", "["} <= statement
        ):
            yield code.finding("constant-warp-size", at)


def spin_locks(code: Code) -> Iterator[Finding]:
    text = code.text
    for at in code.occurrences("lock_calls"):
        opening, body = code.expression_start(at) - 1, code.body_at(at)
        while text[opening] == "(" and text[opening - 1] == "(":
            opening -= 1
        values = [code.words(argument) for argument in code.arguments(at)[1:]]
        fixed = (
            values and len(values[0]) == 1 and (integer(values[0][0]) is not None or values[0][0].isupper())
        )
        if body and fixed and text[opening - 1] == "while" and not _one_lane_only(code, body, at):
            yield code.finding("spin-lock", at)


def _one_lane_only(code: Code, body: Body, at: int) -> bool:
    """Whether the function first picks one thread, as in `if (threadIdx.x == 0)`."""
    for test in code.within("if", body.open, at):
        condition = range(test + 2, code.partner.get(test + 1, test))
        if code.words(condition)[-2:] in (("==", "0"), ("!=", "0")) and _from_thread_index(
            code, condition, 2, scaled=True
        ):
            return True
    return False
