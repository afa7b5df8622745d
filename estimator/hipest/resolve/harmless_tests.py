"""Tests of `__CUDA_ARCH__` and of CUDA's version that send HIP another way, but one that does the job.

The conditions alone make such a test manual. Here the code in its arms is read.
"""

from collections.abc import Sequence

from hipest.cpp.arm import Arm
from hipest.cpp.file import CppFile
from hipest.cpp.program import Program
from hipest.cpp.semantics.functions import space_at
from hipest.cpp.syntax.nodes import ClassDecl, Decl, DeclGroup, FunctionDecl, Node
from hipest.model.facts import Finding
from hipest.model.project import State
from hipest.resolve.conditions.file import arms_taken
from hipest.resolve.conditions.macros import Environment
from hipest.resolve.optional_arms import only_asks
from hipest.resolve.portable_arms import is_portable, is_stub

_MILDER = {"host-branch-on-device": "portable-branch", "vanishing-code": "dispensable-code"}
_LONGEST_ARM = 1500  # tokens


def bypass_harmless_tests(program: Program) -> None:
    """Each becomes a site to review, and the AMD build is taken to pass by the arms that it loses."""
    guards = {guard for library in program.rules.data.library for guard in library.guards}
    for unit in (unit for unit in program.project.units if unit.sized and unit.facts.code):
        for number, test in enumerate(unit.guard_findings):
            if (
                test.rule in _MILDER
                and test.symbol not in guards
                and _bypass(program.file(unit.number), test)
            ):
                unit.guard_findings[number] = Finding(_MILDER[test.rule], test.symbol, test.place)


def _bypass(file: CppFile, test: Finding) -> bool:
    chain, unit, macros = Arm.chain_at(file, test.place), file.unit, file.rules.macros
    if unit.state(chain[0].own.parent) >= State.BYPASSED or any(a.own.tokens > _LONGEST_ARM for a in chain):
        return False
    if not (taken := arms_taken([arm.own for arm in chain], Environment(unit.macros, {}), macros)):
        return False
    lost, hip = ([chain[n] for n in sorted(numbers)] for numbers in (taken.lost, taken.hip))
    if taken.tells_sides:
        is_harmless = _is_host_code(lost, hip) or _are_idle(lost, hip) or is_portable(lost, hip)
    else:
        as_old_toolkit = taken.name in macros.versions and taken.hip == taken.oldest
        is_harmless = _are_idle(lost, hip) or (
            all(arm.own.content != "trap" for arm in hip)
            and all(
                _only_specialises(arm) or _serves_bypassed_code(arm) or (as_old_toolkit and _is_optional(arm))
                for arm in lost
            )
        )
    for branch in (branch for arm in lost for branch in arm.branches) if is_harmless else ():
        unit.states[branch] = max(unit.states[branch], State.BYPASSED)
    return is_harmless


def _matches(arm: Arm, pattern: str) -> bool:
    return arm.file.rules.patterns[pattern].fullmatch("".join(f"{word} " for word in arm.words)) is not None


def _are_idle(lost: Sequence[Arm], hip: Sequence[Arm]) -> bool:
    """Hints, messages and assertions are lost, and HIP's arm has at most such as the device can run."""
    defined = {macro.name for arm in hip for macro in arm.macros}
    return (
        all(_matches(arm, "idle_code") and not arm.includes for arm in lost)
        and all(macro.name in defined and macro.replacement for arm in lost for macro in arm.macros)
        and any(arm.words for arm in (*lost, *hip))
        and all(_matches(arm, "device_diagnostics") for arm in hip)
        and (all(arm.own.content != "trap" for arm in hip) or any(arm.own.content == "trap" for arm in lost))
    )


