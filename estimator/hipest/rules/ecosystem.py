"""The records that `rules/ecosystem/` holds about packages, build files, Python and run-time traps."""

import re
from fnmatch import translate
from functools import cached_property
from typing import Literal

import msgspec

from hipest.rules.schema import Record, Release, Target, Tested
from hipest.util.words import fill

Family = Literal["build", "settings", "python"]
_STAND_INS = {"found": "…"} | {name: name.upper() for name in ("target", "counterparts", "override", "since")}


class NotebookWords(Record, frozen=True):
    cuda_cell: str
    shell_cell: str
    habits: tuple[str, ...]


class Dialect(Record, frozen=True):
    name: str
    decorators: tuple[str, ...]
    note: str
    portable: bool = False
    """It runs on AMD GPUs as a rule."""


class KernelWords(Record, frozen=True):
    """`rules/ecosystem/python.toml` says what each entry is for."""

    packages: tuple[str, ...]
    amd_assembly: str
    warp_count: str
    warp_size: str
    triton: str
    warps_option: str
    most_warps: int
    stages_option: str
    tile_side: str
    triton_back_ends: dict[str, bool]
    numba_limits: dict[str, int]
    numba_warp: str
    numba_thread: str
    names: dict[str, str]
    assembly: dict[str, tuple[int | str, ...]]
    nvidia_options: dict[str, str]


class PythonWords(Record, frozen=True):
    """`rules/ecosystem/files.toml` says what each entry is for."""

    extension_calls: tuple[str, ...]
    run_time_calls: tuple[str, ...]
    inline_calls: tuple[str, ...]
    setting_keywords: dict[str, str]
    rocm_names: tuple[str, ...]
    requirement_keywords: tuple[str, ...]
    optional_keywords: tuple[str, ...]
    prose_calls: tuple[str, ...]
    true_on_rocm: str
    false_on_rocm: str
    false_calls_on_rocm: str
    triton_backends: dict[str, bool]
    kernels: KernelWords
    compilers: dict[str, tuple[int | str, ...]]
    dialect: tuple[Dialect, ...]


def slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name).lower()


def package_rule(name: str) -> str:
    return f"package-{slug(name)}"


class Package(Tested, frozen=True):
    """A Python package that is tied to CUDA."""

    name: str
    """As in `libraries.toml` where it is the same library, so that it is charged once."""
    relation: Literal["same-package", "other-build", "different-api", "none", "unknown"]
    """`unknown` holds CUDA, as its `note` says, with no known way to ROCm. Its `route` is its repository."""
    source: str
    distributions: tuple[str, ...] = ()
    """Normalised names, in which `*` and `?` are wildcards. `jax[cuda*]` is jax with such an extra."""
    cuda_only: tuple[str, ...] = ()
    """Distributions whose very name asks for CUDA, so that the requirement has to change."""
    imports: tuple[str, ...] = ()
    route: str = ""
    note: str = ""
    title: str = ""
    """For its step, where the usual one will not do."""
    from_source: bool = False
    """No wheel for ROCm is published."""

    @property
    def is_unlisted(self) -> bool:
        return not self.source

    @property
    def missing(self) -> bool:
        return self.relation in ("different-api", "none")


class Evidence(Record, frozen=True):
    """What in the sources gives a build setting its effect. Without it, no edit is counted."""

    message: str
    """`{name}` is what was found, and `{place}` where."""
    includes: tuple[str, ...] = ()
    """How include paths start."""
    names: tuple[str, ...] = ()
    code: Literal["", "dropped-result", "use-across-files"] = ""
    required: bool = False
    """Without it there is nothing to say."""


