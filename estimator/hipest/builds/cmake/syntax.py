"""The commands of a CMake file, by the grammar of cmake-language(7).

tree-sitter's grammar makes a node of each character, and took an eighth of the time of extraction.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from hipest.builds.record import BuildSyntaxError
from hipest.model.notes import DEEPEST, Command

_GAP = r"(?:\s++|#\[(?P<fence>=*)\[(?s:.*?)\](?P=fence)\]|#(?!\[=*\[).*)*+"
_SKIPPED = re.compile(_GAP)
_NAME = re.compile(r"([A-Za-z_]\w*)[ \t]*\(")
_ARGUMENT = re.compile(
    _GAP
    + r"""(?sx:(?P<bracket>\[(?P<equals>=*)\[(?P<inside>.*?)\](?P=equals)\])
      | (?P<plain>[()] | "(?:[^"\\]++|\\.)*+" | (?!\[=*\[)(?:[^\s()\#"\\]++|\\.)++))"""
)
_BLOCKS = ("if", "foreach", "function", "macro", "block", "while")


@dataclass
class _Open:
    """A block whose end is still to come."""

    head: Command
    body: list[Command] = field(default_factory=list)

    def closed(self, end_line: int) -> Command:
        return replace(self.head, end_line=max(end_line, self.head.line), body=tuple(self.body))


def cmake_commands(text: str) -> Iterator[Command]:
    """Each with the commands that are nested in it. Those before a syntax error are given."""
    blocks: list[_Open] = []
    for command in _flat(text):
        name, line = command.name, command.line
        if name in ("else", "elseif", "endif") and blocks and blocks[-1].head.name == "arm":
            arm = blocks.pop()
            blocks[-1].body.append(arm.closed(line - 1))
        elif name in ("else", "elseif"):
            raise BuildSyntaxError(line)
        if name in _BLOCKS:
            blocks.append(_Open(replace(command, arguments=()) if name == "if" else command))
        if name in ("if", "else", "elseif"):
            blocks.append(_Open(Command("arm", command.arguments if name != "else" else (), line)))
        elif name not in _BLOCKS:
            whole = _ended(blocks, command) if name[:3] == "end" and name[3:] in _BLOCKS else command
            if blocks:
                blocks[-1].body.append(whole)
            else:
                yield whole
        if name in _BLOCKS and sum(block.head.name != "arm" for block in blocks) > DEEPEST:
            raise RecursionError
    if blocks:
        raise BuildSyntaxError(blocks[0].head.line)


def _ended(blocks: list[_Open], end: Command) -> Command:
    if not blocks or f"end{blocks[-1].head.name}" != end.name:
        raise BuildSyntaxError(end.line)
    return blocks.pop().closed(end.end_line)


def _flat(text: str) -> Iterator[Command]:
    at, line = 0, 1
    while (gap := _SKIPPED.match(text, at)) and gap.end() < len(text):
        line += text.count("\n", at, start := gap.end())
        if not (name := _NAME.match(text, start)) or not (found := _arguments(text, name.end())):
            raise BuildSyntaxError(line)
        arguments, at = found
        first, line = line, line + text.count("\n", start, at)
        yield Command(name[1].lower(), arguments, first, line)


def _arguments(text: str, at: int) -> tuple[tuple[str, ...], int] | None:
    """With the offset after the closing parenthesis. A quoted one keeps its first quote."""
    arguments: list[str] = []
    depth, end = 1, -1
    while match := _ARGUMENT.match(text, at):
        word, at = match["plain"], match.end()
        if word in ("(", ")"):
            if not (depth := depth + (1 if word == "(" else -1)):
                return tuple(arguments), at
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
