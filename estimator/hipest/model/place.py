"""Where something is written, and the places that may be sites."""

from typing import Literal

from msgspec import Struct

Span = tuple[int, int] | None


class Place(Struct, frozen=True, array_like=True, gc=False):
    offset: int
    line: int
    column: int
    end_line: int
    branch: int
    """Index into `Facts.branches`."""
    function: int = -1
    """Index into `Facts.functions`, or -1."""
    arguments_end: int = 0
    """The offset up to which names are this one's arguments, or its template arguments."""
    called: bool = False
    declares: bool = False
    content: int = 0
    """A checksum of its tokens, which stays the same when it is moved or laid out anew."""
    span: Span = None
    """Its bytes in the file as stored."""


class Subject(Struct, frozen=True, order=True, gc=False):
    """All that a verdict depends on, besides the rules, the target and the release."""

    kind: Literal["name", "header", "own-header", "hazard"]
    symbol: str
    rule: str = ""
    size: int = 0
    called: bool = False
    on_device: bool = False
    declared: bool = False
    """This is the project's own declaration of the name."""
    shimmed: bool = False
    """The project has its own form of it for the AMD build."""
    closed: bool = False
    """The file includes the name's library and no header that is missing, so nothing else can declare it."""
    written: str = ""
    """The spelling in the source, where an alias or `using` makes it differ."""
    renamed: bool = False
    """A macro or alias of the project gives it its HIP name, and does no more than that."""
    supplied: bool = False
    """The AMD build brings along the counterpart of its library."""
    among_aliases: bool = False
    """The file gets other names of HIP's from the project's own macros."""


class Reference(Struct, frozen=True, gc=False):
    place: Place
    subject: Subject
    snippet: str | None = None
    """Its line, for a hazard. The facts of a Python file have no lines."""
    dropped: bool = False
    """It stands in an argument that a macro throws away in the AMD build."""
