"""Inline PTX, told apart from the assembly of other processors, AMD's assembly and empty barriers."""

import re
from collections.abc import Iterator
from itertools import takewhile

from hipest.checks.cpp.check import Hazard, check
from hipest.cpp.file import CppFile
from hipest.cpp.syntax.strings import content

_MOST_INSTRUCTIONS = 4
_QUALIFIERS = ("asm", "volatile", "inline", "goto")
_COMMENT = re.compile(r"//.*|/\*.*?\*/")


@check("inline-ptx", "matrix-ptx")
def inline_ptx(file: CppFile) -> Iterator[Hazard]:
    patterns = file.rules.patterns
    for keyword, inside in _statements(file):
        words = file.text[inside.start : inside.stop]
        template = list(takewhile(lambda word: word not in (":", "::"), words))
        program = _COMMENT.sub("", "".join(content(word) for word in template if word.endswith('"'))).strip()
        if patterns["amd_assembly"].search(program) and not patterns["ptx"].search(program):
            continue
        if patterns["host_operand"].search(" ".join(words[len(template) :])):
            continue
        has_instructions = program or not all(word.endswith('"') for word in template)
        on_device = file.space_at(keyword) == "device"
        if (on_device and has_instructions) or _is_ptx(file, program):
            rule = "matrix-ptx" if patterns["ptx_matrix"].search(program) else "inline-ptx"
            parts = dict.fromkeys(m[1] or f"%{m[2]}" for m in patterns["ptx_instruction"].finditer(program))
            symbol = " ".join(["asm", *list(parts)[:_MOST_INSTRUCTIONS]])
            yield Hazard(rule, file.place(keyword, inside.stop, call=True), symbol)


def _statements(file: CppFile) -> Iterator[tuple[int, range]]:
    """Each `asm` keyword, with the tokens between its parentheses. They are no expression."""
    for keyword in file.find_any(file.rules.words["asm"]):
        opening = next(
            at for at in range(keyword, len(file.text)) if file.text[at].strip("_") not in _QUALIFIERS
        )
        if file.text[opening] == "(" and file.is_paired(opening):
            yield keyword, range(opening + 1, file.partner[opening])


def _is_ptx(file: CppFile, program: str) -> bool:
    """Other processors have dotted instructions too, but not PTX's types or state spaces."""
    patterns = file.rules.patterns
    return bool(patterns["ptx"].search(program) and patterns["ptx_only"].search(program)) and not (
        patterns["host_assembly"].search(program)
    )
