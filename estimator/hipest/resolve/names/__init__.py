"""Everything in the project that may be a site: NVIDIA's names and headers, launches and hazards."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from operator import attrgetter

from hipest.model.facts import Finding, Place
from hipest.model.place import Reference, Subject
from hipest.model.project import Project, Unit
from hipest.resolve.names.ownership import Aliases, Owner, Ownership
from hipest.resolve.names.shims import ShimOrder, Shims
from hipest.rules.schema import KnownLibrary

_SUBJECT, _OFFSET = attrgetter("subject"), attrgetter("place.offset")


class References:
    def __init__(self, project: Project) -> None:
        self._project, self._rules = project, project.rules
        self._ownership, self._aliases, self._shims = Ownership(project), Aliases(project), Shims(project)
        self._order = ShimOrder(project)
        self._is_mangled = cache(project.rules.rewritten_include)
        self._subject = cache(Subject)  # equal ones are then one object, which is quicker to look up
        sized = (unit for unit in project.units if unit.sized)
        self._named = {unit.number: [*self._headers(unit), *self._names(unit)] for unit in sized}

    def with_hazards(self, findings: Iterable[tuple[Unit, Finding]]) -> dict[int, list[Reference]]:
        """By unit, in the order of the source."""
        hazards = defaultdict[int, set[Reference]](set)  # many uses may lead to one constant
        for home, finding in findings:
            if reference := self._hazard(home, finding):
                hazards[home.number].add(reference)
        joined = {}
        for number, named in self._named.items():
            found = sorted(hazards.get(number, ()), key=_SUBJECT)
            joined[number] = sorted(self._not_mended_with(found, number, named) + found, key=_OFFSET)
        return joined

    def _not_mended_with(
        self, hazards: list[Reference], number: int, named: list[Reference]
    ) -> list[Reference]:
        """A macro's use right under a faulty test of that macro is mended with the test."""
        unit, rules = self._project.units[number], self._rules.rules
        if not unit.nvidia_tests:
            return named
        manual = {
            (each.place, each.subject.symbol)
            for each in hazards
            if rules[each.subject.rule].verdict == "manual"
        }
        branches = unit.facts.branches
        faulty = {
            (t.branch, t.name) for t in unit.nvidia_tests if (branches[t.branch].place, t.name) in manual
        }
        return [each for each in named if (each.place.branch, each.subject.symbol) not in faulty]

    def _hazard(self, unit: Unit, finding: Finding) -> Reference | None:
        """The project's own form of a function cures what would not compile, but not what it computes."""
        owner, mapping = "nvidia", None
        if self._rules.rules[finding.rule].breaks != "results":
            mapping = self._shims.mapping(unit, finding.symbol)
            if mapping is None and finding.symbol in self._rules.overloaded:
                owner = self._ownership.of_plain(unit, finding.symbol)[0]
        shimmed, renamed = owner == "shim" or mapping == "replaced", mapping == "renamed"
        subject = Subject(
            "hazard", finding.symbol, finding.rule, finding.size, shimmed=shimmed, renamed=renamed
        )
        # The check of masks tells by the types whether the project's own overload takes a call.
        is_own = owner == "project" and finding.symbol not in self._rules.words["masked"]
        return None if is_own else Reference(finding.place, subject, finding.snippet)

    def _headers(self, unit: Unit) -> Iterator[Reference]:
        # A build that keeps CUDA's spelling runs no converter that could break an include.
        is_converted = unit.converter or not unit.path.startswith(self._project.amd.roots)
        for include, target in (pair for pair in unit.includes() if pair[0].place.line):
            library = self._rules.libraries.of_header(include.path)
            if target is not None and self._project.units[target].shadows:
                yield Reference(include.place, Subject("header", include.path, shimmed=True))
            elif target is not None or (library and library.name in self._ownership.own_libraries):
                if is_converted and self._is_mangled(include.path):
                    yield Reference(include.place, Subject("own-header", include.path))
            elif is_converted or library or not self._is_mangled(include.path):
                yield Reference(
                    include.place, Subject("header", include.path, supplied=self._is_supplied(library))
                )

    def _names(self, unit: Unit) -> Iterator[Reference]:
        functions = unit.facts.functions
        for spelling, places in unit.facts.names.items():
            written = spelling.removeprefix("::")
            name = self._aliases.expand(unit, written)
            library = self._rules.libraries.of_name(name)
            if not self._may_be_nvidias(unit, name, library):
                continue
            owner, classes = self._owner(unit, written, name)
            if owner == "project" or (
                owner == "nvidia" and spelling == name and self._ownership.hides(unit, name)
            ):
                continue
            mapping = self._shims.mapping(unit, name)
            renamed = mapping == "renamed"
            shimmed = mapping == "replaced" or (mapping is None and owner == "shim")
            by_macro = mapping and "::" not in name and all(d.name != name for d in unit.facts.declarations)
            uncovered = self._order.uncovered(unit, name, places) if by_macro else set()
            closed = bool(
                library and not self._rules.is_known(name) and self._ownership.must_come_from(unit, library)
            )
            other_spelling = "" if written == name else written
            origin = (shimmed, closed, other_spelling, renamed, self._is_supplied(library))
            bare = (False, closed, other_spelling, False, self._is_supplied(library))
            for place in _outside_amd_tests(unit, places) if name in self._rules.macros.renamed else places:
                function = functions[place.function] if place.function >= 0 else None
                if (
                    classes
                    and function
                    and spelling == written
                    and function.name.rpartition("::")[0] in classes
                ):
                    continue
                on_device = function is not None and function.space != "host"
                rest = bare if place in uncovered else origin
                subject = self._subject("name", name, "", 0, place.called, on_device, place.declares, *rest)
                yield Reference(place, subject)

    def _is_supplied(self, library: KnownLibrary | None) -> bool:
        return library is not None and library.name in self._project.amd.supplied

    def _may_be_nvidias(self, unit: Unit, name: str, library: KnownLibrary | None) -> bool:
        rules, ownership = self._rules, self._ownership
        if library is None:
            return rules.is_known(name) or bool(rules.patterns["lookalike"].match(name) and "::" not in name)
        if library.name in ownership.own_libraries:
            return False
        return not library.needs_header or rules.is_known(name) or ownership.has_header(unit, library)

    def _owner(self, unit: Unit, written: str, name: str) -> tuple[Owner, frozenset[str]]:
        ownership = self._ownership
        if "::" in written:
            return ownership.of_qualified(unit, name), frozenset()
        owner, classes = ownership.of_plain(unit, written)
        if owner == "nvidia" and ("::" in name or name in self._rules.libraries.namespaces):
            return ownership.of_qualified(unit, name), classes
        return owner, classes


def _outside_amd_tests(unit: Unit, places: Sequence[Place]) -> Sequence[Place]:
    """`defined(__CUDACC__) || defined(__HIPCC__)` is right as it stands."""
    arms = (unit.facts.branches[number].place for number in unit.amd_arms)
    lines = {line for arm in arms for line in range(arm.line, arm.end_line + 1)}
    return [place for place in places if place.line not in lines]
