"""The macros of the AMD build, and `#if` conditions evaluated with them in three values."""

from collections.abc import Callable, Mapping, Sequence

from hipest.model.facts import Branch, Tokens
from hipest.model.project import State
from hipest.rules.schema import Macros
from hipest.util.expression import Value, evaluate

UNDEFINED: Tokens = ("<undefined>",)
UNKNOWN: Tokens = ("<unknown>",)
SOME_VALUE: Tokens = ("<defined>",)
_ONE: Tokens = ("1",)
_MOST_EXPANSIONS = 8


class Environment:
    """The macros at one point of a file. `fixed` ones come from the compiler and the command line."""

    def __init__(self, fixed: Mapping[str, Tokens], own: Mapping[str, Tokens]) -> None:
        self.fixed, self.own = fixed, own

    def body(self, name: str) -> Tokens | None:
        body = self.fixed.get(name, self.own.get(name))
        return None if body is UNKNOWN else body

    def defined(self, name: str) -> Value:
        body = self.body(name)
        return None if body is None else int(body is not UNDEFINED)

    def value(self, name: str, depth: int = 0) -> Value:
        body = self.body(name)
        if body is None and "(" in name:
            body = self._result(name.partition("(")[0])
        if body is UNDEFINED:
            return 0
        if body is None or depth > _MOST_EXPANSIONS or len(body) * (depth + 1) > 40:
            return None
        return evaluate(body, lambda inner: self.value(inner, depth + 1), self.defined)

    def _result(self, function: str) -> Tokens | None:
        """What a function-like macro gives, if that is the same for all arguments."""
        body = self.body(function)
        return body[1:] if body and body[0] == "..." else None

    def arms(self, chain: Sequence[Branch], given: Mapping[str, Tokens] | None = None) -> list[State]:
        """The state of each arm of one `#if`, with the macros in `given` laid over those known."""
        known = Environment({**given, **self.fixed}, self.own) if given else self
        states, earlier = [], State.OFF
        for arm in chain:
            value = evaluate(arm.condition, known.value, known.defined) if arm.condition else 1
            if earlier == State.ON or value == 0:
                states.append(State.OFF)
                continue
            states.append(State.ON if value and earlier == State.OFF else State.MAYBE)
            earlier = State.ON if value else State.MAYBE
        return states


def fixed_macros(
    macros: Macros, options: Sequence[str], built: Mapping[str, Sequence[str]]
) -> Callable[[str], dict[str, Tokens]]:
    """The macros that a file starts with, from `-D` and `-U` options: the build's, then the user's.

    A header takes those that all of the build's files agree on.
    """
    known = dict.fromkeys((*macros.defined, *macros.renamed), _ONE) | dict.fromkeys(
        macros.undefined, UNDEFINED
    )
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


def assumed_macros(macros: Macros) -> dict[str, Tokens]:
    """What holds unless the build or the user says otherwise."""
    undefined = dict.fromkeys((*macros.retired, *macros.other_compilers), UNDEFINED)
    return undefined | dict.fromkeys((*macros.clang, "__has_include"), SOME_VALUE)


def _read_options(options: Sequence[str]) -> dict[str, Tokens]:
    bodies = {}
    for option in options:
        name, sign, value = option[2:].partition("=")
        bodies[name] = UNDEFINED if option.startswith("-U") else (value,) if sign else _ONE
    return bodies
