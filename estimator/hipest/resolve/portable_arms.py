"""Whether the host's arm of a test of `__CUDA_ARCH__` does, on the device too, what the device's arm does."""

from collections.abc import Iterator, Sequence

from hipest.cpp.arm import Arm
from hipest.cpp.semantics.functions import callees, space_of, specifiers_of
from hipest.cpp.semantics.types import is_type
from hipest.cpp.semantics.variables import variable_of
from hipest.cpp.syntax.nodes import Call, FunctionDecl, Identifier, TypeName


def is_portable(device: Sequence[Arm], host: Sequence[Arm]) -> bool:
    """The device's is an intrinsic or PTX for what the host's works out from the same operands."""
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
    words, patterns = host.file.rules.words, host.file.rules.patterns
    calls = {call.name for call in device.calls} - words["asm"] - {*host.words}
    return (
        host.own.content == "code"
        and not any(patterns["ptx_with_effect"].search(word) for word in device.words if word[-1] == '"')
        and all(map(patterns["pure_intrinsic"].fullmatch, calls))
        and {*_operands(device)} <= {*host.words}
        and not is_stub(_bodies(host), device)
        and _defined(device) <= _defined(host)
        and not any(map(_only_defines_data, (host, device)))
        and all(_runs_on_device(each) and _uses_its_parameters(each) for each in _functions(host))
        and words["host_keywords"].isdisjoint(_bodies(host))
        and all(map(_is_portable_call, host.calls))
    )


def is_stub(words: Sequence[str], device: Arm) -> bool:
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
    keywords = arm.file.rules.words["asm"] | {"volatile", "__volatile__"}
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
    return call.file.rules.patterns["portable_function"].fullmatch(call.name) is not None
