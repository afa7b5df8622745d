"""Kernel launches, and what a kernel asks of the runtime."""

from collections.abc import Iterator
from functools import lru_cache

from hipest.checks.check import Hazard, check, may_hold_device_code
from hipest.cpp.macros import nodes_written_in
from hipest.cpp.program import CppFile, global_calls
from hipest.cpp.semantics.launches import launch_symbol
from hipest.cpp.semantics.spaces import device_functions_with, space_at
from hipest.cpp.syntax.nodes import Call
from hipest.rules.ruleset import RuleSet


@check("launch", "spaced-chevrons", "dynamic-parallelism")
def launches(file: CppFile) -> Iterator[Hazard]:
    for chevrons in file.chevrons():
        launch = chevrons.parent if isinstance(chevrons.parent, Call) else chevrons
        symbol = launch_symbol(chevrons)
        yield Hazard("launch", launch, symbol)
        if chevrons.is_spaced:
            yield Hazard("spaced-chevrons", launch, symbol)
        if space_at(chevrons) == "device":
            yield Hazard("dynamic-parallelism", launch, symbol)


@lru_cache(maxsize=1)
def _host_only_calls(rules: RuleSet) -> frozenset[str]:
    runtime = rules.rules["dynamic-parallelism"].library
    used = {name for name, row in rules.names.items() if row.library == runtime and row.hip not in ("", name)}
    calls = frozenset(name for name in used - rules.words["device_runtime_calls"] if not name.endswith("_t"))
    return calls | {rules.names[name].hip for name in calls}


@check("dynamic-parallelism")
def runtime_calls_on_the_device(file: CppFile) -> Iterator[Hazard]:
    if not may_hold_device_code(file):
        return
    names = file.among(_host_only_calls(file.rules))
    for function in device_functions_with(file, names):
        for call in global_calls(nodes_written_in(function, names)):
            if space_at(call) == "device":
                yield Hazard("dynamic-parallelism", call, call.name)
