"""Parses CMake and Make files into commands. Nothing is evaluated here."""

from functools import cache

import tree_sitter_make
from tree_sitter import Language, Node, Parser

from hipest.builds.cmake.syntax import CMakeSyntaxError, cmake_commands
from hipest.builds.make.syntax import MakeReader
from hipest.model.notes import DEEPEST, UNREADABLE, Command

MOST_BYTES = 2 * 2**20
_Parsed = tuple[tuple[Command, ...], int | None]
"""The commands, and the line of the first error."""


def parse_commands(text: str, kind: str) -> tuple[Command, ...]:
    """`kind` is `cmake` or `make`."""
    if len(text) > MOST_BYTES:
        return _unreadable(f"is larger than {MOST_BYTES >> 20} MiB")
    text = text.replace("\r\n", "\n") + "\n"
    try:
        commands, line = _make(text) if kind == "make" else _cmake(text)
    except RecursionError:
        return _unreadable(f"nests more than {DEEPEST} blocks")
    return commands + _unreadable(f"cannot be parsed at line {line}") if line else commands


def _cmake(text: str) -> _Parsed:
    commands: list[Command] = []
    try:
        commands.extend(cmake_commands(text))
    except CMakeSyntaxError as error:
        return tuple(commands), error.line
    return tuple(commands), None


@cache
def _make_parser() -> Parser:
    return Parser(Language(tree_sitter_make.language()))


def _make(text: str) -> _Parsed:
    make = MakeReader(text)
    root = _make_parser().parse(make.outline.encode(errors="replace")).root_node
    error = _first_error(root)
    return tuple(make.statements(root.children)), make.lines[error.start_point[0]] if error else None


def _unreadable(why: str) -> tuple[Command, ...]:
    return (Command(UNREADABLE, (why,)),)


def _first_error(root: Node) -> Node | None:
    """Make is read line by line, so an error inside one line loses nothing."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.is_error and node.end_point[0] > node.start_point[0]:
            return node
        pending += reversed([child for child in node.children if child.has_error] if node.has_error else [])
    return None
