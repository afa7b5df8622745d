"""The arguments that a macro throws away in the AMD build, as `PICK(amd, nvidia)` does."""

from collections.abc import Iterator

from msgspec.structs import replace

from hipest.cpp.macros import arguments_of, macros_named
from hipest.cpp.program import CppFile, Program
from hipest.cpp.syntax.nodes import Call, Identifier, MacroDecl
from hipest.model.facts import NOT_KEPT
from hipest.model.place import Reference
from hipest.model.project import Unit
from hipest.resolve.names.shims import holds_on_amd


class DroppedArguments:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._macros = frozenset(
            macro.name
            for unit in program.project.units
            for macro in unit.facts.definitions
            if macro.place.branch in unit.amd_arms or (unit.sees_hip and macro.name in program.rules.names)
            if holds_on_amd(unit, macro.place.branch)
            if (macro.value or ())[:1] == NOT_KEPT and _unused(program.file(unit.number).macro(macro))
        )

    def marked(self, unit: Unit, references: list[Reference]) -> list[Reference]:
        if not references or unit.number not in self._program.holders(self._macros):
            return references
        file, dropped = self._program.file(unit.number), set[int]()
        with file.budgeted() as budget, budget.attempt():  # beyond the limit, an argument counts as compiled
            dropped.update(file.start[at] for argument in self._arguments(file) for at in argument)
        return [replace(each, dropped=True) if each.place.offset in dropped else each for each in references]

    def _arguments(self, file: CppFile) -> Iterator[range]:
        """A launch is not ported by dropping it, unless another argument takes its place."""
        for at in file.find_any(self._macros):
            if file.text[at + 1] != "(" or at in file.heads:
                continue
            # Such a macro may stand for a type or a declaration, so the tree need not have it as a call.
            name = Identifier(file.text[at], at)
            use = Call(name, [])
            name.run, name.first, name.stop = file, at, at + 1
            use.run, use.first, use.stop = file, at, file.skip(at + 1)
            if (macros := macros_named(name)) and (unused := set.intersection(*map(_unused, macros))):
                arguments = arguments_of(use, name, macros[0])
                for span in map(arguments.__getitem__, unused & arguments.keys()):
                    if len(unused) < len(arguments) or not any(map(file.opens_launch, span)):
                        yield span


def _unused(macro: MacroDecl) -> set[str]:
    names = {"__VA_ARGS__" if each.name == "..." else each.name for each in macro.parameters or ()}
    return names.difference(macro.replacement)
