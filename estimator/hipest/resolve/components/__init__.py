"""Divides a project into the first working port and the parts that can wait."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from hipest.builds.record import EvaluatedBuild
from hipest.config import Settings
from hipest.errors import HipestError
from hipest.model import Component, Hint
from hipest.model.components import Partition, PutOff
from hipest.model.place import Reference
from hipest.model.project import Project
from hipest.model.tree import Tree
from hipest.resolve.components.additions import Additions
from hipest.resolve.components.division import Division
from hipest.resolve.components.graph import Graph
from hipest.resolve.components.labels import Labels
from hipest.util.words import count


def find_components(
    tree: Tree,
    project: Project,
    references: Mapping[int, Sequence[Reference]],
    build: EvaluatedBuild,
    settings: Settings,
    submodules: Sequence[str],
    from_database: bool,
    build_words: Collection[str],
    put_off: Sequence[PutOff],
    importers: Collection[str],
) -> Partition:
    """`build_words` are the macros that any build file names, whether or not it could be evaluated.

    `importers` are the files that import a package.
    """
    graph = Graph(project, references)
    with_cuda = [graph.path(unit.number) for unit in graph.units if graph.weights[unit.number]] or importers
    in_notebooks = set(map(project.rules.ecosystem.kind_of, with_cuda)) == {"notebook"}

    def divide(ignored: str | None) -> Division:
        labels = Labels(
            build, build_words, project.rules, ignored, settings.optional, submodules, in_notebooks
        )
        return Division(tree.root.name, graph, labels, settings, from_database)

    division = divide(None)
    if kind := division.only_role():
        division = divide(kind)
    division.promote()
    is_native = division.files.has_trusted_build and not (division.core.file or "").endswith(".py")
    product = frozenset(
        graph.path(n) for n, part in division.spread.parts.items() if is_native and not part.optional
    )
    unknown = list(division.choices.unknown_entries())
    if unknown and tree.starts == [""] and not (tree.is_past or tree.prefix):  # a part may well lack it
        raise HipestError(" ".join(unknown))
    if settings.entry or settings.required or settings.optional:
        division.overrule()
    partition = _partition(division, put_off)
    names = [*division.labels.made, *build.options, *(library.name for library in project.rules.data.library)]
    hints = [Hint("components", None, None, text) for text in (*unknown, *division.choices.unused(names))]
    return partition._replace(product=product, hints=(*hints, *division.hints, *_offer(tree, graph)))


def _partition(division: Division, put_off: Sequence[PutOff]) -> Partition:
    graph, required = division.graph, division.required
    parts = {each: division.labels.make(each.name, "package", each.why, None, None) for each in put_off}
    packages = {place: part for each, part in parts.items() for place in each.places}

    @cache
    def final(part: Component) -> Component:
        if part.optional and part.name in required:
            return replace(part, optional=False, why=f"{part.why} {required[part.name]}")
        return part

    def of_line(path: str, line: int) -> Component:
        if path in graph.numbers and graph.project.rules.ecosystem.kind_of(path) is None:
            return units[graph.numbers[path]]
        part = division.chosen(path) or division.files.of_setup_file(path, line)
        return final(part or packages.get((path, line), division.core))

    units = [final(division.part_of(unit.number)) for unit in graph.units]
    branches = {
        number: {branch: final(part) for branch in arms if (part := division.spread.arm(number, branch))}
        for number, arms in division.arms.items()
        if not units[number].optional
    }
    libraries: dict[str, Component] = {}
    additions = Additions(division, units, libraries, of_line)
    partition = Partition(
        division.core, units, branches, libraries, of_line, cache(additions.of_code), additions.of_line
    )
    libraries |= {name: final(part) for name, part in _libraries(division, partition)}
    return partition


def _libraries(division: Division, partition: Partition) -> Iterator[tuple[str, Component]]:
    """The libraries whose uses in required code can wait, each with its component."""
    labels, rules = division.labels, division.graph.project.rules
    guarded: dict[str, list[Component]] = defaultdict(list)
    for unit in (unit for unit in division.graph.units if not partition.units[unit.number].optional):
        for include in unit.facts.includes:
            library = rules.libraries.of_header(include.path)
            if library and library.missing:
                guarded[library.name].append(partition.of(unit.number, include.place.branch))
    for library in rules.data.library:
        if library.name in labels.unwanted:
            yield library.name, labels.chosen(library.name, None, None)
        elif library.peripheral or library.name in labels.words.monitoring:
            why = "The library only monitors or profiles, so the code runs without it."
            yield library.name, labels.make(library.name, "monitoring", why, None, None)
        elif (parts := guarded.get(library.name)) and all(part.optional for part in parts):
            # Without its header, what is left of it is a macro that nothing uses, or a stand-in.
            yield library.name, parts[0]


def _offer(tree: Tree, graph: Graph) -> Iterator[Hint]:
    """Suggests `--entry` where only a program's main file was scanned."""
    starts = (start for start in tree.starts if start in graph.numbers)
    mains = [start for start in starts if graph.has_main(graph.numbers[start])]
    if len(mains) == 1 and (unsized := sum(not unit.sized for unit in graph.units)):
        path = tree.prefix + mains[0]
        message = (
            f"It includes {count(unsized, 'header')} that this scan does not size. "
            f"For the cost of the program, scan the project's folder with --entry {path}."
        )
        yield Hint("components", mains[0], None, message)
