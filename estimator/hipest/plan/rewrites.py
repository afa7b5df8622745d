"""The size of a redesign: the functions that hold such code, and the device code that calls them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hipest.cpp.program import CppFile, Program
from hipest.model import Rewrite, Site
from hipest.model.components import Partition
from hipest.util.groups import group_by


def rewrites(program: Program, partition: Partition, sites: Sequence[Site]) -> tuple[Rewrite, ...]:
    rules, project = program.rules, program.project
    libraries = {library.name for library in rules.data.library if library.redesign}
    manual = (site for site in sites if site.verdict == "manual")
    anew = [site for site in manual if site.library in libraries or rules.rules[site.rule].redesign]
    found: list[Rewrite] = []
    holding: dict[int, set[int]] = {}
    for path, own in group_by(lambda site: site.file, anew).items():
        unit, named = project.units[project.numbers[path]], group_by(lambda site: site.function, own)
        known = {function.name for function in unit.facts.functions} if unit.facts.code else set()
        if known:
            file = program.file(unit.number)
            holding[unit.number] = {
                number
                for number, function in enumerate(unit.facts.functions)
                if any(site.line in _lines(file, number) for site in named.get(function.name, ()))
            }
        outside = (site for site in own if site.function not in known)
        for component, rest in group_by(lambda site: site.component or "", outside).items():
            lines = {line for site in rest for line in range(site.line, site.end_line + 1)}
            found.append(Rewrite(path, rest[0].line, None, len(lines), False, component))
    for file, number in _with_callers(program, holding):
        unit, head, extent = file.unit, file.heads[number], _lines(file, number)
        part = partition.of(unit.number, file.branch(head))
        function = unit.facts.functions[number]
        found.append(
            Rewrite(unit.path, extent.start, function.name, len(extent), function.is_kernel, part.name)
        )
    return tuple(sorted(found))


def _lines(file: CppFile, function: int) -> range:
    last = min(file.closes[function], len(file.start) - 1)
    return range(file.lines.line(file.start[file.heads[function]]), file.lines.line(file.start[last]) + 1)


def _with_callers(program: Program, holding: dict[int, set[int]]) -> Iterator[tuple[CppFile, int]]:
    """A call is known by the function's name, in a file that can see it. Host code only launches."""
    seen = defaultdict(set, holding)
    fresh = {(unit, number) for unit, numbers in holding.items() for number in numbers}
    while fresh:
        homes: dict[str, set[int]] = defaultdict(set)
        for unit, number in fresh:
            yield program.file(unit), number
            function = program.project.units[unit].facts.functions[number]
            if function.space != "host":
                homes[function.name.rpartition("::")[2]].add(unit)
        fresh = set()
        for file in map(program.file, program.words.with_any(homes)):
            unit, functions = file.unit.number, file.unit.facts.functions
            visible = {
                name for name in file.among(homes.keys()) if any(n in file.visible for n in homes[name])
            }
            for at in file.positions(visible, 0, len(file.text)) if visible else ():
                number = file.body_number(at)
                if (
                    number >= 0
                    and number not in seen[unit]
                    and functions[number].space != "host"
                    and file.is_live(at)
                ):
                    seen[unit].add(number)
                    fresh.add((unit, number))
