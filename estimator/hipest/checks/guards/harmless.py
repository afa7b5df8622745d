"""Whether the arm to which a test of `__CUDA_ARCH__` or of CUDA's version sends HIP does the job.

The conditions alone make such a test manual. Here the code in its arms is read.
"""

from collections.abc import Iterator, Mapping, Sequence

from hipest.cpp.arm import Arm
from hipest.cpp.budget import TOKENS_IN_A_STEP
from hipest.cpp.macros import branch_of
from hipest.cpp.program import CppFile, file_of
from hipest.cpp.semantics.meaning import callees, is_type, type_of
from hipest.cpp.semantics.spaces import space_at, space_of, specifiers_of, written_specifiers
from hipest.cpp.semantics.variables import changes, uses, variable_of
from hipest.cpp.syntax.nodes import (
    ASSIGNMENTS,
    Binary,
    Call,
    ClassDecl,
    Constant,
    Decl,
    DeclGroup,
    FunctionDecl,
    Identifier,
    Node,
    Subscript,
    TypeName,
    Unary,
    VarDecl,
)
from hipest.model.project import NvidiaTest, State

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
    patterns = general.rules.patterns
    meets_threads = patterns["meets_threads"].search
    return (
        ("(" in words if isinstance(general, ClassDecl) else bool(words))
        and not patterns["gives_up"].search(" ".join(words))
        and not _is_stub(words, special)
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
    """Host statements that only ask, tune, print or name an error code. Old toolkits do without them too."""
    return _is_in_host_function(arm) and (_matches(arm, "error_names") or _only_asks(arm))


def _is_portable(device: Sequence[Arm], host: Sequence[Arm]) -> bool:
    """The device's arm is an intrinsic or PTX for what the host's works out from the same operands."""
    return (
        bool(host)
        and any(map(_has_intrinsic, device))
        and all(_stands_in(h, d) for h in host for d in device)
    )


def _has_intrinsic(arm: Arm) -> bool:
    rules = arm.file.rules
    is_pure = rules.patterns["pure_intrinsic"].fullmatch
    return not rules.words["asm"].isdisjoint(arm.words) or any(is_pure(call.name) for call in arm.calls)


def _stands_in(host: Arm, device: Arm) -> bool:
    host.file.budget.spend((len(host.words) + len(device.words)) // TOKENS_IN_A_STEP)
    words, patterns = host.file.rules.words, host.file.rules.patterns
    calls = {call.name for call in device.calls} - words["asm"] - {*host.words}
    return (
        host.own.content == "code"
        and not any(patterns["ptx_with_effect"].search(word) for word in device.words if word[-1] == '"')
        and all(map(patterns["pure_intrinsic"].fullmatch, calls))
        and {*_operands(device)} <= {*host.words}
        and not _is_stub(_bodies(host), device)
        and _defined(device) <= _defined(host)
        and not any(map(_only_defines_data, (host, device)))
        and all(_runs_on_device(each) and _uses_its_parameters(each) for each in _functions(host))
        and words["host_keywords"].isdisjoint(_bodies(host))
        and all(map(_is_portable_call, host.calls))
    )


def _is_stub(words: Sequence[str], device: Arm) -> bool:
    """The words only hand a value on, where the device's arm calculates."""
    patterns = device.file.rules.patterns
    only_loads = all(patterns["cached_load"].fullmatch(call.name) for call in device.calls)
    return not only_loads and not patterns["calculation"].search(" ".join(words))


def _functions(arm: Arm) -> list[FunctionDecl]:
    return [node for node in dict.fromkeys(arm.nodes()) if isinstance(node, FunctionDecl) and arm.holds(node)]


def _defined(arm: Arm) -> set[str]:
    return {each.name for each in (*arm.macros, *_functions(arm))}


def _only_defines_data(arm: Arm) -> bool:
    return bool(arm.tokens) and not arm.is_in_function and not _functions(arm)


def _bodies(arm: Arm) -> list[str]:
    """Its words, without those before a function, where `static` means something else."""
    bodies = [each.body for each in _functions(arm) if each.body]
    return [word for body in bodies for word in body.words] if bodies else arm.words


def _operands(arm: Arm) -> Iterator[str]:
    """The names of the values that it takes from outside."""
    keywords = arm.file.rules.words["asm"] | arm.file.rules.words["asm_qualifiers"]
    for node in arm.nodes():
        if isinstance(node, Identifier) and not (node.called or node.name in keywords or node.scope):
            variable = variable_of(node)
            is_value = not (is_type(node) or isinstance(node.parent, TypeName | Identifier))
            if is_value and not (variable and arm.holds(variable)):
                yield node.name


def _uses_its_parameters(function: FunctionDecl) -> bool:
    """A stub that only lets the host pass compile does not."""
    return function.body is not None and all(each.name in function.body.words for each in function.parameters)


def _runs_on_device(function: FunctionDecl) -> bool:
    return space_of(function) in ("both", "device") or "constexpr" in specifiers_of(function)


def _is_portable_call(call: Call) -> bool:
    if found := callees(call):
        return all(map(_runs_on_device, found))
    return call.rules.patterns["portable_function"].fullmatch(call.name) is not None


def _only_asks(arm: Arm) -> bool:
    """Its statements ask, tune or print, and nothing after them counts on an answer."""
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
    """Into memory, or into a variable that has no value without it."""
    variable, user = variable_of(name), name.parent
    if not variable or arm.holds(variable) or user is None:
        return False
    if isinstance(user, Subscript | Unary) and user.parts[0] is name:
        store = user.parent
        if isinstance(store, Binary) and store.sign in ASSIGNMENTS and store.left is user:
            return True
    return user in changes(variable) and _has_no_default(variable, arm)


def _has_no_default(variable: VarDecl, arm: Arm) -> bool:
    if variable.value is not None or not all(map(arm.holds, changes(variable))):
        return False
    return variable.is_reference or any(uses(variable, arm.tokens.stop))
