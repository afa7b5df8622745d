"""One division of a project's files and branches into components, with the user's settings applied."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches

from hipest.builds.record import BuildTarget
from hipest.config import Settings
from hipest.model.components import CORE, Component
from hipest.resolve.components.arms import LEFT_OUT, Arms, OptionalArms
from hipest.resolve.components.files import FileParts, Targets
from hipest.resolve.components.graph import Graph
from hipest.resolve.components.labels import ROLES, Labels
from hipest.util.graph import reached
from hipest.util.groups import group_by
from hipest.util.paths import exclusions, folder_of, folders_above, tails
from hipest.util.words import some

_FALLBACK = "the components come from includes, main functions, macros and folder names."
_BY_NAME = (*ROLES, "program", "vendored")
_NEVER_PROMOTED = (*ROLES, "scripts", "user")
_MOST_PROMOTIONS = 3
_MOST_NAMED = 3
_SLIGHT = 20
"""Host code is no port of its own where a component holds this many times as much GPU code."""
_ORDER = ("user", "option", "backend", "program", *ROLES, "monitoring", "scripts", "vendored", "unbuilt")


class Choices:
    """What the user's words stand for. Each is a path pattern and the name of a target at once."""

    def __init__(self, settings: Settings, graph: Graph, targets: Targets) -> None:
        self._settings, self._graph, self._targets = settings, graph, targets
        self._matched: set[str] = set()
        self._patterns = {word: exclusions([word]) for word in (*settings.required, *settings.optional)}
        self._by_name = group_by(lambda t: posixpath.basename(t.name), (t for t in targets.all if t.top))
        self.entries = {word: found for word in settings.entry if (found := self._entry(word))}
        self._built = {word: self.sources_of(word) for word in self._patterns}

    def _named(self, word: str) -> list[BuildTarget]:
        return [t for t in self._by_name[posixpath.basename(word)] if word == t.name or "/" not in word]

    def sources_of(self, target: str) -> set[str]:
        return {word.text for each in self._named(target) for word in each.sources if not word.off}

    def _entry(self, word: str) -> list[int]:
        """The sources of a target, or of the smallest one that holds a file, with what it links."""
        graph, path = self._graph, posixpath.normpath(word.replace("\\", "/"))
        files = [tail for tail in tails(path) if tail in graph.numbers]
        files = files or [each for each in graph.numbers if each.endswith(f"/{path}")]
        chosen, found = self._named(word), []
        if files and not chosen:
            file = max(files, key=len)
            programs = (target for target in self._targets.all if target.kind == "program")
            holding = [target for target in programs if any(w.text == file for w in target.sources)]
            chosen = sorted(holding, key=lambda target: (bool(target.off), len(target.sources)))[:1]
            found = [graph.numbers[file]] if chosen else graph.program(graph.numbers[file])
        for target in self._targets.linked(chosen):
            found += graph.sources_of(target, target.off)
        return found

    def first_for(self, path: str, words: Sequence[str]) -> str | None:
        """The first of the words that stands for a file."""
        found = [word for word in words if path in self._built[word] or self._patterns[word].match_file(path)]
        self._matched.update(found)
        return next(iter(found), None)

    def unknown_entries(self) -> Iterator[str]:
        known = [*(target.name for target in self._targets.all), *self._graph.numbers]
        for word in (word for word in self._settings.entry if word not in self.entries):
            yield f"The entry {word} is no scanned source, and no target with any.{_guess(word, known)}"

    def unused(self, names: Iterable[str]) -> Iterator[str]:
        """`names` are those of the components and libraries."""
        known = set(names)
        for word in self._patterns:
            if word not in self._matched and word not in known:
                message = f"{word} is no component, path, target, macro or library, so it has no effect."
                yield message + _guess(word, sorted(known))


def _guess(word: str, known: list[str]) -> str:
    return "".join(f" Did you mean {other}?" for other in get_close_matches(word, known[:5000], n=1))


