"""Inline PTX, told apart from the assembly of other processors, AMD's assembly and empty barriers."""

from collections.abc import Iterator
from itertools import takewhile

from hipest.checks.check import Hazard, check
from hipest.cpp.program import CppFile
from hipest.cpp.ptx import COMMENT, asm_statements
from hipest.cpp.semantics.spaces import space_at
from hipest.cpp.syntax.tokens import string_content

_MOST_INSTRUCTIONS = 4


@check("inline-ptx", "matrix-ptx")
def inline_ptx(file: CppFile) -> Iterator[Hazard]:
    patterns = file.rules.patterns
    for keyword, inside in asm_statements(file):
        file.budget.spend(len(inside))
        words = file.text[inside.start : inside.stop]
        template = list(takewhile(lambda word: word not in (":", "::"), words))
        program = COMMENT.sub(
            "", "".join(string_content(word) for word in template if word.endswith('"'))
        ).strip()
        if patterns["amd_assembly"].search(program) and not patterns["ptx"].search(program):
            continue
        if patterns["host_operand"].search(" ".join(words[len(template) :])):
            continue
        has_instructions = program or not all(word.endswith('"') for word in template)
        if _is_ptx(file, program) or (has_instructions and _is_on_device(file, keyword)):
            rule = "matrix-ptx" if patterns["ptx_matrix"].search(program) else "inline-ptx"
            parts = dict.fromkeys(m[1] or f"%{m[2]}" for m in patterns["ptx_instruction"].finditer(program))
            symbol = " ".join(["asm", *list(parts)[:_MOST_INSTRUCTIONS]])
            yield Hazard(rule, file.place(keyword, inside.stop, call=True), symbol)


def _is_on_device(file: CppFile, at: int) -> bool:
    node = file.node_at(at)
    return node is not None and space_at(node) == "device"


def _is_ptx(file: CppFile, program: str) -> bool:
    """Other processors have dotted instructions too, but not PTX's types or state spaces."""
    patterns = file.rules.patterns
    return bool(patterns["ptx"].search(program) and patterns["ptx_only"].search(program)) and not (
        patterns["host_assembly"].search(program)
    )
