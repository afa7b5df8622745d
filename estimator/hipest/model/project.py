"""The files of a scan as one program. Resolve makes these values, and no later stage can change them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import IntEnum
from types import MappingProxyType
from typing import Literal, NamedTuple

from msgspec import Struct

from hipest.model.amd_build import AmdSupport, Converter
from hipest.model.compat import holds_additions
from hipest.model.facts import Branch, Facts, Include, Tokens
from hipest.model.findings import Hint
from hipest.model.units import Units
from hipest.rules.ruleset import RuleSet
from hipest.util.expression import Value


class State(IntEnum):
    """An arm is in the state of its own condition or of its parent, whichever is later here."""

    ON = 0
    MAYBE = 1
    BYPASSED = 2
    """A CUDA version test, or a test for one of NVIDIA's headers, sends the AMD build past it."""
    OFF = 3


class Conditional(Struct, frozen=True, eq=False, gc=False):
    """One `#if` with its `#elif` and `#else` arms. The file itself is one with a single arm, branch 0."""

    numbers: tuple[int, ...]
    """The number of each arm among the file's branches."""
    arms: tuple[Branch, ...]

    @property
    def parent(self) -> int:
        return self.arms[0].parent

    @property
    def has_else(self) -> bool:
        return not self.arms[-1].condition

    def words(self) -> list[str]:
        """The words of all its conditions, in order."""
        return [word for arm in self.arms for word in arm.condition]

    def states(self, value_of: Callable[[Tokens], Value]) -> dict[int, State]:
        """Which arm is taken, by branch, in a build that gives the conditions these values."""
        states, earlier = {}, State.OFF
        for number, arm in zip(self.numbers, self.arms, strict=True):
            value = 0 if earlier == State.ON else value_of(arm.condition) if arm.condition else 1
            if value == 0:
                states[number] = State.OFF
            else:
                states[number] = State.ON if value and earlier == State.OFF else State.MAYBE
                earlier = State.ON if value else State.MAYBE
        return states


def conditionals_by_branch(branches: Sequence[Branch]) -> tuple[Conditional, ...]:
    firsts, chains = list[int](), defaultdict[int, list[int]](list)
    for number, branch in enumerate(branches):
        firsts.append(firsts[branch.previous] if branch.previous else number)
        chains[firsts[number]].append(number)
    made = {first: Conditional(tuple(ns), tuple(branches[n] for n in ns)) for first, ns in chains.items()}
    return tuple(made[first] for first in firsts)


Effect = Literal["error", "host-code", "lost-code", "fallback", "no-kernels"]


class NvidiaTest(NamedTuple):
    """An `#if` that sends the AMD build another way than CUDA's, by a macro which HIP leaves undefined."""

    branch: int
    """The arm whose condition has the macro."""
    name: str
    effect: Effect
    """What the AMD build gets, as far as the conditions and the sizes of the arms tell."""
    taken: tuple[int, ...] = ()
    """The arms that hipcc may take while it compiles for the device."""
    lost: tuple[int, ...] = ()
    """Those that only NVIDIA's newer GPUs and toolkits take."""
    tells_sides: bool = False
    """The test only asks whether this is device or host code, and not for which GPU."""
    as_old_toolkit: bool = False
    """It tests a version, and HIP takes the same arms as the oldest toolkit."""


class Source(Struct, frozen=True, eq=False):
    """A file, or code in one of its strings, before its conditions are decided."""

    number: int
    path: str
    extension: str
    facts: Facts
    sized: bool
    """False for a header that is read only to learn what it declares."""
    conditional_of: tuple[Conditional, ...]
    """The `#if` that each branch is an arm of."""
    targets: tuple[int | None, ...]
    """The unit that each include means."""
    forced: tuple[int, ...]
    """The headers that the AMD build force-includes."""
    shadows: bool
    """It has the name of one of NVIDIA's headers, and stands in for that."""
    converter: Converter | None
    """What converts it, if the project's own AMD build compiles it."""
    at_run_time: bool
    """NVRTC or its like compiles it, without the headers that the build slips in."""

    @property
    def is_in_compat(self) -> bool:
        """It is what the user added to a header of `hipest fix`."""
        return holds_additions(self.path, self.facts.generated)

    def includes(self) -> Iterator[tuple[Include, int | None]]:
        return zip(self.facts.includes, self.targets, strict=True)

    def included(self) -> Iterator[int]:
        """The units that its includes mean, where they were found."""
        return (target for target in self.targets if target is not None)

    def outwards(self, branch: int) -> Iterator[int]:
        """The branch, and then each one around it up to the file itself."""
        yield branch
        while branch:
            branch = self.facts.branches[branch].parent
            yield branch

    def conditionals(self) -> Iterator[Conditional]:
        """Each `#if` once, an outer one before those inside it."""
        return (each for n, each in enumerate(self.conditional_of) if n and each.numbers[0] == n)


