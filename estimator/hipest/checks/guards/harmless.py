"""Whether the arm to which a test of `__CUDA_ARCH__` or of CUDA's version sends HIP does the job.

The conditions alone make such a test manual. Here the code in its arms is read, and the test is harmless
only if what is lost cannot change a result, or both arms spell the same calculation.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from hipest.cpp.arm import Arm
from hipest.cpp.budget import TOKENS_IN_A_STEP
from hipest.cpp.macros import branch_of
from hipest.cpp.program import CppFile, file_of
from hipest.cpp.semantics.functions import definitions
from hipest.cpp.semantics.meaning import callees, type_of
from hipest.cpp.semantics.spaces import space_at, space_of, specifiers_of, written_specifiers
from hipest.cpp.semantics.variables import changes, is_local, uses, variable_of
from hipest.cpp.syntax.nodes import (
    ASSIGNMENTS,
    COMPARISONS,
    Binary,
    Call,
    ClassDecl,
    Constant,
    Decl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    If,
    Member,
    Node,
    Subscript,
    Unary,
    remembered,
)
from hipest.model.project import NvidiaTest, State
from hipest.rules.ruleset import RuleSet
from hipest.util.graph import reached

_LONGEST_ARM = 1500  # tokens. A longer one is not read, and its test stays manual.


def harmless_tests(file: CppFile) -> Mapping[int, Sequence[int]]:
    """By the branch of each harmless test: the branches that the AMD build does without."""
    return file.budget.answer(_harmless_tests, file, dict[int, list[int]]())


def is_passed_by(node: Node) -> bool:
    """Whether it lies in one of those."""
    file = file_of(node)
    return bool(file.unit.nvidia_tests) and branch_of(node) in file.budget.answer(
        _passed_by, file, set[int]()
    )


def _harmless_tests(file: CppFile) -> dict[int, list[int]]:
    harmless = (test for test in file.unit.nvidia_tests if _is_harmless(file, test))
    return {test.branch: [n for arm in test.lost for n in Arm(file, arm).branches] for test in harmless}


def _passed_by(file: CppFile) -> set[int]:
    return set().union(*harmless_tests(file).values())


def _is_harmless(file: CppFile, test: NvidiaTest) -> bool:
    chain = file.unit.conditional_of[test.branch]
    file.budget.spend(len(chain.arms))
    if (
        test.effect not in ("host-code", "lost-code")
        or test.name in file.rules.libraries.by_guard
        or file.unit.state(chain.parent) >= State.BYPASSED
        or any(arm.tokens > _LONGEST_ARM for arm in chain.arms)
    ):
        return False
    lost, hip = ([Arm(file, number) for number in numbers] for numbers in (test.lost, test.taken))
    if test.tells_sides:
        return _is_host_code(lost, hip) or _are_idle(lost, hip) or _is_portable(lost, hip)
    if _are_idle(lost, hip):
        return True
    return all(arm.own.content != "trap" for arm in hip) and all(
        _only_specialises(arm) or _serves_bypassed_code(arm) or (test.as_old_toolkit and _is_optional(arm))
        for arm in lost
    )


def _matches(arm: Arm, pattern: str) -> bool:
    return arm.file.rules.patterns[pattern].fullmatch("".join(f"{word} " for word in arm.words)) is not None


def _are_idle(lost: Sequence[Arm], hip: Sequence[Arm]) -> bool:
    """The arms differ only in hints to the compiler and the scheduler."""
    defined = {macro.name for arm in hip for macro in arm.macros}
    return (
        all(_matches(arm, "idle_code") and not arm.includes for arm in lost)
        and all(macro.name in defined and macro.replacement for arm in lost for macro in arm.macros)
        and any(arm.words for arm in (*lost, *hip))
        and all(_matches(arm, "device_hints") for arm in hip)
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
    """Surely so: clang compiles a `constexpr` one for both sides, and a macro may have other definitions."""
    node = arm.file.node_at(arm.tokens.start) if arm.is_in_function else None
    function = node.enclosing(FunctionDecl) if node else None
    if not (node and function and space_at(node) == "host"):
        return False
    return not any(
        word == "constexpr" or word in arm.file.program.defined or (word.isupper() and len(word) > 1)
        for word in written_specifiers(function)
    )


def _only_specialises(arm: Arm) -> bool:
    """It specialises templates that have a general definition, which takes over and calculates the same."""
    if not arm.declarations or arm.macros or arm.includes:
        return False
    return all(group.template is not None and _has_general_form(group, arm) for group in arm.declarations)


def _has_general_form(group: DeclGroup, arm: Arm) -> bool:
    special = next((each for each in _declared(group) if each.name), None)
    if special is None or (group.template and special.specialised is None):
        return False
    program, seen = arm.file.program, arm.file.program.sight(arm.file.unit.number, "always")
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
    functions = [each for each in general.walk() if isinstance(each, FunctionDecl)]
    wanted = _calculation(_bodies(functions), general.rules)
    return bool(wanted) and wanted == _calculation(_code(special), general.rules)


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
        if not (file is arm.file and at in arm.tokens)
    ]
    return bool(uses) and all(_has_fallback(file, file.branch(at)) for file, at in uses)


def _has_fallback(file: CppFile, branch: int) -> bool:
    unit = file.unit
    file.budget.spend(1 + len(unit.nvidia_tests) // TOKENS_IN_A_STEP)
    return unit.state(branch) == State.BYPASSED and any(
        test.effect == "fallback" and test.branch in unit.conditional_of[branch].numbers
        for test in unit.nvidia_tests
    )


def _is_optional(arm: Arm) -> bool:
    """Host statements that only tune, or name an error code. Old toolkits do without them too."""
    return _is_in_host_function(arm) and (_matches(arm, "error_names") or _only_tunes(arm))


def _is_portable(device: Sequence[Arm], host: Sequence[Arm]) -> bool:
    """The host's arm spells the device's calculation without its intrinsics."""
    return bool(host and device) and all(_is_same(h, d) and _suits_device(h) for h in host for d in device)


def _is_same(one: Arm, other: Arm) -> bool:
    code = _calculation(_code(one), one.file.rules)
    return (
        bool(code)
        and code == _calculation(_code(other), one.file.rules)
        and _defined(one) == _defined(other)
        and not (one.includes or other.includes)
    )


def _calculation(words: Sequence[str], rules: RuleSet) -> str:
    """The words, with one spelling for operations that give the same."""
    text = f" {' '.join(words)} "
    for spelling, meaning in rules.data.syntax.same_operations.items():
        text = re.sub(spelling, meaning, text)
    return text.strip()


def _suits_device(host: Arm) -> bool:
    is_data = host.tokens and not host.is_in_function and not _functions(host)
    return not is_data and all(map(_runs_on_device, _functions(host)))


def _functions(arm: Arm) -> list[FunctionDecl]:
    return [node for node in dict.fromkeys(arm.nodes()) if isinstance(node, FunctionDecl) and arm.holds(node)]


def _defined(arm: Arm) -> set[str]:
    return {each.name for each in (*arm.macros, *_functions(arm))}


def _bodies(functions: Sequence[FunctionDecl]) -> list[str]:
    return [word for each in functions if each.body for word in each.body.words]


def _code(arm: Arm) -> list[str]:
    """Its words, without the heads of its functions."""
    functions = _functions(arm)
    return _bodies(functions) if functions else arm.words


def _runs_on_device(function: FunctionDecl) -> bool:
    return space_of(function) in ("both", "device") or "constexpr" in specifiers_of(function)


def _only_tunes(arm: Arm) -> bool:
    """Its statements tune, or ask for something that only decides whether to."""
    return (
        "return" not in arm.words
        and not (arm.own.launches or arm.macros)
        and all(map(_is_optional_call, arm.calls))
        and not any(_is_needed_store(node, arm) for node in arm.nodes() if isinstance(node, Identifier))
    )


def _is_optional_call(call: Call) -> bool:
    patterns = call.rules.patterns
    return bool(patterns["optional_call"].fullmatch(call.name)) or (
        bool(patterns["result_check"].fullmatch(call.name)) and _takes_a_result(call)
    )


def _takes_a_result(call: Call) -> bool:
    """Unlike a function that works on data, and has such a name by chance."""
    first = call.argument(0)
    return first is None or isinstance(first, Call | Constant | Binary) or not type_of(first).is_pointer


def _is_needed_store(name: Identifier, arm: Arm) -> bool:
    """Into memory, or into a variable whose value counts afterwards."""
    variable, target = variable_of(name), _target(name)
    if not variable or arm.holds(variable):
        return False
    if target is not name:
        return _is_written(target)
    if name.parent not in changes(variable):
        return False
    later = (use for use in uses(variable) if not arm.holds(use))
    return not (is_local(variable) and variable.value and all(map(_only_decides_tuning, later)))


def _target(name: Node) -> Node:
    """The element or field that a name leads to."""
    while isinstance(user := name.parent, Subscript | Member | Unary) and user.parts[0] is name:
        if isinstance(user, Unary) and user.sign != "*":
            break
        name = user
    return name


def _is_written(target: Node) -> bool:
    user = target.parent
    if isinstance(user, Unary):
        return user.sign in ("&", "++", "--")
    return isinstance(user, Binary) and user.sign in ASSIGNMENTS and user.left is target


def _only_decides_tuning(use: Node) -> bool:
    test = use.enclosing(If)
    if not test or not test.condition.holds(use):
        return False
    statements = [*test.then.children(), *(test.otherwise.children() if test.otherwise else ())]
    return all(
        isinstance(each, Call)
        and all(_is_optional_call(part) for part in each.walk() if isinstance(part, Call))
        for each in statements
    )


# Fallbacks


def is_unproven(file: CppFile, test: NvidiaTest) -> bool:
    """Whether HIP's arm lacks something of the arm that it stands in for.

    An arm for old GPUs or toolkits is the author's own stand-in, so it need not spell the same calculation.
    It must keep the other's effects, and work on the same values.
    """
    lost, hip = ([Arm(file, number) for number in numbers] for numbers in (test.lost, test.taken))
    signs = {*file.unit.facts.branches[test.branch].condition} & COMPARISONS.keys()
    is_for_one_gpu = signs == {"=="}  # then HIP takes the arm of the newest
    if test.name in file.rules.libraries.by_guard or is_for_one_gpu or not hip:
        return False
    if not lost:
        return any(arm.is_in_function and "stops" in _effects(arm) for arm in hip)
    return any(_falls_short(h, each) for h in hip for each in lost)


def stands_in_for_ptx(file: CppFile, test: NvidiaTest) -> bool:
    """Whether the device's arm is PTX arithmetic, for which the host's has statements that may do."""
    lost, hip = ([Arm(file, number) for number in numbers] for numbers in (test.lost, test.taken))
    words = {word for arm in lost for word in arm.words}
    return (
        not file.rules.words["asm"].isdisjoint(words)
        and not any(file.rules.patterns["ptx_with_effect"].search(word) for word in words if word[-1] == '"')
        and bool(hip)
        and all(h.is_in_function and not _falls_short(h, each) for h in hip for each in lost)
        and all(_runs_on_device(each) for h in hip for call in h.calls for each in callees(call))
    )


def _falls_short(hip: Arm, lost: Arm) -> bool:
    if not (hip.words or hip.macros):
        return False  # the other arm only wraps what the toolkit has
    if _effects(lost) - _effects(hip) or _leaves_out_a_step(hip, lost) or _only_stops(hip):
        return True
    wanted = _inputs(lost)
    node = hip.file.node_at(hip.tokens.start) if hip.is_in_function else None
    if node and space_at(node) in ("device", "both"):
        return not wanted <= {*hip.words}
    return bool(wanted) and not _inputs(hip)


def _effects(arm: Arm) -> set[str]:
    """With those of the functions that it calls."""
    called = list(reached((each for call in arm.calls for each in definitions(callees(call))), _called_by))
    text, patterns = " ".join([*arm.words, *_bodies(called)]), arm.file.rules.patterns
    return {kind for kind in ("prints", "stops", "is_atomic") if patterns[kind].search(text)}


@remembered(list[FunctionDecl]())
def _called_by(function: FunctionDecl) -> list[FunctionDecl]:
    return [each for call in function.walk() if isinstance(call, Call) for each in definitions(callees(call))]


def _only_stops(arm: Arm) -> bool:
    """It ends the program, whatever happens."""
    stops = (call for call in arm.calls if arm.file.rules.patterns["exits"].fullmatch(call.name))
    return any(
        not any(arm.holds(each) for each in call.ancestors() if isinstance(each, If)) for call in stops
    )


def _leaves_out_a_step(hip: Arm, lost: Arm) -> bool:
    """It is the other arm without one of its calls."""
    ours, theirs = (Counter(_calculation(_code(arm), arm.file.rules).split()) for arm in (hip, lost))
    return ours <= theirs and any(call.name in theirs - ours for call in lost.calls)


def _inputs(arm: Arm) -> set[str]:
    """The parameters and outer local variables that it reads. Old shuffles take no mask, so that is none."""
    found = set()
    for name in (node for node in arm.nodes() if isinstance(node, Identifier)):
        variable, user = variable_of(name), _target(name).parent
        is_mask = (
            name.call and name.call.name in name.rules.words["masked"] and name.call.arguments[0] is name
        )
        is_output = (
            arm.is_in_function and isinstance(user, Binary) and user.sign == "=" and user.left.holds(name)
        )
        if variable and is_local(variable) and not (is_mask or is_output or variable.is_template_parameter):
            is_own = arm.holds(variable) and isinstance(variable.parent, DeclGroup)
            found |= set() if is_own else {name.name}
    return found