class Spread:
    """Gives each file to the most needed component that includes it.

    `parts` is the outcome, by unit. A component counts as required if its name is among `required`.
    """

    def __init__(self, graph: Graph, arms: Arms, core: Component, required: Collection[str]) -> None:
        self._graph, self._arms, self._core, self._required = graph, arms, core, required
        self.parts: dict[int, Component] = {}
        self.orphans: dict[int, int] = {}
        self._waiting: list[tuple[int, Component]] = []
        """Headers that required code includes only in an optional arm."""

    def is_required(self, part: Component) -> bool:
        return not part.optional or part.name in self._required

    def arm(self, unit: int, branch: int) -> Component | None:
        """The outermost optional component of an arm, or else the innermost required one."""
        needs = self._arms.get(unit, {}).get(branch, ())
        return next((part for part in needs if not self.is_required(part)), needs[-1] if needs else None)

    def run(
        self, own: Mapping[int, Component | None], fixed: Mapping[int, Component], keeps_headers: bool
    ) -> None:
        """`own` is what each file is by itself: a source with None is required. The user chose the `fixed`.

        Headers that no optional code accounts for are required if it `keeps_headers`.
        """
        graph = self._graph
        self.parts |= {number: part for number, part in fixed.items() if not self.is_required(part)}
        own = {**own, **fixed}
        roots = [(n, part or self._core) for n, part in own.items() if part or not graph.is_header[n]]
        for number, part in sorted(roots, key=lambda root: root[1] is not self._core):
            if self.is_required(part):
                self._fill(number, part)
        optional = [(number, part) for number, part in roots if number not in self.parts]
        optional.sort(key=lambda root: _ORDER.index(root[1].kind))
        if keeps_headers:
            claimed = self._claimed(optional, own)
            headers = [number for number, part in own.items() if part is None and graph.is_header[number]]
            self.orphans = self._orphans(headers, claimed)
            for number in (n for n in headers if n not in claimed and n not in self.orphans):
                self._fill(number, self._core)
        for number, part in optional:
            # These say less than an option that includes the file.
            is_programs_header = part.kind == "program" and graph.is_header[number]
            if not (part.kind in ("vendored", "unbuilt") or is_programs_header or number in self.parts):
                self.parts[number] = part
        for number, part in [*self._waiting, *optional]:
            self._fill(number, self.parts.get(number, part), again=self.parts.get(number) is part)
        for number, sibling in self.orphans.items():
            self._fill(number, self.parts.get(sibling, self._core))

    def _includes(self, number: int) -> Iterator[tuple[int, Component | None]]:
        for include, target in self._graph.units[number].taken_includes():
            yield target, self.arm(number, include.place.branch)

    def _fill(self, start: int, part: Component, again: bool = False) -> None:
        if start in self.parts and not again:
            return
        self.parts[start], pending = part, [start]
        while pending:
            owner = self.parts[number := pending.pop()]
            for target, arm in self._includes(number):
                if arm and self.is_required(owner) and not self.is_required(arm):
                    self._waiting.append((target, arm))
                elif target not in self.parts:
                    self.parts[target] = arm if arm and self.is_required(owner) else owner
                    pending.append(target)

    def _claimed(
        self, optional: list[tuple[int, Component]], own: Mapping[int, Component | None]
    ) -> set[int]:
        """The headers that serve optional code alone. What tests and examples include is the product."""
        graph, public = self._graph, re.compile(self._graph.project.rules.data.components.public_folder)
        includes = (each for number in self._arms for each in self._includes(number))
        behind_arms = [target for target, arm in includes if arm and not self.is_required(arm)]
        switched = [number for number, part in optional if part.kind in ("user", "option", "backend")]
        aside = [number for number, part in optional if part.kind in ("program", "unbuilt", "vendored")]
        testing = [number for number, part in optional if part.kind in ROLES]
        claimed = self._reached([*behind_arms, *switched], through_arms=True)
        homes = {folder_of(graph.path(number)) for number in aside}
        for number in self._reached(aside, through_arms=True):
            path = graph.path(number)
            if not (public.search(path) or homes.isdisjoint(folders_above(path))):
                claimed.add(number)
        return claimed - self._reached(testing, through_arms=False, stop=[n for n in switched if own[n]])

    def _orphans(self, headers: list[int], claimed: set[int]) -> dict[int, int]:
        """Headers that nothing includes, in folders whose others are all claimed: each with one of those."""
        graph = self._graph
        included = {target for unit in graph.units for target in unit.targets}
        folders = {number: folder_of(graph.path(number)) for number in headers}
        mixed = {folders[n] for n in headers if n in included and (n in self.parts or n not in claimed)}
        siblings = {folders[n]: n for n in headers if n in claimed and folders[n] not in mixed}
        return {n: siblings[folders[n]] for n in headers if n not in included and folders[n] in siblings}

    def _reached(self, starts: Iterable[int], through_arms: bool, stop: Iterable[int] = ()) -> set[int]:
        barred = set(stop)
        return reached(
            starts,
            lambda n: (t for t, arm in self._includes(n) if t not in barred and (through_arms or not arm)),
        )


