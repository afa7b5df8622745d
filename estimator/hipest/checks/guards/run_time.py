"""Tests at run time of the compute capability and of versions. AMD answers both on scales of its own."""

from collections.abc import Iterator

from hipest.checks.check import Hazard, check, statement_of
from hipest.cpp.macros import expanded_calls, meanings
from hipest.cpp.program import CppFile
from hipest.cpp.semantics.flow import follow, reads_after
from hipest.cpp.semantics.meaning import type_of
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import variable_of
from hipest.cpp.syntax.nodes import COMPARISONS, Binary, Cast, If, Member, Node

_SYMBOL = "compute capability"
_PARTS = ("/", "%")
_LARGEST_CUDA_VERSION = 99_999


@check("capability-test", "capability-floor")
def capability_tests(file: CppFile) -> Iterator[Hazard]:
    tests = set[Node]()
    for version in (place for read in _major_versions(file) for place in follow([read], _carries_capability)):
        user, test = version.parent, statement_of(version)
        if isinstance(user, If) and user.keyword == "switch":
            yield Hazard("capability-test", version, _SYMBOL)
        elif isinstance(user, Binary) and user.sign in COMPARISONS and test not in tests:
            tests.add(test)
            is_feature = _selects_a_feature(version, user.other(version))
            yield Hazard("capability-test" if is_feature else "capability-floor", version, _SYMBOL)


def _carries_capability(part: Node) -> bool:
    user = part.parent
    if isinstance(user, Binary):
        return user.sign in ("+", "*", "|", "/") or (user.sign == "<<" and user.left is part)
    return isinstance(user, Cast)


def _major_versions(file: CppFile) -> Iterator[Node]:
    words, with_hip_names = file.rules.words, file.program.with_hip_names
    yield from filter(_is_of_a_device, file.members(words["capability_fields"]))
    for attribute in file.nodes(with_hip_names(words["capability_attributes"])):
        if call := attribute.call:
            yield from reads_after(call, call.argument(0))
    for call in file.calls(with_hip_names(words["capability_calls"])):
        yield from reads_after(call, call.argument(0))


def _is_of_a_device(field: Member) -> bool:
    """By the owner's type; where that is unknown, by the call that it comes from."""
    owner, variable = type_of(field.owner), variable_of(field.owner)
    source = variable.value if variable and variable.value else field.owner
    return any(
        map(field.rules.patterns["device_properties"].fullmatch, [owner.name] if owner else source.words)
    )


def _selects_a_feature(version: Node, limit: Node) -> bool:
    """A floor that every AMD GPU clears does no harm; a test for a newer feature does."""
    rules, major = version.rules, value_of(limit) or 0
    if major >= 10 and not rules.patterns["major_name"].search(version.spelling):  # 0x70, 70 or 700
        major //= 16 if meanings(limit)[0].spelling.lower().startswith("0x") else 10 if major < 200 else 100
    sizes = rules.data.syntax.sizes
    return sizes["feature_capability"] <= major < sizes["impossible_capability"]


@check("version-test", "version-scale")
def version_numbers(file: CppFile) -> Iterator[Hazard]:
    for call in expanded_calls(file, file.program.with_hip_names(file.rules.words["version_calls"])):
        reads = (read for output in call.arguments for read in reads_after(call, output))
        uses = list(follow(reads, _carries_version))
        if any(_operand(use, *COMPARISONS, *_PARTS) > _LARGEST_CUDA_VERSION for use in uses):
            continue  # written for HIP's scale
        if any(_operand(use, "==", "!=") > 0 or _is_switched_on(use) for use in uses):
            yield Hazard("version-test", call, call.name)
        elif any(_operand(use, *COMPARISONS, *_PARTS) > 0 for use in uses):
            yield Hazard("version-scale", call, call.name)


def _carries_version(value: Node) -> bool:
    user = value.parent
    return isinstance(user, Cast) or (isinstance(user, Binary) and user.sign in (*_PARTS, "+", "-", "*"))


def _operand(value: Node, *signs: str) -> int:
    """The constant that a value meets under one of these operators, or 0."""
    user = value.parent
    return value_of(user.other(value)) or 0 if isinstance(user, Binary) and user.sign in signs else 0


def _is_switched_on(value: Node) -> bool:
    return isinstance(value.parent, If) and value.parent.keyword == "switch"
