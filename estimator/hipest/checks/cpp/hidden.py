"""NVIDIA names that HIPIFY cannot see: pasted together, or inside strings."""

import re
from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.cpp.file import CppFile
from hipest.cpp.scans import pastings
from hipest.cpp.syntax.strings import content
from hipest.model.packed import unpack

_LONGEST_SYMBOL = 80
_MOST_PIECES = 8


@check("pasted-name")
def pasted_names(file: CppFile) -> Iterator[Hazard]:
    rules = file.rules
    for at, pieces, parameters in pastings(file):
        stem = pieces[0]
        if stem in parameters or not rules.patterns["paste_stem"].match(stem) or rules.is_renamed(stem):
            continue
        shape = re.compile(
            "".join(r"\w*" if p in parameters else re.escape(p) for p in pieces[:_MOST_PIECES])
        )
        if any(
            rules.names[name].library and rules.is_renamed(name)
            for name in filter(shape.fullmatch, rules.names)
        ):
            yield Hazard("pasted-name", file.place(at), f"{stem}##")


@check()
def names_in_strings(file: CppFile) -> Iterator[Hazard]:
    for at in unpack(file.code.strings):
        for pattern, rule in file.rules.string_rules:
            if match := pattern.search(content(file.text[at])):
                yield Hazard(rule.id, file.place(at), match[match.lastindex or 0][:_LONGEST_SYMBOL])