class Division:
    """The components that the project itself shows, until `overrule` applies the user's settings."""

    def __init__(
        self, name: str, graph: Graph, labels: Labels, settings: Settings, from_database: bool
    ) -> None:
        self.graph, self.labels, self._settings = graph, labels, settings
        self.files = FileParts(graph, labels, name, from_database)
        self.choices = Choices(settings, graph, self.files.targets)
        optional = OptionalArms(graph.project, labels)
        self.arms, self.hints = optional.arms, optional.hints
        self.core = self._describe_core(from_database)
        self.required: dict[str, str] = {}
        """The names of the components that are required after all, each with the reason."""
        self.own = self._own_parts()
        self.spread = self._spread_out({})

    def _describe_core(self, from_database: bool) -> Component:
        build, main = self.labels.build, self.files.targets.heaviest()
        if from_database:
            why = "What the compilation database lists, less what macros and the names of files set aside."
        elif main and self.files.has_trusted_build:
            given = (f"{n}={v}" for n, v in build.switches.items() if n in build.options and "*" not in v)
            switches = some(given, _MOST_NAMED)
            others = (top for top in self.files.targets.gpu_tops - build.fragments if top)
            tops = [main.top, *(top for top in others if not self.files.by_path(top))]
            why = f"What is built by {some(tops, 1)} {f'with {switches}' if switches else 'by default'}."
        elif build.targets and not main and not any(t.opaque for t in build.targets):
            why = f"The build makes nothing but tests and the like, so {_FALLBACK}"
        elif main or any(target.opaque for target in build.targets):
            why = f"The build could be read only in part, so {_FALLBACK}"
        else:
            why = f"No build could be read, so {_FALLBACK}"
        if self.labels.ignored:
            why = f"There is nothing but {self.labels.ignored}, so they are the project. {why}"
        file, line = (main.file, main.line) if main else (None, None)
        return Component(name=CORE, optional=False, why=why, file=file, line=line)

    def _own_parts(self) -> dict[int, Component | None]:
        graph, files = self.graph, self.files
        own = {number: files.of_source(number) for number in graph.sources}
        for path, number in graph.numbers.items():
            if graph.is_header[number]:  # it goes with the source of its name, if an option brings that in
                sources = [own[source] for source in graph.implementations(number)]
                is_switched = sources and all(part and part.kind in ("option", "backend") for part in sources)
                own[number] = files.of_header(number) or (sources[0] if is_switched else None)
            elif number not in own:
                own[number] = files.of_setup_file(path, 0)
        return own | {number: self.labels.unused(graph.path(number)) for number in files.unused_headers(own)}

    def _spread_out(self, fixed: Mapping[int, Component], keeps_headers: bool = True) -> Spread:
        spread = Spread(self.graph, self.arms, self.core, self.required)
        spread.run(self.own, fixed, keeps_headers)
        if more := [*self._vendored_sources(spread), *self._called_sources(spread)]:
            spread = Spread(self.graph, self.arms, self.core, self.required)
            spread.run(self.own | dict.fromkeys(more), fixed, keeps_headers)
        return spread

    def _vendored_sources(self, spread: Spread) -> list[int]:
        """The sources of vendored code come with its headers, unless the build leaves them out."""
        graph, parts = self.graph, spread.parts
        unused = [
            n for n in graph.sources if parts[n].kind == "vendored" and not spread.is_required(parts[n])
        ]
        if self.files.has_trusted_build:
            unused = [number for number in unused if self.files.is_built(graph.path(number))]
        used = {self.labels.package(graph.path(n)) for n, part in parts.items() if spread.is_required(part)}
        return [number for number in unused if parts[number].name in used and not graph.has_main(number)]

    def _called_sources(self, spread: Spread) -> list[int]:
        """With no build to ask, a source is required if it alone defines what required code declares."""
        if self.files.has_trusted_build:
            return []
        graph, parts = self.graph, spread.parts
        waiting = (n for n in graph.sources if parts[n].kind in _BY_NAME and not spread.is_required(parts[n]))
        required = (number for number, part in parts.items() if spread.is_required(part))
        return graph.called(required, [number for number in waiting if not graph.has_main(number)])

    def part_of(self, number: int) -> Component:
        """Code in a string goes with its file."""
        file = self.graph.numbers[self.graph.path(number)]
        return self.spread.parts.get(file) or self.own[file] or self.core

    def _weights(self) -> Counter[Component]:
        weights, spread = Counter[Component](), self.spread
        for number, counts in self.graph.by_branch.items():
            part = self.part_of(number)
            for branch, weight in counts.items():
                arm = spread.arm(number, branch) if spread.is_required(part) else None
                weights[arm or part] += weight
        return +weights

    def only_role(self) -> str | None:
        """Examples, or else benchmarks or tests, if the rest is no more than their helpers."""
        graph, words, weights = self.graph, self.labels.words, self._weights()
        by_kind = {kind: sum(w for part, w in weights.items() if part.kind == kind) for kind in ROLES}
        kind = next((kind for kind in ROLES if by_kind[kind]), None)
        if kind is None:
            return None
        product = {
            number: path
            for path, number in graph.numbers.items()
            if graph.weights[number] and self.part_of(number).kind not in (*ROLES, "vendored")
            if not re.search(words.helper_file, path)
        }
        is_slight = 10 * sum(graph.weights[number] for number in product) < by_kind[kind]
        is_library = any(
            not graph.is_header[n] or re.search(words.public_folder, path) for n, path in product.items()
        )
        return kind if not product or (is_slight and not is_library) else None

    def promote(self) -> None:
        """A first port without GPU code is none: what brings in the most is then required."""
        for promotions in range(_MOST_PROMOTIONS + 1):
            weights = self._weights()
            waiting = [part for part, _ in weights.most_common() if not self.spread.is_required(part)]
            chosen = [part for part in waiting if part.kind not in _NEVER_PROMOTED]
            held = weights.total() - sum(weights[part] for part in waiting)
            if not chosen or (held and self._has_device_code()):
                return
            if _SLIGHT * held > weights[chosen[0]] and chosen[0].name != LEFT_OUT:  # kernels that it skips
                return
            why = "It is required all the same, as the rest has next to no GPU code."
            best = chosen[0]
            promoted = [part for part in chosen if part is best or part.kind == best.kind == "program"]
            if promotions == _MOST_PROMOTIONS:
                why = "It counts as required: the GPU code lies under more options than the scan follows."
                promoted = [part for part in self.labels.made.values() if part.kind not in _NEVER_PROMOTED]
            for part in promoted:
                self.required.setdefault(part.name, why)
            self.spread = self._spread_out({})

    def _has_device_code(self) -> bool:
        spread = self.spread
        return any(
            branch.defines_gpu_code and spread.is_required(spread.arm(unit, number) or part)
            for unit, part in spread.parts.items()
            if spread.is_required(part)
            for number, branch in enumerate(self.graph.units[unit].facts.branches)
        )

    def overrule(self) -> None:
        choices, settings = self.choices, self._settings
        if needed := [number for found in choices.entries.values() for number in found]:
            entries, file = some(choices.entries, _MOST_NAMED), self.graph.path(needed[0])
            self.core = Component(name=CORE, optional=False, why=f"What {entries} needs.", file=file, line=1)
            rest = self.labels.make("the rest", "program", f"{entries} does not need it.", None, None)
            self.own = {number: part or rest for number, part in self.own.items()}
            self.own.update((number, self.core) for number in needed)
            self.required = {}
        self.required = {name: why for name, why in self.required.items() if name not in settings.optional}
        self.required |= dict.fromkeys(settings.required, "The settings make it required.")
        fixed = {n: part for path, n in self.graph.numbers.items() if (part := self.chosen(path))}
        self.spread = self._spread_out(fixed, keeps_headers=not needed)

    def chosen(self, path: str) -> Component | None:
        """The component that the user puts a file in. `required` beats `optional`."""
        is_required = self.choices.first_for(path, self._settings.required) is not None
        word = self.choices.first_for(path, self._settings.optional)
        return self.core if is_required else self.labels.chosen(word, path) if word else None
