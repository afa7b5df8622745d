"""The commands of a CMake file, by the grammar of cmake-language(7).

tree-sitter's grammar makes a node of each character, and took an eighth of the time of extraction.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from hipest.builds.blocks import nested_blocks
from hipest.builds.record import BuildSyntaxError
from hipest.model.notes import Command

_GAP = r"(?:\s++|#\[(?P<fence>=*)\[(?s:.*?)\](?P=fence)\]|#(?!\[=*\[).*)*+"
_SKIPPED = re.compile(_GAP)
_NAME = re.compile(r"([A-Za-z_]\w*)[ \t]*\(")
_ARGUMENT = re.compile(
    _GAP
    + r"""(?sx:(?P<bracket>\[(?P<equals>=*)\[(?P<inside>.*?)\](?P=equals)\])
      | (?P<plain>[()] | "(?:[^"\\]++|\\.)*+" | (?!\[=*\[)(?:[^\s()\#"\\]++|\\.)++))"""
)
_BLOCKS = ("if", "foreach", "function", "macro", "block", "while")


def cmake_commands(text: str) -> Iterator[Command]:
    return nested_blocks(_flat(text), _BLOCKS)


def _flat(text: str) -> Iterator[Command]:
    at, line = 0, 1
    while (gap := _SKIPPED.match(text, at)) and gap.end() < len(text):
        line += text.count("\n", at, start := gap.end())
        if not (name := _NAME.match(text, start)) or not (found := _arguments(text, name.end())):
            raise BuildSyntaxError(line)
        arguments, starts, at = found
        first, line = line, line + text.count("\n", start, at)
        lines: tuple[int, ...] = ()
        if line > first:
            breaks = (text.count("\n", *between) for between in pairwise([start, *starts]))
            lines = tuple(first + passed for passed in accumulate(breaks))
        yield Command(name[1].lower(), arguments, first, line, argument_lines=lines)


def _arguments(text: str, at: int) -> tuple[tuple[str, ...], list[int], int] | None:
    """With their offsets, and that after the closing parenthesis. A quoted one keeps its first quote."""
    arguments: list[str] = []
    starts: list[int] = []
    depth, end = 1, -1
    while match := _ARGUMENT.match(text, at):
        word, at = match["plain"], match.end()
        starts[len(arguments) :] = [match.start("bracket" if word is None else "plain")]
        if word in ("(", ")"):
            if not (depth := depth + (1 if word == "(" else -1)):
                return tuple(arguments), starts[:-1], at
            arguments.append(word)
            continue
        if word is None:
            arguments.append('"' + re.sub(r"[\\$]", r"\\\g<0>", match["inside"].removeprefix("\n")))
        elif at - len(word) == end:  # as in -DNAME="text"
            arguments[-1] += word
        else:
            arguments.append(word[:-1] if word[0] == '"' else word)
        end = at
    return None
