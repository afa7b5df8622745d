"""The records that the files under `rules/` hold."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from msgspec import Meta, Struct

from hipest.rules.builds import AmdBuildWords, ComponentWords
from hipest.util.words import fill

Breaks = Literal["build", "results"]
Trait = Literal["passed-by", "warp-literal", "warp-constant", "part-of-library", "rewrite"]
"""What those who compare or word results must know of a rule.

`passed-by`: its sites are to review only because the AMD build does not compile them.
`warp-literal`: its check blames the constant instead, under a `warp-constant` rule, once the 32 has a name.
`part-of-library`: it is about single names, so that its title beside a library's would mislead.
`rewrite`: its sites are written anew, so each function that holds other code of the kind is a work item.
"""
Relation = Literal["hipify", "drop-in", "different-api", "none"]
Release = Annotated[str, Meta(pattern=r"^\d+\.\d+$")]
_STAND_INS = {
    "symbol": "the name",
    "hip": "its HIP name",
    "library": "the library",
    "counterpart": "its counterpart",
    "since": "N",
    "converter": "HIPIFY",
}
_AFTER_ARTICLE = re.compile(r"\b([Aa]|This|\w+'s) \{symbol\}")


def folder_prefixes(entries: Iterable[str]) -> tuple[str, ...]:
    """What a path must start with to match the entries that end in `/` or `*`."""
    return tuple(entry.rstrip("*") for entry in entries if entry.endswith(("/", "*")))


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key in a rule file is an error, not a rule that silently does nothing."""


class Example(Record, frozen=True):
    """A small project that `hipest rules test` scans. A plain string stands for one with only `code`."""

    code: str = ""
    file: str | None = None
    """The name of the file that holds `code`, if the usual one for the kind of rule will not do."""
    files: dict[str, str] = {}
    """More files, by path."""
    target: str | None = None
    rocm: str | None = None
    """With `target`: by default, the first on which the rule holds."""
    route: Literal["auto", "hipify", "pytorch"] = "auto"
    rules: str = ""
    """TOML to lay over the rules, for this example alone."""
    hipcc: bool = True
    """False where the compiler cannot judge it, as when it needs a library that hipcc does not come with."""

    def __hash__(self) -> int:
        return hash((self.code, *self.files.items()))

    @classmethod
    def of(cls, written: "str | Example") -> "Example":
        return cls(written) if isinstance(written, str) else written


class Tested(Record, frozen=True, kw_only=True):
    """An entry that carries its own tests."""

    bad: tuple[str | Example, ...] = ()
    """Code in which this very entry decides a site or raises an advisory."""
    good: tuple[str | Example, ...] = ()
    """Look-alikes in which it does not."""
    fixed: tuple[str | Example, ...] = ()
    """`bad` after the fix. It has no manual site, and hipcc compiles it."""
    rests_on: str = ""
    """The evidence for a claim that no compiler can check."""


class KnownLibrary(Record, frozen=True, cache_hash=True):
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
    """Name prefixes. After a final lower-case letter the name must go on with a capital or a digit."""
    namespaces: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    """Names to look for unqualified after `using namespace`."""
    links: tuple[str, ...] = ()
    same_names: bool = False
    """The counterpart keeps the names, so using them is no work."""
    same_headers: bool = False
    """The counterpart keeps the include paths."""
    needs_header: bool = False
    """Others use these names too (`fftw_`), so they count only where one of the headers is included."""
    since: Release | None = None
    """The first ROCm release that ships the counterpart, if later than 6.0."""
    redesign: bool = False
    """Code built on it is written anew, not translated."""

    core: bool = False
    """Part of CUDA itself, so its functions are never charged as a library's."""
    layer: bool = False
    """A portability layer, and none of NVIDIA's. Its `fix` is the switch that takes it to `{target}`."""
    peripheral: bool = False
    """It measures or monitors, so replacing it touches no computation."""
    guards: tuple[str, ...] = ()
    """Macros of its headers that code tests to learn whether the library is included. HIP defines none."""
    markers: tuple[str, ...] = ()
    """Files by which a copy of the library in a project is known."""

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


class Argument(Record, frozen=True):
    """A test on one argument of a call. With only `index`, that the argument is there."""

    index: int = 0
    fewer_than: int | None = None
    """The call must have fewer arguments than this."""
    type: str | None = None
    """A regular expression for its type, where the source shows it."""
    unless_type: str | None = None
    """The rule holds unless the source shows a type that matches."""
    text: str | None = None
    """A regular expression for its tokens, joined without spaces."""
    except_side: Literal["host", "device"] | None = None
    """The rule does not hold in code that only this side runs."""


