"""Run-time tests of the compute capability, which AMD GPUs answer with numbers of their own."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.checks.cpp.sources import statement_of
from hipest.cpp.file import CppFile
from hipest.cpp.macros import meanings
from hipest.cpp.scans import callee_around
from hipest.cpp.semantics.flow import follow, reads_after
from hipest.cpp.semantics.types import type_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import variable_of
from hipest.cpp.syntax.nodes import COMPARISONS, Binary, Cast, If, Member, Node

_SYMBOL = "compute capability"


@check("capability-test", "capability-floor")
def capability_tests(file: CppFile) -> Iterator[Hazard]:
    tests = set[Node]()
    for version in (place for read in _major_versions(file) for place in follow([read], _carries)):
        user, test = version.parent, statement_of(version)
        if isinstance(user, If) and user.keyword == "switch":
            yield Hazard("capability-test", version, _SYMBOL)
        elif isinstance(user, Binary) and user.sign in COMPARISONS and test not in tests:
            tests.add(test)
            is_feature = _selects_a_feature(version, user.other(version))
            yield Hazard("capability-test" if is_feature else "capability-floor", version, _SYMBOL)


def _carries(part: Node) -> bool:
    user = part.parent
    return isinstance(user, Cast) or (isinstance(user, Binary) and user.sign in ("+", "*", "<<", "|", "/"))


def _major_versions(file: CppFile) -> Iterator[Node]:
    words, with_hip_names = file.rules.words, file.program.with_hip_names
    places = (at for at in file.find_any(words["capability_fields"]) if _may_be_tested(file, at))
    fields = (node for node in map(file.node_at, places) if isinstance(node, Member))
    yield from filter(_is_of_a_device, fields)
    for attribute in file.nodes(with_hip_names(words["capability_attributes"])):
        if call := attribute.call:
            yield from reads_after(call, call.argument(0))
    for call in file.calls(with_hip_names(words["capability_calls"])):
        yield from reads_after(call, call.argument(0))


def _may_be_tested(file: CppFile, at: int) -> bool:
    """By its tokens, a field is not merely printed."""
    if file.text[at - 1] not in (".", "->"):
        return False
    if file.text[at + 1] not in (",", ")") or file.text[at - 3] != "," or at >= file.code.code_end:
        return True
    called, program = callee_around(file, at), file.program
    return not called.endswith("printf") or called in program.declared or called in program.defined


def _is_of_a_device(field: Member) -> bool:
    """By the owner's type; where that is unknown, by the call that it comes from."""
    owner, variable = type_of(field.owner), variable_of(field.owner)
    source = variable.value if variable and variable.value else field.owner
    return any(
        map(field.file.rules.patterns["device_properties"].fullmatch, [owner.name] if owner else source.words)
    )


def _selects_a_feature(version: Node, limit: Node) -> bool:
    """A floor that every AMD GPU clears does no harm; a test for a newer feature does."""
    rules, major = version.file.rules, value_of(limit) or 0
    if major >= 10 and not rules.patterns["major_name"].search(version.spelling):  # 0x70, 70 or 700
        major //= 16 if meanings(limit)[0].spelling.lower().startswith("0x") else 10 if major < 200 else 100
    sizes = rules.data.syntax.sizes
    return sizes["feature_capability"] <= major < sizes["impossible_capability"]
