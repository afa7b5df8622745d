"""The macros of the AMD build, and `#if` conditions evaluated with them in three values."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from hipest.model.facts import NOT_KEPT, Facts, Tokens
from hipest.model.project import Conditional, State
from hipest.rules.schema import Macros
from hipest.util.expression import Value, evaluate

UNDEFINED: Tokens = ("<undefined>",)
UNKNOWN: Tokens = ("<unknown>",)
SOME_VALUE: Tokens = ("<defined>",)
ONE: Tokens = ("1",)
FileMacros = Callable[[str], dict[str, Tokens]]
"""Gives the macros that a file starts with."""
_MOST_EXPANSIONS = 8


class VendorWords(NamedTuple):
    """The macros in the project's conditions, by what they say of the vendor."""

    macros: Macros
    has_build: bool
    """The project has an AMD build."""
    assumed: Mapping[str, Tokens]
    """What holds unless the user says otherwise."""
    in_build: Collection[str]
    """The macros that some build may define."""
    amd: frozenset[str]
    never_on_nvidia: frozenset[str]
    """Also those that tell one of AMD's GPUs or releases from another."""
    nvidia: frozenset[str]
    kept_on: frozenset[str]
    """Switches for CUDA or any GPU with no counterpart for AMD, which its build is taken to define."""
    unrenamed: frozenset[str]
    """What HIPIFY would rename to a macro of HIP's, where the AMD build runs no converter."""
    skips_all: bool = False
    """The tests for AMD leave no GPU code at all, which is no port."""


class Environment:
    """The macros at one point of a file. `fixed` ones come from the compiler and the command line."""

    def __init__(self, fixed: Mapping[str, Tokens], own: Mapping[str, Tokens]) -> None:
        self.fixed, self.own = fixed, own
        self.gave_up = False
        """Some value is unknown only because its macro is too long, or nests too deeply."""
        self._values: dict[str, Value] = {}

    def body(self, name: str) -> Tokens | None:
        body = self.fixed.get(name, self.own.get(name))
        return None if body is UNKNOWN else body

    def defined(self, name: str) -> Value:
        body = self.body(name)
        return None if body is None else int(body is not UNDEFINED)

    def _value(self, name: str, depth: int) -> Value:
        if name not in self._values:
            self._values[name] = None  # for a macro that names itself
            self._values[name] = self._expanded(name, depth)
        return self._values[name]

    def _expanded(self, name: str, depth: int) -> Value:
        body = self.body(name)
        if body is None and "(" in name:
            # The body of a macro with parameters is kept only if it is the same for all arguments.
            function = self.body(name.partition("(")[0]) or ()
            body = function[1:] if function[:1] == NOT_KEPT else None
        if body is UNDEFINED:
            return 0
        if body == NOT_KEPT or (body and depth > _MOST_EXPANSIONS):
            self._give_up()
            return None
        return self.holds(body, depth + 1) if body else None

    def _give_up(self) -> None:
        self.gave_up = True

    def holds(self, condition: Tokens, depth: int = 0) -> Value:
        return evaluate(condition, lambda name: self._value(name, depth), self.defined, self._give_up)

    def states(self, conditional: Conditional) -> dict[int, State]:
        return conditional.states(self.holds)

    def assuming(self, given: Mapping[str, Tokens]) -> "Environment":
        """The `given` macros beat the file's own, but not the fixed ones."""
        return Environment({**given, **self.fixed}, self.own)

    def overridden(self, given: Mapping[str, Tokens]) -> "Environment":
        return Environment({**self.fixed, **given}, self.own) if given else self


def fixed_macros(macros: Macros, options: Sequence[str], built: Mapping[str, Sequence[str]]) -> FileMacros:
    """The macros that a file starts with, from `-D` and `-U` options: the build's, then the user's.

    A header takes those that all of the build's files agree on.
    """
    known = dict.fromkeys((*macros.defined, *macros.renamed), ONE)
    known |= dict.fromkeys(macros.undefined, UNDEFINED)
    # The database describes the CUDA build, so what it says of the platform does not carry over.
    reserved = {*known, *macros.architecture, *macros.versions}
    by_file = {
        path: {name: body for name, body in _read_options(theirs).items() if name not in reserved}
        for path, theirs in built.items()
    }
    agreed = set.intersection(*(set(theirs.items()) for theirs in by_file.values())) if by_file else set()
    last = known | _read_options(options)
    common = dict(agreed) | last
    return lambda path: by_file[path] | last if path in by_file else common


def with_layers(macros: FileMacros, files: Mapping[str, Facts], layers: Mapping[str, str]) -> FileMacros:
    """A portability layer's macro for CUDA is undefined in a file that also tests the one for HIP."""
    off = {
        path: {cuda: UNDEFINED for cuda, hip in layers.items() if hip in tested}
        for path, facts in files.items()
        if not (tested := facts.tested()).isdisjoint(layers.values())
    }
    return lambda path: {**off[path], **macros(path)} if path in off else macros(path)


def _read_options(options: Sequence[str]) -> dict[str, Tokens]:
    bodies = {}
    for option in options:
        name, sign, value = option[2:].partition("=")
        bodies[name] = UNDEFINED if option.startswith("-U") else (value,) if sign else ONE
    return bodies
