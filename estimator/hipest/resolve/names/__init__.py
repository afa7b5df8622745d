"""Everything in the project that may be a site: NVIDIA's names and headers, launches and hazards."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from operator import attrgetter

from msgspec.structs import replace

from hipest.cpp.program import Program
from hipest.model.facts import Finding
from hipest.model.place import Place, Reference, Subject
from hipest.model.project import Unit
from hipest.resolve.names.arguments import DroppedArguments
from hipest.resolve.names.ownership import Aliases, Owner, Ownership
from hipest.resolve.names.shims import ShimOrder, Shims
from hipest.rules.schema import KnownLibrary


def find_references(program: Program, findings: Iterable[tuple[Unit, Finding]]) -> dict[int, list[Reference]]:
    """The references of each sized unit, by its number."""
    project, references, by_unit = program.project, _References(program), defaultdict(list)
    for unit, finding in findings:
        by_unit[unit.number].append(finding)
    return {unit.number: references.of(unit, by_unit[unit.number]) for unit in project.units if unit.sized}


class _References:
    def __init__(self, program: Program) -> None:
        self._project = project = program.project
        self._rules, self._dropped = project.rules, DroppedArguments(program)
        self._ownership, self._aliases, self._shims = Ownership(project), Aliases(project), Shims(project)
        self._order = ShimOrder(project)
        self._is_mangled = cache(project.rules.rewritten_include)

    def of(self, unit: Unit, findings: Iterable[Finding]) -> list[Reference]:
        """The unit's headers, names and hazards, in the order of the source."""
        distinct = {self._hazard(unit, finding) for finding in findings}  # many uses may lead to one constant
        hazards = sorted(filter(None, distinct), key=attrgetter("subject"))
        # A macro's use right under a faulty test of that macro is mended with the test.
        rules, branches = self._rules.rules, unit.facts.branches
        manual = {(h.place, h.subject.symbol) for h in hazards if rules[h.subject.rule].verdict == "manual"}
        faulty = {
            (t.branch, t.name) for t in unit.nvidia_tests if (branches[t.branch].place, t.name) in manual
        }
        written = (*self._headers(unit), *self._names(unit))
        named = [each for each in written if (each.place.branch, each.subject.symbol) not in faulty]
        return self._dropped.marked(unit, sorted(named + hazards, key=attrgetter("place.offset")))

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
                subject = Subject("header", include.path, supplied=self._is_supplied(library))
                yield Reference(include.place, subject)

    def _names(self, unit: Unit) -> Iterator[Reference]:
        for spelling in unit.facts.names:
            written = spelling.removeprefix("::")
            name = self._aliases.expand(unit, written)
            if not self._may_be_nvidias(unit, name):
                continue
            owner, classes = self._owner(unit, written, name)
            is_hidden = owner == "nvidia" and spelling == name and self._ownership.hides(unit, name)
            if owner == "project" or is_hidden:
                continue
            plain, mapping = self._subject(unit, written, name), self._shims.mapping(unit, name)
            is_shimmed = mapping == "replaced" or (mapping is None and owner == "shim")
            mapped = replace(plain, shimmed=is_shimmed, renamed=mapping == "renamed")
            places = unit.facts.places(spelling)
            uncovered = self._order.uncovered(unit, name, places) if mapping else set()
            for place in self._outside_amd_tests(unit, name, places):
                function = unit.facts.function_at(place)
                if function and spelling == written and function.name.rpartition("::")[0] in classes:
                    continue
                on_device = function is not None and function.space != "host"
                subject = plain if place in uncovered else mapped
                yield Reference(
                    place, replace(subject, called=place.called, on_device=on_device, declared=place.declares)
                )

    def _subject(self, unit: Unit, written: str, name: str) -> Subject:
        library = self._rules.libraries.of_name(name)
        closed = bool(
            library and not self._rules.is_known(name) and self._ownership.must_come_from(unit, library)
        )
        spelling = "" if written == name else written
        supplied, by_aliases = self._is_supplied(library), self._shims.could_have_renamed(unit, name)
        return Subject(
            "name", name, closed=closed, written=spelling, supplied=supplied, among_aliases=by_aliases
        )

    def _is_supplied(self, library: KnownLibrary | None) -> bool:
        return library is not None and library.name in self._project.amd.supplied

    def _may_be_nvidias(self, unit: Unit, name: str) -> bool:
        rules, ownership, library = self._rules, self._ownership, self._rules.libraries.of_name(name)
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

    def _outside_amd_tests(self, unit: Unit, name: str, places: Sequence[Place]) -> Sequence[Place]:
        """`defined(__CUDACC__) || defined(__HIPCC__)` is right as it stands."""
        if name not in self._rules.macros.renamed:
            return places
        arms = (unit.facts.branches[number].place for number in unit.amd_arms)
        lines = {line for arm in arms for line in range(arm.line, arm.end_line + 1)}
        return [place for place in places if place.line not in lines]
