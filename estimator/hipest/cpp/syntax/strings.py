"""The contents of string literals."""

import re

RAW = re.compile(r'\w*R"([^(\s]*)\((.*)\)\1"', re.DOTALL)
_ESCAPES = {"n": "\n", "t": " ", "r": " "}


def content(literal: str) -> str:
    if literal[0] != '"' and (raw := RAW.fullmatch(literal)):
        return raw[2]
    inside = literal[literal.find('"') + 1 : -1]
    return (
        re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), inside) if "\\" in inside else inside
    )
