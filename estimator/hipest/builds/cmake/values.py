"""CMake's arguments and conditions."""

import operator
import re
from collections.abc import Callable, Sequence

from hipest.builds.interpreter import LONGEST_WORD, Interpreter
from hipest.builds.record import Word
from hipest.builds.truth import UNDECIDED, Truth, all_of, any_of
from hipest.model.notes import UNKNOWN

CACHE, PARENT = "$", "^"
"""What the names of cache entries start with, and of what is set for the parent scope."""
_REFERENCE = re.compile(r"\$(ENV|CACHE)?\{([^${}]*)\}")
_NUMBERS = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}
_CONSTANT = re.compile(r"(?i)ON|OFF|YES|NO|TRUE|FALSE|Y|N|-?[\d.]+|")


class CMakeValues(Interpreter):
    def lookup(self, name: str) -> list[Word] | None:
        if (switched := self.context.switch(name)) is not None:
            return [self.word(switched)]
        found = [words for key in (name, CACHE + name) if (words := self.variables.get(key)) is not None]
        if name not in self.variables and found and len({w.text for w in found[0] if not w.off}) == 1:
            # An option has its default wherever it is used, even if it may not have been declared.
            return [word._replace(sure=True) for word in found[0] if not word.off][:1]
        if found:
            return next((words for words in found if any(not word.off for word in words)), found[0])
        known = self.words.platform.get(name)
        return None if known is None else [self.word(known)]

    def expand(self, arguments: Sequence[str]) -> list[Word]:
        return [word for argument in arguments for word in self._expand(argument)]

    def _expand(self, argument: str) -> list[Word]:
        text = argument.removeprefix('"')
        if "$" not in text:
            return [self.word(part) for part in text.split(";")]
        if (whole := _REFERENCE.fullmatch(text)) and whole[1] != "ENV":
            words = self.lookup(whole[2]) or []
            return words if words or text == argument else [self.word("")]
        sure = True

        def value(reference: re.Match[str]) -> str:
            nonlocal sure
            words = None if reference[1] == "ENV" else self.lookup(reference[2])
            if words is None:  # a variable is often set from itself before it has a value
                return "" if reference[1] is None and "FLAGS" in reference[2] else UNKNOWN
            live = [word for word in words if not word.off] or (words[:1] if self.off else [])
            texts = [word.text for word in live if word.text]
            self.spend(sum(map(len, texts)) // 20)
            sure &= all(word.sure for word in live)
            return ";".join(texts) if sure or len(texts) < 2 or "FLAGS" in reference[2] else UNKNOWN

        while len(text) < 50 * LONGEST_WORD and (filled := _REFERENCE.sub(value, text)) != text:
            text = filled
            self.spend(1 + len(text) // 20)
        return [self.word(part, sure) for part in text.split(";")]

    def test(self, arguments: Sequence[str]) -> Truth:
        groups: list[list[str | Truth]] = [[]]
        for argument in arguments:
            if argument == "(":
                groups.append([])
            elif argument == ")" and len(groups) > 1:
                inner = self._joined(groups.pop())
                groups[-1].append(inner)
            else:
                groups[-1].append(argument)
        return self._joined(groups[0])

    def _joined(self, items: list[str | Truth]) -> Truth:
        if "AND" not in items and "OR" not in items:
            return self._simple(items)
        return any_of(all_of(map(self._simple, _split(part, "AND"))) for part in _split(items, "OR"))

    def _simple(self, items: list[str | Truth]) -> Truth:
        match items:
            case ["NOT", *rest]:
                return self._simple(rest).negated()
            case [Truth() as truth]:
                return truth
            case [str() as argument]:
                return self._operand(argument, self.words.is_true)
            case ["DEFINED", str() as name] if self.lookup(name):
                return self._operand(name, lambda _: any(not word.off for word in self.lookup(name) or ()))
            case ["DEFINED", str() as name] if not self.words.is_found(name) and "{" not in name:
                return Truth(False, ((name, "ON"),)) if self.is_whole else UNDECIDED
            case ["EXISTS", str() as path]:
                found = any(
                    self.files.under(self.files.scan_path(self.folder, w.text)) for w in self._expand(path)
                )
                return Truth(True) if found else UNDECIDED
            case [str() as left, str() as relation, str() as right]:
                return self._comparison(left, relation, right)
        return UNDECIDED

    def _comparison(self, left: str, relation: str, right: str) -> Truth:
        if relation == "STREQUAL" and left.startswith('"') and "$" not in left:
            left, right = right, left
        words = (None if right.startswith('"') else self.lookup(right)) or self._expand(right)
        others = [word.text for word in words if not word.off]
        if any(UNKNOWN in word.text or not word.sure for word in words):
            return UNDECIDED
        other = ";".join(others)
        if relation == "STREQUAL":
            return self._operand(left, lambda text: self.words.is_same(text, other), other)
        if relation == "IN_LIST" and self.lookup(right) is not None:
            if left.startswith('"') and "$" not in left:
                return self._operand(right, lambda text: left[1:] in text.split(";"), left[1:])
            return self._operand(left, others.__contains__)
        if relation == "MATCHES" and re.fullmatch(r"\^?\w+\$?", other):
            return self._operand(left, lambda text: bool(re.search(other, text)), other.strip("^$"))
        if relation in _NUMBERS and other.isdecimal():
            return self._operand(
                left, lambda text: text.isdecimal() and _NUMBERS[relation](float(text), float(other)), other
            )
        return UNDECIDED

    def _operand(self, argument: str, holds: Callable[[str], bool], wanted: str = "") -> Truth:
        text = argument.removeprefix('"')
        if whole := re.fullmatch(r"\$\{([^${}]*)\}", text):
            name = whole[1]
            inner = [word.text for word in self.lookup(name) or ()]
            if text == argument and len(inner) == 1 and self.lookup(inner[0]) is not None:
                name = inner[0]
        else:
            words = self._expand(argument)
            name = words[0].text if len(words) == 1 and words[0].sure else UNKNOWN
            if text != argument or _CONSTANT.fullmatch(name) or UNKNOWN in name:
                return Truth(self.truth("", words, holds).value)
        found = self.lookup(name)
        if found is None and self.is_whole and self.words.is_switch(name):
            self.declare(name, "")
            found = []
        return UNDECIDED if found is None else self.truth(name, found, holds, wanted)


def _split(items: list[str | Truth], word: str) -> list[list[str | Truth]]:
    parts: list[list[str | Truth]] = [[]]
    for item in items:
        if item == word:
            parts.append([])
        else:
            parts[-1].append(item)
    return parts
