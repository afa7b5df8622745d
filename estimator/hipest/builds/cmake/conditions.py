"""CMake's two kinds of test: the conditions of `if`, and generator expressions."""

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from math import prod
from typing import NamedTuple

from hipest.builds.cmake.values import PROPERTY, Values, are_known, known_text, live
from hipest.builds.files import nested
from hipest.builds.interpreter import UNDECIDED, Truth, all_of, any_of
from hipest.builds.record import Reason, Word
from hipest.builds.variables import switched_off, unsure
from hipest.model.notes import UNKNOWN

_ORDERS = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}
_UNARY = {
    "DEFINED",
    "TARGET",
    "COMMAND",
    "POLICY",
    "TEST",
    "EXISTS",
    "IS_DIRECTORY",
    "IS_ABSOLUTE",
    "IS_SYMLINK",
}
_BINARY = {"MATCHES", "IN_LIST", *(kind + order for kind in ("", "STR", "VERSION_") for order in _ORDERS)}
_NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_REGEX_PIECE = re.compile(r"(?s)\\(.)|\[(\^?)(\]?[^\]]*)\]|.")
_MOST_TRIES = 30_000_000


def is_true(value: str) -> bool:
    """As the value of a variable."""
    is_off = value.upper() in ("", "0", "OFF", "NO", "FALSE", "N", "IGNORE")
    return not (is_off or value == "NOTFOUND" or value.endswith("-NOTFOUND"))


def _constant(text: str) -> bool | None:
    if _NUMBER.fullmatch(text):
        return float(text) != 0
    return True if text.upper() in ("ON", "YES", "TRUE", "Y") else None if is_true(text) else False


class Pattern(NamedTuple):
    """A project's regular expression."""

    compiled: re.Pattern[str]
    repeats: int
    choices: int

    def tries(self, text: str) -> int | None:
        """How many a search may take at worst. None if that is too many."""
        tries: int = max(len(text), 1) ** min(self.repeats + 1, 30) * self.choices
        return tries if tries <= _MOST_TRIES and UNKNOWN not in text else None


@lru_cache(2**10)
def pattern_of(written: str) -> Pattern | None:
    """None if it is not known, or may take exponential time."""
    pieces = []
    for piece in _REGEX_PIECE.finditer(written):
        if piece[3] is not None:
            members = "-".join(map(re.escape, piece[3].split("-")))
            pieces.append(f"[{piece[2]}{members}]" if "--" not in members else "(")
        else:
            pieces.append(piece[0] if piece[0] in "^$.()|*+?" else re.escape(piece[1] or piece[0]))
    shape = "".join(piece if len(piece) == 1 else "x" for piece in pieces)
    choices = 2 ** min(shape.count("?"), 40) * prod(part.count("|") + 1 for part in re.split(r"[()]", shape))
    if re.search(r"[)*+?][*+]|[(*+?]\?", shape):
        return None
    with suppress(re.error):
        return Pattern(re.compile("".join(pieces), re.DOTALL), shape.count("*") + shape.count("+"), choices)
    return None


