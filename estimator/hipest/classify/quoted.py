"""Device code whose spelling ends up in the program, as the argument of an `assert` does."""

from bisect import bisect_left

from hipest.cpp.program import Program
from hipest.model.place import Place
from hipest.model.project import Unit

_QUOTING = frozenset(["assert", "#"])


def is_quoted(program: Program, unit: Unit, place: Place) -> bool:
    """Whether a macro around the place may make a string of it. One that the project lacks may."""
    if unit.facts.code is None:
        return False
    file = program.file(unit.number)
    at = bisect_left(file.start, place.offset, hi=file.code.code_end)
    if place.function < 0 or unit.facts.functions[place.function].space == "host":
        return False
    if at == file.code.code_end or file.start[at] != place.offset:  # in a macro's definition
        at = next((n for n in range(at, len(file.start)) if file.start[n] == place.offset), 0)
    openings = file.positions(["("], file.heads[place.function], at)
    return any(
        name in _QUOTING
        or name in program.macros_using(_QUOTING)
        or (name.isupper() and name not in program.defined)
        for name in (file.text[n - 1] for n in openings if file.partner[n] > at)
    )
