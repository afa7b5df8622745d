"""The macros and namespace aliases by which a project maps NVIDIA's names for its AMD build."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Literal

from pyroaring import BitMap

from hipest.model.facts import Definition, Tokens
from hipest.model.place import Place
from hipest.model.project import Project, State, Unit
from hipest.model.units import NameIndex

Mapping = Literal["renamed", "replaced", "broken"]
"""A plain rename cures only what a converter would. A replacement is the project's own code.

A broken macro leads back to NVIDIA's name, or to a misspelling of HIP's.
"""

_TYPO = 0.93  # the likeness of two names of ordinary length that differ in a letter


class Shims:
    def __init__(self, project: Project) -> None:
        self._project, self._rules = project, project.rules
        self._macros = NameIndex[Definition]()
        self._namespaces = NameIndex[str]()
        self._own: set[str] = set()
        """The names with HIP's prefixes that the project defines itself."""
        rules, is_hips = self._rules, self._rules.patterns["hip_name"].match
        namespaces = rules.libraries.namespaces
        api = rules.names.keys() | rules.hip_names
        for unit in project.units:
            facts = unit.facts
            for macro in (d for d in facts.definitions if d.name in api or d.name in namespaces):
                if macro.value is not None and holds_on_amd(unit, macro.place.branch):
                    self._macros.add(macro.name, unit.number, macro)
                    if macro.name in namespaces and macro.value and is_hips(macro.value[0]):
                        self._namespaces.add(macro.name, unit.number, macro.value[0])
            for alias in (a for a in facts.aliases if is_hips(a.target) and holds_on_amd(unit, a.branch)):
                # `namespace cub { using namespace hipcub; }` does what `namespace cub = hipcub;` does.
                names = [alias.name] if alias.name else filter(alias.target.endswith, facts.namespaces)
                for name in names:
                    self._namespaces.add(name, unit.number, alias.target)
            if unit.sees_hip:
                self._own.update(function.name for function in facts.functions if is_hips(function.name))
                self._own.update(macro.name for macro in facts.definitions if is_hips(macro.name))

    def mapping(self, unit: Unit, name: str) -> Mapping | None:
        """What the AMD build is sure to make of the name, or of its HIP name, where the file uses it."""
        visible, root = self._project.certain.always[unit.number], name.partition("::")[0]
        if self._namespaces.among(root, visible):
            return "renamed"
        row = self._rules.names.get(name)
        if row is None:
            return None
        if row.hip != name and self._macros.among(row.hip, visible):
            return "replaced"
        # A macro around a function that HIP has may add what a rename would lack, such as a cast.
        bodies = [
            (macro.callee,) if macro.callee and not row.hip else macro.value or ()
            for macro in self._macros.among(name, visible)
        ]
        if not bodies:
            return None
        if all(self._is_rename(name, row.hip or row.twin, body) for body in bodies):
            return "renamed"
        return "broken" if all(self._is_broken(name, row.hip, body) for body in bodies) else "replaced"

    def _is_alike(self, name: str, other: str) -> bool:
        """They differ only in the vendor's prefix."""
        prefix = self._rules.patterns["vendor_prefix"]
        return prefix.sub(r"\1", name) == prefix.sub(r"\1", other)

    def _is_broken(self, name: str, hip: str | None, body: Tokens) -> bool:
        if not hip or len(body) != 1 or body[0] in self._own or body[0] in self._rules.hip_names:
            return False
        is_alike = self._is_alike(body[0], name)  # HIP has some names both ways
        return body[0] == name or (not is_alike and bool(get_close_matches(body[0], [hip], cutoff=_TYPO)))

    def _is_rename(self, name: str, hip: str, body: Tokens) -> bool:
        """HIP's name for it, or the one that it would have. Whether HIP has that is for the rules to say."""
        if len(body) != 1 or body[0] in self._own:
            return False
        guessed = not hip and body[0] not in self._rules.hip_names
        return body[0] == hip or (guessed and self._is_alike(body[0], name))


def holds_on_amd(unit: Unit, branch: int) -> bool:
    """Live for certain, or undecided only by tests that stand around the choice of AMD or come after it."""
    if unit.state(branch) != State.MAYBE:
        return unit.state(branch) == State.ON
    deciding = (n for n in unit.outwards(branch) if n in unit.amd_arms or unit.state(n) != State.MAYBE)
    number = next(deciding, 0)
    return number in unit.amd_arms or unit.facts.branches[number].uses_hip


class ShimOrder:
    """Where in a file a shim's macro is not in force: above its header, or below an `#undef`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._defines, self._undefines = defaultdict[str, BitMap](BitMap), defaultdict[str, BitMap](BitMap)
        """The units, by what each does last with the name."""
        for unit in project.units:
            for name, value in {macro.name: macro.value for macro in self._directives(unit)}.items():
                (self._undefines if value is None else self._defines)[name].add(unit.number)

    def _directives(self, unit: Unit) -> list[Definition]:
        """Each `#define` of NVIDIA's names that may count, and each `#undef` that is sure to."""
        return [
            macro
            for macro in unit.facts.definitions
            if macro.name in self._project.rules.names
            and unit.state(macro.place.branch) <= (State.ON if macro.value is None else State.MAYBE)
        ]

    def uncovered(self, unit: Unit, name: str, places: Sequence[Place]) -> set[Place]:
        """The uses that are certain to miss the macro. One in another macro's body is expanded later."""
        project, written, functions = self._project, self._project.written, unit.facts.functions
        # An includer, or the build, may bring the macro in first.
        given = bool(unit.forced) or written.sometimes[unit.number] != written.closure[unit.number]
        if not self._undefines[name] and (given or not self._defines[name]):
            return set()
        events = [(m.place.offset, m.value is not None) for m in self._directives(unit) if m.name == name]
        for include, target in unit.includes():
            if target is None:  # a header of the project's that was not found may hold anything
                if not (include.angled or project.rules.libraries.of_header(include.path)):
                    events.append((include.place.offset, True))
            elif self._defines[name].intersect(project.possible.closure[target]):
                events.append((include.place.offset, True))
            elif unit.state(include.place.branch) == State.ON and target in self._undefines[name]:
                events.append((include.place.offset, False))
        if not events:
            return set()
        macros = {macro.name for macro in unit.facts.definitions}
        return {
            place
            for place in places
            if place.function >= 0
            and functions[place.function].name not in macros
            and not max((event for event in events if event[0] <= place.offset), default=(0, given))[1]
        }
