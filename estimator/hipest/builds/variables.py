"""A build's variables, which keep what the arms that are not taken would have put in them.

The value of a variable is its words that are not `off`. If one of them is not `sure`, the value is not
known: it has the sure words, and some of the others.
"""

from collections.abc import Callable, Iterable, Iterator, MutableSet, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from hipest.builds.record import Off, Word
from hipest.model.notes import UNKNOWN

_MOST_ALTERNATIVES = 32
"""A variable that a loop sets anew under a test would otherwise gain a value with each turn."""
_MAY_BE_EMPTY = Word("", sure=False)


class SharedList(NamedTuple):
    """A list that shares its start with the one that it was made from, so adding copies nothing."""

    words: Sequence[Word]
    before: "SharedList | None" = None
    is_filled: bool = False
    """It is sure to have some word."""
    alternatives: int = 0
    """How many other values arms that are off or undecided have given it."""


Changes = dict[str, SharedList | None]


def _extended(before: SharedList | None, words: Sequence[Word], alternatives: int = 0) -> SharedList:
    is_filled = bool(before and before.is_filled) or any(word.sure and not word.off for word in words)
    return SharedList(words, before, is_filled, alternatives or (before.alternatives if before else 0))


def _is_another_value(fresh: Sequence[Word], words: Sequence[Word]) -> bool:
    """And not the same list with a few changes."""
    return 2 * len(fresh) >= sum(bool(word.text) for word in words) > 0


def unsure(word: Word) -> Word:
    return Word(word.text, word.file, word.line, word.off, False) if word.sure else word


def switched_off(word: Word, off: Off) -> Word:
    inner = tuple(reason for reason in word.off if reason not in off) if word.off else ()
    return Word(word.text, word.file, word.line, off + inner, word.sure)


def under(test: Word, word: Word) -> Word:
    """A word that also hangs on what `test` hangs on."""
    word = switched_off(word, test.off) if test.off else word
    return word if test.sure else unsure(word)


def holds(word: Word) -> bool:
    return word.sure and not word.off


def likeliest(words: Iterable[Word]) -> Word:
    return min(words, key=lambda word: (len(word.off), not word.sure), default=Word(""))


class Variables:
    def __init__(self, spend: Callable[[int], None], names: MutableSet[str]) -> None:
        """`names` collects the name of each variable that is set."""
        self._spend, self._names = spend, names
        self._values: Changes = {}
        self._saved: Changes = {}

    def __contains__(self, name: str) -> bool:
        return self._values.get(name) is not None

    def is_filled(self, name: str) -> bool:
        """Whether it is sure to have some word."""
        value = self._values.get(name)
        return bool(value and value.is_filled)

    def names(self) -> list[str]:
        return [name for name, value in self._values.items() if value]

    def get(self, name: str) -> list[Word] | None:
        value = self._values.get(name)
        return self._since(value, None)[0] if value else None

    def put(self, name: str, value: SharedList | None) -> None:
        self._names.add(name.lstrip("$^"))
        self._saved.setdefault(name, self._values.get(name))
        self._values[name] = value

    def set(self, name: str, words: Sequence[Word]) -> None:
        self.put(name, _extended(None, words))

    def append(self, name: str, words: Sequence[Word]) -> None:
        self.put(name, _extended(self._values.get(name), words))

    @contextmanager
    def apart(self) -> Iterator[Changes]:
        """Undoes what the block sets. The dictionary then holds it."""
        changes: Changes = {}
        outer, self._saved = self._saved, {}
        try:
            yield changes
        finally:
            changes |= {name: self._values[name] for name in self._saved}
            self._values |= self._saved
            self._saved = outer
        self._spend(len(changes) // 2)

    def replaced(self, changes: Changes) -> list[str]:
        """The variables that these changes do more to than add words."""
        return [
            name
            for name, value in changes.items()
            if self._values.get(name) is None or not self._since(value, self._values[name])[1]
        ]

    def merge(self, arms: Sequence[tuple[Changes, Off, bool]]) -> None:
        """Each arm has its changes, why it is not taken, and whether it is sure to be."""
        before = {name: self._values.get(name) for changes, _, _ in arms for name in changes}
        for changes, off, is_taken in sorted(arms, key=lambda arm: not arm[2]):
            for name, value in changes.items():
                if is_taken:
                    self.put(name, value)
                    continue
                words, is_added = self._since(value, before[name])
                self._spend(1 + len(words))
                inner = value.alternatives if value else 0
                if off:
                    self._keep_dormant(name, [switched_off(word, off) for word in words], is_added, inner)
                elif is_added:
                    marks = [] if self.is_filled(name) else [_MAY_BE_EMPTY]
                    self.put(name, _extended(self._values.get(name), [*map(unsure, words), *marks], inner))
                else:
                    self.may_set(name, words)

    def _keep_dormant(self, name: str, words: list[Word], is_added: bool, alternatives: int = 0) -> None:
        held = self._values.get(name)
        if not is_added:
            known = {(word.text, word.off[-1:]) for word in self.get(name) or ()}
            fresh = [w for w in words if (w.text, ()) not in known and (w.text, w.off[-1:]) not in known]
            alternatives = (held.alternatives if held else 0) + _is_another_value(fresh, words)
            words = fresh if alternatives <= _MOST_ALTERNATIVES else []
        if words:
            self.put(name, _extended(held, words, alternatives))

    def may_set(self, name: str, words: Sequence[Word]) -> None:
        """The variable gets these words, or stays as it is. What is in both values stays sure."""
        value, held = self._values.get(name), self.get(name) or []
        self._spend(len(held))
        if [(w.text, w.off, w.sure) for w in held] == [(w.text, w.off, w.sure) for w in words]:
            return
        both = {w.text for w in words if w.sure and not w.off} & {
            w.text for w in held if w.sure and not w.off
        }
        if len({tuple(w.text for w in each if w.text in both and not w.off) for each in (held, words)}) > 1:
            both = set()  # their order is in doubt
        known = {(word.text, word.off) for word in held}
        fresh = [unsure(word) for word in words if (word.text, word.off) not in known]
        either = [word if word.off or word.text in both else unsure(word) for word in held if word.text]
        alternatives = (value.alternatives if value else 0) + _is_another_value(fresh, words)
        if alternatives > _MOST_ALTERNATIVES:
            either, fresh = [], [Word(UNKNOWN, sure=False)]
        self.put(name, _extended(None, [*either, *fresh, _MAY_BE_EMPTY], alternatives))

    def hand_up(self, name: str, value: SharedList | None) -> None:
        """What an inner scope sets for this one, perhaps only in arms that are off or undecided."""
        words = self._since(value, None)[0]
        if not words or (value and value.is_filled):
            self.put(name, value)
        elif all(word.off for word in words):
            self._keep_dormant(name, words, False)
        else:
            self.may_set(name, words)

    def _since(self, value: SharedList | None, start: SharedList | None) -> tuple[list[Word], bool]:
        """The words added to `start`, or all of them, and False, if the value was not made from it."""
        parts = []
        while value and value is not start:
            parts.append(value.words)
            value = value.before
        words = [word for part in reversed(parts) for word in part]
        self._spend((len(parts) + len(words)) // 4)
        return words, value is start
