"""What extraction learns from one file.

Facts depend on the file's bytes and the rules alone, never on its path, its neighbours, the target or
the defines. That is what lets them be cached by content and judged again for another target.
"""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct, msgpack

from hipest.model.packed import PackedCode
from hipest.model.place import Place

Tokens = tuple[str, ...]
NOT_KEPT: Tokens = ("...",)
"""The value of a long macro. That of one with parameters starts so, and goes on if it is a constant."""
Content = Literal["code", "empty", "trap", "error"]
Space = Literal["host", "device", "both", "unknown"]
_PLACES = msgpack.Decoder(list[Place])


class Fact(Struct, frozen=True, array_like=True, gc=False):
    """Large files give a hundred thousand of these, so they are compact and invisible to the collector."""


class Function(Fact, frozen=True):
    name: str
    space: Space
    is_kernel: bool = False
    branch: int = 0


class Branch(Fact, frozen=True):
    """One arm of an `#if`. Branch 0 is the file itself, and a parent always comes before its children."""

    parent: int
    previous: int
    """The arm before it in the same `#if`, or 0."""
    condition: Tokens
    """Empty for `#else`."""
    place: Place
    content: Content = "code"
    uses_hip: bool = False
    defines_gpu_code: bool = False
    """It holds the definition of a device function, or of a function that launches a kernel."""
    launches: bool = False
    tokens: int = 0


class Include(Fact, frozen=True):
    path: str
    angled: bool
    place: Place


class Definition(Fact, frozen=True):
    """A macro. `value` is None for `#undef`."""

    name: str
    value: Tokens | None
    place: Place
    callee: str = ""
    """The function that a macro with parameters starts by calling."""


class Declaration(Fact, frozen=True):
    """The file's own declaration of a name that could be taken for NVIDIA's."""

    name: str
    branch: int
    scope: str = ""
    """The enclosing class or namespace."""
    member: bool = False
    maps_to_hip: bool = False


class Alias(Fact, frozen=True):
    """`namespace name = target`, `using target`, or with an empty name `using namespace target`."""

    name: str
    target: str
    branch: int


class Finding(Fact, frozen=True):
    """A hazard that a check has found."""

    rule: str
    symbol: str
    place: Place
    size: int = 0
    """The bytes of shared memory that it asks for, if that is what the rule is about."""
    snippet: str | None = None
    bypassed: tuple[int, ...] = ()
    """For a harmless `#if`: the branches that the AMD build can do without."""


class SuppressionComment(Fact, frozen=True):
    """A comment addressed to hipest. It speaks of the code from `line` to `last_line`."""

    text: str
    line: int
    comment_line: int
    last_line: int


class Extent(Fact, frozen=True):
    """The GPU code of one language in a Fortran file."""

    kernels: int
    """With the regions under a directive, each of which becomes one."""
    routines: int
    lines: int
    includes: tuple[str, ...] = ()
    """The files that are included inside those, and so are GPU code as a whole."""


class Facts(Struct, frozen=True, gc=False):
    lines: int = 0
    branches: tuple[Branch, ...] = ()
    functions: tuple[Function, ...] = ()
    includes: tuple[Include, ...] = ()
    includes_by_macro: bool = False
    definitions: tuple[Definition, ...] = ()
    commented_out: tuple[str, ...] = ()
    """The macros whose `#define` stands in a comment."""
    pushed: tuple[tuple[str, int, int], ...] = ()
    """A macro, with the offsets of its `#pragma push_macro` and `pop_macro`. -1 if another file pushes it.

    Both are -1 for a pop in the body of a macro, which may take effect anywhere.
    """
    declarations: tuple[Declaration, ...] = ()
    namespaces: tuple[str, ...] = ()
    aliases: tuple[Alias, ...] = ()
    names: Mapping[str, bytes] = {}
    """Each name that may be NVIDIA's, as written: `cudaFree`, `::cudaFree`, `cg::reduce`, `.member`.

    Most prove to be the project's own, so their `places` stay packed.
    """
    findings: tuple[Finding, ...] = ()
    """The hazards in a Python file's own kernels. Those of C++ are found later, by the checks."""
    code: PackedCode | None = None
    has_gpu_code: bool = False
    """It launches a kernel, defines device code or uses a warp operation."""
    suppressions: tuple[SuppressionComment, ...] = ()
    languages: Mapping[str, int] = {}
    """How many lines it has of each language that is not sized, such as OpenACC."""
    extents: Mapping[str, Extent] = {}
    """For those of them that were measured."""
    fortran_includes: tuple[str, ...] = ()
    generated: bool = False
    doubtful: bool = False
    """For code found in a string: it may be prose, or a fragment that is never compiled."""
    embedded: tuple["Facts", ...] = ()
    incomplete: str | None = None
    """Why part of the analysis is missing, if it is."""

    def tested(self) -> set[str]:
        """The words of its conditions."""
        return {word for branch in self.branches for word in branch.condition}

    def places(self, name: str) -> list[Place]:
        return _PLACES.decode(self.names[name]) if name in self.names else []

    def snippet(self, place: Place) -> str:
        """The start of its line. A header that the build puts before the file stands on none."""
        return self.code.lines.snippet(place.line) if self.code and place.line else ""

    def function_at(self, place: Place) -> Function | None:
        return self.functions[place.function] if place.function >= 0 else None

    @property
    def has_main(self) -> bool:
        return any(function.name == "main" for function in self.functions)
