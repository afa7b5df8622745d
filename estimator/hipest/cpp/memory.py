"""Answers about a project, each with what it read, so that a later scan can tell which of them still hold.

A question is a function with its arguments. There are two kinds:

- A look reads the project itself, and is cheap. A later scan looks again, and compares the answers.
- Any other question learns of the project only through looks and other questions, which are noted as its
  reads. Its answer holds if all of theirs do. If one does not, it is worked out again, and where it comes
  out the same its own readers still hold.

Only plain values are kept: text, truth values and sets of units. What reads any other answer, such as a node,
depends on all that the answer read. Units are kept by name, since their numbers shift when a file is added.
"""

import inspect
import io
import pickle
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from types import FunctionType
from typing import Any

from pyroaring import AbstractBitMap, BitMap

_Question = tuple[Any, ...]
_Entry = tuple[_Question, object, bytes | None]
"""A question, its answer and the numbers of its reads. A look has no reads, and a group no question."""
_EVERYTHING = 0
"""The number of a read that never holds."""
_FEW_READS = 16
_GONE = object()
"""Stands for a file that the project no longer has, and for a set of units with such a one."""
_SIMPLE = (str, bytes, bool, type(None))
_PACKAGES = ("hipest.cpp.", "hipest.checks.")


class Subject:
    """What a question may be about, though no answer may hand it out."""

    label: Any
    """It finds the same subject in a later scan. That of a file is the number of its unit."""


class Memory:
    def __init__(self, names: Sequence[str], subject: Callable[[Any], Subject | None]) -> None:
        """`names` are those of the units, and `subject` finds one by its label."""
        self._names, self._subject = names, subject
        self._reads = BitMap()
        self._glances = defaultdict[Subject, dict[_Question, object]](dict)
        self._shared = cache(lambda value: value)
        self._known: dict[_Question, tuple[Any, int | BitMap]] = {}
        """Each answer, with its own number or else those of its reads."""
        self._recent: list[_Question] = []
        self._entries: dict[int, _Entry] = {}
        self._earlier: dict[int, _Entry] = {}
        self._earlier_numbers: dict[_Question, int] = {}
        self._holding, self._outdated = BitMap(), BitMap([_EVERYTHING])
        self.numbers = count(_EVERYTHING + 1)

    # Asking

    def look(self, *question: Any) -> Any:
        if (known := self._known.get(question)) is None:
            known = self._enter(question, question[0](*question[1:]), None)
        self._reads.add(known[1])  # type: ignore[arg-type]
        return known[0]

    def glance(self, see: Callable[[Any, Any], Any], subject: Subject, argument: Hashable) -> Any:
        """A look that is taken at most files. All that one question takes at one subject share an entry."""
        seen = self._glances[subject]
        if (see, argument) not in seen:
            seen[see, argument] = see(subject, argument)
        return seen[see, argument]

    def ask(self, *question: Any) -> Any:
        answer, reads = self._known.get(question) or self._recall(question) or self._work_out(question)
        if isinstance(reads, int):
            self._reads.add(reads)
        else:
            self._reads |= reads
        return answer

    def recalled(self, *question: Any) -> Any:
        """The answer of an earlier scan if it still holds, and else None."""
        return known[0] if (known := self._recall(question)) else None

    def read_everything(self) -> None:
        """The question that is being answered will never be taken from an earlier scan."""
        self._reads.add(_EVERYTHING)

    @contextmanager
    def apart(self) -> Iterator[BitMap]:
        """Gathers the reads of some work. They are not the current question's, unless the work fails."""
        outer = self._reads, self._glances
        self._reads, self._glances = BitMap(), defaultdict(dict)
        try:
            yield self._reads
            for subject, seen in self._glances.items():
                question = _glance_again, subject, self._shared(tuple(seen))
                known = self._known.get(question) or self._enter(question, tuple(seen.values()), None)
                self._reads.add(known[1])  # type: ignore[arg-type]
        except BaseException:
            outer[0].add(_EVERYTHING)
            raise
        finally:
            self._reads, self._glances = outer

    def _work_out(self, question: _Question) -> tuple[Any, int | BitMap]:
        with self.apart() as reads:
            answer = question[0](*question[1:])
        if _is_kept(question, answer):
            return self._enter(question, answer, reads.serialize())
        if len(reads) > _FEW_READS:
            self._entries[number := next(self.numbers)] = (), None, reads.serialize()
        self._recent.append(question)
        known = self._known[question] = answer, number if len(reads) > _FEW_READS else reads
        return known

    def _enter(self, question: _Question, answer: object, reads: bytes | None) -> tuple[Any, int]:
        number = self._earlier_numbers.get(question)
        if number is None or self._earlier[number][1] != answer:
            number = next(self.numbers)
        self._entries[number] = question, answer, reads
        known = self._known[question] = answer, number
        return known

    def forget(self, is_subject: Callable[[Any], bool]) -> None:
        """Drops the answers about something that were found since the last call, unless they are plain."""
        for question in self._recent:
            if any(map(is_subject, question)):
                self._known.pop(question, None)
        self._recent = []

    # What an earlier scan found

    def _recall(self, question: _Question) -> tuple[Any, int] | None:
        if (number := self._earlier_numbers.get(question)) is None:
            return None
        _, answer, reads = self._earlier[number]
        return self._enter(question, answer, reads) if reads and self._all_hold(reads) else None

    def _all_hold(self, reads: bytes) -> bool:
        numbers = BitMap.deserialize(reads)
        if numbers.intersect(self._outdated):
            return False
        for number in numbers - self._holding:
            if not self._holds(number):
                self._outdated.add(number)
                return False
            self._holding.add(number)
        return True

    def _holds(self, number: int) -> bool:
        question, answer, reads = entry = self._earlier.get(number, ((_GONE,), None, None))
        if not question:
            holds = self._all_hold(reads or b"")
        elif _GONE in question:
            return False
        else:
            holds, outer, self._reads = False, self._reads, BitMap()
            with suppress(Exception):  # its reader will meet the fault again, and report it
                holds = (self.look if reads is None else self.ask)(*question) == answer
                entry = self._entries.get(self._known[question][1], entry)  # type: ignore[arg-type]
            self._reads = outer
        if holds:
            self._entries[number] = entry
        return holds

    def load(self, kept: bytes) -> None:
        """Takes what `dump` gave, in any number of parts. What cannot be read is ignored."""
        stream, earlier = io.BytesIO(kept), dict[int, _Entry]()
        with suppress(Exception):
            while stream.tell() < len(kept):
                earlier |= _Reader(stream, self._names, self._subject).load()
            self._earlier_numbers = {entry[0]: number for number, entry in earlier.items()}
            self._earlier, self.numbers = earlier, count(max(earlier) + 1)

    def split(self, parts: int) -> list["count[int]"]:
        """Numbers for so many processes, none of which another gives out. The first are this one's."""
        first = next(self.numbers)
        self.numbers, *others = (count(first + part, parts) for part in range(parts))
        return [self.numbers, *others]

    def dump(self) -> bytes:
        """What has been found or confirmed since the last call."""
        stream = io.BytesIO()
        writer = _Writer(stream)
        writer.dump(self._names)
        writer.dump(self._entries)
        self._entries = {}
        return stream.getvalue()


