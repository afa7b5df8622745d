"""Features that the target lacks, in either spelling: running HIPIFY does not bring them back."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check, once
from hipest.cpp.file import CppFile
from hipest.cpp.program import Program
from hipest.cpp.syntax.nodes import Binary, Identifier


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


@check("linear-filter")
def linear_filters(file: CppFile) -> Iterator[Hazard]:
    for mode in file.nodes(file.program.with_hip_names(file.rules.words["linear_filters"])):
        is_tested = isinstance(mode.parent, Binary) and mode.parent.sign != "="
        if isinstance(mode, Identifier) and mode.first < file.code.code_end and not is_tested:
            yield Hazard("linear-filter", mode, mode.name)
