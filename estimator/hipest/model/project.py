"""The files of a scan as one program."""

import sys
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from hipest.model.amd_build import AmdSupport, Converter
from hipest.model.facts import Facts, Finding, Include, Tokens
from hipest.model.units import Units
from hipest.rules.ruleset import RuleSet
from hipest.util.files import extension_of


class State(IntEnum):
    """An arm is in the state of its own condition or of its parent, whichever is later here."""

    ON = 0
    MAYBE = 1
    BYPASSED = 2
    """A CUDA version test, or a test for one of NVIDIA's headers, sends the AMD build past it."""
    OFF = 3


@dataclass(slots=True)
class Unit:
    """A file, or code in one of its strings."""

    number: int
    path: str
    facts: Facts
    sized: bool
    """False for a header that is read only to learn what it declares."""
    targets: list[int | None] = field(default_factory=list)
    """The unit that each include means."""
    states: list[State] = field(default_factory=list)
    """Of each branch, by its conditions."""
    macros: Mapping[str, Tokens] = field(default_factory=dict)
    """What is known of the tested macros at the end of the file."""
    guard_findings: list[Finding] = field(default_factory=list)
    """The tests that send the AMD build the wrong way."""
    unreached: bool = False
    """Only branches that the AMD build skips include it."""
    absent_headers: dict[int, str] = field(default_factory=dict)
    """The branches that drop out because ROCm lacks a header which `__has_include` asks for."""
    amd_tests: Set[int] = frozenset()
    """The offsets of the arms of each `#if` that has an arm for AMD."""
    left_out: Set[int] = frozenset()
    """The arms that the AMD build skips with nothing in their place. They count as undecided."""
    forced: list[int] = field(default_factory=list)
    """The headers that the AMD build force-includes."""
    shadows: bool = False
    """It has the name of one of NVIDIA's headers, and stands in for that."""
    twin: str | None = None
    """The HIP file that the AMD build compiles in its place."""
    converter: Converter | None = None
    """What converts it during the project's own AMD build."""
    sees_hip: bool = False
    extension: str = field(init=False)

    def __post_init__(self) -> None:
        self.extension = sys.intern(extension_of(self.path))

    def state(self, branch: int) -> State:
        return State.OFF if self.unreached or self.twin else self.states[branch]

    def includes(self) -> Iterator[tuple[Include, int | None]]:
        return zip(self.facts.includes, self.targets, strict=True)


class Visibility(NamedTuple):
    """What each file can see through the include graph."""

    closure: list[Units]
    """The file and all that it includes."""
    always: list[Units]
    """That, and what all of its includers see: headers often lean on what was included before them."""
    sometimes: list[Units]
    """That, and what any of its includers sees."""


class LeftOut(NamedTuple):
    """Why the AMD build does without a file, and the line that shows it."""

    why: str
    file: str
    line: int


@dataclass
class AmdBuild:
    """The project's own build for AMD, as far as the scan found one."""

    support: AmdSupport | None = None
    roots: tuple[str, ...] = ()
    """The folders that it builds. Each ends in `/`, or is empty for all that was scanned."""
    files: frozenset[str] = frozenset()
    """The build files that call for AMD's compiler."""
    supplied: frozenset[str] = frozenset()
    """The libraries whose counterparts it brings along, and so has before ROCm ships them."""
    sources: dict[str, str] = field(default_factory=dict)
    """The GPU sources that its CMake files name, each with the file that does."""
    left_out: dict[str, LeftOut] = field(default_factory=dict)
    undefined: dict[str, LeftOut] = field(default_factory=dict)
    """nvcc's macros that the port is known to do without. It leaves out what stands under them alone."""
    skips_kernels: bool = False
    """It builds other code in place of the kernels that were scanned."""


@dataclass
class Project:
    rules: RuleSet
    units: list[Unit]
    numbers: dict[str, int]
    """Each file's unit."""
    certain: Visibility
    """Through the includes that the AMD build is sure to take."""
    possible: Visibility
    """Through those that it may take."""
    written: Visibility
    """As if every branch were live: what names mean in code that the AMD build skips."""
    amd: AmdBuild = field(default_factory=AmdBuild)

    def files(self) -> list[Unit]:
        """The sized files, without the units for code in strings."""
        return [self.units[number] for number in self.numbers.values() if self.units[number].sized]
