"""Meson's expressions.

A value is a list of words. That of an array starts with `ARRAY`, and its items follow. That of anything else
holds what it may be: one word if that is known, and a word that is `off` for what a switch would make of it.
Booleans and numbers are marked words. A dictionary, an object or an inner array is a word that refers to it.
"""

import operator
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import chain, product
from typing import Any, NamedTuple

from hipest.builds.interpreter import UNDECIDED, Interpreter, Truth, all_of, any_of
from hipest.builds.record import Reason, Word
from hipest.builds.variables import under, unsure
from hipest.model.notes import UNKNOWN, Command

Value = list[Word]
ARRAY = Word("\0[")
OPEN = Word(UNKNOWN)
_MOST_CHOICES = 64
_OPERATORS: dict[str, Callable[..., object]] = {
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le},
    **{">": operator.gt, ">=": operator.ge, "+": operator.add, "-": operator.sub},
    "*": lambda a, b: int(a) * int(b),
    "%": lambda a, b: int(a) % int(b),
    "/": lambda a, b: posixpath.join(a, b) if isinstance(a, str) else a // b,
}
_METHODS: dict[str, Callable[..., object]] = {
    **{"to_upper": str.upper, "to_lower": str.lower, "strip": str.strip, "replace": str.replace},
    **{"startswith": str.startswith, "endswith": str.endswith, "contains": str.__contains__, "to_int": int},
    "to_string": lambda value, *names: names[not value] if names else _shown(value),
    "underscorify": lambda text: re.sub(r"\W", "_", text),
    "substring": lambda text, start=0, end=None: text[start:end],
    "format": lambda text, *given: re.sub(r"@(\d+)@", lambda field: _shown(given[int(field[1])]), text),
    **{name: partial(operator.eq, name) for name in ("enabled", "disabled", "auto")},
    "allowed": partial(operator.ne, "disabled"),
}
"""Of strings, numbers, booleans, and the state of a feature."""
_PATH_METHODS: dict[str, Callable[..., object]] = {
    "name": posixpath.basename,
    "parent": lambda path: posixpath.dirname(path) or ".",
    "stem": lambda path: posixpath.splitext(posixpath.basename(path))[0],
}


@dataclass
class Part:
    """A dependency, a target, a program or other object: what it brings to a target that uses it."""

    found: Value = field(default_factory=lambda: [word_of(True)])
    sources: list[Word] = field(default_factory=list)
    flags: list[Word] = field(default_factory=list)
    links: list[Word] = field(default_factory=list)
    command: list[Word] = field(default_factory=list)


class Arguments(NamedTuple):
    given: list[Value]
    named: dict[str, Value]


def word_of(value: object) -> Word:
    return Word(value if isinstance(value, str) else f"\0{value}")


def plain(word: Word) -> Any:
    """The string, number or boolean."""
    if re.fullmatch(r"\0-?\d{1,18}", word.text):
        return int(word.text[1:])
    return {"\0True": True, "\0False": False}.get(word.text, word.text)