class Usage(Record, frozen=True):
    """A way of using a type, or a variable of that type."""

    after: str = ""
    """A regular expression for the three tokens after the variable, joined by spaces."""
    declared: bool = False
    """Look at the variable's declaration, not at its later uses."""
    before: str | None = None
    """Instead: the token before the type's own name."""


class Replacement(Tested, frozen=True):
    """The fix for some of a rule's names or PTX instructions, where the rule's own is too general."""

    names: tuple[str, ...]
    """Names or headers; for PTX, an instruction such as `ex2.approx.f32` or a register such as `%laneid`.
    `*` and `?` are wildcards."""
    fix: str = ""
    code: str = ""
    """For PTX: a C++ statement to write in its place, with `d`, `a`, `b` and `c` for the operands."""
    exact: bool = False
    """`code` gives the same bits as the PTX."""

    def text(self) -> str:
        written = f"Under `#ifdef __HIP__`, write `{self.code}`." if self.code else ""
        return f"{written} {self.fix}".strip()


class Rule(Tested, frozen=True):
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
    rewrite: tuple[str, str] | None = None
    """What HIPIFY makes of a name that is in no table: a regular expression and its replacement."""

    names: tuple[str, ...] = ()
    """Exact names. A qualified one also covers what lies inside it: `a::b` covers `a::b::c`."""
    patterns: tuple[str, ...] = ()
    """Regular expressions for a whole name, with its namespaces."""
    headers: tuple[str, ...] = ()
    """Include paths, as for a library."""
    strings: tuple[str, ...] = ()
    """Regular expressions searched for in string literals."""
    definitions: tuple[str, ...] = ()
    """Signatures that the project must not define, such as `atomicAdd(double*, double)`."""
    only: Literal["call", "device-call"] | None = None
    """For names that are also ordinary words: match only where called, or called in device code."""

    argument: Argument | None = None
    """Narrows `names` to the calls that pass such an argument."""
    usage: Usage | None = None
    """Takes `names` as types, and narrows them to such a use."""

    when: dict[str, tuple[str | int | bool, ...]] = {}
    """Target fields, each with the values for which the rule holds."""
    except_extensions: tuple[str, ...] = ()
    """File extensions in which the rule does not hold."""
    in_files_with: tuple[str, ...] = ()
    """For a member that other classes have too: the rule holds only in files that use one of these names."""
    softens: tuple[str, ...] = ()
    """Manual rules, as wildcards, whose place this one takes. Where none of them holds, it makes no site."""
    since: Release | None = None
    """The first ROCm release for which the rule holds."""
    cured_in: Release | None = None
    """The first ROCm release for which it no longer does."""

    group: Literal["symbol", "function", "warp", "rule"] = "symbol"
    """What the sites that one fix cures have in common. `warp` joins all such rules in a function."""
    kernel_work: bool = False
    """The fix changes device code's logic, not just its spelling."""
    redesign: bool = False
    about: tuple[str, ...] = ()
    """Names, or word lists of `syntax.toml`, for which `hipest explain` shows this rule."""
    replacement: tuple[Replacement, ...] = ()

    traits: tuple[Trait, ...] = ()
    under_pytorch: str | None = None
    """The rule that takes its place where PyTorch converts the file, and does not rename the name."""
    valid_hip: bool = False
    """hipcc takes the code as it is written, although a converter rewrites it."""
    mangles_include: bool = False
    """The converter breaks an include that was right."""
    has_twin: bool = False
    """HIP has the function, so that it does not count as one that a library lacks."""
    awaits_release: bool = False
    """An AMD build that brings along the library cures it."""
    in_doubt: bool = False
    """The name may not be NVIDIA's at all."""
    ptx: Literal["matrix", "other"] | None = None
    """The PTX instructions for which `hipest explain` shows it."""

    @property
    def converter(self) -> str:
        """The rules of PyTorch's converter are named for it."""
        return "pytorch" if self.id.partition("-")[0] == "pytorch" else "hipify"

    def replacement_for(self, symbol: str) -> Replacement | None:
        """Inline PTX has one only if it is a single instruction, or a move from a special register."""
        if not self.replacement:
            return None
        name = re.sub(r"^asm (mov\.\w+ (?=%))?", "", symbol)
        matching = (each for each in self.replacement if any(fnmatchcase(name, n) for n in each.names))
        return None if " " in name else next(matching, None)

    def general(self, template: str) -> str:
        """One of the rule's texts, for no site in particular."""
        text = fill(_AFTER_ARTICLE.sub(r"\1 NAME", template), _STAND_INS)
        return text[:1].upper() + text[1:] if template.startswith("{") else text

    def conditions(self) -> str:
        parts = [
            f"where {key} is {' or '.join(str(v).lower() for v in values)}"
            for key, values in self.when.items()
        ]
        parts += [f"from ROCm {self.since}"] if self.since else []
        parts += [f"before ROCm {self.cured_in}"] if self.cured_in else []
        return ", ".join(parts)


