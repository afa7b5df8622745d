"""The records that the files under `rules/` hold."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Breaks = Literal["build", "results"]
Relation = Literal["hipify", "drop-in", "different-api", "none"]
Release = Annotated[str, Meta(pattern=r"^\d+\.\d+$")]


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key in a rule file is an error, not a rule that silently does nothing."""


class Library(Record, frozen=True):
    """An NVIDIA library, how to recognise it, and what ROCm offers in its place."""

    name: str
    relation: Relation
    source: str
    counterpart: str = ""
    fix: str = ""
    note: str = ""
    headers: tuple[str, ...] = ()
    """Include paths. One that ends in `/` or `*` stands for every path that starts so."""
    prefixes: tuple[str, ...] = ()
    """Name prefixes. After a final lower-case letter the name must go on with a capital, digit or `_`."""
    namespaces: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    """Names to look for unqualified after `using namespace`."""
    links: tuple[str, ...] = ()
    same_names: bool = False
    """The counterpart keeps the names, so using them is no work."""
    same_headers: bool = False
    """The counterpart keeps the include paths."""
    needs_header: bool = False
    """Others use these names too (`fftw_`), so they count only where one of the headers is in reach."""
    since: Release | None = None
    """The first ROCm release that ships the counterpart, if later than 6.0."""
    redesign: bool = False
    """Code built on it is written anew, not translated."""

    @property
    def missing(self) -> bool:
        """Whether the cost model calls this a library with no HIP equivalent."""
        return self.relation in ("different-api", "none")


class Target(Record, frozen=True):
    """An AMD GPU architecture."""

    name: str
    products: tuple[str, ...]
    """Lower-case names without spaces that `--target` accepts."""
    description: str
    wave_size: int
    shared_kib: int
    matrix_cores: Literal["none", "MFMA", "WMMA"]
    fp8: Literal["none", "fnuz", "ocp"]
    textures: bool
    source: str
    integrated: bool = False
    supported_since: Release | None = None
    """The first release from 7.0 on whose support list names it; 7.0 stands for any earlier one too."""
    hsa_override: str | None = None
    aotriton: Literal["yes", "experimental", "no"] = "no"
    note: str = ""


class Rule(Record, frozen=True):
    """One cause of work. `{symbol}` and `{hip}` in its texts stand for the site's names."""

    id: str
    title: str
    verdict: Literal["auto", "manual", "review", "ported", "same"]
    """`same` says that HIP takes the code as it is, so that there is no site."""
    reason: str
    source: str
    fix: str = ""
    breaks: Breaks | None = None
    library: str | None = None

    names: tuple[str, ...] = ()
    """Exact names. A qualified one also covers what lies inside it: `a::b` covers `a::b::c`."""
    patterns: tuple[str, ...] = ()
    """Regular expressions for a whole name, with its namespaces."""
    headers: tuple[str, ...] = ()
    """Include paths, as for a library."""
    strings: tuple[str, ...] = ()
    """Regular expressions searched for in string literals."""
    only: Literal["call", "device-call"] | None = None
    """For names that are also ordinary words: match only where called, or called in device code."""

    when: dict[str, tuple[str | int | bool, ...]] = {}
    """Target fields, each with the values for which the rule holds."""
    since: Release | None = None
    """The first ROCm release for which the rule holds."""
    cured_in: Release | None = None
    """The first ROCm release for which it no longer does."""

    group: Literal["symbol", "function", "rule"] = "symbol"
    """What the sites that one fix cures have in common."""
    kernel_work: bool = False
    """The fix changes device code's logic, not just its spelling."""
    redesign: bool = False
