"""What a build comes to under one setting of its switches. Every front end fills this record."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Literal, NamedTuple

from hipest.model.notes import Command


def is_whole_project(commands: Iterable[Command]) -> bool:
    """A `CMakeLists.txt` without these is part of a build that starts further up."""
    return any(command.name in ("project", "cmake_minimum_required") for command in commands)


class BuildSyntaxError(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


class Reason(NamedTuple):
    """A test that keeps something out of the build, and the value of the switch that would let it in."""

    switch: str
    value: str
    """Empty where any value but the present one would do."""
    file: str
    line: int


Off = tuple[Reason, ...]
"""Empty for what is built, or may be. The outermost test comes first."""


class Word(NamedTuple):
    """An item of a list, and where it was written. `**` stands for a part that cannot be known."""

    text: str
    file: str = ""
    line: int = 0
    off: Off = ()
    sure: bool = True
    """False if it hangs on a test that cannot be decided."""


@dataclass
class Option:
    """A variable that whoever builds may set."""

    name: str
    default: str
    file: str
    line: int
    choices: list[str] = field(default_factory=list)
    """The values that it is compared with."""


@dataclass(eq=False)
class BuildTarget:
    name: str
    kind: Literal["library", "program"]
    file: str
    line: int
    top: str
    """The build file that one starts from to build it."""
    off: Off = ()
    default: bool = True
    """False if it is built only when asked for by name."""
    needs_all: bool = False
    """Make's goal `all` leads to it, but its default goal may not."""
    sources: list[Word] = field(default_factory=list)
    """Paths of the scan, headers included."""
    opaque: bool = False
    """It has sources that cannot be known."""
    flags: list[Word] = field(default_factory=list)
    """As a compiler takes them: `-DX=1`, `-Isrc`, `-include`, `src/a.h`. Paths are the scan's."""
    source_flags: dict[str, list[Word]] = field(default_factory=dict)
    """Further flags that only one source gets, by its path."""
    compilers: dict[str, list[Word]] = field(default_factory=dict)
    """By the path of a source: the program that compiles it, where the build spells out its commands."""
    as_cuda: set[str] = field(default_factory=set)
    """The sources that CMake itself takes for CUDA, and so gives to nvcc or to no compiler."""
    links: list[Word] = field(default_factory=list)
    """The names of other targets and of libraries: `core`, `CUDA::cublas`, `-lcublas`."""


class ConverterRun(NamedTuple):
    """A step of the build that turns CUDA into HIP."""

    tool: Word
    """`hipify` or `pytorch`."""
    sources: tuple[Word, ...] = ()
    """The paths of the scan that it is given. Empty if they cannot be known."""


class Refusal(NamedTuple):
    """A fatal error that the build is sure to reach."""

    file: str
    line: int
    switches: tuple[str, ...]
    """Those that decided the tests around it."""


@dataclass
class EvaluatedBuild:
    """Every arm of every test is evaluated. What an arm that is not taken adds is kept, marked `off`."""

    tops: dict[str, str | None] = field(default_factory=dict)
    """Each build file that no other one leads to, with the reason why it was not fully read, if any."""
    fragments: set[str] = field(default_factory=set)
    """The tops that cannot be built on their own: CMake files without `project`."""
    projects: list[str] = field(default_factory=list)
    switches: dict[str, str] = field(default_factory=dict)
    """The values that were laid over the defaults: those given, and those that turn CUDA on."""
    options: dict[str, Option] = field(default_factory=dict)
    flips: dict[tuple[str, str], None] = field(default_factory=dict)
    """Each switch and value that would change the outcome of some test, in the order met."""
    targets: list[BuildTarget] = field(default_factory=list)
    flags: list[Word] = field(default_factory=list)
    """Those that belong to no one target."""
    languages: list[Word] = field(default_factory=list)
    """`CUDA` or `HIP`, wherever the build asks for that compiler or toolkit."""
    converters: list[ConverterRun] = field(default_factory=list)
    stand_ins: list[Word] = field(default_factory=list)
    """The scripts of `hipest fix` that it reads in time to get the stand-in toolkit, by their paths."""
    default_lines: set[tuple[str, int]] = field(default_factory=set)
    """Where the programs and options are written that make runs for its default goal."""
    refusals: list[Refusal] = field(default_factory=list)
    not_understood: dict[tuple[str, int], str] = field(default_factory=dict)
    """By file and line: what may change the sources or flags in a way that is not followed."""
    links: list[Word] = field(default_factory=list)
    """The libraries and packages that it asks for outside any known target."""
    templates: list[Word] = field(default_factory=list)
    """The files from which it makes headers, and through which its variables may become macros."""
    absent: list[Word] = field(default_factory=list)
    """The GPU sources that it names and the scan lacks."""
    sought: set[str] = field(default_factory=set)
    """The globs that it expands, and the paths that it asks for in vain."""
    named: list[Word] = field(default_factory=list)
    """Paths of the scan that the build names outside any target's sources."""
    run_time_loaders: list[str] = field(default_factory=list)
    """The Python files that import a package which compiles CUDA source as the program runs."""
    variables: set[str] = field(default_factory=set)
    """The names of all that are set anywhere."""
    unset: dict[str, Reason] = field(default_factory=dict)
    """Variables that only an arm that is not taken sets, which a `#cmakedefine` may pass on."""
    files: dict[str, Word] = field(default_factory=dict)
    """Each build file that was read. The text is its top, and `off` holds for the whole file."""
    arms: dict[str, dict[tuple[int, int], Off]] = field(default_factory=dict)
    """By file, then by first and last line."""

    while_off: dict[tuple[str, int], Reason] = field(default_factory=dict)
    """By file and line: the commands that run only because an option is off, with what would stop them."""

    def add(self, other: "EvaluatedBuild") -> None:
        """Where both speak of one name or file, the first stands. An arm runs if it does in either."""
        for file in self.arms.keys() & other.arms.keys():
            taken = {lines: off for lines, off in other.arms[file].items() if not off}
            self.arms[file] = other.arms[file] | self.arms[file] | taken
        for name, theirs in vars(other).items():
            ours = getattr(self, name)
            if isinstance(ours, dict):
                ours.update({key: value for key, value in theirs.items() if key not in ours})
            elif isinstance(ours, set):
                ours |= theirs
            else:
                ours += theirs

    def top_of(self, file: str) -> str:
        return self.files[file].text if file in self.files else file

    def off_at(self, file: str, line: int) -> Off:
        """Why a line of a build file does not run, if it does not."""
        around = sorted(arm for arm in self.arms.get(file, {}).items() if arm[0][0] <= line <= arm[0][1])
        whole = self.files[file].off if file in self.files else ()
        return (*whole, *(reason for _, off in around for reason in off))

    def all_flags(self) -> Iterator[Word]:
        yield from self.flags
        for target in self.targets:
            flags = chain(target.flags, *target.source_flags.values())
            yield from (flag._replace(off=flag.off or target.off) for flag in flags)


def option_values(flags: Iterable[Word], option: str) -> Iterator[Word]:
    """What follows `-D`, `-I` or `-include`, whether joined to it or as the next word."""
    for before, flag in pairwise([Word(""), *flags]):
        if before.text == option:
            yield flag
        elif flag.text.startswith(option) and flag.text != option:
            yield flag._replace(text=flag.text.removeprefix(option).removeprefix("="))
