"""Meson's expressions.

A value is a list of words. That of an array starts with `ARRAY`, and its items follow; a dictionary is an
array of entries. That of anything else holds what it may be: one word if that is known, and a word that is
`off` for what a switch would make of it. The text of a boolean or a number starts with a zero byte. So does
that of an entry, an object or an inner array, which is a key to where it is kept.
"""

import ast
import math
import operator
import posixpath
import re
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import chain, product
from typing import Any, NamedTuple

from hipest.builds.interpreter import UNDECIDED, Interpreter, Truth, all_of, any_of
from hipest.builds.record import Reason, Word
from hipest.builds.variables import holds, likeliest, under, unsure
from hipest.model.notes import UNKNOWN

Value = list[Word]
ARRAY = Word("\0[")
OPEN = Word(UNKNOWN)
_MOST_CHOICES = 64
_OPERATORS: dict[type, Callable[..., object]] = {
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le},
    **{ast.Gt: operator.gt, ast.GtE: operator.ge, ast.Add: operator.add, ast.Sub: operator.sub},
    ast.Mult: lambda a, b: int(a) * int(b),
    ast.Mod: lambda a, b: int(a) % int(b),
    ast.Div: lambda a, b: posixpath.join(a, b) if isinstance(a, str) else a // b,
}
_METHODS: dict[str, Callable[..., object]] = {
    **{"to_upper": str.upper, "to_lower": str.lower, "strip": str.strip, "replace": str.replace},
    **{"startswith": str.startswith, "endswith": str.endswith, "contains": str.__contains__, "to_int": int},
    "to_string": lambda value, *names: names[not value] if names else shown(value),
    "underscorify": lambda text: re.sub(r"\W", "_", text),
    "substring": lambda text, start=0, end=None: text[start:end],
    "format": lambda text, *given: re.sub(r"@(\d+)@", lambda field: shown(given[int(field[1])]), text),
    **{name: partial(operator.eq, name) for name in ("enabled", "disabled", "auto")},
    "allowed": partial(operator.ne, "disabled"),
}
"""Of strings, numbers, booleans, and the state of a feature."""
_PATH_METHODS: dict[str, Callable[..., object]] = {
    "name": posixpath.basename,
    "parent": lambda path: posixpath.dirname(path) or ".",
    "stem": lambda path: posixpath.splitext(posixpath.basename(path))[0],
}


class Entry(NamedTuple):
    key: Word
    value: Value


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