class Advice(Tested, frozen=True):
    """One cause of an advisory. In its texts `{found}` is what matched, and `{target}` the GPU."""

    id: str
    title: str
    message: str
    fix: str
    source: str
    needs_edit: bool = False
    fails_silently: bool = False
    """Catching the failure cures nothing; only a ROCm branch in the file does."""
    kinds: tuple[str, ...] = ()
    """The kinds of file that it is looked for in. `setup` is any Python file that builds an extension."""
    patterns: tuple[str, ...] = ()
    """Searched for outside comments, and in Python inside strings. A group `at` marks the part to show."""
    names: tuple[str, ...] = ()
    """Regular expressions for a whole Python name, with imports resolved. `.half()` is a method call."""
    words: tuple[str, ...] = ()
    """For speed: parse a file for `names` only if it imports a GPU package and has one of these patterns.

    In the family `python` they are plain text, because every Python file is searched for them.
    """
    when: dict[str, tuple[str | bool, ...]] = msgspec.field(default_factory=dict)
    """Fields of the target, or `listed` and `has_override`, each with the values for which it holds."""
    family: Family = "build"
    """The module of `hipest.checks` that raises it: once for a file, or for the last two at each line."""
    use: Literal["", "parsed", "required", "compared", "argument"] = ""
    """In the family `python`, what the code does with one of the `names`. An argument has `patterns`."""
    step: Literal["", "setting", "warning"] = ""
    """For one that needs no edit: where it stands among the steps for the target, if it does."""
    cured_by: tuple[str, ...] = ()
    """Regular expressions. It does not hold in a build file, or a Python function, that has one."""
    evidence: Evidence | None = None
    since: Release | None = None
    """In the family `settings`, the first ROCm release for which it holds."""

    def holds_on(self, target: Target) -> bool:
        return all(getattr(target, key, None) in values for key, values in self.when.items())

    def general(self, text: str) -> str:
        """One of its texts, for no project in particular."""
        return fill(text, _STAND_INS)

    def conditions(self) -> str:
        return ", ".join(f"{key} is {' or '.join(map(str, on)).lower()}" for key, on in self.when.items())


class Wording(Record, frozen=True):
    title: str
    message: str


class PackageTexts(Record, frozen=True):
    """`rules/ecosystem/packages.toml` says when each is used."""

    fix_with_build: str
    fix_with_route: str
    fix_without_route: str
    framework_pinned: str
    pinned: Wording
    optional: Wording
    same_package: Wording
    other_build: Wording
    unknown: Wording
    size_from_git: str
    size_from_source: str
    check_it: str
    sized: dict[str, str]
    evidence: dict[str, str]
    weak_evidence: tuple[str, ...]
    binary_evidence: tuple[str, ...]
    waits: dict[str, str]

    def fix(self, package: Package) -> str:
        if package.relation == "unknown":
            return fill(self.size_from_git, {"address": package.route, "name": package.name})
        replaced = self.fix_with_route if package.route else self.fix_without_route
        return fill(replaced if package.missing else self.fix_with_build, {"route": package.route})


class Install(Record, frozen=True):
    since: Release
    route: str
    source: str
    targets: tuple[str, ...] = ()


class Framework(Record, frozen=True):
    name: str
    machine: str
    distributions: tuple[str, ...]
    imports: tuple[str, ...]
    users: tuple[str, ...]
    install: tuple[Install, ...]


class Portable(Record, frozen=True):
    distributions: frozenset[str]
    despite: tuple[str, ...]
    evidence: str