def _glance_again(subject: Subject, glances: tuple[_Question, ...]) -> tuple[object, ...]:
    return tuple([see(subject, argument) for see, argument in glances])


def _is_kept(question: _Question, answer: object) -> bool:
    return _is_plain(answer) and all(_is_named(each) or _is_plain(each) for each in question)


def _is_plain(value: Any) -> bool:
    """An integer is not, as it may be the number of a unit."""
    kind = type(value)
    if kind is frozenset or kind is set:
        return {*map(type, value)} <= {str}
    return (
        kind in _SIMPLE or isinstance(value, AbstractBitMap) or (kind is tuple and all(map(_is_plain, value)))
    )


def _is_named(value: object) -> bool:
    if isinstance(value, FunctionType):
        return value.__qualname__.isidentifier() and _function(value.__module__, value.__name__) is value
    return isinstance(value, Subject)


@cache
def _function(module: str, name: str) -> object:
    found = getattr(sys.modules.get(module), name, None) if module.startswith(_PACKAGES) else None
    return inspect.unwrap(found) if isinstance(found, FunctionType) else _GONE


class _Writer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, AbstractBitMap):
            return slice, ("units", value.serialize())
        if isinstance(value, Subject):
            return slice, ("subject", value.label)
        if isinstance(value, FunctionType):
            return slice, ("function", (value.__module__, value.__name__))
        return NotImplemented


class _Reader(pickle.Unpickler):
    """It imports nothing, whatever the stream names."""

    def __init__(self, stream: io.BytesIO, names: Sequence[str], subject: Callable[[Any], object]) -> None:
        super().__init__(stream)
        earlier, numbers = self.load(), {name: number for number, name in enumerate(names)}
        self._subject, self._numbers = subject, [*map(numbers.get, earlier)]
        self._is_renumbered = earlier != names
        if (staying := [number for number in self._numbers if number is not None]) != sorted(staying):
            raise ValueError("an answer may depend on the order of the units")

    def find_class(self, module: str, name: str) -> Any:
        return self._restored

    def _restored(self, kind: str, value: Any) -> object:
        if kind == "function":
            return _function(*value)
        if kind == "subject":
            label = self._numbers[value] if isinstance(value, int) else value
            return _GONE if label is None else self._subject(label) or _GONE
        units = BitMap.deserialize(value)
        if self._is_renumbered:
            numbers: list[Any] = [*map(self._numbers.__getitem__, units)]
            return _GONE if None in numbers else BitMap(numbers)
        return units
