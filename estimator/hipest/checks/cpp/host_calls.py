"""What host code gets from nvcc unasked: some device maths, and a few headers of the C library."""

from collections.abc import Iterator

from pyroaring import BitMap

from hipest.checks.cpp.check import Hazard, check, once
from hipest.checks.cpp.host_code import NOT_DEVICE, is_compiled_for_host, is_toolkit_call, sees_std
from hipest.checks.cpp.sources import is_gpu_source, is_gpu_unit
from hipest.cpp.file import CppFile
from hipest.cpp.macros import position
from hipest.cpp.program import Program
from hipest.cpp.semantics.lookup import declarations
from hipest.cpp.syntax.nodes import Identifier
from hipest.model.project import State, Unit
from hipest.model.units import Units, union

_HEADERS = ("float", "string", "math")


@check("host-maths")
def host_maths(file: CppFile) -> Iterator[Hazard]:
    names = file.rules.words["device_maths"]
    for call in file.calls(names, expanded=True, spaces=NOT_DEVICE) if is_gpu_source(file) else ():
        if is_toolkit_call(call) and is_compiled_for_host(call):
            yield Hazard("host-maths", call, call.name)


@check(*(f"implicit-{header}-header" for header in _HEADERS))
def implicit_headers(file: CppFile) -> Iterator[Hazard]:
    """One include cures a file, so only the first use of each name is a site."""
    for header in _HEADERS if is_gpu_source(file) else ():
        names = file.rules.words[f"names_of_{header}_h"]
        if file.has(names) and file.unit.number in _compiled_without(file.program)[header]:
            first_uses: dict[str, Identifier] = {}
            for name in file.nodes(names, spaces=None if header == "float" else NOT_DEVICE):
                if (
                    isinstance(name, Identifier)
                    and name.name not in first_uses
                    and _needs_header(name, header)
                ):
                    first_uses[name.name] = name
            yield from (Hazard(f"implicit-{header}-header", use, name) for name, use in first_uses.items())


def _needs_header(name: Identifier, header: str) -> bool:
    if name.scope or declarations(name) or not name.file.is_live(position(name)):
        return False
    if header == "float":
        return name.name not in name.file.program.defined
    is_from_std = header == "math" and sees_std(name)
    return name.called is not None and not is_from_std and is_compiled_for_host(name)


@once
def _compiled_without(program: Program) -> dict[str, Units]:
    """For each header, the files of the sources that surely do not include it."""
    units, visible = program.project.units, program.project.possible
    sources = [unit.number for unit in units if is_gpu_unit(unit, program)]
    outside = [_outside_includes(unit) - program.rules.words["plain_headers"] for unit in units]
    found: dict[str, Units] = {}
    for header in _HEADERS:
        without = program.rules.words[f"headers_without_{header}_h"]
        includers = BitMap(number for number, paths in enumerate(outside) if paths - without)
        found[header] = union(
            visible.closure[n] for n in sources if not visible.sometimes[n].intersect(includers)
        )
    return found


def _outside_includes(unit: Unit) -> set[str]:
    absent = (include for include, target in unit.includes() if target is None)
    return {include.path for include in absent if unit.state(include.place.branch) < State.BYPASSED}
