"""Integer expressions of C in three values: a number, or None for "cannot be known from the source"."""

import operator
import re
from collections.abc import Callable, Sequence

Value = int | None
Lookup = Callable[[str], Value]

MAX_DEPTH = 100
_LIMIT = 1 << 64
_INTEGER = re.compile(
    r"(?:0x([0-9a-f]{1,32})|0b([01]{1,128})|(0[0-7]{0,43})|([1-9]\d{0,38}))[ulz]{0,3}", re.A
)
UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "not": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}


def _divide(left: int, right: int) -> int:
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda a, b: bool(a or b), "or": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b), "and": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda a, b: a << min(b, 128), ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _divide, "%": lambda a, b: a - b * _divide(a, b)},
]
BINARY = {sign: (level, apply) for level, signs in enumerate(_LEVELS, 1) for sign, apply in signs.items()}


def integer(token: str) -> Value:
    """The value of an integer literal, or None for any other token."""
    if token[:1].isdigit() and (match := _INTEGER.fullmatch(token.lower().replace("'", ""))):
        for digits, base in zip(match.groups(), (16, 2, 8, 10), strict=True):
            if digits:
                return int(digits, base)
    return {"true": 1, "false": 0}.get(token)


def unknown(_name: str) -> Value:
    return None


def evaluate(
    tokens: Sequence[str],
    value_of: Lookup = unknown,
    defined: Lookup = unknown,
    too_deep: Callable[[], object] = lambda: None,
) -> Value:
    """Evaluate as far as `value_of` and `defined` know the names. Malformed input is None too.

    A call is looked up as one name without spaces, such as `sizeof(float)`. `too_deep` is called
    where the nesting is why there is no value.
    """
    match tokens:  # most conditions are `#ifdef` or `#ifndef`
        case ("defined", name) if name != "(":
            return defined(name)
        case ("!", "defined", name) if name != "(":
            return None if (value := defined(name)) is None else int(not value)
    parser = _Parser(tokens, value_of, defined)
    try:
        value = parser.conditional(0)
    except (IndexError, SyntaxError):
        return None
    except RecursionError:
        too_deep()
        return None
    return value if parser.at == len(tokens) else None


def combine(sign: str, left: Value, right: Value) -> Value:
    if sign in ("||", "or") and (left or right):
        return 1
    if sign in ("&&", "and") and 0 in (left, right):
        return 0
    if left is None or right is None:
        return None
    try:
        value = int(BINARY[sign][1](left, right))
    except (ZeroDivisionError, ValueError):
        return None
    return value if abs(value) <= _LIMIT else None


class _Parser:
    def __init__(self, tokens: Sequence[str], value_of: Lookup, defined: Lookup) -> None:
        self.tokens, self.value_of, self.defined = tokens, value_of, defined
        self.at = 0

    def peek(self) -> str:
        return self.tokens[self.at] if self.at < len(self.tokens) else ""

    def take(self, expected: str | None = None) -> str:
        token = self.tokens[self.at]
        if expected not in (None, token):
            raise SyntaxError(token)
        self.at += 1
        return token

    def conditional(self, depth: int) -> Value:
        test = self.binary(1, depth)
        if self.peek() != "?":
            return test
        self.take()
        yes = self.conditional(depth + 1)
        self.take(":")
        no = self.conditional(depth + 1)
        if test is None:
            return yes if yes == no else None
        return yes if test else no

    def binary(self, lowest: int, depth: int) -> Value:
        left = self.operand(depth)
        while (sign := self.peek()) in BINARY and BINARY[sign][0] >= lowest:
            self.take()
            left = combine(sign, left, self.binary(BINARY[sign][0] + 1, depth + 1))
        return left

    def operand(self, depth: int) -> Value:
        if depth > MAX_DEPTH:
            raise RecursionError
        token = self.take()
        if token in UNARY:
            value = self.operand(depth + 1)
            return None if value is None else int(UNARY[token](value))
        if token == "(":
            value = self.conditional(depth + 1)
            self.take(")")
            return value
        if token == "defined":
            return self.defined(self.group().strip("()") if self.peek() == "(" else self.take())
        if not token.isidentifier() or token in ("true", "false"):
            return integer(token)
        return self.value_of(token + self.group() if self.peek() == "(" else token)

    def group(self) -> str:
        first, depth = self.at, 0
        while depth or self.at == first:
            depth += {"(": 1, ")": -1}.get(self.take(), 0)
        return "".join(self.tokens[first : self.at])
