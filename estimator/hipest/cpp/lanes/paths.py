"""Where the threads of a block are in the code, and what their variables hold."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from hipest.cpp.lanes.machine import Machine, Store
from hipest.cpp.lanes.values import BLURRED, NO, YES, Value, both, chosen, column, moved, negated, rows, term
from hipest.cpp.semantics.spaces import is_in_shared_memory
from hipest.cpp.semantics.variables import is_local
from hipest.cpp.syntax.nodes import Node, VarDecl

Mark = tuple[Value, int]


class Path(NamedTuple):
    """Some of the threads, on their way through the code."""

    active: Value
    variables: dict[Node, Value]
    """A function stands for its result. An array or object is one term of all that was put in it."""

    @property
    def is_empty(self) -> bool:
        return not any(self.active.numbers)

    def joined(self, other: "Path") -> "Path":
        if self.is_empty or other.is_empty:
            return other if self.is_empty else self
        tests = (own if theirs else 1 for own, theirs in rows(self.active.numbers, other.active.numbers))
        is_own, variables = Value(column(tests), self.active.origins), other.variables | self.variables
        for variable, theirs in other.variables.items():
            if variables[variable] is not theirs:
                variables[variable] = chosen(is_own, variables[variable], theirs)
        return Path(chosen(self.active, YES, other.active), variables)


class Place(NamedTuple):
    """A thread's own variable, or a part of it; or else an address."""

    variable: Node | None
    part: Value | None = None

    @property
    def address(self) -> Value:
        return (self.part or NO)._replace(region=self.variable) if self.variable else self.part or NO

    def field(self, name: str) -> "Place":
        return self._replace(part=moved(self.part or NO, Value(term(name).numbers)))


def is_own(variable: VarDecl) -> bool:
    """Whether each thread has one."""
    return is_local(variable) and not variable.says("static") and not is_in_shared_memory(variable)


def target(pointer: Value) -> Place:
    variable = pointer.region
    if not isinstance(variable, VarDecl) or not is_own(variable):
        return Place(None, pointer)
    return Place(variable, pointer if variable.bounds or any(pointer.numbers) else None)


class Paths:
    """The path at hand, and those that have jumped away and wait to be joined again."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self.now = machine, Path(YES, {})
        self.left: dict[str, list[Path]] = {"return": [], "break": [], "continue": []}

    def split(self, test: Value) -> Path:
        """Goes on with the threads that pass a test, and gives the others."""
        active, variables = self.now
        self.now = Path(both(active, test), variables)
        return Path(both(active, negated(test)), variables.copy())

    def jump(self, keyword: str) -> None:
        self.left[keyword].append(self.now)
        self.now = Path(NO, {})

    def mark(self) -> Mark:
        return self.now.active, sum(map(len, self.left.values()))

    def join(self, paths: Iterable[Path], before: Mark) -> None:
        """If no thread has jumped away since the mark, the same threads are active again."""
        self.now = reduce(Path.joined, paths, self.now)
        if before[1] == self.mark()[1]:
            self.now = self.now._replace(active=before[0])

    def read(self, place: Place) -> Value:
        if place.variable is None:
            return self.machine.load(self.now.active, place.address)
        whole = self.now.variables.get(place.variable, NO)
        return term("part", whole, place.part).marked(BLURRED) if place.part else whole

    def write(self, node: Node, place: Place, value: Value) -> None:
        if place.variable is None:
            self.machine.store(node, Store(self.now.active, place.address, value))
        else:
            whole = self.read(Place(place.variable))
            self.now.variables[place.variable] = (
                term("with", whole, place.part, value) if place.part else value
            )
