"""Parses a build file into commands. Nothing is evaluated here."""

from hipest.builds.cmake.syntax import cmake_commands
from hipest.builds.make.syntax import make_statements
from hipest.builds.meson.syntax import meson_statements
from hipest.builds.record import BuildSyntaxError
from hipest.model.notes import DEEPEST, UNREADABLE, Command

MOST_BYTES = 2 * 2**20
PARSERS = {
    "cmake": cmake_commands,
    "make": make_statements,
    "make_part": make_statements,
    "meson": meson_statements,
}
"""By the kind of file."""


def parse_commands(text: str, kind: str) -> tuple[Command, ...]:
    """Those before a syntax error are kept."""
    if len(text) > MOST_BYTES:
        return _unreadable(f"is larger than {MOST_BYTES >> 20} MiB")
    commands: list[Command] = []
    try:
        commands.extend(PARSERS[kind](text.replace("\r\n", "\n") + "\n"))
    except RecursionError:
        return _unreadable(f"nests more than {DEEPEST} blocks")
    except BuildSyntaxError as error:
        commands += _unreadable(f"cannot be parsed at line {error.line}")
    return tuple(commands)


def _unreadable(why: str) -> tuple[Command, ...]:
    return (Command(UNREADABLE, (why,)),)
