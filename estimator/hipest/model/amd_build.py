"""A project's own build for AMD: what each build file does for it, and what the scan makes of them."""

from typing import Literal

from msgspec import Struct

Converter = Literal["hipify", "pytorch"]


class BuildFile(Struct):
    """What one build file does for AMD: as evaluated, or as searched for where its system is not parsed."""

    macros: dict[str, int] = {}
    """Each that it may define, with the line that best shows that."""
    only_asked: list[str] = []
    """The options that it declares or tests, and never hands to a compiler."""
    makes_up_macros: bool = False
    """It defines macros whose names are not written out."""
    for_amd_only: dict[str, str] = {}
    """The macros and values that AMD's compiler gets, and NVIDIA's does not."""
    versions: dict[str, str] = {}
    """The CUDA version macros that it sets to a number, as a port does to keep the code under them."""
    toolchain: int = 0
    """The first line that calls for AMD's compiler, or 0."""
    converter: Converter | None = None
    converted: set[str] = set()
    """The paths that it gives to HIPIFY. Empty if they are not known."""
    forced: dict[str, set[str]] = {}
    """The headers that it force-includes, each with the sources that are known not to get it."""
    absent: list[str] = []
    """The GPU sources that it compiles and the scan lacks."""
    names: set[str] = set()
    """The parts of the paths and libraries that it uses."""


class Switch(Struct, frozen=True):
    """A macro that the project's AMD build defines."""

    name: str
    value: str
    file: str
    line: int
    """With `file`: where the build names it, or else where the code first tests it."""


class AmdSupport(Struct, frozen=True, kw_only=True):
    """What the project has for AMD already, and the scan has taken into account."""

    sentence: str
    has_build: bool
    """Its own build files compile for AMD."""
    file: str | None = None
    line: int | None = None
    """With `file`: the line that shows it."""
    switches: tuple[Switch, ...] = ()
    forced_headers: tuple[str, ...] = ()
    shadow_folders: tuple[str, ...] = ()
    """Folders of headers that have the names of NVIDIA's, and lead to HIP's."""
    converter: Converter | None = None
    """What converts the sources during that build."""
