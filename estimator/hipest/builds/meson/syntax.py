"""The statements of a `meson.build` or of its options file, by the grammar in Meson's manual.

An expression is a command too. A call is named as its function, and any other by its operator or by a word
in angle brackets. Its operands are its body.
"""

import re
from collections.abc import Iterator

from hipest.builds.record import BuildSyntaxError
from hipest.model.notes import DEEPEST, Command

_TOKEN = re.compile(
    r"""(?sx) (?:[ \t]|\\[ \t]*(?:\#[^\n]*)?\n|\#[^\n]*)*+
    ( f?'''.*?''' | f?'(?:[^'\\]|\\.)*+' | not[ \t]+in\b | \w+ | [=!<>+]= | . | \Z )"""
)
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'"}
_LEVELS = (("or",), ("and",), ("==", "!=", "<", "<=", ">", ">=", "in", "not in"), ("+", "-"), ("*", "/", "%"))
_BLOCK_ENDS = ("elif", "else", "endif", "endforeach", "")
_LONGEST_CHAIN = 100


def meson_statements(text: str) -> Iterator[Command]:
    """Those before a syntax error are given."""
    parser = _Parser(text)
    yield from parser.block(0)
    parser.expect("")


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    """Each with its line. A line end inside brackets is none."""
    line, depth = 1, 0
    for match in _TOKEN.finditer(text):
        token = match[1]
        line += match[0].count("\n") - token.count("\n")
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token != "\n" or not depth:
            yield "not in" if re.fullmatch(r"not\s+in", token) else token, line
        line += token.count("\n")


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = _tokens(text)
        self._token, self._line = next(self._tokens)

    def _take(self) -> str:
        token, (self._token, self._line) = self._token, next(self._tokens, ("", self._line))
        return token

    def _accept(self, token: str) -> bool:
        is_next = self._token == token
        if is_next:
            self._take()
        return is_next

    def expect(self, token: str) -> None:
        if not self._accept(token):
            raise BuildSyntaxError(self._line)

    def block(self, depth: int) -> Iterator[Command]:
        if depth > DEEPEST:
            raise RecursionError
        while self._token not in _BLOCK_ENDS:
            if self._token == "if":
                yield from self._conditional(depth)
            elif not self._accept("\n"):
                yield self._statement(depth)
                self.expect("\n")

    def _conditional(self, depth: int) -> Iterator[Command]:
        """An arm's argument is its line, under which a `<test>` before the `if` holds its condition."""
        arms: list[Command] = []
        while not arms or self._token in ("elif", "else"):
            line, has_test = self._line, self._take() != "else"
            if has_test:
                yield Command("<test>", (), line, line, (self._expression(),))
            body = tuple(self.block(depth + 1))
            arms.append(Command("arm", (str(line),) if has_test else (), line, self._line - 1, body))
        end = self._line
        self.expect("endif")
        yield Command("if", (), arms[0].line, end, tuple(arms))

    def _statement(self, depth: int) -> Command:
        line = self._line
        if self._accept("foreach"):
            names = [self._take()]
            names += [self._take()] if self._accept(",") else []
            self.expect(":")
            body = self._expression(), *self.block(depth + 1)
            self.expect("endforeach")
            return Command("foreach", tuple(names), line, self._line, body)
        left = self._expression()
        if left.name == "<name>" and self._token in ("=", "+="):
            operator, value = self._take(), self._expression()
            return Command(operator, left.arguments, line, self._line, (value,))
        return Command(left.name, left.arguments, line, self._line, left.body)

    def _expression(self) -> Command:
        test = self._operation(0)
        if not self._accept("?"):
            return test
        first = self._expression()
        self.expect(":")
        return Command("?", (), test.line, body=(test, first, self._expression()))

    def _operation(self, level: int) -> Command:
        if level == len(_LEVELS):
            return self._operand()
        left = self._operation(level + 1)
        for _ in range(_LONGEST_CHAIN):
            if self._token not in _LEVELS[level]:
                return left
            left = Command(self._take(), (), left.line, body=(left, self._operation(level + 1)))
        raise RecursionError

    def _operand(self) -> Command:
        line = self._line
        if self._accept("not"):
            return Command("not", (), line, body=(self._operand(),))
        if self._accept("-"):
            return Command("-", (), line, body=(Command("<number>", ("0",), line), self._operand()))
        node = self._atom()
        for _ in range(_LONGEST_CHAIN):
            if self._accept("."):
                name = self._take()
                self.expect("(")
                node = Command(".", (name,), line, body=(node, *self._items(")")))
            elif self._accept("["):
                node = Command(".", ("get",), line, body=(node, *self._items("]")))
            else:
                return node
        raise RecursionError

    def _atom(self) -> Command:
        line, token = self._line, self._take()
        if token == "(":
            inner = self._expression()
            self.expect(")")
            return inner
        if token in ("[", "{"):
            return Command(token, (), line, body=self._items("]" if token == "[" else "}"))
        if token.endswith("'") and token[1:]:
            return Command("<format>" if token[0] == "f" else "<string>", (_unquoted(token),), line)
        if not re.fullmatch(r"\w+", token) or token in (*_BLOCK_ENDS, "if", "foreach"):
            raise BuildSyntaxError(line)
        if self._accept("("):
            return Command(token, (), line, body=self._items(")"))
        return Command("<number>" if token[0].isdigit() else "<name>", (token,), line)

    def _items(self, end: str) -> tuple[Command, ...]:
        items = []
        while not self._accept(end):
            item = self._expression()
            items.append(
                Command(":", (), item.line, body=(item, self._expression())) if self._accept(":") else item
            )
            if self._token != end:
                self.expect(",")
        return tuple(items)


def _unquoted(token: str) -> str:
    token = token.removeprefix("f")
    if token.startswith("'''"):
        return token[3:-3]
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), token[1:-1])
