"""Nests the commands of a build file, in whichever language it is written."""

from collections.abc import Container, Iterable, Iterator

from msgspec.structs import replace

from hipest.builds.record import BuildSyntaxError
from hipest.model.notes import DEEPEST, Command

_Open = tuple[Command, list[Command]]
"""The head of a block whose end is still to come, and its body so far."""


def nested_blocks(commands: Iterable[Command], openers: Container[str]) -> Iterator[Command]:
    """A block `x` ends at `endx`. The body of an `if` is its arms, which `elseif` and `else` divide.

    The commands before a syntax error are given.
    """
    finished: list[Command] = []
    blocks: list[_Open] = [(Command(""), finished)]
    for command in commands:
        name, line = command.name, command.line
        if name in ("elseif", "else", "endif"):
            _close(blocks, "arm", line, line - 1)
        if name in openers:
            blocks.append((Command(name, (), line) if name == "if" else command, []))
            if sum(head.name in openers for head, _ in blocks) > DEEPEST:
                raise RecursionError
        if name in ("if", "elseif", "else"):
            blocks.append((Command("arm", () if name == "else" else command.arguments, line), []))
        elif name.startswith("end") and name[3:] in openers:
            _close(blocks, name[3:], line, command.end_line)
        elif name not in openers:
            blocks[-1][1].append(command)
        if finished:
            yield finished.pop()
    if blocks[1:]:
        raise BuildSyntaxError(blocks[1][0].line)


def _close(blocks: list[_Open], name: str, line: int, end_line: int) -> None:
    head, body = blocks.pop()
    if head.name != name:
        raise BuildSyntaxError(line)
    blocks[-1][1].append(replace(head, end_line=max(end_line, head.line), body=tuple(body)))
