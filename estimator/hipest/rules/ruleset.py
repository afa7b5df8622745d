"""The loaded rules, indexed for look-up."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cache, cached_property

from msgspec.structs import replace

from hipest.errors import HipestError
from hipest.rules.ecosystem import Ecosystem, package_rule
from hipest.rules.fixes import MAIN_HEADER, Fixes, Shim
from hipest.rules.schema import KnownLibrary, Name, PyTorch, Rule, RuleFile, Target, folder_prefixes
from hipest.util.paths import tails


class LibraryMap:
    """Which library a name or header belongs to. The longest match wins: `cublasLtMatmul` is cuBLASLt's."""

    def __init__(self, libraries: Sequence[KnownLibrary]) -> None:
        self.by_name = {library.name: library for library in libraries}
        self.by_guard = {guard: library for library in libraries for guard in library.guards}
        backwards = libraries[::-1]  # so that the first to claim an entry keeps it
        self.namespaces = {name: library for library in backwards for name in library.namespaces}
        self._prefixes = {prefix: library for library in backwards for prefix in library.prefixes}
        self._headers = {header: library for library in backwards for header in library.headers}
        self._folders = {f: library for library in backwards for f in folder_prefixes(library.headers)}
        self._folder = re.compile("|".join(map(re.escape, sorted(self._folders, key=len, reverse=True))))
        self.prefix = re.compile(
            "|".join(
                re.escape(prefix) + ("(?![a-z_])" if prefix[-1:].islower() else "")
                for prefix in sorted(self._prefixes, key=len, reverse=True)
            )
        )

    def of_name(self, name: str) -> KnownLibrary | None:
        if "::" in name or name in self.namespaces:
            return next(filter(None, map(self.namespaces.get, qualifiers(name))), None)
        match = self.prefix.match(name)
        return self._prefixes[match[0]] if match else None

    def of_header(self, path: str) -> KnownLibrary | None:
        if path in self._headers:
            return self._headers[path]
        match = self._folder.match(path)
        return self._folders[match[0]] if match else None


class PyTorchConverter:
    """What PyTorch's build-time converter does to a name or an include."""

    def __init__(self, behaviour: PyTorch, table: Mapping[str, Name]) -> None:
        self.behaviour, self._table = behaviour, table
        self._longest_entry = max(map(len, table), default=0)

    def rewritten(self, text: str) -> str | None:
        """The longest entry is replaced wherever it stands between two characters that are not a word's."""
        table, parts, done = self._table, [], 0
        for start in (match.start() for match in re.finditer(r"(?<!\w)", text)):
            window = text[start : start + self._longest_entry + 1]
            entries = [window[: end.start()] for end in re.finditer(r"(?!\w)", window)]
            if start >= done and (entry := next((e for e in reversed(entries) if e in table), None)):
                parts += [text[done:start], table[entry].hip]
                done = start + len(entry)
        return "".join(parts) + text[done:] if parts else None

    def rewritten_include(self, path: str, angled: bool = True) -> str | None:
        """Some entries spell out the brackets, so `<nccl.h>` is converted and `"nccl.h"` is not."""
        if path.startswith(self.behaviour.renamed_folders):
            for old, new in self.behaviour.renames.items():
                path = path.replace(old, new)
            return path
        line = self.rewritten(f"include <{path}>" if angled else f'include "{path}"')
        return line and line[len("include <") : -1]

    def is_meant_for(self, path: str) -> bool:
        """Whether the include is rewritten on purpose, and not because an entry happens to match its tail."""
        new = self.rewritten_include(path)
        return new is not None and not any(
            (tail := self.rewritten_include(path[slash.end() :])) and new == path[: slash.end()] + tail
            for slash in re.finditer("/", path)
            if not path.startswith(self.behaviour.renamed_folders)
        )


@cache
def release_key(release: str) -> tuple[int, ...]:
    """Releases compare as numbers: 7.2 comes before 7.13, and 10.0 after both."""
    return tuple(int(part) for part in release.split(".") if part)


def qualifiers(name: str) -> Iterator[str]:
    """`a::b::c`, then `a::b`, then `a`."""
    while name:
        yield name
        name = name.rpartition("::")[0]


