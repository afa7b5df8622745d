"""What `hipest fix` can write: the records of `rules/fixes/`, and which of them cures what."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from hipest.rules.schema import Record, Release, folder_prefixes
from hipest.util.words import fill

MAIN_HEADER = "hip_compat.h"
RUNTIME = "runtime"
"""The shim that every other builds on."""
PTX_PREFIX = "hip_ptx_"
"""With an opcode, the name of the function that stands for a PTX instruction."""
Id = Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9-]*$")]
HeaderPath = Annotated[str, Meta(pattern=r"^(\w[\w.+-]*/)*\w[\w.+-]*$")]


class Shim(Record, frozen=True, dict=True):
    """C++ for the compatibility header, or for a shadow header beside it."""

    id: Id
    why: str
    """One line, which stands above the code."""
    source: str
    rests_on: str = ""
    """The evidence for a shim that no recorded run can show."""
    code: str = ""
    rules: tuple[str, ...] = ()
    """The rules whose sites it cures. With `names` or `headers`, only the sites of those."""
    names: tuple[str, ...] = ()
    """The names that it supplies. They get no alias, and a project that uses one gets the shim."""
    overloads: tuple[str, ...] = ()
    """Like `names`, but they keep their alias: the shim adds to what HIP has."""
    headers: tuple[str, ...] = ()
    """Include paths, as for a library. Each gets a shadow header that leads to `file`."""
    used_with: tuple[str, ...] = ()
    """More names that bring it in; `name(` stands for a call. They do not narrow `rules`."""
    on_demand: bool = False
    """Only a site or `used_with` brings it in, and not a mere use of its names."""
    file: HeaderPath = MAIN_HEADER
    only_if_included: bool = False
    """It must not be seen by code that does not include `file`."""
    needs: tuple[str, ...] = ()
    completes: str | None = None
    """A shim that, in a project which uses this one's names, is right only together with this one."""
    brings_back: tuple[str, ...] = ()
    """Hazards that, once it is written, hold on every target."""
    compiler: Literal["hip", "c++", "any"] = "hip"
    """What must compile the file for the code to be seen."""
    first: bool = False
    """It includes HIP's header in a way of its own, so it stands before the others."""
    halves_wavefront: bool = False
    """It would break code written for 64 lanes, so a project with such code does not get it."""
    without_texture_units: bool = False
    """It cures nothing on a target that has them."""
    pytorch: bool = True
    """It still works after PyTorch has renamed the project's CUDA names."""
    links: tuple[str, ...] = ()
    since: Release | None = None

    def supplies(self, symbol: str) -> bool:
        return symbol in self.listed or symbol.startswith(self._prefixes)

    @cached_property
    def listed(self) -> frozenset[str]:
        return frozenset([*self.names, *self.overloads, *self.headers])

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return folder_prefixes(self.listed)

    def words(self) -> set[str]:
        """The unqualified names that bring it into a project which includes its file."""
        named = () if self.on_demand else (*self.names, *self.overloads)
        return {name.rpartition("::")[2] for name in (*named, *self.used_with)}


class EarlierShim(Record, frozen=True):
    """A shim as a release wrote it, where it has changed or gone since."""

    id: Id
    code: str
    fault: str = ""
    """What is wrong with it, if anything."""
    faulty_text: str = ""
    """A part of the code that has the fault. A header that keeps it, edited or not, cures nothing."""


class Edit(Record, frozen=True):
    """A change to the source at a site. `{symbol}` in its expressions stands for the site's cause."""

    id: Id
    why: str
    source: str
    rules: tuple[str, ...]
    changes: tuple[tuple[str, str], ...] = ()
    """Regular expressions, each with its replacement."""
    symbols: str = ".*"
    """A regular expression for the causes that it applies to."""
    extensions: tuple[str, ...] = ()
    """If given, it is made only in files with one of these, which no other kind of source includes."""
    within: Literal["site", "line", "statement"] = "site"
    """What the changes are made in. A `statement` is PTX, which gets a twin in C++ under a guard."""
    unless: str | None = None
    """A regular expression for the lines that it must leave."""
    done: str | None = None
    """A regular expression for a line that has had the edit, where the site remains after it."""
    widens: bool = False
    """It widens an `#if`, which is needless and wrong where that `#if` tests for AMD already."""
    preamble: str = ""
    """Lines that the edited file needs once, at its top."""
    closing: str = ""
    """Those that it then needs at its end."""
    safe: bool = True
    """False if it could change what the AMD build computes. It is then made only on request."""

    def __post_init__(self) -> None:
        for pattern in filter(None, [self.symbols, self.unless, self.done]):
            re.compile(pattern)
        for find, replacement in self.changes:
            re.sub(find, replacement, "")
        if not "".join([self.preamble, self.closing, *(new for _, new in self.changes)]).isascii():
            raise ValueError("an edit may write only ASCII, since files differ in their encoding")

    def changes_for(self, symbol: str) -> Iterator[tuple[re.Pattern[str], str]]:
        """Named groups of `symbols` are placeholders too."""
        named = re.fullmatch(self.symbols, symbol)
        values = {"symbol": symbol, **(named.groupdict("") if named else {})}
        escaped = {key: re.escape(value) for key, value in values.items()}
        literal = {key: value.replace("\\", r"\\") for key, value in values.items()}
        return ((re.compile(fill(find, escaped)), fill(new, literal)) for find, new in self.changes)


