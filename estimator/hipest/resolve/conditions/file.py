"""Which arms of each `#if` the AMD build compiles. An arm that cannot be decided counts as live."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from hipest.model.facts import Branch, Facts, Finding, Tokens
from hipest.model.project import State
from hipest.resolve.conditions.macros import UNDEFINED, UNKNOWN, Environment
from hipest.rules.schema import Macros
from hipest.util.expression import integer

_ONE: Tokens = ("1",)
_LONGEST_TRAP = 12  # tokens
_OLDEST, _NEWEST = 1, 10**9


class VendorWords(NamedTuple):
    """The macros in the project's conditions, by what they say of the vendor."""

    macros: Macros
    has_build: bool
    """The project has an AMD build."""
    amd: frozenset[str]
    nvidia: frozenset[str]
    kept_on: frozenset[str]
    """Switches for CUDA or any GPU that have no twin for AMD, and that its build is taken to define."""
    unrenamed: frozenset[str]
    """What HIPIFY would rename to a macro of HIP's, where the AMD build runs no converter."""
    skips_all: bool = False
    """The tests for AMD leave no GPU code at all, which is no port."""


class Guards:
    """The branch states of one file, from its directives in order."""

    def __init__(
        self,
        facts: Facts,
        included: Sequence["Guards | None"],
        forced: Sequence["Guards"],
        fixed: Mapping[str, Tokens],
        vendors: VendorWords,
        tested: frozenset[str],
    ) -> None:
        """`included` has an entry for each include; only the `tested` macros are followed."""
        self.states = [State.ON] * len(facts.branches)
        self.findings: list[Finding] = []
        self.amd_tests: set[int] = set()
        self.left_out: set[int] = set()
        self.defined: dict[str, Tokens] = {}
        """What is known of the macros at the end of the file."""
        self._facts, self._fixed, self._vendors, self._macros = facts, fixed, vendors, vendors.macros
        self._contents = ArmContents(facts)
        self._open_arms: dict[int, list[dict[str, Tokens]]] = {0: []}
        """For each branch, what is known only inside each undecided arm around it, the innermost first."""
        self._hip_arms = {number for number, branch in enumerate(facts.branches) if branch.uses_hip}
        self._hip_arms.update(
            include.place.branch
            for include, file in zip(facts.includes, included, strict=True)
            if file and file.is_hip
        )
        for header in forced if facts.branches else ():  # a Python or build file has no branches
            self._define(_among(header.defined, tested), 0)
        for _, branch, event in sorted(_events(facts, included, tested), key=lambda event: event[0]):
            if isinstance(event, list):
                self._decide(event, branch)
            else:
                self._define(event, branch)

    @cached_property
    def is_hip(self) -> bool:
        """It has HIP code, and none for NVIDIA beside that."""
        return any(arm.uses_hip for arm in self._facts.branches) and State.OFF not in self.states

    def _define(self, bodies: dict[str, Tokens], branch: int) -> None:
        """Outside an undecided arm, what it defines is in doubt."""
        if self.states[branch] <= State.MAYBE:
            innermost, *outer = (*self._open_arms[branch], self.defined)
            innermost.update(bodies)
            for known in outer:
                known.update(
                    {name: UNKNOWN for name, body in bodies.items() if known.get(name, body) != body}
                )

    def _decide(self, numbers: list[int], parent: int) -> None:
        chain, outer = [self._facts.branches[number] for number in numbers], self.states[parent]
        layers = self._open_arms[parent]
        known = Environment(self._fixed, ChainMap(*layers, self.defined) if layers else self.defined)
        states, finding = known.arms(chain), None
        words = {word for arm in chain for word in arm.condition}
        if any(known.body(word) or word in self._macros.device_pass for word in words & self._vendors.amd):
            self.amd_tests.update(arm.place.offset for arm in chain)
        if self._has_arm_for_amd(numbers, words, known):
            self.amd_tests.update(arm.place.offset for arm in chain)
            states = self._without_nvidia(words, known).arms(chain)
        elif outer < State.BYPASSED and State.MAYBE in states:
            states, finding = judge_version_test(chain, states, known, self._macros)
            states = states if finding else self._taken_anyway(numbers, words, states, known)
        elif outer < State.BYPASSED and states == [State.OFF] and not self._knows_amd:
            finding = judge_compiler_test(chain, known, self._macros)
            states = [State.MAYBE] if finding else states
        expects_port = self._vendors.has_build or self._vendors.skips_all
        if expects_port and outer < State.BYPASSED and chain[0].place.offset in self.amd_tests:
            states = self._with_unported(numbers, states)
        self.findings += [finding] if finding else []
        for number, state in zip(numbers, states, strict=True):
            self.states[number] = max(outer, state)
            self._open_arms[number] = [{}, *layers] if state == State.MAYBE else layers

    def _with_unported(self, numbers: list[int], states: list[State]) -> list[State]:
        """Code is not ported by giving up in its place, nor a kernel by skipping its launch."""
        branches = self._facts.branches
        taken = [number for number, state in zip(numbers, states, strict=True) if state != State.OFF]
        instead = {branches[number].content for number in taken} - {"empty"}
        lost = [n for n in numbers if n not in taken and branches[n].content == "code"]
        if "code" in instead:
            lost = [n for n in lost if all(self._contents.is_stub_for(stub, n) for stub in taken)]
        # One trap in place of another is a port.
        lost = [
            number
            for number in lost
            if number in self._contents.launching or (instead and branches[number].tokens > _LONGEST_TRAP)
        ]
        self.left_out.update(() if "error" in instead else lost)
        return [
            State.MAYBE if number in lost else state for number, state in zip(numbers, states, strict=True)
        ]

    def _has_arm_for_amd(self, numbers: list[int], words: set[str], known: Environment) -> bool:
        """One that the AMD build would take, at least while it compiles device code."""
        vendors, chain = self._vendors, [self._facts.branches[number] for number in numbers]
        hip_otherwise = not chain[-1].condition and self._hip_arms.intersection(numbers) == {numbers[-1]}
        if vendors.has_build and hip_otherwise and (words & vendors.nvidia or words & vendors.unrenamed):
            return True
        if vendors.amd.isdisjoint(words):
            return False
        on_device = dict.fromkeys(self._macros.device_pass, _ONE)
        arms = (arm for arm in chain if not vendors.amd.isdisjoint(arm.condition))
        return any(known.arms([arm], on_device) == [State.ON] for arm in arms)

    def _without_nvidia(self, words: set[str], known: Environment) -> Environment:
        """Whoever wrote an arm for AMD meant the tests for NVIDIA beside it to fail."""
        absent = [word for word in words & self._vendors.nvidia if known.body(word) is None]
        absent += [word for word in words & self._vendors.unrenamed if word not in known.own]
        return (
            Environment({**known.fixed, **dict.fromkeys(absent, UNDEFINED)}, known.own) if absent else known
        )

    def _taken_anyway(
        self, numbers: list[int], words: set[str], states: list[State], known: Environment
    ) -> list[State]:
        """An include guard is passed, and so is the old switch for GPU code that a port has kept.

        That makes sure of the headers under them. The other arms stay open.
        """
        given = {word: _ONE for word in words & self._vendors.kept_on if known.body(word) is None}
        if (
            len(numbers) == 1
            and (guard := self._contents.guards.get(numbers[0]))
            and known.body(guard) is None
        ):
            given[guard] = UNDEFINED
        if not given:
            return states
        chain = [self._facts.branches[number] for number in numbers]
        return [
            State.ON if new == State.ON and arm.condition else old
            for arm, old, new in zip(chain, states, known.arms(chain, given), strict=True)
        ]

    @cached_property
    def _knows_amd(self) -> bool:
        amd = self._vendors.amd
        return any(arm.uses_hip or not amd.isdisjoint(arm.condition) for arm in self._facts.branches)


