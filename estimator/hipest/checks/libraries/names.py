"""Faults of names that the search for NVIDIA's names does not find.

HIPIFY cannot see those that are pasted together or stand in strings, and its renaming brings back no feature
that the target lacks.
"""

import fnmatch
from collections.abc import Iterator

from hipest.checks.check import Hazard, check
from hipest.cpp.budget import TOKENS_IN_A_STEP
from hipest.cpp.macros import pastings
from hipest.cpp.program import CppFile, Program, once
from hipest.cpp.semantics.meaning import type_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.syntax.nodes import Binary, Identifier
from hipest.cpp.syntax.tokens import string_content
from hipest.model.packed import unpack

_LONGEST_SYMBOL = 80
_SRGB = frozenset(["sRGB"])


@check("pasted-name")
def pasted_names(file: CppFile) -> Iterator[Hazard]:
    rules = file.rules
    for macro in dict.fromkeys(filter(None, map(file.macro_at, file.find("##")))):
        parameters = {each.name for each in macro.parameters or ()}
        for at, pieces in pastings(macro):
            stem = pieces[0]
            if stem in parameters or not rules.patterns["paste_stem"].match(stem) or rules.is_renamed(stem):
                continue
            file.budget.spend(len(rules.names) // TOKENS_IN_A_STEP)
            shape = "".join("*" if piece in parameters else piece for piece in pieces)
            if any(
                rules.names[name].library and rules.is_renamed(name)
                for name in fnmatch.filter(rules.names, shape)
            ):
                yield Hazard("pasted-name", file.place(at), f"{stem}##")


@check()
def names_in_strings(file: CppFile) -> Iterator[Hazard]:
    for at in unpack(file.code.strings):
        for pattern, rule in file.rules.string_rules:
            if match := pattern.search(string_content(file.text[at])):
                yield Hazard(rule.id, file.place(at), match[match.lastindex or 0][:_LONGEST_SYMBOL])


@once
def _rules_by_hip_name(program: Program) -> tuple[frozenset[str], dict[str, str]]:
    words = program.rules.words
    rules = (
        program.rules.rules[rule] for rule in sorted(words["faults_in_hip_too"] | words["undeclared_in_hip"])
    )
    found = {name: rule.id for rule in rules for name in program.with_hip_names(rule.names) - {*rule.names}}
    return frozenset(found), found


@check()
def missing_features(file: CppFile) -> Iterator[Hazard]:
    """Under CUDA's names their rules find them. A macro that only renames one uses nothing."""
    names, rule_of = _rules_by_hip_name(file.program)
    for name in file.nodes(names):
        if isinstance(name, Identifier) and (name.called or name.first < file.code.code_end):
            yield Hazard(rule_of[name.name], name.called or name, name.name)


@check("srgb-texture")
def srgb_textures(file: CppFile) -> Iterator[Hazard]:
    for flag in file.members(_SRGB) if file.has(_SRGB) else ():
        setting = flag.parent
        if not (isinstance(setting, Binary) and setting.sign == "=" and setting.parts[0] is flag):
            continue
        if type_of(flag.parts[0]).name == "cudaTextureDesc" and value_of(setting.parts[1]) != 0:
            yield Hazard("srgb-texture", flag, "sRGB")


@check("linear-filter")
def linear_filters(file: CppFile) -> Iterator[Hazard]:
    for mode in file.nodes(file.program.with_hip_names(file.rules.words["linear_filters"])):
        is_tested = isinstance(mode.parent, Binary) and mode.parent.sign != "="
        if isinstance(mode, Identifier) and mode.first < file.code.code_end and not is_tested:
            yield Hazard("linear-filter", mode, mode.name)