class Instruction(Record, frozen=True):
    """C++ for a family of PTX instructions. `rules/fixes/ptx.toml` explains each field."""

    opcode: str
    code: str
    signature: str = ""
    needs: str = "ptx"
    exact: bool = True

    def definition(self) -> str:
        """Its line in the header."""
        return f"HIP_PTX({self.opcode}, {self.signature.replace('(', ', (')}, {self.code})\n"


class FixSettings(Record, frozen=True):
    """`rules/fixes/settings.toml` explains each field."""

    amd_macro: str
    lane_names: frozenset[str]
    lane_headers: tuple[str, ...]
    lane_constant: str
    lane_twin: str
    ptx_constraints: dict[str, str]
    keeps_to_32: str
    pytorch_lane_names: frozenset[str]
    pytorch_lane_headers: tuple[str, ...]
    aliased_rules: frozenset[str]
    no_alias: frozenset[str]
    outdated: frozenset[str]
    served: dict[str, frozenset[str]]
    not_served: str
    served_note: str
    includes: dict[str, str]
    links: dict[str, str]


class Fixes(Record, frozen=True, dict=True):
    shim: tuple[Shim, ...]
    edit: tuple[Edit, ...]
    instruction: tuple[Instruction, ...]
    earlier: tuple[EarlierShim, ...]
    fix: FixSettings

    def __post_init__(self) -> None:
        if missing := sorted({each.needs for each in self.instruction} - self.shims.keys()):
            raise ValueError(f"an instruction needs {missing[0]}, which is no shim")
        for shim in self.shim:
            if unknown := sorted({*shim.needs, shim.completes or RUNTIME} - self.shims.keys()):
                raise ValueError(f"shim {shim.id} refers to {unknown[0]}, which is no shim")

    @cached_property
    def shims(self) -> Mapping[str, Shim]:
        return {shim.id: shim for shim in self.shim}

    @cached_property
    def edits(self) -> Mapping[str, Edit]:
        return {edit.id: edit for edit in self.edit}

    @cached_property
    def marked_rules(self) -> frozenset[str]:
        """Hazards that are still found after their edit, which leaves a mark."""
        return frozenset(rule for edit in self.edit if edit.done for rule in edit.rules)

    @cached_property
    def watched(self) -> frozenset[str]:
        """Names that are no sites, but whose use decides which shims are right."""
        completing = (name for shim in self.shim if shim.completes for name in shim.words())
        return self.fix.lane_names | self.fix.pytorch_lane_names | frozenset(completing)

    def edits_for(self, rule: str, symbol: str) -> list[Edit]:
        return [edit for edit in self.edit if rule in edit.rules and re.fullmatch(edit.symbols, symbol)]

    def instruction_for(self, opcode: str) -> Instruction | None:
        """The member of a family, with its placeholders filled in."""
        name = re.sub(r"[.:]+", "_", opcode)
        for family in self.instruction:
            if match := re.fullmatch(family.opcode, name):
                values = match.groupdict("")
                values["n"] = re.sub(r"\D", "", values.get("t", ""))
                code, signature = fill(family.code, values), fill(family.signature, values)
                return replace(family, opcode=name, code=code, signature=signature)
        return None

    def shims_for(self, rule: str, symbol: str, *, automatic: bool) -> Iterator[Shim]:
        """A shim that supplies a name also stands in for HIPIFY's renaming of it."""
        is_listed = self._all_in_one.supplies(symbol)
        for shim in (each for each in self.shim if is_listed or rule in each.rules):
            is_for_rule = rule in shim.rules
            if ((automatic or is_for_rule) and shim.supplies(symbol)) or (is_for_rule and not shim.listed):
                yield shim

    @cached_property
    def _all_in_one(self) -> Shim:
        """It supplies what any shim does. Most names have none, and one test shows that."""
        return replace(self.shim[0], names=tuple(name for shim in self.shim for name in shim.listed))

    def with_needs(self, ids: Iterable[str]) -> list[Shim]:
        """The shims in the order of a header: each after those that it needs."""
        seen: set[str] = set()
        ordered: list[Shim] = []

        def visit(shim: Shim) -> None:
            if shim.id not in seen:
                seen.add(shim.id)
                for needed in shim.needs:
                    visit(self.shims[needed])
                ordered.append(shim)

        wanted = {RUNTIME, *ids}
        for shim in sorted(self.shim, key=lambda shim: not shim.first):
            if shim.id in wanted:
                visit(shim)
        return sorted(ordered, key=lambda shim: (not shim.first, shim.id != RUNTIME))
