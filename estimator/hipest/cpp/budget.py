"""The bound on the work that the questions about one file may take.

Work is counted in steps, at the few places that every question goes through: a walk or climb in the tree,
a search of the tokens, a macro's expansion, and an answer that is remembered. So code of any shape ends in a
time that is proportional to its size, and what was cut short is known.

The count must not depend on which files came before, or results would change with the number of jobs. So
answers are remembered for one file only. What outlives a file costs it nothing: syntax trees, whose parser
has a bound of its own, and the indexes of the whole project, each of which is made under its own budget.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from math import inf
from typing import Any, NamedTuple, TypeVar

_Subject = TypeVar("_Subject", bound=Hashable)
_Answer = TypeVar("_Answer")

_STEPS_FOR_EACH_FILE = 1_000_000
"""A short file may lean on long headers."""
_STEPS_FOR_EACH_TOKEN = 20
_RESERVE = 1 / 8
"""The share of a budget that each question still gets after others have used it up."""
_DEEPEST_QUESTION = 30
TOKENS_IN_A_STEP = 16
"""Where tokens are copied or searched in bulk."""
LEVELS_IN_A_STEP = 4
"""Where the tree is only climbed or descended."""
TOO_DEEP = "its code nests more deeply than the limit"


class LimitError(Exception):
    """Ends a question that cannot be answered within the limits. The message says why."""


class _Question(NamedTuple):
    ask: Callable[[Any], Any]
    subject: Hashable
    unknown: object


class _PostponedError(Exception):
    def __init__(self, question: _Question) -> None:
        self.question = question


class Budget:
    """One for each program. It is endless until it is opened for a file."""

    def __init__(self, steps: float = inf) -> None:
        self._left, self._reserve = steps, steps * _RESERVE
        self._answers: dict[object, dict[Any, Any]] = defaultdict(dict)
        self._depth = 0
        self.shortfall = ""
        """Why some answer since it was opened is incomplete; empty if none is."""

    @contextmanager
    def opened(self, tokens: int) -> Iterator["Budget"]:
        """Starts afresh for code of this size, and afterwards goes on with the work that it interrupted."""
        interrupted = self._left, self._reserve, self._answers, self._depth, self.shortfall
        Budget.__init__(self, _STEPS_FOR_EACH_FILE + _STEPS_FOR_EACH_TOKEN * tokens)
        try:
            yield self
        finally:
            self._left, self._reserve, self._answers, self._depth, self.shortfall = interrupted

    def attempt(self) -> "Budget":
        """For a `with` block. A limit ends the block, and leaves its reason in `shortfall`."""
        if self._left < self._reserve:
            self._left = self._reserve
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if error is None or not isinstance(error, LimitError | RecursionError):
            return False
        self.fall_short(str(error) if isinstance(error, LimitError) else TOO_DEEP)
        return True

    @property
    def complaint(self) -> str:
        """What to say of a file whose questions fell short; empty if none did."""
        return self.shortfall and f"not fully analysed: {self.shortfall}"

    def fall_short(self, reason: str) -> None:
        self.shortfall = self.shortfall or reason

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise LimitError("it takes more steps than the limit for its size")

    def answer(self, ask: Callable[[_Subject], _Answer], subject: _Subject, unknown: _Answer) -> _Answer:
        """Asks once. To a question that depends on itself, its own answer is `unknown`."""
        self.spend(1)
        known: dict[_Subject, _Answer] = self._answers[ask]
        if subject not in known:
            if not self._depth:
                self._work_through(_Question(ask, subject, unknown))
            elif self._depth < _DEEPEST_QUESTION:
                self._work_out(ask, subject, unknown)
            else:
                raise _PostponedError(_Question(ask, subject, unknown))
        return known[subject]

    def _work_through(self, first: _Question) -> None:
        """A question that lies too deep for Python's stack is answered first, and the outer one again."""
        waiting = [first]
        try:
            while waiting:
                question = waiting[-1]
                try:
                    self._work_out(*question)
                    waiting.pop()
                except _PostponedError as deeper:
                    self._answers[question.ask][question.subject] = question.unknown
                    waiting.append(deeper.question)
        finally:
            for question in waiting:
                self._answers[question.ask].pop(question.subject, None)

    def _work_out(self, ask: Callable[[Any], object], subject: Hashable, unknown: object) -> None:
        known = self._answers[ask]
        known[subject] = unknown
        self._depth += 1
        try:
            known[subject] = ask(subject)
        except BaseException:
            del known[subject]
            raise
        finally:
            self._depth -= 1
