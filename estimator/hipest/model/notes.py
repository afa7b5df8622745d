"""What is learnt from one Python, build or container file.

Like the facts of C++ files, notes depend only on the content, its kind and the rules, so they are cached.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct

from hipest.model.facts import Fact, Facts, SuppressionComment

UNKNOWN = "**"
"""In a path, a part that cannot be worked out without running the build."""


DEEPEST = 40
"""How deep the blocks of a build file may nest."""
UNREADABLE = "<unreadable>"
"""The name of a command that stands for a file that was not parsed. Its argument says why."""


class Command(Fact, frozen=True):
    """A statement of a build file. The body of an `if` is its arms, whose arguments are their conditions.

    An argument of CMake that was quoted starts with `"`.
    """

    name: str
    arguments: tuple[str, ...] = ()
    line: int = 0
    end_line: int = 0
    body: tuple["Command", ...] = ()
    argument_lines: tuple[int, ...] = ()
    """Only for a CMake command of several lines."""


class Mark(Fact, frozen=True):
    """Something that set off the advice or trap `rule`."""

    rule: str
    text: str
    line: int
    caught: bool = False
    """It stands in a `try` that goes on after a failure."""
    reaches_amd: bool = False
    """The AMD build gets it too, so a ROCm branch in its file does not settle it."""
    host_only: bool = False
    """It is a `-std` that only the host compiler gets."""


class KernelFault(Fact, frozen=True):
    """A hazard in a kernel that is written in Python."""

    rule: str
    symbol: str
    line: int
    column: int
    function: str
    snippet: str
    code: str
    """The expression, without its layout."""
    size: int = 0
    """The bytes of shared memory that it asks for."""


class Use(Fact, frozen=True):
    """An imported module, or a library on a link line."""

    name: str
    line: int
    optional: bool = False
    lazy: bool = False
    """The import runs only when a function is called."""


class Requirement(Fact, frozen=True):
    name: str
    extras: tuple[str, ...]
    text: str
    line: int
    optional: bool = False
    origin: str = ""
    """What suggests that it holds CUDA, as a key of `package_texts.evidence` in the rules."""
    detail: str = ""
    """What to show for that, such as its address."""
    mentioned: bool = False
    """A guide names it, or code that may never run, so only an import shows that it is needed."""


class Resolved(Fact, frozen=True):
    """A package of a lock file or an environment."""

    name: str
    line: int
    needs: tuple[str, ...]
    origin: str
    detail: str
    """With `origin`: as for a requirement."""
    modules: tuple[str, ...] = ()


class Extension(NamedTuple):
    """What one call has PyTorch build, with its paths resolved from the scanned folder."""

    folder: str | None
    """Where `setup.py` runs. None where PyTorch builds it at run time, in a folder of its own."""
    sources: frozenset[str]
    listed: bool
    """The sources were worked out. Otherwise they are all the files that may be meant."""
    include_dirs: tuple[str, ...] = ()
    """Those that the converter is told of, as glob patterns."""
    options: tuple[str, ...] = ()
    """The `-D` and `-U` options of its compiler."""


class Notes(Struct):
    lines: int = 0
    marks: list[Mark] = []
    imports: list[Use] = []
    modules: list[Use] = []
    """One import of each top-level module, on our list or not."""
    resolved: list[Resolved] = []
    links: list[Use] = []
    requirements: list[Requirement] = []
    more_requirements: list[str] = []
    """The files that `-r` and `-c` name, as written."""
    provides: list[str] = []
    """The distributions and CMake targets that the file itself defines."""
    compiles: list[str] = []
    """The sources of the targets that it makes, once the build has been evaluated."""
    rocm_branch: bool = False
    cuda_index: bool = False
    other_index: bool = False
    builds_with_pytorch: bool = False
    """It uses PyTorch's module for extensions."""
    unparsed: bool = False
    """It is Python that may concern a GPU, and that the parser refused, whole or in one cell."""
    commands: tuple[Command, ...] = ()
    """Those of a CMake or Make file, or what a `setup.py` builds."""
    kernels: dict[str, int] = {}
    """How many there are of each dialect."""
    kernel_lines: dict[str, int] = {}
    kernel_faults: list[KernelFault] = []
    embedded: list[Facts] = []
    suppressions: list[SuppressionComment] = []


class Piece(NamedTuple):
    """Part of a string's value, and where it is written."""

    text: str
    line: int
    column: int


Embed = Callable[[Sequence[Piece], Sequence[str], bool], Facts]
"""Gives the facts of the code in some pieces, from the file's lines and whether it is surely compiled."""