def _shown(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def shown(word: Word) -> str:
    return _shown(plain(word))


def _present(value: Value) -> list[Word]:
    """Without the mark that a variable gets when it may stay as it was."""
    return [word for word in value if word.text or word.sure]


def _is_array(value: Value) -> bool:
    return any(word.text == ARRAY.text and not word.off for word in value)


def truth_of(value: Value) -> Truth:
    live = {plain(word) for word in _present(value) if not word.off}
    if live not in ({True}, {False}):
        return UNDECIDED
    others = (word.off[0][:2] for word in value if word.off and plain(word) not in live)
    return Truth(True in live, tuple(dict.fromkeys(others)))


class Values:
    def __init__(
        self,
        meson: Interpreter,
        call: Callable[[str, Arguments], Value],
        method: Callable[[Word, str, Arguments], Value],
    ) -> None:
        """`call` serves functions, and `method` the objects that are no data."""
        self._meson, self._call, self._method = meson, call, method
        self._objects: dict[str, Value | dict[str, Value] | Part] = {}

    def boxed(self, value: Value | dict[str, Value] | Part) -> Value:
        self._objects[text := f"\0#{len(self._objects)}"] = value
        return [self._meson.word(text)]

    def part(self, word: Word) -> Part | None:
        found = self._objects.get(word.text)
        return found if isinstance(found, Part) else None

    def items(self, value: Value) -> list[Word]:
        return [word for word in _present(value) if word.text != ARRAY.text]

    def unboxed(self, item: Word) -> Value:
        found = self._objects.get(item.text)
        return [under(item, word) for word in found] if isinstance(found, list) else [item]

    def flat(self, *values: Value) -> list[Word]:
        words = []
        for item in (item for value in values for item in self.items(value)):
            self._meson.spend(1)
            words += (
                self.flat(self.unboxed(item)) if isinstance(self._objects.get(item.text), list) else [item]
            )
        return words

    def entries(self, value: Value) -> Iterator[tuple[Word, Value]]:
        """The keys and values of a dictionary."""
        words = _present(value)
        for word in words:
            found = self._objects.get(word.text)
            self._meson.spend(len(found) if isinstance(found, dict) else 0)
            pairs = found.items() if isinstance(found, dict) else [(UNKNOWN, [OPEN])]
            yield from ((word._replace(text=key), [under(word, w) for w in each]) for key, each in pairs)

    def from_truth(self, truth: Truth) -> Value:
        if truth.value is None:
            return [OPEN]
        reasons = (Reason(*flip, self._meson.file, self._meson.line) for flip in truth.flips)
        return [word_of(truth.value), *(word_of(not truth.value)._replace(off=(each,)) for each in reasons)]

    def of(self, node: Command) -> Value:
        self._meson.spend(1)
        match node.name, node.arguments:
            case "<string>", (text,):
                return [self._meson.word(text.replace("\0", ""))._replace(line=node.line)]
            case "<format>", (text,):
                parts = enumerate(re.split(r"@([A-Za-z_]\w*)@", text))
                values = [self.variable(part) if at % 2 else [Word(part)] for at, part in parts]
                return self.applied(lambda *given: "".join(map(_shown, given)), values)
            case "<number>", (text,):
                return self.applied(lambda: int(text, 0), [])
            case "<name>", (name,):
                return [word_of(name == "true")] if name in ("true", "false") else self.variable(name)
            case ".", (name,):
                return self._called_on(self.of(node.body[0]), name, self._arguments(node.body[1:]))
        return self._compound(node)

    def variable(self, name: str) -> Value:
        value = self._meson.variables.get(name) or []
        if all(word.off for word in value) and self._meson.off:  # the arm that sets it goes with this one
            return [word._replace(off=()) for word in value] or [OPEN]
        return value if any(not word.off for word in value) else [OPEN, *value]

    def _compound(self, node: Command) -> Value:
        match node.name, node.body:
            case "[", items:
                values = (self.boxed(each) if _is_array(each) else each for each in map(self.of, items))
                return [ARRAY, *chain.from_iterable(values)]
            case "{", pairs:
                entries = [
                    (self.of(pair.body[0]), self.of(pair.body[1])) for pair in pairs if pair.name == ":"
                ]
                each = ((key, value) for keys, value in entries for key in keys if not key.off)
                return self.boxed({key.text: [under(key, word) for word in value] for key, value in each})
            case "not", (operand,):
                return self.from_truth(truth_of(self.of(operand)).negated())
            case "and" | "or", operands:
                truths = [truth_of(self.of(operand)) for operand in operands]
                return self.from_truth(all_of(truths) if node.name == "and" else any_of(truths))
            case "?", (test, first, second):
                return self._chosen(truth_of(self.of(test)), first, second)
            case "in" | "not in", (item, container):
                truth = self._contains(self.of(container), self.of(item))
                return self.from_truth(truth if node.name == "in" else truth.negated())
            case name, (left, right) if name in _OPERATORS:
                return self.operation(name, self.of(left), self.of(right))
        return self._call(node.name, self._arguments(node.body))

    def _arguments(self, nodes: Sequence[Command]) -> Arguments:
        given = [self.of(node) for node in nodes if node.name != ":"]
        named = {"".join(node.body[0].arguments): self.of(node.body[1]) for node in nodes if node.name == ":"}
        for key, value in self.entries(named.pop("kwargs", [])):
            named.setdefault(key.text, []).extend(value)
        return Arguments(given, named)

    def _chosen(self, truth: Truth, first: Command, second: Command) -> Value:
        meson, value = self._meson, []
        meson.build.flips |= dict.fromkeys(truth.flips)
        off = (Reason(*(truth.flips[0] if truth.flips else ("", "")), meson.file, meson.line),)
        arms = (second, first) if truth.value is False else (first, second)
        tests = [unsure(Word(""))] * 2 if truth.value is None else [Word(""), Word("", off=off)]
        for test, arm in zip(tests, arms, strict=True):
            with meson.under(test.off, test.sure):
                value += [under(test, word) for word in self.of(arm)]
        return value

    def operation(self, name: str, left: Value, right: Value) -> Value:
        if _is_array(left) and name == "+":
            return [*left, *self.items(right)]
        if _is_array(left) or _is_array(right):
            sides = [[word for word in side if not word.off] for side in (left, right)]
            is_known = all(
                w.sure and UNKNOWN not in w.text and w.text[:2] != "\0#" for w in sides[0] + sides[1]
            )
            is_same = [word.text for word in sides[0]] == [word.text for word in sides[1]]
            return [word_of(is_same == (name == "=="))] if is_known else [OPEN]
        if any(isinstance(self._objects.get(word.text), dict) for word in left):
            merged: dict[str, Value] = {}
            for key, value in (*self.entries(left), *self.entries(right)):
                merged[key.text] = (
                    value if key.sure and not key.off else [*map(unsure, merged.get(key.text, ())), *value]
                )
            return self.boxed(merged)
        return self.applied(_OPERATORS[name], [left, right], keeps_open=name in "+/")

    def applied(
        self, function: Callable[..., object], values: Sequence[Value], keeps_open: bool = True
    ) -> Value:
        """To each choice of the values, with one switch changed at most. Only a string may be partly open."""
        values = [_present(value) for value in values]
        live = [[word for word in value if not word.off] or [OPEN] for value in values]
        if reduce(operator.mul, map(len, live), 1) > _MOST_CHOICES:
            return [OPEN]
        choices = [*product(*live)]
        for at, value in enumerate(values):
            choices += [(*choices[0][:at], word, *choices[0][at + 1 :]) for word in value if word.off]
        results = []
        for choice in choices:
            self._meson.spend(1 + len(choice))
            try:
                text = word_of(function(*map(plain, choice))).text
            except (AttributeError, TypeError, ValueError, IndexError, ZeroDivisionError):
                text = UNKNOWN
            if any(UNKNOWN in word.text for word in choice) and not (keeps_open and UNKNOWN in text):
                text = UNKNOWN
            results.append(reduce(lambda word, test: under(test, word), choice, self._meson.word(text)))
        texts = {word.text for word in results if not word.off}
        return [word for word in results if not (word.off and word.text in texts)]

    def _contains(self, container: Value, item: Value) -> Truth:
        if _is_array(container):
            members = self.items(container)
        elif any(word.text in self._objects for word in container):
            members = [key for key, _ in self.entries(container)]
        else:
            return truth_of(self.applied(str.__contains__, [container, item]))
        truths = []
        for word in members:
            truth = truth_of(self.applied(operator.eq, [[word._replace(off=())], item]))
            if word.off:
                truth = Truth(False, (word.off[0][:2],) if truth.value else ())
            truths.append(truth if word.sure or truth.value is False else UNDECIDED)
        return any_of(truths)

    def _called_on(self, owner: Value, name: str, arguments: Arguments) -> Value:
        given = arguments.given
        if name in ("contains", "has_key") and given:
            return self.from_truth(self._contains(owner, given[0]))
        if _is_array(owner):
            return self._of_array(owner, name, given)
        if any(isinstance(self._objects.get(word.text), dict) for word in owner):
            return self._of_dictionary(owner, name, given)
        if name == "join":
            items = self.flat(*given)
            is_known = all(word.sure for word in items)
            parts = [[word] for word in items if not word.off] if is_known else [[OPEN]]
            return self.applied(lambda glue, *texts: glue.join(texts), [owner, *parts])
        if name == "split":
            texts = self.applied(lambda text, *at: "\0".join(text.split(*at)), [owner, *given])
            return [ARRAY, *(word._replace(text=part) for word in texts for part in word.text.split("\0"))]
        if name in _METHODS and not any(word.text in self._objects for word in owner):
            return self.applied(_METHODS[name], [owner, *given])
        if name in _PATH_METHODS and given:
            return self.applied(_PATH_METHODS[name], given)
        value = []
        for word in _present(owner):
            with self._meson.under(word.off, word.sure):
                value += [under(word, each) for each in self._method(word, name, arguments)]
        return value

    def _of_dictionary(self, owner: Value, name: str, given: list[Value]) -> Value:
        entries = list(self.entries(owner))
        if name == "keys":
            return [ARRAY, *sorted(key for key, _ in entries)]
        value = []
        for wanted in _present(given[0]) if name == "get" and given else [OPEN]:
            found = [w for key, each in entries if key.text == wanted.text for w in each]
            is_sure = any(key.text == wanted.text and key.sure and not key.off for key, _ in entries)
            is_open = UNKNOWN in wanted.text or any(UNKNOWN in key.text for key, _ in entries)
            default = [OPEN] if is_open else [] if is_sure or not given[1:] else given[1]
            is_either = bool(default) and any(not word.off for word in found)
            value += [under(wanted, unsure(word) if is_either else word) for word in (*found, *default)]
        return value

    def _of_array(self, owner: Value, name: str, given: list[Value]) -> Value:
        items = [word for word in self.items(owner) if not word.off]
        is_known = all(word.sure and word.text != UNKNOWN for word in items)
        if name == "length" and is_known:
            return [word_of(len(items))]
        indexes = (
            [plain(word) for word in _present(given[0]) if not word.off] if name == "get" and given else []
        )
        if is_known and len(indexes) == 1 and isinstance(at := indexes[0], int):
            return self.unboxed(items[at]) if -len(items) <= at < len(items) else [*given[1:], [OPEN]][0]
        return [OPEN]
