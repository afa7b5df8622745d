"""Puts each site, library and advisory in its component."""

from collections.abc import Sequence

from msgspec.structs import replace

from hipest.classify.libraries import Use
from hipest.model import Advisory, Component, Library, Site
from hipest.model.components import Partition, in_order
from hipest.model.project import Unit


class Members:
    """Remembers which components have had a member, since only those are reported."""

    def __init__(self, partition: Partition) -> None:
        self._partition = partition
        self._used = {partition.core.name: partition.core}

    def _name(self, part: Component, file: str, line: int) -> str:
        if part.name not in self._used:
            self._used[part.name] = part if part.file else replace(part, file=file, line=line)
        return part.name

    def in_branch(self, site: Site, unit: Unit, branch: int) -> Site:
        part = self._partition.of(unit.number, branch, site.library)
        return replace(site, component=self._name(part, site.file, site.line))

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

    def library(self, use: Use) -> Library:
        """Its requirements and link flags count only if no code uses it."""
        partition, library = self._partition, use.library
        parts = {partition.of(unit.number, part.place.branch, library.name) for unit, part in use.in_code}
        named = [
            each
            for each in use.named
            if each.file.endswith((".py", ".ipynb")) and not each.file.endswith("setup.py")
        ]
        if not (named or parts):
            named = use.named or [library]
        parts |= {partition.using(partition.of_line(each.file, each.line), library.name) for each in named}
        names = [self._name(part, library.file, library.line) for part in in_order(parts)]
        return replace(library, components=tuple(names))

    def components(self) -> tuple[Component, ...]:
        return in_order(self._used.values())
