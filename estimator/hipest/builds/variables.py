"""A build's variables, which keep what the arms that are not taken would have put in them."""

from collections.abc import Callable, Iterator, MutableSet, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from hipest.builds.record import Off, Word


@dataclass(frozen=True, slots=True, eq=False)
class SharedList:
    """A list that shares its start with the one that it was made from, so adding copies nothing."""

    words: Sequence[Word]
    before: "SharedList | None" = None


class Variables:
    def __init__(self, spend: Callable[[int], None], names: MutableSet[str]) -> None:
        """`names` collects the name of each variable that is set."""
        self._spend, self._names = spend, names
        self._values: dict[str, SharedList | None] = {}
        self._saved: dict[str, SharedList | None] = {}

    def __contains__(self, name: str) -> bool:
        return self._values.get(name) is not None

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
        self.put(name, SharedList(words))

    def append(self, name: str, words: Sequence[Word]) -> None:
        self.put(name, SharedList(words, self._values.get(name)))

    @contextmanager
    def apart(self) -> Iterator[dict[str, SharedList | None]]:
        """Undoes what the block sets. The dictionary then holds it."""
        changes: dict[str, SharedList | None] = {}
        outer, self._saved = self._saved, {}
        yield changes
        changes |= {name: self._values[name] for name in self._saved}
        self._values |= self._saved
        self._saved = outer

    def merge(self, arms: Sequence[tuple[dict[str, SharedList | None], Off, bool]]) -> None:
        """Each arm has its changes, why it is not taken, and whether it is sure to be."""
        before = {name: self._values.get(name) for changes, _, _ in arms for name in changes}
        for changes, off, is_taken in sorted(arms, key=lambda arm: not arm[2]):
            for name, value in changes.items():
                if is_taken:
                    self.put(name, value)
                    continue
                words, is_added = self._since(value, before[name])
                if not is_added:
                    held = {(word.text, word.off) for word in self.get(name) or ()}
                    words = [word for word in words if (word.text, word.off) not in held]
                if off:
                    self.append(name, [word._replace(off=off + word.off) for word in words])
                else:
                    self.append(name, [word._replace(sure=False) for word in words or [Word("")]])

    def _since(self, value: SharedList | None, start: SharedList | None) -> tuple[list[Word], bool]:
        """The words added to `start`, or all of them, and False, if the value was not made from it."""
        parts = []
        while value and value is not start:
            parts.append(value.words)
            value = value.before
        words = [word for part in reversed(parts) for word in part]
        self._spend((len(parts) + len(words)) // 4)
        return words, value is start

    def hand_up(self, name: str, value: SharedList | None) -> None:
        """What an inner scope sets for this one. If only arms that are not taken did, the old value stays."""
        words = self._since(value, None)[0]
        if words and not any(word.sure and not word.off for word in words):
            self.append(name, words)
        else:
            self.put(name, value)