def shown(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def items(value: Value) -> list[Word]:
    """Without the empty mark that a variable gets when it may stay as it was."""
    return [word for word in value if word.text != ARRAY.text and (word.text or word.sure)]


def _is_array(value: Value) -> bool:
    return any(word.text == ARRAY.text and not word.off for word in value)


def truth_of(value: Value) -> Truth:
    live = {plain(word) for word in items(value) if not word.off}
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
        self.objects: dict[str, object] = {}

    def boxed(self, value: object) -> Word:
        self.objects[text := f"\0#{len(self.objects)}"] = value
        return self._meson.word(text)

    def unboxed(self, item: Word) -> Value:
        found = self.objects.get(item.text)
        return [under(item, word) for word in found] if isinstance(found, list) else [item]

    def flat(self, *values: Value) -> list[Word]:
        words = []
        for item in items([*chain(*values)]):
            self._meson.spend(1)
            is_array = isinstance(self.objects.get(item.text), list)
            words += self.flat(self.unboxed(item)) if is_array else [item]
        return words

    def entries(self, dictionary: Value) -> dict[str, Entry]:
        """By key. A later entry replaces an earlier one."""
        self._meson.spend(len(dictionary))
        merged: dict[str, Entry] = {}
        for item in items(dictionary):
            found = self.objects.get(item.text)
            key, value = found if isinstance(found, Entry) else (OPEN, [OPEN])
            key, value = under(item, key), [under(item, word) for word in value]
            if (earlier := merged.get(key.text)) and not holds(key):
                value = [*(earlier.value if key.off else map(unsure, earlier.value)), *value]
                key = likeliest([earlier.key, key])
            merged[key.text] = Entry(key, value)
        return merged

    def variable(self, name: str) -> Value:
        value = self._meson.variables.get(name) or []
        if all(word.off for word in value) and self._meson.off:  # the arm that sets it goes with this one
            return [word._replace(off=()) for word in value] or [OPEN]
        return value if any(not word.off for word in value) else [OPEN, *value]

    def of(self, node: ast.expr) -> Value:
        meson = self._meson
        meson.spend(1)
        match node:
            case ast.Constant(constant):
                return [self.applied(lambda: constant, [])[0]._replace(line=meson.line + node.lineno - 1)]
            case ast.Name(name):
                return self.variable(name)
            case ast.List(elements):
                values = ([self.boxed(each)] if _is_array(each) else each for each in map(self.of, elements))
                return [ARRAY, *chain(*values)]
            case ast.Dict(keys, elements):
                pairs = ((self.of(k), self.of(v)) for k, v in zip(keys, elements, strict=True) if k)
                return [ARRAY, *(self.boxed(Entry(key, value)) for names, value in pairs for key in names)]
            case ast.Subscript(owner, index):
                return self._get(self.of(owner), self.of(index), [OPEN])
            case ast.Call(ast.Attribute(owner, name)):
                return self._called_on(self.of(owner), name, self._arguments(node))
            case ast.Call(ast.Name(name)):
                return self._call(name, self._arguments(node))
        return self._of_operator(node)

    def _of_operator(self, node: ast.expr) -> Value:
        match node:
            case ast.UnaryOp(ast.USub(), operand):
                return self.applied(operator.neg, [self.of(operand)])
            case ast.UnaryOp(ast.Not(), operand):
                return self._from_truth(truth_of(self.of(operand)).negated())
            case ast.BoolOp(kind, operands):
                truths = [truth_of(self.of(operand)) for operand in operands]
                return self._from_truth(all_of(truths) if isinstance(kind, ast.And) else any_of(truths))
            case ast.IfExp(body=test, test=first, orelse=second):
                return self._chosen(truth_of(self.of(test)), first, second)
            case ast.Compare(item, [ast.In() | ast.NotIn() as kind], [container]):
                truth = self._contains(self.of(container), self.of(item))
                return self._from_truth(truth if isinstance(kind, ast.In) else truth.negated())
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                return self.operation(type(sign), self.of(left), self.of(right))
        return [OPEN]

    def _arguments(self, call: ast.Call) -> Arguments:
        given = [self.of(node) for node in call.args]
        named = {keyword.arg or UNKNOWN: self.of(keyword.value) for keyword in call.keywords}
        for key, entry in self.entries(named.pop("kwargs", [])).items():
            named.setdefault(key, entry.value)
        return Arguments(given, named)

    def _from_truth(self, truth: Truth) -> Value:
        if truth.value is None:
            return [OPEN]
        reasons = (Reason(*flip, self._meson.file, self._meson.line) for flip in truth.flips)
        return [word_of(truth.value), *(word_of(not truth.value)._replace(off=(each,)) for each in reasons)]

    def if_true(self, truth: Truth) -> Word:
        """An empty word that hangs on a test."""
        reason = Reason(*(truth.flips[0] if truth.flips else ("", "")), self._meson.file, self._meson.line)
        return Word("", off=(reason,) if truth.value is False else (), sure=truth.value is not None)

    def _chosen(self, truth: Truth, first: ast.expr, second: ast.expr) -> Value:
        self._meson.build.flips |= dict.fromkeys(truth.flips)
        value = []
        for test, arm in (self.if_true(truth), first), (self.if_true(truth.negated()), second):
            with self._meson.under(test.off, test.sure):
                value += [under(test, word) for word in self.of(arm)]
        return sorted(value, key=lambda word: bool(word.off))

    def operation(self, sign: type, left: Value, right: Value) -> Value:
        if _is_array(left) and sign is ast.Add:
            return [*left, *items(right)]
        return self.applied(_OPERATORS[sign], [left, right]) if sign in _OPERATORS else [OPEN]

    def applied(self, function: Callable[..., object], values: Sequence[Value]) -> Value:
        """To each choice of the values, with one switch changed at most. Only a string may be partly open."""
        live = [[word for word in value if not word.off] or [OPEN] for value in values]
        is_plain = not any(word.text == ARRAY.text or word.text in self.objects for word in chain(*live))
        if not is_plain or math.prod(map(len, live)) > _MOST_CHOICES:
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
            if any(UNKNOWN in word.text for word in choice) and UNKNOWN not in text:
                text = UNKNOWN
            results.append(reduce(lambda word, test: under(test, word), choice, self._meson.word(text)))
        texts = {word.text for word in results if not word.off}
        return [word for word in results if not (word.off and word.text in texts)]

    def _contains(self, container: Value, item: Value) -> Truth:
        if not _is_array(container):
            return truth_of(self.applied(str.__contains__, [container, item]))
        truths = []
        for member in items(container):
            entry = self.objects.get(member.text)
            word = under(member, entry.key) if isinstance(entry, Entry) else member
            truth = truth_of(self.applied(operator.eq, [[word._replace(off=())], item]))
            if word.off:
                truth = Truth(False, (word.off[0][:2],) if truth.value else ())
            truths.append(truth if word.sure or truth.value is False else UNDECIDED)
        return any_of(truths)

    def _called_on(self, owner: Value, name: str, arguments: Arguments) -> Value:
        match name, arguments.given:
            case "contains" | "has_key", [item]:
                return self._from_truth(self._contains(owner, item))
            case "get", [index, *default]:
                return self._get(owner, index, default[0] if default else [OPEN])
            case "keys", _:
                return [ARRAY, *sorted(entry.key for entry in self.entries(owner).values())]
            case "length", _ if (known := _known_items(owner)) is not None:
                return [word_of(len(known))]
            case "join", given:
                known = _known_items([ARRAY, *self.flat(*given)])
                parts = [[OPEN]] if known is None else [[word] for word in known]
                return self.applied(lambda glue, *texts: glue.join(texts), [owner, *parts])
            case "split", given:
                texts = self.applied(lambda text, *at: "\0".join(text.split(*at)), [owner, *given])
                return [ARRAY, *(w._replace(text=part) for w in texts for part in w.text.split("\0"))]
            case _, given if name in _METHODS:
                return self.applied(_METHODS[name], [owner, *given])
            case _, [path] if name in _PATH_METHODS:
                return self.applied(_PATH_METHODS[name], [path])
        value = []
        for word in items(owner):
            with self._meson.under(word.off, word.sure):
                value += [under(word, each) for each in self._method(word, name, arguments)]
        return value or [OPEN]

    def _get(self, owner: Value, indexes: Value, default: Value) -> Value:
        known, entries, value = _known_items(owner), self.entries(owner), []
        for index in items(indexes):
            if isinstance(at := plain(index), int) and known is not None:
                found = self.unboxed(known[at]) if -len(known) <= at < len(known) else default
            elif any(UNKNOWN in key for key in (index.text, *entries)):
                found = [OPEN]
            elif (entry := entries.get(index.text)) is None:
                found = default
            elif entry.key.off:
                found = [*default, *entry.value]
            else:
                found = entry.value if entry.key.sure else [*entry.value, *map(unsure, default)]
            value += [under(index, word) for word in found]
        return value or [OPEN]


def _known_items(array: Value) -> list[Word] | None:
    """None unless it is certain which items it has."""
    live = [word for word in items(array) if not word.off]
    return live if _is_array(array) and all(word.sure and word.text != UNKNOWN for word in live) else None