def _among(defined: dict[str, Tokens], tested: frozenset[str]) -> dict[str, Tokens]:
    """At least the `tested` ones, at the cost of the smaller of the two."""
    return (
        defined
        if len(defined) <= len(tested)
        else {name: defined[name] for name in tested if name in defined}
    )


def _events(
    facts: Facts, included: Sequence[Guards | None], tested: frozenset[str]
) -> Iterator[tuple[int, int, list[int] | dict[str, Tokens]]]:
    """The offset and branch of each `#if` with its arms, and of each include or `#define` with its macros."""
    chains: dict[int, list[int]] = defaultdict(list)
    first_arm: dict[int, int] = {}
    for number, branch in enumerate(facts.branches[1:], 1):
        first_arm[number] = first_arm.get(branch.previous, number)
        chains[first_arm[number]].append(number)
    for first, chain in chains.items():
        yield facts.branches[first].place.offset, facts.branches[first].parent, chain
    for include, file in zip(facts.includes, included, strict=True):
        if file and file.defined:
            yield include.place.offset, include.place.branch, _among(file.defined, tested)
    for macro in facts.definitions:
        if macro.name in tested:
            body = UNDEFINED if macro.value is None else macro.value
            yield macro.place.offset, macro.place.branch, {macro.name: body}


class ArmContents:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    @cached_property
    def launching(self) -> set[int]:
        """The arms that launch a kernel, at any depth."""
        found = set()
        for number in (number for number, arm in enumerate(self._facts.branches) if arm.launches):
            while number and number not in found:
                found.add(number)
                number = self._facts.branches[number].parent
        return found

    def is_stub_for(self, stub: int, other: int) -> bool:
        """A few words that call nothing of HIP's, in place of kernels and the code that launches them."""
        branches = self._facts.branches
        arm, kernels = branches[stub], branches[other]
        if arm.launches or arm.defines_gpu_code or not (kernels.launches and kernels.defines_gpu_code):
            return False
        headers = [include for include in self._facts.includes if include.place.branch == stub]
        leads_on = any(not header.angled for header in headers) or any(b.parent == stub for b in branches)
        return not leads_on and (bool(headers) or not arm.uses_hip) and 0 < 4 * arm.tokens < kernels.tokens

    @cached_property
    def guards(self) -> dict[int, str]:
        """The arms that test a macro, and go on to define it as nothing."""
        branches = self._facts.branches
        return {
            macro.place.branch: macro.name
            for macro in self._facts.definitions
            if macro.value == () and macro.name in branches[macro.place.branch].condition
        }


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