def search(values: Values, written: str, text: str) -> re.Match[str] | bool | None:
    """The match, or False, or None if it cannot be told."""
    pattern = pattern_of(written)
    if pattern is None or (tries := pattern.tries(text)) is None:
        return None
    values.state.spend(1 + tries // 10_000)
    return pattern.compiled.search(text) or False


def note_match(values: Values, found: re.Match[str] | bool | None) -> None:
    groups = [found[0], *found.groups("")] if isinstance(found, re.Match) else []
    for number in range(10):
        name = f"CMAKE_MATCH_{number}"
        if number < len(groups) or name in values.variables:
            values.set_text(
                name, groups[number] if number < len(groups) else "" if found is not None else UNKNOWN
            )


class _Token(NamedTuple):
    text: str
    is_bare: bool
    """It is not quoted, and so may be a keyword or the name of a variable."""
    origin: str = ""
    words: Sequence[Word] = ()
    """With `origin`: the variable that it was expanded from, and its value."""


_Item = _Token | Truth


class Conditions:
    def __init__(self, values: Values, is_command: Callable[[str], bool]) -> None:
        self._values, self._state, self._is_command = values, values.state, is_command
        self._macros: dict[str, set[str]] = {}

    def test(self, arguments: Sequence[str]) -> Truth:
        groups: list[list[_Item]] = [[]]
        for token in (token for written in arguments for token in self._tokens(written)):
            if token[:2] == ("(", True):
                groups.append([])
            elif token[:2] == (")", True) and groups[1:]:
                inner = self._reduced(groups.pop())
                groups[-1].append(inner)
            else:
                groups[-1].append(token)
        return UNDECIDED if groups[1:] else self._reduced(groups[0])

    def _tokens(self, written: str) -> list[_Token]:
        is_bare = not written.startswith('"')
        if "$" not in written and "\\" not in written and ";" not in written:
            return [_Token(written.removeprefix('"'), is_bare)]
        name = self._values.whole_reference(written)
        if name is None:
            words: Sequence[Word] | None = self._values.expand(written)
        elif (words := self._values.reference(name)) is None:
            words = self._variable(name)
        self._state.spend(sum(1 + len(word.text) // 50 for word in words or ()))
        if words is None or not are_known(words):
            return [_Token(UNKNOWN, False, name or "", words or ())]
        if is_bare and len(items := [word.text for word in live(words) if word.text]) > 1:
            return [_Token(item, True) for item in items]
        return [_Token(known_text(words).strip(";" if is_bare else ""), is_bare, name or "", words)]

    def _variable(self, name: str) -> list[Word] | None:
        """One that nothing sets is off if it is named as a switch or a macro. Any other is not known."""
        found, state = self._values.lookup(name), self._state
        if found is None and state.is_whole and (state.words.is_switch(name) or self._is_passed_on(name)):
            state.declare(name, "")
            return []
        return found

    def _is_passed_on(self, name: str) -> bool:
        """As in `if(X)` with `add_definitions(-DX)`, which is there for whoever builds to turn on."""
        file = self._state.file
        if file not in self._macros:
            commands = list(nested(self._state.context.scripts.get(file)))
            self._macros[file] = set(
                re.findall(r"(?<!\w)-D(\w+)(?![\w=])", " ".join(a for c in commands for a in c.arguments))
            )
            self._macros[file].update(
                a for c in commands if c.name.endswith("compile_definitions") for a in c.arguments
            )
        return name in self._macros[file] and not (
            self._state.words.is_found(name) or "HAVE_" in name or "HAS_" in name
        )

    def _reduced(self, items: list[_Item]) -> Truth:
        """CMake joins neighbours from left to right, in pass after pass. AND binds no tighter than OR."""
        if len(items) == 2 and _keyword(items[0]) == "NOT" and items[1][:2] == ("", True):
            return Truth(False)  # the empty argument vanishes, and NOT is then taken for a variable
        for level in (self._unary, self._binary, self._negation, self._junction):
            while len(items) > 1 and len(fewer := list(_one_pass(items, level))) < len(items):
                items = fewer
        return self._truth(items[0]) if len(items) == 1 else UNDECIDED if items else Truth(False)

    def _unary(self, items: Sequence[_Item]) -> tuple[Truth, int] | None:
        if items[1:] and (test := _keyword(items[0])) in _UNARY and isinstance(items[1], _Token):
            return (UNDECIDED if UNKNOWN in items[1].text else self._asks(test, items[1].text)), 2
        return None

    def _binary(self, items: Sequence[_Item]) -> tuple[Truth, int] | None:
        match items:
            case [_Token() as left, middle, _Token() as right] if (relation := _keyword(middle)) in _BINARY:
                return self._comparison(left, relation, right), 3
        return None

    def _negation(self, items: Sequence[_Item]) -> tuple[Truth, int] | None:
        return (self._truth(items[1]).negated(), 2) if items[1:] and _keyword(items[0]) == "NOT" else None

    def _junction(self, items: Sequence[_Item]) -> tuple[Truth, int] | None:
        if items[2:] and (word := _keyword(items[1])) in ("AND", "OR"):
            joined = (all_of if word == "AND" else any_of)(map(self._truth, items[::2]))
            return joined._replace(flips=joined.flips[:20]), 3
        return None

    def _truth(self, item: _Item) -> Truth:
        if isinstance(item, Truth):
            return item
        if UNKNOWN in item.text:
            return UNDECIDED
        if _constant(item.text) is not None or not self._may_name_a_variable(item):
            return self._passes(
                item.origin, item.words or [Word(item.text)], lambda text: bool(_constant(text))
            )
        if (words := self._variable(item.text)) is None:
            return UNDECIDED
        if not any(word.sure or UNKNOWN in word.text or is_true(word.text) for word in live(words)):
            words = [word for word in words if word.off]  # it is off, or not set at all
        return self._passes(item.text, words, is_true)

    def _may_name_a_variable(self, token: _Token) -> bool:
        return token.is_bare or (self._values.is_old("CMP0054") and bool(self._values.lookup(token.text)))

    def _passes(
        self, name: str, words: Sequence[Word], holds: Callable[[str], bool], wanted: str = ""
    ) -> Truth:
        truth = self._state.truth(self._values.copies.get(name, name), words, holds, wanted)
        if not name or truth.value is None:
            return Truth(truth.value)
        return truth._replace(flips=self._values.needs.get(name, ()) + truth.flips)

    def _asks(self, test: str, text: str) -> Truth:
        state, files = self._state, self._state.files
        match test:
            case "DEFINED" if not text.startswith("ENV{"):
                name = text.removeprefix("CACHE{").removesuffix("}")
                words = self._values.lookup(name) if name == text else self._values.cached(name)
                if words is None:
                    is_known = state.is_whole and not state.words.is_found(name)
                    return Truth(False, ((name, "ON"),)) if is_known else UNDECIDED
                if name not in state.words.platform or words[0].text:
                    return self._is_set(name, words)
            case "TARGET" if (made := self._values.variables.get(f"{PROPERTY}target {text} TYPE")) and live(
                made
            ):
                return self._is_set("", made)
            case "COMMAND" if self._is_command(text.lower()):
                return Truth(True)
            case "POLICY":
                return Truth(True)
            case "IS_ABSOLUTE":
                return Truth(text.startswith(("/", "~")))
            case "EXISTS" | "IS_DIRECTORY" if text:  # a file that the scan lacks may still be there
                path = files.scan_path(state.folder, text)
                if files.has(path) or files.under(f"{path}/"):
                    return Truth(test == "EXISTS" or not files.has(path))
        return UNDECIDED

    def _is_set(self, name: str, words: Sequence[Word]) -> Truth:
        marks = [word._replace(text="set") for word in words]
        return self._passes(name, [word for word in live(marks) if word.sure][:1] or marks, bool)

    def _operand(self, token: _Token) -> tuple[str, Sequence[Word]]:
        """The variable that it names, if any, and its value. A name that is not set stands for itself."""
        if self._may_name_a_variable(token) and UNKNOWN not in token.text:
            words = self._values.lookup(token.text)
            if words is not None and (live(words) or not token.origin):
                return token.text, words if live(words) else [*words, Word(token.text)]
            if not token.origin and self._state.words.is_found(token.text):
                return "", [Word(UNKNOWN)]
        return token.origin, token.words or [Word(token.text)]

    def _comparison(self, left: _Token, relation: str, right: _Token) -> Truth:
        name, words = self._operand(left)
        if relation == "IN_LIST":
            items = self._values.lookup(right.text)
            if items is None or not are_known(words):
                return UNDECIDED
            item = known_text(words)
            if name:
                held = [word.text for word in live(items)]
                return self._passes(name, words, held.__contains__) if are_known(items) else UNDECIDED
            return self._passes(right.text, items, lambda text: item in text.split(";"), item)
        other, given = (
            ("", right.words or [Word(right.text)]) if relation == "MATCHES" else self._operand(right)
        )
        is_unset = not name and left.is_bare and left.text.isidentifier() and not other
        if is_unset and self._variable(left.text) is not None:
            name = left.text
        elif is_unset or not (are_known(given) and are_known(words)):
            if relation == "MATCHES":
                note_match(self._values, None)
            return UNDECIDED
        if relation == "MATCHES":
            return self._matches(name, words, known_text(given))
        if relation == "STREQUAL":
            if other and not name:
                name, words, given = other, given, words
            wanted = known_text(given)
            # The scan sets a switch without knowing how each test spells its value.
            is_loose = self._values.copies.get(name, name) in self._state.build.switches
            same = self._state.words.is_same if is_loose else operator.eq
            return self._passes(name, words, lambda text: same(text, wanted), wanted)
        wanted = known_text(given)
        return self._passes(name, words, lambda text: is_in_order(text, relation, wanted), wanted)

    def _matches(self, name: str, words: Sequence[Word], written: str) -> Truth:
        note_match(self._values, found := search(self._values, written, known_text(words)))
        if found is None:
            return UNDECIDED
        choices = re.fullmatch(r"\^?\(?(\w+)[\w|]*\)?\$?", written)
        return self._passes(
            name, words, lambda text: bool(search(self._values, written, text)), choices[1] if choices else ""
        )


def _keyword(item: _Item) -> str:
    return item.text if isinstance(item, _Token) and item.is_bare else ""


def _one_pass(
    items: list[_Item], level: Callable[[Sequence[_Item]], tuple[Truth, int] | None]
) -> Iterator[_Item]:
    at = 0
    while at < len(items):
        item, used = level(items[at : at + 3]) or (items[at], 1)
        yield item
        at += used


def is_in_order(left: str, relation: str, right: str) -> bool:
    holds = _ORDERS[relation.removeprefix("STR").removeprefix("VERSION_")]
    if relation.startswith("STR"):
        return bool(holds(left, right))
    if relation.startswith("VERSION_"):
        return bool(holds(_version(left), _version(right)))
    first, second = _NUMBER.match(left), _NUMBER.match(right)
    return bool(first and second and holds(float(first[0]), float(second[0])))


def _version(text: str) -> list[int]:
    if re.match(r"-\d", text):  # CMake reads it as an unsigned number
        return [2**64]
    digits = re.split(r"[^\d.]", text, maxsplit=1)[0]
    return [int(part[:18] or 0) for part in [*digits.split("."), *"00000000"][:8]]


SWITCH = "SWITCH"
"""`$<SWITCH:0,name,value>` stands for `$<BOOL:${name}>`, and keeps which option would change that."""
_BRACKET = re.compile(r"\$<|[>:,;]")


class _Expression(NamedTuple):
    """`$<head:argument,argument>`"""

    head: "_Text"
    arguments: "list[_Text]"


_Text = list[str | _Expression]


@lru_cache(2**12)
def _parsed(text: str) -> _Text | None:
    """None while an expression is still open."""
    stack: list[list[_Text]] = [[[]]]
    at = 0
    for mark in _BRACKET.finditer(text):
        parts = stack[-1]
        parts[-1] += filter(None, [text[at : mark.start()]])
        at = mark.end()
        if mark[0] == "$<":
            stack.append([[]])
        elif mark[0] == ">" and stack[1:]:
            head, *arguments = stack.pop()
            stack[-1][-1].append(_Expression(head, arguments))
        elif stack[1:] and mark[0] == (":" if len(parts) == 1 else ","):
            parts.append([])
        else:
            parts[-1].append(mark[0])
    return None if stack[1:] else [*stack[0][0], *filter(None, [text[at:]])]


class GeneratorExpressions:
    """Evaluates them for the sources of one language."""

    def __init__(self, language: str, spend: Callable[[int], None]) -> None:
        self._language, self._spend = language, spend

    def evaluated(self, words: Sequence[Word]) -> Iterator[Word]:
        """An expression may span several items of a list. Those that are off are passed by."""
        pending: list[Word] = []
        for word in words:
            if (
                pending
                and len(word.off) > len(pending[0].off)
                and "$<" not in word.text
                and ">" not in word.text
            ):
                yield unsure(word)
            elif pending or "$<" in word.text:
                pending.append(word)
                text = ";".join(each.text for each in pending)
                self._spend(2 + len(text) // 3)
                if (parsed := _parsed(text)) is not None:
                    yield from self._items(
                        parsed, pending[0] if all(w.sure for w in pending) else unsure(pending[0])
                    )
                    pending = []
            else:
                yield word
        yield from (word._replace(text=UNKNOWN) for word in pending[:1])

    def _items(self, text: _Text, word: Word) -> Iterator[Word]:
        item: _Text = []
        for piece in [*text, ";"]:
            if piece != ";":
                item.append(piece)
                continue
            if len(item) == 1 and isinstance(item[0], _Expression) and (arms := self._arms(item[0])):
                for truth, content in arms:
                    if truth.value is not False:
                        yield from self._items(content, word if truth.value else unsure(word))
                    elif truth.flips:
                        reason = Reason(*truth.flips[0], word.file, word.line)
                        yield from (switched_off(w, (*word.off, reason)) for w in self._items(content, word))
            else:
                yield from (word._replace(text=each) for each in self._text(item).split(";"))
            item = []

    def _arms(self, expression: _Expression) -> list[tuple[Truth, _Text]]:
        """What it chooses between, if it is a choice."""
        head, arguments = expression
        content = [piece for argument in arguments for piece in (",", *argument)][1:]
        match head, arguments:
            case ["IF"], [condition, first, second]:
                truth = self._truth(condition)
                return [(truth, first), (truth.negated(), second)]
            case ["BUILD_INTERFACE" | "BUILD_LOCAL_INTERFACE" | "INSTALL_INTERFACE" as name], _:
                return [(Truth(name != "INSTALL_INTERFACE"), content)]
            case ((["0" | "1"] | [_Expression()]), [_, *_]):
                return [(self._truth(head), content)]
            case [str(text)], [_, *_] if UNKNOWN in text:
                return [(UNDECIDED, content)]
        return []

    def _truth(self, text: _Text) -> Truth:
        match text:
            case ["0" | "1" as digit]:
                return Truth(digit == "1")
            case [_Expression(["AND" | "OR" as name], arguments)]:
                return (all_of if name == "AND" else any_of)(map(self._truth, arguments))
            case [_Expression(["NOT"], [argument])]:
                return self._truth(argument).negated()
            case [_Expression([str(name)], arguments)]:
                return self._question(name, [self._text(argument) for argument in arguments])
        return UNDECIDED

    def _question(self, name: str, texts: list[str]) -> Truth:
        match name, texts:
            case _ if any(UNKNOWN in text for text in texts):
                return UNDECIDED
            case "SWITCH", [digit, switch, value]:
                return Truth(digit == "1", ((switch, value),))
            case "BOOL", [text]:
                return Truth(is_true(text))
            case "STREQUAL" | "EQUAL" | "VERSION_LESS" | "VERSION_GREATER" | "VERSION_EQUAL", [left, right]:
                return Truth(is_in_order(left, name, right))
            case "IN_LIST", [item, items]:
                return Truth(item in items.split(";"))
            case "COMPILE_LANGUAGE", [_, *_] if self._language:
                return Truth(self._language in texts)
            case "COMPILE_LANG_AND_ID", [language, *_] if self._language and language != self._language:
                return Truth(False)
        return UNDECIDED

    def _text(self, text: _Text) -> str:
        return "".join(piece if isinstance(piece, str) else self._value(piece) for piece in text)

    def _value(self, expression: _Expression) -> str:
        if arms := self._arms(expression):
            is_known = all(truth.value is not None for truth, _ in arms)
            return (
                "".join(self._text(content) for truth, content in arms if truth.value)
                if is_known
                else UNKNOWN
            )
        match expression:
            case _Expression(["TARGET_OBJECTS" | "LINK_ONLY" as name], [target]):
                return f"{name}:{self._text(target)}"
            case _Expression(["TARGET_NAME_IF_EXISTS" | "TARGET_NAME"], [target]):
                return self._text(target)
        truth = self._truth([expression])
        return UNKNOWN if truth.value is None else str(int(truth.value))
