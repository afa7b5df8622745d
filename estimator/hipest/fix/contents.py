"""Chooses the aliases, shims and shadow headers that a project needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hipest.fix.choice import Choice
from hipest.fix.usage import UsedNames, by_pytorch
from hipest.model import Result, Site
from hipest.model.compat import ALIASES
from hipest.rules.fixes import MAIN_HEADER, RUNTIME, Shim
from hipest.rules.ruleset import Limits, RuleSet, alias, shadowed


@dataclass(frozen=True)
class Contents:
    shims: list[Shim]
    """In the order of the headers."""
    aliases: dict[str, str]
    shadows: dict[str, Shim | str]
    """For each CUDA header, the shim that stands for it, or the HIP header."""
    forced: list[str]
    """Shadow headers with a shim that the code needs, and that none of its includes leads to."""
    links: list[str]


class Chooser:
    def __init__(self, rules: RuleSet, result: Result, choice: Choice) -> None:
        self._rules, self._fixes, self._result, self._choice = rules, rules.fixes, result, choice
        self._by_pytorch = bool(by_pytorch(result))
        wavefront_code = any(hint.kind == "fix" for hint in result.hints)
        self._limits = Limits(
            rules.fixes, result.yardstick.rocm, [f.path for f in result.files], wavefront_code
        )
        self._by_pytorch_alone = self._by_pytorch and not any(site.rule == "hipify" for site in result.sites)

    def contents(self, sites: Sequence[Site], usage: UsedNames) -> Contents:
        """For the chosen sites, and for what the code uses besides: not every need of a shim is a site."""
        includes = {site.symbol for site in sites if site.kind == "include"}
        shadows = self._shadows(includes | usage.other_includes)
        included = [shim.id for shim in shadows.values() if isinstance(shim, Shim)]
        for_sites = [cure for site in sites for cure in site.cures if cure in self._fixes.shims]
        for_sites = [cure for cure in dict.fromkeys(for_sites) if self._is_usable(self._fixes.shims[cure])]
        shims = self._with_used([*included, *for_sites], usage.words - usage.macros, shadows)

        reached = {MAIN_HEADER, *(shim.file for shim in self._fixes.with_needs(included))}
        if self._by_pytorch:  # it renames the includes, so that they pass the shadows by
            reached = {MAIN_HEADER}
            for_sites += [shim.id for shim in shims if shim.halves_wavefront or shim.completes]
        needed = (self._fixes.shims[cure] for cure in for_sites)
        forced = {shim.file for shim in needed if not shim.only_if_included} - reached
        aliases = self._aliases(usage.not_renamed, shims, sites)
        linked = [self._fixes.fix.links.get(hip, "") for hip in shadows.values() if isinstance(hip, str)]
        links = {*linked, *(name for shim in shims for name in shim.links)} - {""}
        return Contents(shims, aliases, shadows, sorted(forced), sorted(links))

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
