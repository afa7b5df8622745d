"""Puts each site, library and advisory in its component."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hipest.classify.sites import Part
from hipest.model import Advisory, Component, Library, Site
from hipest.model.components import Partition, in_order
from hipest.model.place import Place
from hipest.model.project import Unit


class Members:
    """Remembers which components have had a member, since only those are reported."""

    def __init__(self, partition: Partition) -> None:
        self._partition = partition
        self._used = {partition.core.name: partition.core}
        self._users: dict[str, set[Component]] = defaultdict(set)

    def _name(self, part: Component, file: str, line: int) -> str:
        if part.name not in self._used:
            self._used[part.name] = part if part.file else replace(part, file=file, line=line)
        return part.name

    def of_site(self, unit: Unit, place: Place, library: str | None) -> str:
        return self._name(self._partition.of(unit.number, place.branch, library), unit.path, place.line)

    def at_line(self, site: Site) -> Site:
        part = self._partition.of_line(site.file, site.line)
        return replace(site, component=self._name(part, site.file, site.line))

    def advisories(self, found: Sequence[Advisory]) -> tuple[Advisory, ...]:
        """One that asks for no edit does not make a component worth reporting."""
        parts = [(advisory, self._partition.of_line(advisory.file, advisory.line)) for advisory in found]
        for advisory, part in parts:
            if advisory.needs_edit:
                self._name(part, advisory.file, advisory.line)
        return tuple(replace(a, component=part.name) if part.name in self._used else a for a, part in parts)

    def add_uses(self, unit: int, parts: Iterable[Part]) -> None:
        uses = {
            (part.place.branch, part.ruling.library.name)
            for part in parts
            if part.ruling.library and part.ruling.rule.verdict in ("auto", "manual", "same")
        }
        for branch, library in uses:
            self._users[library].add(self._partition.of(unit, branch, library))

    def library(self, library: Library, named: Iterable[Library]) -> Library:
        """`named` are its imports, requirements and link flags. The last two count only if no code does."""
        partition, uses = self._partition, [(use.file, use.line) for use in named]
        imports = [
            use for use in uses if use[0].endswith((".py", ".ipynb")) and not use[0].endswith("setup.py")
        ]
        users = self._users[library.name]
        places = imports if imports or users else uses or [(library.file, library.line)]
        parts = users | {partition.using(partition.of_line(*place), library.name) for place in places}
        return replace(
            library, components=tuple(self._name(p, library.file, library.line) for p in in_order(parts))
        )

    def components(self) -> tuple[Component, ...]:
        return in_order(self._used.values())