def _is_host_code(lost: Sequence[Arm], hip: Sequence[Arm]) -> bool:
    """The test stands in a host function, or only keeps includes and functions from nvcc's device pass."""
    arms = [arm for arm in (*lost, *hip) if arm.tokens]
    if any(arm.macros for arm in (*lost, *hip)):
        return False
    if arms and arms[0].is_in_function:
        return _is_in_host_function(arms[0])
    clashing = arms[0].file.rules.words["clashing_declarations"] if arms else frozenset()
    return not any(arm.tokens or arm.includes for arm in lost) and all(
        clashing.isdisjoint(a.words) for a in hip
    )


def _is_in_host_function(arm: Arm) -> bool:
    """Surely so: no attribute stands before it, and no word that may be a macro for one."""
    file = arm.file
    node = file.node_at(arm.tokens.start) if arm.is_in_function else None
    function = node.enclosing(FunctionDecl) if node else None
    if not (node and function and space_at(node) == file.space_at(arm.tokens.start) == "host"):
        return False
    head = file.text[file.heads[file.body_number(arm.tokens.start)] : function.at]
    return not any(
        word == "constexpr" or word in file.program.defined or (word.isupper() and len(word) > 1)
        for word in head
    )


def _only_specialises(arm: Arm) -> bool:
    """It specialises templates that have a general definition, which takes over."""
    if not arm.declarations or arm.macros or arm.includes:
        return False
    return all(group.template is not None and _has_general_form(group, arm) for group in arm.declarations)


def _has_general_form(group: DeclGroup, arm: Arm) -> bool:
    special = next((each for each in _declared(group) if each.name), None)
    if special is None or (group.template and special.specialised is None):
        return False
    program, seen = arm.file.program, arm.file.program.project.possible.always[arm.file.unit.number]
    others = (
        each for n in program.declared[special.name] & seen for each in program.file(n).declared(special.name)
    )
    return any(
        each.template and each.specialised is None and not arm.holds(each) and _does_the_job(each, arm)
        for each in others
    )


def _declared(group: DeclGroup) -> list[Decl]:
    return group.declared or list[Decl](part for part in group.walk() if isinstance(part, ClassDecl))


def _does_the_job(general: Decl, special: Arm) -> bool:
    body: Node | None = general.body if isinstance(general, ClassDecl | FunctionDecl) else None
    words = [word for word in body.words if word not in ("{", "}")] if body else []
    patterns = general.file.rules.patterns
    meets_threads = patterns["meets_threads"].search
    return (
        ("(" in words if isinstance(general, ClassDecl) else bool(words))
        and not patterns["gives_up"].search(" ".join(words))
        and not is_stub(words, special)
        and (any(map(meets_threads, words)) or not any(map(meets_threads, special.words)))
    )


def _serves_bypassed_code(arm: Arm) -> bool:
    """It only defines functions, and the AMD build takes another arm wherever they are called."""
    declared = [each for group in arm.declarations for each in group.declared]
    if (
        not declared
        or arm.macros
        or arm.includes
        or not all(isinstance(each, FunctionDecl) for each in declared)
    ):
        return False
    return all(_is_only_bypassed(each.name, arm) for each in declared)


def _is_only_bypassed(name: str, arm: Arm) -> bool:
    program = arm.file.program
    uses = [
        (file, at)
        for file in map(program.file, program.words[name])
        for at in file.find(name)
        if not (file.is_same(arm.file) and at in arm.tokens)
    ]
    return bool(uses) and all(_has_fallback(file, file.branch(at)) for file, at in uses)


def _has_fallback(file: CppFile, branch: int) -> bool:
    """Asked of the conditions alone, so that the order in which tests are read does not matter."""
    if file.unit.state(branch) != State.BYPASSED:
        return False
    places = {arm.own.place.offset for arm in Arm.chain_at(file, file.unit.facts.branches[branch].place)}
    return any(
        test.rule == "version-fallback" and test.place.offset in places for test in file.unit.guard_findings
    )


def _is_optional(arm: Arm) -> bool:
    """Host statements that only ask, tune, print or name an error code. Old toolkits do without them too."""
    return _is_in_host_function(arm) and (_matches(arm, "error_names") or only_asks(arm))
