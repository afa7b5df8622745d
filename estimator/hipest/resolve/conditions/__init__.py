"""Decides the branches of all files, with what only the project as a whole can tell."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from hipest.model import Hint
from hipest.model.facts import Definition, Tokens
from hipest.model.project import Source, State, Unit
from hipest.resolve.conditions.file import FileBranches
from hipest.resolve.conditions.macros import ONE, UNDEFINED, FileMacros, VendorWords
from hipest.resolve.includes import IncludeGraph
from hipest.rules.ruleset import RuleSet
from hipest.util.graph import reached
from hipest.util.words import and_more

HAS_INCLUDE = re.compile(r'__has_include\([<"]([^>"]+)[>"]\)')
_MOST_ROUNDS = 8

_Decided = tuple[tuple[Unit, ...], tuple[Hint, ...]]


def decide_branches(
    sources: Sequence[Source], graph: IncludeGraph, macros: FileMacros, vendors: VendorWords, rules: RuleSet
) -> _Decided:
    """The units, and where a limit left their conditions undecided."""
    units, cut_short = _Preprocessor(sources, graph, macros, vendors, rules).decide()
    states = {u.state(n) for u in units for n, arm in enumerate(u.facts.branches) if arm.defines_gpu_code}
    if states == {State.OFF} and not vendors.has_build:  # there is GPU code, and all of it is skipped
        return _Preprocessor(sources, graph, macros, vendors._replace(skips_all=True), rules).decide()
    return units, cut_short


class _Preprocessor:
    def __init__(
        self,
        sources: Sequence[Source],
        graph: IncludeGraph,
        macros: FileMacros,
        vendors: VendorWords,
        rules: RuleSet,
    ) -> None:
        self._sources, self._graph, self._macros = sources, graph, macros
        self._vendors, self._rules = vendors, rules
        tested = {word for source in sources for word in source.facts.tested()}
        self._definitions: dict[str, list[tuple[Source, Definition]]] = defaultdict(list)
        self._body_words: dict[str, set[str]] = defaultdict(set)
        for source in sources:
            for macro in (macro for macro in source.facts.definitions if macro.value is not None):
                self._body_words[macro.name].update(filter(str.isidentifier, macro.value or ()))
                if macro.name in tested:
                    self._definitions[macro.name].append((source, macro))
        self._followed = frozenset(reached(tested, lambda name: self._body_words.get(name, ())))
        """The words of the conditions, and all that those expand to."""
        self._included = {target for source in sources for target in (*source.targets, *source.forced)}
        self._assumed: dict[str, Tokens] = {}
        self._files: dict[int | None, FileBranches] = {}
        """As the last round left them."""

    def decide(self) -> _Decided:
        asked = self._asked_headers()
        folders = tuple(self._rules.words["hip_folders"])
        hip = {test: ONE for test, path in asked.items() if path.startswith(folders)}
        units, left = self._assuming({**self._absent_guards(), **hip, **self._vendors.assumed})
        if absent := {test: ("0",) for test, path in asked.items() if self._is_absent(path)}:
            without, left = self._assuming(absent)
            units = self._graph.with_unreached(list(map(_without_absent_headers, units, without)))
        return units, tuple(self._cut_short(left, units))

    def _assuming(self, fresh: Mapping[str, Tokens]) -> tuple[tuple[Unit, ...], Mapping[str, Tokens]]:
        """The units, and the macros that one more round would have settled.

        A macro that only skipped branches define is undefined, which may hide more definitions.
        """
        for _ in range(_MOST_ROUNDS):
            self._assumed |= fresh
            units = self._graph.with_unreached(self._run(fresh))
            fresh = {
                name: body
                for name, definitions in self._definitions.items()
                if (body := _without_skipped(definitions, units)) and self._is_open(name)
            }
            if not fresh:
                break
        return units, fresh

    def _cut_short(self, unsettled: Mapping[str, Tokens], units: Sequence[Unit]) -> Iterator[Hint]:
        read = (unit for unit in units if unit.sized and not unit.unreached)
        if places := [(unit.path, unit.facts.branches[n]) for unit in read for n in unit.too_complex]:
            message = (
                f"{and_more('This #if', len(places) - 1)} could not be decided: the macros are too long, "
                "or nest too deeply. The code counts as compiled. Pass -D or -U to settle the macros."
            )
            yield Hint("macro", places[0][0], places[0][1].place.line, message)
        if name := min(unsettled, default=None):
            source, macro = self._definitions[name][0]
            message = (
                f"{name} ends a chain of more than {_MOST_ROUNDS} macros that decide one another, which "
                "the scan does not follow. The code under it counts as compiled. Pass -U or -D to settle it."
            )
            yield Hint("macro", source.path, macro.place.line, message)

    def _is_open(self, name: str) -> bool:
        """Not settled yet, nor one that a build, the compiler or HIP may define."""
        is_hips = name in self._rules.names or self._rules.patterns["hip_name"].match(name)
        is_foreign = name in self._vendors.in_build or name.startswith("__") or is_hips
        return not (name in self._assumed or is_foreign)

    def _run(self, fresh: Iterable[str]) -> list[Unit]:
        """Each file is read after those that it includes, and again only if the `fresh` macros reach it."""
        files: dict[int | None, FileBranches] = {}
        before, changed, starts = self._files, set[int](), {}
        affected = self._leading_to(fresh) if before else set()
        usual = self._macros("")
        common = self._assumed | usual  # most files can share it
        for source in (self._sources[number] for group in self._graph.order for number in group):
            given = self._macros(source.path)
            fixed = starts[source.number] = common if given is usual else self._assumed | given
            old, headers = before.pop(source.number, None), (*source.targets, *source.forced)
            if (
                old
                and given is usual
                and changed.isdisjoint(headers)
                and affected.isdisjoint(source.facts.tested())
            ):
                files[source.number] = old
                continue
            followed = self._followed if source.number in self._included else self._needed_by(source, fixed)
            new = files[source.number] = FileBranches(source, files, fixed, self._vendors, followed)
            if old and (old.defined, old.is_hip) != (new.defined, new.is_hip):
                changed.add(source.number)
        self._files = files
        return [files[source.number].unit(starts[source.number]) for source in self._sources]

    def _leading_to(self, macros: Iterable[str]) -> set[str]:
        """These, and the words that may expand to one. `__has_include(<a.h>)` counts by its first."""
        users = defaultdict(list)
        for name, words in (*self._body_words.items(), *self._macros("").items(), *self._assumed.items()):
            for word in words:
                users[word].append(name)
        return reached((name.partition("(")[0] for name in macros), lambda word: users.get(word, ()))

    def _needed_by(self, source: Source, fixed: Mapping[str, Tokens]) -> frozenset[str]:
        """A header may have thousands of macros. A file that none includes takes only those that it tests."""
        bodies, tested = self._body_words, source.facts.tested()
        return self._followed & reached(tested, lambda word: (*bodies.get(word, ()), *fixed.get(word, ())))

    def _asked_headers(self) -> dict[str, str]:
        """Each `__has_include` test with its header, but for those whose absence is an error."""
        asked, needed = {}, set()
        asking = (source for source in self._sources if "__has_include" in source.facts.tested())
        for chain in (chain for source in asking for chain in source.conditionals()):
            for at, arm in enumerate(chain.arms):
                for test in HAS_INCLUDE.finditer("".join(arm.condition)):
                    asked[test[0]] = test[1]
                    if any(each.content == "error" for each in chain.arms[at : at + 2]):
                        needed.add(test[1])
        return {test: path for test, path in asked.items() if path not in needed}

    def _is_absent(self, path: str) -> bool:
        """One of NVIDIA's that neither ROCm nor the project has, and that HIPIFY does not rename."""
        library = self._rules.libraries.of_header(path)
        if library is None or library.same_headers:
            return False
        has_own = any(f"/{source.path}".endswith(f"/{path}") for source in self._sources)
        return not has_own and (library.missing or self._rules.rewritten_include(path) is None)

    def _absent_guards(self) -> dict[str, Tokens]:
        """Code under the guard of a library that nothing includes is compiled for neither GPU."""
        rules = self._rules
        paths = {include.path for source in self._sources for include in source.facts.includes}
        used = {library.name for library in map(rules.libraries.of_header, paths) if library}
        unused = [library for library in rules.data.library if not library.core and library.name not in used]
        return {guard: UNDEFINED for library in unused for guard in library.guards}


def _without_absent_headers(before: Unit, after: Unit) -> Unit:
    """The arms that were live until those headers were taken to be absent are bypassed."""
    states = list(map(after.state, range(len(after.states))))
    lost = frozenset(n for n, state in enumerate(states) if state == State.OFF != before.state(n))
    bypassed = tuple(State.BYPASSED if n in lost else state for n, state in enumerate(states))
    return replace(after, states=bypassed, absent_headers=lost or after.absent_headers)


def _without_skipped(
    definitions: Sequence[tuple[Source, Definition]], units: Sequence[Unit]
) -> Tokens | None:
    """What a macro is whose definitions the AMD build skips, but for a default under `#ifndef`."""
    live = [(s, macro) for s, macro in definitions if units[s.number].state(macro.place.branch) != State.OFF]
    if not live:
        return UNDEFINED
    source, macro = live[0]
    is_default = source.facts.branches[macro.place.branch].condition == ("!", "defined", macro.name)
    return macro.value if is_default and len(live) == 1 < len(definitions) else None