def _any_of(patterns: Iterable[re.Pattern[str]]) -> re.Pattern[str]:
    """Matches where any of the patterns does, to spare trying each."""
    return re.compile("|".join(f"(?:{pattern.pattern})" for pattern in patterns) or "(?!)")


class RuleSet:
    def __init__(
        self,
        data: RuleFile,
        ecosystem: Ecosystem,
        fixes: Fixes,
        tables: Mapping[str, dict[str, Name]],
        digest: str,
    ) -> None:
        self.data, self.ecosystem, self.fixes, self.digest = data, ecosystem, fixes, digest
        self.pytorch = PyTorchConverter(data.pytorch, tables["pytorch"])
        self.names, self.headers = tables["names"], tables["headers"]
        self.later = tables["later"]
        """What releases after the tables' own add to them."""
        self.rules = {rule.id: rule for rule in data.rule}
        for rule in data.rule:
            if rule.under_pytorch and rule.under_pytorch not in self.rules:
                raise HipestError(
                    f"the rule {rule.id} has under_pytorch = {rule.under_pytorch}, which is no rule"
                )
        self.libraries = LibraryMap(data.library)
        self.macros = replace(data.macros, versions=(*data.macros.versions, *self.libraries.by_guard))
        self.c_extensions = tuple(ending for group in data.extensions.values() for ending in group)
        """The endings of sources and headers alike."""
        self.words = data.syntax.words
        self.patterns = {key: re.compile(pattern) for key, pattern in data.syntax.patterns.items()}
        self.releases = sorted({*data.releases, data.hipify.release}, key=release_key)
        self.tabled_libraries = {row.library for row in self.names.values() if row.hip}
        self._header_rules = [(rule, folder_prefixes(rule.headers)) for rule in data.rule if rule.headers]
        self.argument_rules = [rule for rule in data.rule if rule.argument]
        self.string_rules = [(re.compile(pattern), rule) for rule in data.rule for pattern in rule.strings]
        self.any_string = _any_of(pattern for pattern, _ in self.string_rules)
        self.reserved = {text.partition("(")[0] for rule in data.rule for text in rule.definitions}
        """Functions that a project must not define with some signature."""
        self.usage_rules = [rule for rule in data.rule if rule.usage]
        self.overloaded = {name for rule in self.argument_rules for name in rule.names} | self.words["masked"]
        """Names whose verdict depends on their arguments."""
        self._known: dict[str, bool] = {}
        self._by_name: dict[str, list[Rule]] = defaultdict(list)
        self._by_pattern: list[tuple[re.Pattern[str], Rule]] = []
        for rule in data.rule:
            if rule.argument is None and rule.usage is None:
                for name in rule.names:
                    self._by_name[name].append(rule)
                self._by_pattern += [(re.compile(pattern), rule) for pattern in rule.patterns]
        self.any_pattern = _any_of(pattern for pattern, _ in self._by_pattern)

    @cached_property
    def hip_names(self) -> set[str]:
        return {row.hip or row.twin for row in (*self.names.values(), *self.later.values())}

    @cached_property
    def api_names(self) -> set[str]:
        """CUDA's and HIP's."""
        return self.names.keys() | self.later.keys() | self.hip_names

    @cached_property
    def nvidia_links(self) -> set[str]:
        """NVIDIA's libraries, as the linker's `-l` names them."""
        return {link for library in self.data.library for link in library.links}

    def for_name(self, name: str) -> list[Rule]:
        """The rules that match a name, most specific first."""
        found = [rule for part in qualifiers(name) for rule in self._by_name.get(part, ())]
        if self.any_pattern.fullmatch(name):
            found += [rule for pattern, rule in self._by_pattern if pattern.fullmatch(name)]
        return found

    def for_header(self, path: str) -> list[Rule]:
        exact = [rule for rule, _ in self._header_rules if path in rule.headers]
        if path in self.headers:
            return exact
        return exact + [rule for rule, folders in self._header_rules if path.startswith(folders)]

    def rewritten_include(self, path: str) -> str | None:
        """What hipify-perl makes of an include path. It replaces whole words, wherever they stand."""
        if tail := next((tail for tail in tails(path) if tail in self.headers), None):
            return path.removesuffix(tail) + self.headers[tail].hip
        words = re.split(r"(\w+)", path)
        new = "".join(self.names[word].hip if self.is_renamed(word) else word for word in words)
        return None if new == path else new

    def row(self, name: str, *, is_header: bool = False) -> Name | None:
        """From HIPIFY's tables, or from a later release's where those have no counterpart."""
        row = (self.headers if is_header else self.names).get(name)
        return row if row and (row.hip or row.twin) else self.later.get(name, row)

    def is_renamed(self, name: str) -> bool:
        row = self.names.get(name)
        return row is not None and row.hip not in ("", name)

    def is_known(self, name: str) -> bool:
        """Whether the name is on record as NVIDIA's, and does not merely look so."""
        if name not in self._known:
            self._known[name] = name in self.names or name in self.later or bool(self.for_name(name))
        return self._known[name]

    def has_rule_for(self, name: str) -> bool:
        """Whether a rule lists this very name."""
        return name in self._by_name

    def rule_names(self) -> list[str]:
        return list(self._by_name)

    def check_ids(self, ids: Iterable[str], setting: str) -> None:
        known = [*self.rules, *self.ecosystem.ids(), *(package_rule(p.name) for p in self.ecosystem.package)]
        if (name := next((name for name in ids if name not in known), None)) is not None:
            close = "".join(f" (did you mean {other}?)" for other in get_close_matches(name, known, n=1))
            raise HipestError(f"{setting} names {name}, which is no rule{close}")

    def target(self, name: str | None) -> Target:
        wanted = re.sub(r"[\s_-]", "", (name or self.data.default_target).lower())
        for target in self.data.target:
            if wanted == target.name or wanted in target.products:
                return target
        known = ", ".join(target.name for target in self.data.target)
        raise HipestError(f"unknown target {name!r}; use a product such as mi300x, or one of {known}")

    def install_route(self, target: Target, release: str) -> str:
        """How to get the framework for ROCm."""
        ways = (
            way for way in self.ecosystem.framework.install if target.name in (way.targets or [target.name])
        )
        return next((way.route for way in ways if release_key(way.since) <= release_key(release)), "")

    def release(self, release: str | None) -> str:
        """A supported ROCm release as major.minor."""
        wanted = release or max(self.data.default_release, self.data.hipify.release, key=release_key)
        if match := re.fullmatch(r"(\d+)(\.\d+)?(\.\d+)?", wanted):
            wanted = match[1] + (match[2] or ".0")
        if wanted not in self.releases:
            raise HipestError(f"unknown ROCm release {release!r}; the rules cover {', '.join(self.releases)}")
        return wanted


