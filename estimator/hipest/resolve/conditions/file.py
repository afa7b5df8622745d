"""Which arms of each `#if` the AMD build compiles. An arm that cannot be decided counts as live."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType

from msgspec.structs import astuple

from hipest.model.facts import Tokens
from hipest.model.place import Place
from hipest.model.project import Conditional, Effect, NvidiaTest, Source, State, Unit
from hipest.resolve.conditions.macros import ONE, UNDEFINED, UNKNOWN, Environment, VendorWords
from hipest.util.expression import integer
from hipest.util.graph import reached

_States = dict[int, State]
"""The states of the arms of one `#if`, by branch."""
_LONGEST_TRAP = 12  # tokens
_OLDEST, _NEWEST = ("1",), ("1000000000",)
_MOST_VERSIONS = 100
"""Trying each costs a pass over the `#if`. With more, every arm counts as one that some GPU takes."""
_NO_ARMS = frozenset[int]()


class FileBranches:
    """The branch states of one file, from its directives in order."""

    def __init__(
        self,
        source: Source,
        files: Mapping[int | None, "FileBranches"],
        fixed: dict[str, Tokens],
        vendors: VendorWords,
        tested: frozenset[str],
    ) -> None:
        """`files` are those that were read before it, by number. Only the `tested` macros are followed."""
        self._source, self._branches = source, source.facts.branches
        self._fixed, self._vendors, self._macros = fixed, vendors, vendors.macros
        self._states = [State.ON] * len(self._branches)
        self._nvidia_tests: list[NvidiaTest] = []
        self._amd_arms: set[int] = set()
        self._amd_tests: set[int] = set()
        self._amd_only: set[int] = set()
        self._left_out: set[int] = set()
        self._too_complex: list[int] = []
        self.defined: dict[str, Tokens] = {}
        """What is known of the macros at the end of the file."""
        self._open_arms: dict[int, list[dict[str, Tokens]]] = {0: []}
        """For each branch, what is known only inside each undecided arm around it, the innermost first."""
        self._hip_arms = {number for number, branch in enumerate(self._branches) if branch.uses_hip}
        included = [(include.place, files[n]) for include, n in source.includes() if n in files]
        self._hip_arms.update(place.branch for place, file in included if file.is_hip)
        for header in (files[number] for number in source.forced if number in files):
            self.defined |= _among(header.defined, tested)
        for _, branch, event in sorted(_events(source, included, tested), key=lambda event: event[0]):
            if isinstance(event, Conditional):
                self._decide(event)
            else:
                self._define(event, branch)

    def unit(self, fixed: dict[str, Tokens]) -> Unit:
        """`fixed` may have more macros than it was read with, if they change none of its branches."""
        # Most files have no such arms, and empty sets of their own would be a tenth of a scan's memory.
        return Unit(  # type: ignore[misc]
            *astuple(self._source),
            states=tuple(self._states),
            macros=MappingProxyType(ChainMap(fixed, self.defined)),
            nvidia_tests=tuple(self._nvidia_tests),
            too_complex=tuple(self._too_complex),
            amd_arms=frozenset(self._amd_arms) or _NO_ARMS,
            amd_tests=frozenset(self._amd_tests) or _NO_ARMS,
            amd_only=frozenset(self._amd_only) or _NO_ARMS,
            left_out=frozenset(self._left_out) or _NO_ARMS,
        )

    @cached_property
    def is_hip(self) -> bool:
        """It has HIP code, and none for NVIDIA beside that."""
        return any(arm.uses_hip for arm in self._branches) and State.OFF not in self._states

    def _define(self, bodies: dict[str, Tokens], branch: int) -> None:
        """Outside an undecided arm, what it defines is in doubt."""
        if self._states[branch] <= State.MAYBE:
            innermost, *outer = (*self._open_arms[branch], self.defined)
            innermost.update(bodies)
            for known in outer:
                differing = [name for name, body in bodies.items() if known.get(name, body) != body]
                known.update(dict.fromkeys(differing, UNKNOWN))

    def _decide(self, chain: Conditional) -> None:
        vendors, outer, layers = self._vendors, self._states[chain.parent], self._open_arms[chain.parent]
        known = Environment(self._fixed, ChainMap(*layers, self.defined) if layers else self.defined)
        states, words, test = known.states(chain), set(chain.words()), None
        self._note_amd_only(chain, words & vendors.never_on_nvidia)
        is_for_amd = any(known.body(word) or word in self._macros.device_pass for word in words & vendors.amd)
        if self._has_arm_for_amd(chain, words, known):
            is_for_amd, states = True, self._without_nvidia(words, known).states(chain)
        elif outer < State.BYPASSED and State.MAYBE in states.values():
            states, test = self._by_version(chain, states, known)
            states = states if test else self._taken_anyway(chain, words, states, known)
        elif outer < State.BYPASSED and (test := self._for_nvcc_alone(chain, states, known)):
            states = {test.branch: State.MAYBE}
        if known.gave_up and outer < State.BYPASSED and State.MAYBE in states.values():
            self._too_complex.append(chain.numbers[0])
        if test:
            self._nvidia_tests.append(test)
        if is_for_amd:
            self._amd_arms.update(chain.numbers)
            if (vendors.has_build or vendors.skips_all) and outer < State.BYPASSED:
                states = self._with_unported(states)
        for number, state in states.items():
            self._states[number] = max(outer, state)
            self._open_arms[number] = [{}, *layers] if state == State.MAYBE else layers

    def _note_amd_only(self, chain: Conditional, macros: set[str]) -> None:
        if chain.parent in self._amd_only:
            self._amd_only.update(chain.numbers)
        if macros:
            on_nvidia = Environment(dict.fromkeys(macros, UNDEFINED), {}).states(chain)
            self._amd_tests.update(chain.numbers)
            self._amd_only.update(number for number, state in on_nvidia.items() if state == State.OFF)

    def _has_arm_for_amd(self, chain: Conditional, words: set[str], known: Environment) -> bool:
        """Whether it has an arm that the AMD build would take, at least while it compiles device code."""
        vendors = self._vendors
        hip_otherwise = chain.has_else and self._hip_arms.intersection(chain.numbers) == {chain.numbers[-1]}
        if vendors.has_build and hip_otherwise and (words & vendors.nvidia or words & vendors.unrenamed):
            return True
        if vendors.amd.isdisjoint(words):
            return False
        on_device = known.assuming(dict.fromkeys(self._macros.device_pass, ONE))
        conditions = (arm.condition for arm in chain.arms if not vendors.amd.isdisjoint(arm.condition))
        return any(map(on_device.holds, conditions))

    def _without_nvidia(self, words: set[str], known: Environment) -> Environment:
        """Whoever wrote an arm for AMD meant the tests for NVIDIA beside it to fail."""
        absent = [word for word in words & self._vendors.nvidia if known.body(word) is None]
        absent += [word for word in words & self._vendors.unrenamed if word not in known.own]
        return known.overridden(dict.fromkeys(absent, UNDEFINED))

    def _by_version(
        self, chain: Conditional, states: _States, known: Environment
    ) -> tuple[_States, NvidiaTest | None]:
        """Compares the arms that HIP takes with those that NVIDIA's GPUs and toolkits take.

        Where the test itself has to be mended, its arms keep their states: they will be compiled after all.
        """
        macros, words = self._macros, chain.words()
        tested = (*macros.architecture, *macros.versions)
        if not (names := [word for word in words if word in tested and known.body(word) is None]):
            return states, None

        def taken(body: Tokens, device_pass: Tokens = UNDEFINED) -> set[int]:
            given = dict.fromkeys(names, body) | dict.fromkeys(macros.device_pass, device_pass)
            return {n for n, state in known.assuming(given).states(chain).items() if state != State.OFF}

        hip, oldest = taken(UNDEFINED, device_pass=ONE), taken(_OLDEST)
        numbers = set(filter(integer, words))
        between = [taken((n,)) for n in numbers] if len(numbers) <= _MOST_VERSIONS else [set(chain.numbers)]
        wanted = taken(_NEWEST).union(*(arms - oldest for arms in between))
        if hip == wanted:
            both_passes = hip | taken(UNDEFINED)
            return {n: state if n in both_passes else State.OFF for n, state in states.items()}, None

        name = names[0]
        tells_sides = name in macros.architecture and oldest == wanted and all(a <= wanted for a in between)
        effect = self._effect(chain, hip, wanted, tells_sides)
        if effect == "fallback":
            states = {n: state if n in hip else max(state, State.BYPASSED) for n, state in states.items()}
        branch = next(n for n in chain.numbers if name in self._branches[n].condition)
        arms = tuple(sorted(hip)), tuple(sorted(wanted - hip))
        as_old_toolkit = name in macros.versions and hip == oldest
        return states, NvidiaTest(branch, name, effect, *arms, tells_sides, as_old_toolkit)

    def _effect(self, chain: Conditional, hip: set[int], wanted: set[int], tells_sides: bool) -> Effect:
        lost, gained = ({self._branches[n].content for n in arms} for arms in (wanted - hip, hip - wanted))
        # Under `#if __CUDA_ARCH__ == 750`, HIP gains no arm: it takes the `#else` of the newest GPUs.
        instead = {self._branches[n].content for n in hip} if chain.has_else and not gained else gained
        if "error" in instead:
            return "error"
        if tells_sides and (lost | gained) != {"empty"}:
            return "host-code"
        return "lost-code" if "trap" in instead or ("code" in lost and "code" not in instead) else "fallback"

    def _for_nvcc_alone(self, chain: Conditional, states: _States, known: Environment) -> NvidiaTest | None:
        """An `#ifdef __NVCC__` around kernels, with no other arm, in a file that knows nothing of AMD."""
        arm = chain.arms[0]
        if [*states.values()] != [State.OFF] or not arm.defines_gpu_code or self._knows_amd:
            return None
        names = [word for word in arm.condition if word in self._macros.compiler]
        if not names or known.overridden(dict.fromkeys(names, ONE)).holds(arm.condition) == 0:
            return None
        return NvidiaTest(chain.numbers[0], names[0], "no-kernels")

    @cached_property
    def _knows_amd(self) -> bool:
        return any(arm.uses_hip or not self._vendors.amd.isdisjoint(arm.condition) for arm in self._branches)

    def _taken_anyway(
        self, chain: Conditional, words: set[str], states: _States, known: Environment
    ) -> _States:
        """An include guard is passed, and so is the old switch for GPU code that a port has kept.

        That makes sure of the headers under them. The other arms stay open.
        """
        given = {word: ONE for word in words & self._vendors.kept_on if known.body(word) is None}
        guard = self._include_guards.get(chain.numbers[0]) if len(chain.arms) == 1 else None
        if guard and known.body(guard) is None:
            given[guard] = UNDEFINED
        if not given:
            return states
        taken = (n for n, state in known.assuming(given).states(chain).items() if state == State.ON)
        return states | {number: State.ON for number in taken if self._branches[number].condition}

    @cached_property
    def _include_guards(self) -> dict[int, str]:
        """The arms that test a macro, and go on to define it as nothing."""
        return {
            macro.place.branch: macro.name
            for macro in self._source.facts.definitions
            if macro.value == () and macro.name in self._branches[macro.place.branch].condition
        }

    def _with_unported(self, states: _States) -> _States:
        """Code is not ported by giving up in its place, nor a kernel by skipping its launch."""
        branches = self._branches
        taken = [number for number, state in states.items() if state != State.OFF]
        instead = {branches[number].content for number in taken} - {"empty"}
        lost = [n for n, state in states.items() if state == State.OFF and branches[n].content == "code"]
        if "code" in instead:
            lost = [n for n in lost if all(self._is_stub_for(stub, n) for stub in taken)]
        # One trap in place of another is a port.
        lost = [n for n in lost if n in self._launching or (instead and branches[n].tokens > _LONGEST_TRAP)]
        if "error" not in instead:
            self._left_out.update(lost)
        return states | dict.fromkeys(lost, State.MAYBE)

    @cached_property
    def _launching(self) -> set[int]:
        """The arms that launch a kernel, at any depth."""
        launching = (number for number, arm in enumerate(self._branches) if arm.launches)
        return reached(launching, lambda number: [self._branches[number].parent])

    def _is_stub_for(self, stub: int, other: int) -> bool:
        """A few words that call nothing of HIP's, in place of kernels and the code that launches them."""
        branches = self._branches
        arm, kernels = branches[stub], branches[other]
        if arm.launches or arm.defines_gpu_code or not (kernels.launches and kernels.defines_gpu_code):
            return False
        headers = [include for include in self._source.facts.includes if include.place.branch == stub]
        leads_on = any(not header.angled for header in headers) or any(b.parent == stub for b in branches)
        return not leads_on and (bool(headers) or not arm.uses_hip) and 0 < 4 * arm.tokens < kernels.tokens


def _among(defined: dict[str, Tokens], tested: frozenset[str]) -> dict[str, Tokens]:
    """The `tested` macros, or all of them where there are too few to be worth filtering."""
    if len(defined) <= len(tested):
        return defined
    return {name: defined[name] for name in tested if name in defined}


def _events(
    source: Source, included: Sequence[tuple[Place, FileBranches]], tested: frozenset[str]
) -> Iterator[tuple[int, int, Conditional | dict[str, Tokens]]]:
    """The offset and branch of each `#if`, and of each include or `#define` with its macros."""
    for chain in source.conditionals():
        yield chain.arms[0].place.offset, chain.parent, chain
    for place, file in included:
        yield place.offset, place.branch, _among(file.defined, tested)
    for macro in source.facts.definitions:
        if macro.name in tested:
            body = UNDEFINED if macro.value is None else macro.value
            yield macro.place.offset, macro.place.branch, {macro.name: body}