class Ecosystem(Record, frozen=True, dict=True):
    """The merged files of `rules/ecosystem/`."""

    rocm_branch_note: str
    caught_note: str
    install_options: frozenset[str]
    kinds: dict[str, str]
    patterns: dict[str, str]
    link_aliases: dict[str, str]
    framework: Framework
    portable: Portable
    python: PythonWords
    notebook: NotebookWords
    package_texts: PackageTexts
    package: tuple[Package, ...]
    advice: tuple[Advice, ...]
    trap: tuple[Advice, ...]

    @cached_property
    def _kind_pattern(self) -> re.Pattern[str]:
        either = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in self.kinds.items())
        return re.compile(f"(?:^|/)(?:{either})$", re.IGNORECASE)

    @cached_property
    def _by_import(self) -> dict[str, Package]:
        return {module: package for package in reversed(self.package) for module in package.imports}

    def family(self, name: Family) -> list[Advice]:
        return [advice for advice in self.advice if advice.family == name]

    def kind_of(self, path: str) -> str | None:
        match = self._kind_pattern.search("/".join(path.split("/")[-2:]))
        return match.lastgroup if match else None

    def is_python(self, path: str) -> bool:
        return self.kind_of(path) in ("python", "setup", "notebook")

    @cached_property
    def package_roots(self) -> set[str]:
        return {module.partition(".")[0] for module in self._by_import}

    @cached_property
    def trigger_words(self) -> re.Pattern[str]:
        """A Python file is worth parsing for advice only if its text has one of these."""
        modules = {re.escape(call.split(".")[-2]) for call in self.python.extension_calls if "." in call}
        return re.compile("|".join([*sorted(modules), *(word for trap in self.trap for word in trap.words)]))

    @cached_property
    def _triggered(self) -> dict[tuple[str, bool], list[str]]:
        return {}

    def triggered_by(self, name: str, builds: bool) -> list[str]:
        """The ids that a Python name sets off. Advice holds only in a file that `builds` an extension."""
        if (name, builds) not in self._triggered:
            entries = (*self.trap, *(self.family("build") if builds else ()))
            self._triggered[name, builds] = [
                entry.id for entry in entries if any(re.fullmatch(pattern, name) for pattern in entry.names)
            ]
        return self._triggered[name, builds]

    def pattern(self, name: str) -> re.Pattern[str]:
        return re.compile(self.patterns[name])

    def imported(self, name: str) -> str | None:
        """The listed module that a dotted name lies in."""
        while (
            name and name not in self._by_import and name not in self.framework.imports + self.framework.users
        ):
            name = name.rpartition(".")[0]
        return name or None

    def of_import(self, module: str) -> Package | None:
        return self._by_import.get(module)

    @cached_property
    def _by_requirement(self) -> list[tuple[re.Pattern[str], Package, bool]]:
        return [
            (
                re.compile("|".join(translate(p.replace("[", "(").replace("]", ")")) for p in patterns)),
                package,
                cuda_only,
            )
            for package in self.package
            for patterns, cuda_only in ((package.cuda_only, True), (package.distributions, False))
            if patterns
        ]

    def of_requirement(self, name: str, extras: tuple[str, ...]) -> tuple[Package, bool] | None:
        """The package, and whether the requirement's name asks for CUDA."""
        spellings = [name, *(f"{name}({extra})" for extra in extras)]
        found = (each[1:] for each in self._by_requirement if any(map(each[0].match, spellings)))
        return next(found, None)

    @cached_property
    def framework_package(self) -> Package:
        """Its route depends on the GPU and the release."""
        known = self.framework
        return Package(
            known.name, "other-build", known.install[0].source, imports=known.imports, route="{install}"
        )

    def package_for(self, distribution: str) -> Package:
        """The listed one, or else one that stands for it."""
        if (name := slug(distribution)) in self.framework.distributions:
            return self.framework_package
        listed = self.of_requirement(name, ())
        return listed[0] if listed else Package(name, "unknown", "")

    def built_for_rocm(self, name: str, text: str) -> Package | None:
        """The listed package of which a requirement names the ROCm build, as `cupy-rocm-7-0` does."""
        if not self.pattern("rocm_requirement").search(text):
            return None
        package = self.package_named(self.pattern("rocm_affix").sub("", name))
        return None if package is None or package.missing else package

    def ids(self) -> set[str]:
        return {advice.id for advice in (*self.advice, *self.trap)}

    def package_named(self, name: str) -> Package | None:
        """By its own name, its rule, a module or a distribution."""
        named = (p for p in self.package if slug(name) in (slug(p.name), package_rule(p.name)))
        required = self.of_requirement(slug(name), ())
        return next(named, None) or self.of_import(name) or (required[0] if required else None)

    def advice_for(self, rule: str, kind: str) -> Advice:
        """The entry for this kind of file. Python that builds an extension has that of `setup`."""
        entries = [advice for advice in self.advice if advice.id == rule]
        return next((advice for advice in entries if kind in advice.kinds), entries[-1])