class Limits:
    """What one project cannot be given."""

    def __init__(
        self, fixes: Fixes, target: Target, release: str, paths: Iterable[str], wavefront_code: bool
    ) -> None:
        self._target = target
        self._fixes, self._release, self._wavefront_code = fixes, release_key(release), wavefront_code
        self._owned = {tail for path in paths for tail in tails(path)}

    def owns(self, header: str) -> bool:
        """A header that the project has is never shadowed."""
        return header in self._owned

    def allows(self, shim: Shim, *, by_pytorch: bool) -> bool:
        return (shim.pytorch or not by_pytorch) and not any(
            (needed.halves_wavefront and self._wavefront_code)
            or (needed.without_texture_units and self._target.textures)
            or release_key(needed.since or "") > self._release
            or (needed.file != MAIN_HEADER and self.owns(needed.file))
            for needed in self._fixes.with_needs([shim.id])
        )


def alias(rules: RuleSet, name: str) -> str | None:
    """The HIP name to define a CUDA name as."""
    row = rules.row(name)
    if row is None or name in rules.fixes.fix.no_alias or not name.isidentifier():
        return None
    library = rules.libraries.by_name.get(row.library) or rules.libraries.of_name(name)
    hip = row.hip or row.twin
    return None if hip in ("", name) or (library and library.missing) else hip


def shadowed(rules: RuleSet, header: str) -> str | None:
    """The HIP header that a shadow of a CUDA header includes."""
    row, library = rules.headers.get(header) or rules.later.get(header), rules.libraries.of_header(header)
    if row is None or not row.hip or library is None or library.missing:
        return None
    return rules.fixes.fix.includes.get(row.hip, row.hip)
