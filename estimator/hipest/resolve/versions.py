"""Tests of `__CUDA_ARCH__` and of CUDA version macros, which HIP leaves undefined."""

from collections.abc import Sequence
from typing import NamedTuple

from hipest.model.facts import Branch, Finding, Tokens
from hipest.model.project import State
from hipest.resolve.macros import UNDEFINED, Environment
from hipest.rules.schema import Macros
from hipest.util.expression import integer

_OLDEST, _NEWEST = 1, 10**9


class Taken(NamedTuple):
    """The arms of one `#if` that each build may take, by their places in it."""

    name: str
    """The first of NVIDIA's macros that it tests."""
    hip: set[int]
    """While hipcc compiles for the device."""
    host: set[int]
    oldest: set[int]
    """On NVIDIA's oldest GPU or toolkit."""
    wanted: set[int]
    """On its newest, or on one between that has an arm of its own."""
    tells_sides: bool
    """It tells device from host, and no GPU from another."""

    @property
    def lost(self) -> set[int]:
        return self.wanted - self.hip

    @property
    def gained(self) -> set[int]:
        return self.hip - self.wanted


def arms_taken(chain: Sequence[Branch], environment: Environment, macros: Macros) -> Taken | None:
    """None if it tests none of the macros that HIP leaves undefined."""
    words = [word for arm in chain for word in arm.condition]
    tested = (*macros.architecture, *macros.versions)
    names = [word for word in words if word in tested and environment.body(word) is None]
    if not names:
        return None

    def taken(body: Tokens, on_amd: bool = False) -> set[int]:
        given = dict.fromkeys(names, body) | dict.fromkeys(
            macros.device_pass, ("1",) if on_amd else UNDEFINED
        )
        return {number for number, state in enumerate(environment.arms(chain, given)) if state != State.OFF}

    oldest, between = taken((str(_OLDEST),)), [taken((word,)) for word in words if integer(word)]
    wanted = taken((str(_NEWEST),)).union(*(arms - oldest for arms in between))
    tells_sides = (
        names[0] in macros.architecture and oldest == wanted and not any(a - wanted for a in between)
    )
    return Taken(names[0], taken(UNDEFINED, on_amd=True), taken(UNDEFINED), oldest, wanted, tells_sides)


def judge_version_test(
    chain: Sequence[Branch], states: list[State], environment: Environment, macros: Macros
) -> tuple[list[State], Finding | None]:
    """Compare the arms that HIP takes with those that NVIDIA's GPUs and toolkits take.

    Where the test itself has to be mended, its arms keep their states: they will be compiled after all.
    """
    if (taken := arms_taken(chain, environment, macros)) is None:
        return states, None
    hip, lost, gained = taken.hip, taken.lost, taken.gained
    if not lost and not gained:
        both_passes = hip | taken.host
        return [state if number in both_passes else State.OFF for number, state in enumerate(states)], None

    # Under `#if __CUDA_ARCH__ == 750`, HIP gains no arm: it takes the `#else` of the newest GPUs.
    is_surely_one = not chain[-1].condition
    instead = {chain[number].content for number in gained or (hip if is_surely_one else ())}
    if "error" in instead:
        rule = "version-refusal"
    elif taken.tells_sides and any(chain[number].content != "empty" for number in lost | gained):
        rule = "host-branch-on-device"
    elif "trap" in instead or ("code" not in instead and any(chain[n].content == "code" for n in lost)):
        rule = "vanishing-code"
    else:
        rule = "version-fallback"
        states = [
            state if number in hip else max(state, State.BYPASSED) for number, state in enumerate(states)
        ]
    test = next(arm for arm in chain if taken.name in arm.condition)
    return states, Finding(rule, taken.name, test.place)


def judge_compiler_test(chain: Sequence[Branch], environment: Environment, macros: Macros) -> Finding | None:
    """An `#ifdef __NVCC__` around kernels, with no other arm, in a file that knows nothing of AMD."""
    arm = chain[0]
    names = [word for word in arm.condition if word in macros.compiler]
    if len(chain) > 1 or not names or not arm.defines_gpu_code:
        return None
    as_nvcc = Environment({**environment.fixed, **dict.fromkeys(names, ("1",))}, environment.own)
    return Finding("compiler-guard", names[0], arm.place) if as_nvcc.arms(chain) != [State.OFF] else None
