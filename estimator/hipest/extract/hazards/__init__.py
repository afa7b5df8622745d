"""Detectors for what a name alone does not give away. Each finding names a rule in `rules/hazards/`."""

from collections.abc import Iterator

from hipest.extract.code import Code
from hipest.extract.hazards import arguments, assembly, capability, clashes, hidden, lanes, launches, masks
from hipest.facts import Finding

_DETECTORS = (
    launches.launches,
    launches.device_runtime_calls,
    launches.shared_memory_requests,
    assembly.inline_ptx,
    masks.lane_masks,
    masks.truncated_votes,
    lanes.lane_logic,
    lanes.constant_wave_size,
    lanes.spin_locks,
    capability.capability_tests,
    clashes.operator_clashes,
    clashes.operator_uses,
    clashes.redefinitions,
    hidden.pasted_names,
    hidden.names_in_strings,
    arguments.argument_rules,
    arguments.usage_rules,
)


def find_hazards(code: Code) -> Iterator[Finding]:
    for detect in _DETECTORS:
        yield from detect(code)