class Unit(Source, frozen=True, eq=False):
    """A source, and what the AMD build makes of it."""

    states: tuple[State, ...]
    """The state of each branch by its conditions alone. `state` also knows if the file is compiled."""
    macros: Mapping[str, Tokens]
    """What is known of the tested macros at the end of the file."""
    nvidia_tests: tuple[NvidiaTest, ...] = ()
    amd_arms: frozenset[int] = frozenset()
    """All arms of each `#if` that has an arm for AMD."""
    amd_tests: frozenset[int] = frozenset()
    """All arms of each `#if` that tests a macro of AMD's, whether or not the AMD build defines it."""
    amd_only: frozenset[int] = frozenset()
    """The arms that the CUDA build is sure to skip because of such a test."""
    left_out: frozenset[int] = frozenset()
    """The arms that the AMD build skips with nothing in their place. They count as undecided."""
    too_complex: tuple[int, ...] = ()
    """The first arm of each `#if` that a limit of the evaluation left undecided."""
    absent_headers: frozenset[int] = frozenset()
    """The arms that drop out because ROCm lacks a header which `__has_include` asks for."""
    unreached: bool = False
    """Only branches that the AMD build skips include it."""
    replaced_by: str | None = None
    """The HIP file that the AMD build compiles in its place."""
    sees_hip: bool = False

    def state(self, branch: int) -> State:
        return State.OFF if self.unreached or self.replaced_by else self.states[branch]

    def taken_includes(self, up_to: State = State.BYPASSED) -> Iterator[tuple[Include, int]]:
        """The includes that were found, and that the AMD build may take."""
        for include, target in self.includes():
            if target is not None and self.state(include.place.branch) <= up_to:
                yield include, target


class Visibility(NamedTuple):
    """What each file can see through the include graph."""

    closure: tuple[Units, ...]
    """The file and all that it includes."""
    always: tuple[Units, ...]
    """The closure, and what all of its includers see: headers often lean on what was included before them."""
    sometimes: tuple[Units, ...]
    """The closure, and what any of its includers sees."""


class LeftOut(NamedTuple):
    """Why the AMD build does without a file, and the line that shows it."""

    why: str
    file: str
    line: int


class AmdBuild(NamedTuple):
    """The project's own build for AMD, as far as the scan found one."""

    support: AmdSupport | None = None
    roots: tuple[str, ...] = ()
    """The folders that it builds. Each ends in `/`, or is empty for all that was scanned."""
    files: frozenset[str] = frozenset()
    """The build files that call for AMD's compiler."""
    supplied: frozenset[str] = frozenset()
    """The libraries whose counterparts it brings along, and so has before ROCm ships them."""
    left_out: Mapping[str, LeftOut] = MappingProxyType({})
    undefined: Mapping[str, LeftOut] = MappingProxyType({})
    """nvcc's macros that the port is known to do without. It leaves out what stands under them alone."""
    skips_kernels: bool = False
    """It builds other code in place of the kernels that were scanned."""


class Project(NamedTuple):
    rules: RuleSet
    units: tuple[Unit, ...]
    numbers: Mapping[str, int]
    """Each file's unit."""
    certain: Visibility
    """What each file sees through the includes that the AMD build is sure to take."""
    possible: Visibility
    """The same, through the includes that it may take."""
    written: Visibility
    """As if every branch were live: what names mean in code that the AMD build skips."""
    amd: AmdBuild = AmdBuild()
    cut_short: tuple[Hint, ...] = ()
    """Where a limit left conditions undecided."""

    def files(self) -> list[Unit]:
        """The sized files, without the units for code in strings."""
        return [self.units[number] for number in self.numbers.values() if self.units[number].sized]
