"""CUB's loads and stores that transpose within a warp, in blocks that are no whole number of wavefronts."""

from collections.abc import Iterator

from hipest.checks.cpp.check import Hazard, check
from hipest.checks.cpp.threads import WARP, WAVEFRONT
from hipest.cpp.file import CppFile
from hipest.cpp.macros import MOST_FILES
from hipest.cpp.semantics.flow import conditions_of
from hipest.cpp.semantics.functions import passed_values
from hipest.cpp.semantics.values import value_of
from hipest.cpp.semantics.variables import only_value, variable_of
from hipest.cpp.syntax.nodes import ClassDecl, DeclGroup, Identifier, Node, VarDecl

_DEEPEST = 6
_THREADS, _METHOD = 1, 3
"""Among the template arguments of `BlockLoad` and `BlockStore`. The other axes follow the method."""


@check("cub-warp-transpose")
def warp_transposes(file: CppFile) -> Iterator[Hazard]:
    """The site is where the number is written, which may be in a caller of the template."""
    for method in file.nodes(file.rules.words["warp_transposes"]):
        users = (each for each in method.ancestors() if isinstance(each, Identifier) and each.arguments)
        arguments = next((each.arguments for each in users), None) or []
        if len(arguments) == _METHOD + 1 and arguments[_METHOD].holds(method):
            for threads in _numbers(arguments[_THREADS]):
                count = value_of(threads) or 0
                if count % WAVEFRONT == WARP and not _is_for_one_wave_size(threads):
                    yield Hazard("cub-warp-transpose", threads, f"block of {count}")


def _numbers(node: Node, depth: int = _DEEPEST) -> Iterator[Node]:
    """The constants that get to a template argument, through other templates and their members."""
    variable = variable_of(node)
    if variable is None or value_of(node) is not None:
        yield node
    elif depth:
        given = _arguments_for(variable) if variable.is_template_parameter else [only_value(variable)]
        for each in filter(None, given):
            yield from _numbers(each, depth - 1)


def _arguments_for(parameter: VarDecl) -> list[Node]:
    group, program = parameter.parent, parameter.file.program
    owner = group.written.defined if isinstance(group, DeclGroup) and group.written else None
    if not isinstance(owner, ClassDecl):
        return passed_values(parameter)
    number, visible = (owner.template or []).index(parameter), program.project.possible.sometimes
    seeing = [n for n in program.words[owner.name] if owner.file.unit.number in visible[n]]
    files = map(program.file, seeing[:MOST_FILES])
    names = (file.node_at(at) for file in files for at in file.find(owner.name, "<"))
    lists = (name.arguments or [] for name in names if isinstance(name, Identifier))
    return [each[number] for each in lists if number < len(each)]


def _is_for_one_wave_size(node: Node) -> bool:
    names = node.file.program.matching("warp_constant")
    return any(not names.isdisjoint(test.words) for test in conditions_of(node))
