"""What `--required NAME` would bring into the first port, for each optional component.

That is more than its own code where it shares a header or a source with another component, and less where its
files have arms that need another one as well.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial

from hipest.model import Component
from hipest.resolve.components.division import Division
from hipest.util.graph import reached
from hipest.util.groups import group_by
from hipest.util.paths import exclusions


class Additions:
    def __init__(
        self,
        division: Division,
        units: Sequence[Component],
        libraries: Mapping[str, Component],
        part_of_line: Callable[[str, int], Component],
    ) -> None:
        self._division, self._units, self._libraries, self._part_of_line = (
            division,
            units,
            libraries,
            part_of_line,
        )
        self._pattern = cache(lambda name: exclusions([name]))

    def of_code(self, unit: int, branch: int, library: str | None) -> frozenset[str]:
        graph = self._division.graph
        ways = self._by_file[graph.numbers[graph.path(unit)]] if self._units[unit].optional else None
        return self._with(ways, self._needs(unit, branch), library)

    def of_line(self, path: str, line: int, library: str | None) -> frozenset[str]:
        part = self._part_of_line(path, line)
        return self._with({part.name, *self._matching(path)} if part.optional else None, set(), library)

    def _with(self, ways: set[str] | None, needs: set[str], library: str | None) -> frozenset[str]:
        """Any of the `ways` brings the file in, unless it is required. The code waits for all the `needs`."""
        part = self._libraries.get(library or "")
        if part and part.optional and (part.kind in ("monitoring", "user") or not (ways or needs)):
            needs = needs | {part.name}
        if not needs:
            return frozenset(ways or ())
        return frozenset(needs if len(needs) == 1 and (ways is None or needs <= ways) else ())

    def _needs(self, unit: int, branch: int) -> set[str]:
        parts = self._division.arms.get(unit, {}).get(branch, ())
        return {part.name for part in parts if not self._division.spread.is_required(part)}

    @cached_property
    def _by_last_word(self) -> Mapping[str, list[str]]:
        return group_by(lambda name: name.rstrip("/").rpartition("/")[2], self._division.labels.made)

    def _matching(self, path: str) -> Iterator[str]:
        """A component's name is a path pattern too."""
        names = (name for word in path.split("/") for name in self._by_last_word.get(word, ()))
        return (name for name in names if self._pattern(name).match_file(path))

    @cached_property
    def _by_file(self) -> Mapping[int, set[str]]:
        division, graph = self._division, self._division.graph
        starts: dict[str, set[int]] = defaultdict(set)
        for path, number in graph.numbers.items():
            if (part := self._units[number]).optional:
                own = (
                    part if part.kind == "user" or number in division.spread.orphans else division.own[number]
                )
                for name in (*([own.name] if own else []), *self._matching(path)):
                    starts[name].add(number)
                continue
            for include, target in graph.units[number].taken_includes():
                if len(needs := self._needs(number, include.place.branch)) == 1:
                    starts[needs.pop()].add(target)
        ways: dict[int, set[str]] = defaultdict(set)
        for name in division.labels.made:
            built = (
                graph.numbers[path] for path in division.choices.sources_of(name) if path in graph.numbers
            )
            for number in reached([*starts[name], *built], partial(self._includes, name)):
                ways[number].add(name)
        return ways

    def _includes(self, name: str, number: int) -> Iterator[int]:
        for include, target in self._division.graph.units[number].taken_includes():
            if self._units[target].optional and self._needs(number, include.place.branch) <= {name}:
                yield target