class Name(Record, frozen=True, gc=False):
    """A name or header in HIPIFY's tables."""

    name: str
    hip: str
    """What hipify-perl writes in its place; empty where it leaves a name that HIP does not have."""
    twin: str
    """The counterpart in the tables, where hipify-perl does not write it."""
    library: str
    since: str
    experimental: bool


class Hipify(Record, frozen=True):
    """Which HIPIFY the tables came from."""

    release: Release
    source: str


class Macros(Record, frozen=True):
    """What the preprocessor knows in an AMD build, after HIPIFY has run."""

    defined: tuple[str, ...]
    renamed: tuple[str, ...]
    undefined: tuple[str, ...]
    compiler: tuple[str, ...]
    retired: tuple[str, ...]
    clang: tuple[str, ...]
    other_compilers: tuple[str, ...]
    device_pass: tuple[str, ...]
    architecture: tuple[str, ...]
    versions: tuple[str, ...]
    layers: dict[str, str]

    @property
    def of_pytorch(self) -> list[str]:
        """Those of `defined` that are not the compiler's own."""
        return [name for name in self.defined if not name.startswith("__")]


class Syntax(Record, frozen=True):
    """The words that extraction looks for. `rules/syntax.toml` says what each entry is for."""

    words: dict[str, frozenset[str]]
    patterns: dict[str, str]
    sizes: dict[str, int]
    same_operations: dict[str, str]
    """From `rules/hazards/harmless.toml`."""
    typedefs: dict[str, str]
    """Like the next two, from `rules/types.toml`."""
    results: dict[str, str]
    constants: dict[str, int]


class PyTorch(Record, frozen=True):
    """How PyTorch's converter differs from HIPIFY. `rules/ecosystem/pytorch.toml` explains each field."""

    library: str
    torch_headers: tuple[str, ...]
    gpu_folders: tuple[str, ...]
    configured_headers: tuple[str, ...]
    renamed_folders: tuple[str, ...]
    renames: dict[str, str]
    first_line: str
    endings: tuple[str, ...]
    header_endings: tuple[str, ...]
    skipped_folders: tuple[str, ...]
    followed_include: str
    options: tuple[str, ...]
    device_options: tuple[str, ...]
    hipify_faults: frozenset[str]
    own_faults: frozenset[str]
    cured_by_renaming: frozenset[str]


class Language(Record, frozen=True):
    """A kind of GPU code that a scan finds and cannot size. `rules/languages.toml` explains each field."""

    name: str
    files: str
    marks: str
    route: str
    source: str
    whole: str = "(?!)"
    compiled: bool = False
    generated: bool = False
    in_c: bool = False
    portable: bool = False
    spans: dict[Literal["kernel", "routine", "loop", "block"], str] = {}

    def __post_init__(self) -> None:
        for pattern in (self.files, self.marks, self.whole, *self.spans.values()):
            re.compile(pattern)

    def has(self, path: str) -> bool:
        return bool(re.fullmatch(self.files, path.rpartition("/")[2], re.IGNORECASE))

    def is_whole(self, path: str) -> bool:
        return bool(re.fullmatch(self.whole, path.rpartition("/")[2], re.IGNORECASE))


class Submodules(Record, frozen=True):
    route: str
    host_only: str
    gpu: str
    outweighs: int


class RuleFile(Record, frozen=True):
    """All the TOML rule files, merged."""

    rule: tuple[Rule, ...]
    library: tuple[KnownLibrary, ...]
    target: tuple[Target, ...]
    hipify: Hipify
    pytorch: PyTorch
    macros: Macros
    amd_build: AmdBuildWords
    languages: dict[str, Language]
    submodules: Submodules
    syntax: Syntax
    components: ComponentWords
    releases: tuple[Release, ...]
    default_target: str
    default_release: Release
    typical_targets: tuple[str, ...]
    gpu_extensions: tuple[str, ...]
    extensions: dict[str, tuple[str, ...]]
