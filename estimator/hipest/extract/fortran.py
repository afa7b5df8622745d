"""Measures the GPU code of a Fortran file: its kernels, device routines and directive regions."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hipest.model.facts import Extent
from hipest.rules.schema import Language

_NOT_CODE = re.compile(r"""'[^']*'|"[^"]*"|(?P<comment>!(?![$@]).*|^[c*](?:\s.*)?$)""")
_SENTINEL = re.compile(r"^(?:[!c*]\$(?=[a-z]{3})|!@cuf)")
_ROUTINE = re.compile(r"(?!end)[^!]*\b(?:subroutine|function) +\w")
_ROUTINE_END = re.compile(r"(?:\d+ +)?end *(?:(?:subroutine|function|program)\b.*)?$")
_DO = re.compile(r"(?:\d+ +)?(?:\w+ *: *)?do(?:$| +(\d+)| +[a-z])")
_DO_END = re.compile(r"(\d+)? *(end *do\b)?")
_INTERFACE = re.compile(r"(end *|abstract +)?interface\b(?! *[=%])")
INCLUDE = re.compile(r"""(?im)^[ \t]*#?[ \t]*include[ \t]*["']([^"'\n]+)["']""")


class _Statement(NamedTuple):
    text: str
    """In lower case, without comments and the contents of strings."""
    lines: list[int]


def measure(text: str, language: Language, marked: set[int]) -> Extent:
    """`marked` are the lines that are GPU code by themselves, such as a device variable's declaration."""
    statements, lines = list(_statements(text)), set(marked)
    kernels = routines = header = end = 0
    for at, statement in enumerate(statements):
        header = at if _ROUTINE.match(statement.text) else header
        kind = next((kind for kind, start in language.spans.items() if re.match(start, statement.text)), None)
        if kind and at >= end:
            is_routine = kind in ("kernel", "routine")
            end = _routine_end(statements, at) if is_routine else _region_end(statements, at, kind)
            lines.update(n for each in statements[header if is_routine else at : end] for n in each.lines)
            kernels, routines = kernels + (kind != "routine"), routines + (kind == "routine")
        if _ROUTINE_END.match(statement.text):
            header = at + 1
    written = text.split("\n")
    inside = (INCLUDE.match(written[number]) for number in sorted(lines))
    return Extent(kernels, routines, len(lines), tuple(found[1] for found in inside if found))


def _statements(text: str) -> Iterator[_Statement]:
    """With continued lines joined. An interface only declares what is defined elsewhere."""
    parts, lines, in_interface = list[str](), list[int](), False
    for number, line in enumerate(text.lower().split("\n")):
        code = _SENTINEL.sub(
            "!$", _NOT_CODE.sub(lambda found: "" if found["comment"] else "''", line).strip()
        )
        if code:
            parts.append((re.sub(r"^!\$\w+", "", code) if parts else code).strip("&"))
            lines.append(number)
        if code and not code.endswith("&"):
            if interface := _INTERFACE.match(whole := " ".join(parts).expandtabs(1)):
                in_interface = not (interface[1] or "").startswith("end")
            elif not in_interface:
                yield _Statement(whole, lines)
            parts, lines = [], []


def _routine_end(statements: Sequence[_Statement], start: int) -> int:
    ends = (at + 1 for at in range(start, len(statements)) if _ROUTINE_END.match(statements[at].text))
    return next(ends, len(statements))


def _region_end(statements: Sequence[_Statement], start: int, kind: str) -> int:
    """A `loop` ends with the loops that follow it, and a `block` at its `end` directive."""
    sentinel, construct, *_ = re.findall(r"\w+", statements[start].text)
    closing = re.compile(rf"!\${sentinel} +end *{construct}(?: +teams)?$")
    labels: list[str | None] = []
    for at in range(start + 1, len(statements)):
        text = statements[at].text
        if _ROUTINE_END.match(text) or (kind == "block" and closing.match(text)):
            return at + 1
        if opened := _DO.match(text):
            labels.append(opened[1])
        elif labels and (closed := _DO_END.match(text)):
            if closed[2] and labels[-1] is None:
                labels.pop()
            while labels and closed[1] and labels[-1] == closed[1]:  # loops may share their last statement
                labels.pop()
            if kind == "loop" and not labels:
                return at + 1
    return len(statements)
