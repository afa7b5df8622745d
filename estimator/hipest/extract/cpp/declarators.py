"""Asks libclang's parser about the declarations that tokens alone do not settle.

These are enumerators, the later names of `T a, *b;`, function pointers, and names after a class body.
Only the statements in doubt are parsed, so that every `#if` branch is seen and the cost stays small.
"""

from collections.abc import Iterator
from typing import Any

from clang.cindex import CursorKind

from hipest.extract.cpp.code import Code
from hipest.extract.cpp.lexer import parse

_DECLARING = (CursorKind.VAR_DECL, CursorKind.TYPEDEF_DECL, CursorKind.ENUM_CONSTANT_DECL)
_CONTAINERS = (CursorKind.NAMESPACE, CursorKind.ENUM_DECL)


def statement_in_doubt(code: Code, name: int) -> range | None:
    """The statement around a name, if the name stands where one of those declarations would have it."""
    text = code.text
    at = name
    while text[at - 1] in ("*", "&"):
        at -= 1
    before, after = text[at - 1], text[name + 1]
    if before == "(" and at < name and text[name + 1 : name + 3] == [")", "("]:
        first = code.expression_start(at - 1)
    elif before == "}" and after in (";", ",") and code.is_paired(at - 1):
        first = code.expression_start(code.partner[at - 1])
    elif before in (",", "{") and after in (",", ";", "=", "[", "}"):
        first = code.expression_start(name)
        head = code.expression_start(first - 1)
        if text[first - 1] == "{" and "enum" in text[head:first]:
            first = head
        elif text[first - 1] in ("(", "[") or text[code.expression_end(name)] != ";":
            return None
    else:
        return None
    while text[first + 1] == ":":
        first += 2  # private:
    return range(first, code.expression_end(first))


def declared_in(code: Code, statements: list[range]) -> dict[range, set[str]]:
    """The names that each statement declares."""
    outline = "".join(f"namespace {{ {_parsable(code, statement)} ; }}\n" for statement in statements)
    declared: dict[range, set[str]] = {statement: set() for statement in statements}
    for cursor in _declarations(parse(outline.encode(errors="replace")).cursor):
        declared[statements[cursor.location.line - 1]].add(cursor.spelling)
    return declared


def _parsable(code: Code, statement: range) -> str:
    """The statement on one line, with `int` for a leading type, which no header is there to declare."""
    first = code.expression_end(statement.start, frozenset(",=[({")) - 1
    words = code.text[statement.start : statement.stop]
    if first > statement.start and code.text[first + 1] not in ("(", "{") and code.declared_type(first):
        words = ["int", *code.text[first : statement.stop]]
    elif code.text[first + 1 : first + 3] == ["(", "*"]:
        words = ["int", *code.text[first + 1 : statement.stop]]
    return " ".join(words).replace("\n", " ")


def _declarations(root: Any) -> Iterator[Any]:
    pending = [root]
    while pending:
        for cursor in pending.pop().get_children():
            if any(cursor._kind_id == kind.value for kind in _DECLARING):  # `.kind` raises on kinds it lacks
                yield cursor
            elif any(cursor._kind_id == kind.value for kind in _CONTAINERS):
                pending.append(cursor)
