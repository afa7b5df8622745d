"""Chooses the aliases, shims and shadow headers that a project needs, by its sites and its words."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from hipest.errors import UnreadableError
from hipest.extract.cpp.lexer import lex
from hipest.model import Result, Site
from hipest.model.compat import ALIASES, holds_additions
from hipest.model.tree import Tree
from hipest.rules.fixes import MAIN_HEADER, PTX_PREFIX, RUNTIME, Instruction, Shim
from hipest.rules.ruleset import Limits, RuleSet, alias, shadowed
from hipest.util.files import decode

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)', re.MULTILINE)


@dataclass
class UsedNames:
    words: set[str] = field(default_factory=set)
    """Each name, and again as `name(` where it is called. Members and names in `std` are left out."""
    not_renamed: set[str] = field(default_factory=set)
    """Those that reach the compiler as they are, since PyTorch does not convert them."""
    macros: set[str] = field(default_factory=set)
    """Those that the project defines itself."""
    types: set[str] = field(default_factory=set)
    """Those that it makes type aliases of."""
    includes: set[str] = field(default_factory=set)
    other_includes: set[str] = field(default_factory=set)
    """What headers outside the folder include, and nobody has. No site stands for these."""


def by_pytorch(result: Result) -> set[str]:
    """The files of an extension."""
    return {site.file for site in result.sites if site.rule.startswith("pytorch")}


def read_usage(
    result: Result, files: Iterable[str], tree: Tree, include_dirs: Sequence[str], rules: RuleSet
) -> UsedNames:
    """Of `files`, and of the headers outside the folder that they include."""
    usage = UsedNames()
    converted = {
        site.file for site in result.sites if site.rule.startswith("pytorch") and site.verdict == "auto"
    }
    scanned = {file.path for file in result.files}
    names = {posixpath.basename(path) for path in scanned}
    waiting = [path for path in files if not rules.ecosystem.is_python(path)]
    waiting += [gap.path for gap in result.not_sized if gap.kind == "context"]
    seen = scanned.union(waiting)
    while waiting:
        path = waiting.pop()
        try:
            text = decode(tree.read(path))
        except UnreadableError:
            continue  # the scan has reported it
        words = set(_words(text, usage))
        usage.words |= words
        usage.not_renamed |= {w for w in words if path not in converted or not rules.pytorch.rewritten(w)}
        for include in _INCLUDE.findall(text):
            usage.includes.add(include)
            # With a toolkit on the include path, its own headers would bring in every name there is.
            folders = [posixpath.dirname(path), *(() if rules.libraries.of_header(include) else include_dirs)]
            candidates = (posixpath.normpath(posixpath.join(folder, include)) for folder in folders)
            found = next(filter(tree.has, candidates), None)
            if found and found not in seen:
                seen.add(found)
                waiting.append(found)
            elif not found and path not in scanned and posixpath.basename(include) not in names:
                usage.other_includes.add(include)
    return usage


def _words(text: str, usage: UsedNames) -> Iterator[str]:
    """Adds the names that the text defines to `usage`."""
    tokens, in_typedef = ["", "", *lex(text).text, ""], False
    for earlier, before, word, after in zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False):
        if word.isidentifier() and before not in (".", "->") and (earlier, before) != ("std", "::"):
            yield from [word, f"{word}("] if after == "(" else [word]
            if (earlier, before) == ("#", "define"):
                usage.macros.add(word)
            elif (before, after) == ("using", "=") or (in_typedef and after == ";"):
                usage.types.add(word)
        in_typedef = word == "typedef" or (in_typedef and word not in ("{", ";"))


@dataclass(frozen=True)
class Choice:
    """What the user asked to have fixed. No rules or components means all."""

    rules: Sequence[str] = ()
    skipped_rules: Sequence[str] = ()
    components: Sequence[str] = ()
    unsafe: bool = False

    def has_rule(self, rule: str) -> bool:
        return rule not in self.skipped_rules and (not self.rules or rule in self.rules)

    def has_component(self, site: Site) -> bool:
        return not self.components or site.component in self.components


@dataclass(frozen=True)
class Contents:
    shims: list[Shim]
    """In the order of the headers."""
    aliases: dict[str, dict[str, str]]
    """By header, the lines for each name."""
    shadows: dict[str, Shim | str]
    """For each CUDA header, the shim that stands for it, or the HIP header."""
    forced: list[str]
    """Shadow headers with a shim that the code needs, and that none of its includes leads to."""
    links: list[str]
    instructions: list[Instruction]
    """Those that the twins of PTX statements call."""


class Chooser:
    def __init__(self, rules: RuleSet, result: Result, choice: Choice) -> None:
        self._rules, self._fixes, self._result, self._choice = rules, rules.fixes, result, choice
        self._by_pytorch = bool(by_pytorch(result))
        wavefront_code = any(hint.kind == "fix" for hint in result.hints)
        self._limits = Limits(
            rules.fixes,
            rules.target(result.yardstick.target),
            result.yardstick.rocm,
            [f.path for f in result.files if not holds_additions(f.path, f.scope == "generated")],
            wavefront_code,
        )
        self._by_pytorch_alone = self._by_pytorch and not any(site.rule == "hipify" for site in result.sites)

    def contents(self, sites: Sequence[Site], usage: UsedNames) -> Contents:
        """For the chosen sites, and for what the code uses besides: not every need of a shim is a site."""
        includes = {site.symbol for site in sites if site.kind == "include"}
        shadows = self._shadows(includes | usage.other_includes)
        included = [shim.id for shim in shadows.values() if isinstance(shim, Shim)]
        for_sites = [cure for site in sites for cure in site.cures if cure in self._fixes.shims]
        for_sites = [cure for cure in dict.fromkeys(for_sites) if self._is_usable(self._fixes.shims[cure])]
        called = sorted(word for word in usage.words if word.startswith(PTX_PREFIX))
        known = (self._fixes.instruction_for(word.removeprefix(PTX_PREFIX)) for word in called)
        instructions = [each for each in known if each and each.signature]
        for_sites += [instruction.needs for instruction in instructions]
        shims = self._with_used([*included, *for_sites], usage.words - usage.macros, shadows)

        reached = {MAIN_HEADER, *(shim.file for shim in self._fixes.with_needs(included))}
        if self._by_pytorch:  # it renames the includes, so that they pass the shadows by
            reached = {MAIN_HEADER}
            for_sites += [shim.id for shim in shims if shim.halves_wavefront or shim.completes]
        needed = (self._fixes.shims[cure] for cure in for_sites)
        forced = {shim.file for shim in needed if not shim.only_if_included} - reached
        aliases = self._placed(self._aliases(usage.not_renamed, shims, sites), usage, shadows)
        linked = [self._fixes.fix.links.get(hip, "") for hip in shadows.values() if isinstance(hip, str)]
        links = {*linked, *(name for shim in shims for name in shim.links)} - {""}
        return Contents(shims, aliases, shadows, sorted(forced), sorted(links), instructions)

    def _shadows(self, includes: set[str]) -> dict[str, Shim | str]:
        found: dict[str, Shim | str | None] = {}
        for header in sorted(path for path in includes if not self._limits.owns(path) and ".." not in path):
            shims = (shim for shim in self._fixes.shim if shim.supplies(header) and self._is_usable(shim))
            found[header] = next(shims, None) or shadowed(self._rules, header)
        return {header: target for header, target in found.items() if target}

    def _with_used(self, ids: list[str], used: set[str], shadows: Iterable[str]) -> list[Shim]:
        """Adds the shims whose names the code uses, where it includes their header."""
        chosen = self._fixes.with_needs(ids)
        files, present = {*shadows, *(shim.file for shim in chosen)}, {shim.id for shim in chosen}
        more = [
            shim.id
            for shim in self._fixes.shim
            if shim.file in files
            and not used.isdisjoint(shim.words())
            and self._is_usable(shim)
            and (shim.completes in present or any(map(self._choice.has_rule, shim.rules or ["hipify"])))
        ]
        return chosen if present.issuperset(more) else self._with_used([*present, *more], used, shadows)

    def _is_usable(self, shim: Shim) -> bool:
        """To skip a rule is to do without its shim, whatever else that cures."""
        cured = {
            rule for each in self._fixes.with_needs([shim.id]) if each.id != RUNTIME for rule in each.rules
        }
        allowed = self._limits.allows(shim, by_pytorch=self._by_pytorch_alone)
        return allowed and cured.isdisjoint(self._choice.skipped_rules)

    def _placed(
        self, aliases: dict[str, str], usage: UsedNames, shadows: Iterable[str]
    ) -> dict[str, dict[str, str]]:
        """A project may stand in for a library that is switched off, so its names come with its header."""
        libraries, placed = self._rules.libraries, defaultdict[str, dict[str, str]](dict)
        for name, hip in aliases.items():
            line, homes = f"#define {name} {hip}\n", []
            if name in usage.macros or name in usage.types:
                line, library = f"#ifndef {name}\n{line}#endif\n", libraries.of_name(name)
                if library and not library.core:
                    homes = [header for header in shadows if libraries.of_header(header) is library]
            for header in homes or [MAIN_HEADER]:
                placed[header][name] = line
        return placed

    def _aliases(self, used: set[str], shims: Sequence[Shim], sites: Sequence[Site]) -> dict[str, str]:
        if not any(ALIASES in site.cures for site in sites) and not self._choice.has_rule("hipify"):
            return {}
        unmapped = {site.symbol for site in sites if ALIASES in site.cures}
        mapped = {site.symbol for site in self._result.sites if site.rule == "shim"} - unmapped
        supplied = {name for shim in shims for name in shim.names}
        return {
            name: hip
            for name in sorted((used | unmapped) - mapped - supplied)
            if (hip := alias(self._rules, name))
        }
