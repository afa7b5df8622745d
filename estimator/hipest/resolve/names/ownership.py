"""What a written name stands for, and whether that is the project's own, as far as its file can see."""

from collections import Counter, defaultdict
from functools import cache
from typing import Literal

from pyroaring import BitMap

from hipest.model.facts import Declaration
from hipest.model.project import Project, State, Unit
from hipest.model.units import NO_UNITS, NameIndex
from hipest.resolve.copies import implements
from hipest.resolve.names.shims import holds_on_amd
from hipest.rules.schema import KnownLibrary

Owner = Literal["project", "shim", "nvidia"]


class Aliases:
    """What a written name stands for, through namespace aliases and `using`."""

    def __init__(self, project: Project) -> None:
        self._project, self._libraries = project, project.rules.libraries
        self._members = {m: lib for lib in project.rules.data.library for m in lib.members}
        self._defined: dict[str, dict[str, BitMap]] = defaultdict(lambda: defaultdict(BitMap))
        """Alias, then target, then the files that say so. The empty alias is `using namespace`."""
        self._skipped: dict[str, dict[str, BitMap]] = defaultdict(lambda: defaultdict(BitMap))
        for unit in project.units:
            for alias in unit.facts.aliases:
                is_skipped = unit.state(alias.branch) == State.OFF and not unit.unreached
                (self._skipped if is_skipped else self._defined)[alias.name][alias.target].add(unit.number)
        inner = [name.partition("::") for name in self._libraries.namespaces if "::" in name]
        self._outer = {outer for outer, _, _ in inner} - self._libraries.namespaces.keys()
        """Namespaces such as `cv`, which are not NVIDIA's but hold one that is."""
        self._meanings: dict[int, dict[str, str]] = defaultdict(dict)
        self._opened = cache(self._open_namespaces)

    def _targets(self, unit: Unit, name: str) -> list[str]:
        """The nearest definitions first: the file's own, then those that it includes, then its includers'."""
        table = self._defined.get(name) or self._skipped.get(name) or {}
        written = self._project.written
        scopes = (BitMap([unit.number]), written.closure[unit.number], written.sometimes[unit.number])
        found = (target for scope in scopes for target, files in table.items() if files.intersect(scope))
        return list(dict.fromkeys(found))

    def _follow(self, unit: Unit, name: str) -> str:
        root, colons, rest = name.partition("::")
        is_alias = root in self._defined or root in self._skipped
        return self._meaning(unit, root) + colons + rest if is_alias else name

    def _meaning(self, unit: Unit, alias: str) -> str:
        """What an alias stands for in the end. Each is followed once, so that a circle of them ends too."""
        meanings, chain, root = self._meanings[unit.number], dict[str, str](), alias
        while root not in meanings and root not in chain:
            target = next(iter(self._targets(unit, root)), root) if root else root
            if target.partition("::")[0] == root:
                break
            chain[root], root = target, target.partition("::")[0]
        for each, target in reversed(chain.items()):
            root, colons, rest = target.partition("::")
            meanings[each] = meanings.get(root, root) + colons + rest
        return meanings.get(alias, alias)

    def _open_namespaces(self, unit: Unit) -> list[str]:
        """The namespaces named by `using namespace`, and those that the file itself stands in."""
        libraries, opened = (
            self._libraries,
            [self._follow(unit, target) for target in self._targets(unit, "")],
        )
        nested = [f"{a}::{b}" for a in opened for b in opened if f"{a}::{b}" in libraries.namespaces]
        relevant = [name for name in nested + opened if libraries.of_name(name) or name in self._outer]
        return relevant + [name for name in unit.facts.namespaces if name in self._outer]

    def expand(self, unit: Unit, written: str) -> str:
        """The name with the NVIDIA namespace that it lies in; unchanged if it lies in none."""
        name = self._follow(unit, written)
        root, namespaces = name.partition("::")[0], self._libraries.namespaces
        for namespace in self._opened(unit):
            inner = f"{namespace}::{root}"
            if inner in namespaces or self._project.rules.has_rule_for(inner):
                return f"{namespace}::{name}"
            if root in self._members and self._members[root] is self._libraries.of_name(inner):
                return f"{namespace}::{name}"
        return name if root in namespaces or self._libraries.of_name(name) else written


class Ownership:
    def __init__(self, project: Project) -> None:
        self._project, self._rules = project, project.rules
        self._declared = NameIndex[tuple[Unit, Declaration]]()
        self._namespaces: dict[str, BitMap] = defaultdict(BitMap)
        self._includers: dict[str, BitMap] = defaultdict(BitMap)
        self._live_includers: dict[str, BitMap] = defaultdict(BitMap)
        self._functions = cache(self._functions_in)
        self._gaps = BitMap()
        inside = Counter[str]()
        for unit in project.units:
            for declaration in unit.facts.declarations:
                self._declared.add(declaration.name, unit.number, (unit, declaration))
            if not unit.shadows:
                for part in (part for name in unit.facts.namespaces for part in name.split("::")):
                    self._namespaces[part].add(unit.number)
            for include, target in unit.includes():
                if library := self._rules.libraries.of_header(include.path):
                    is_nvidias = target is None or project.units[target].shadows
                    inside[library.name] += -1 if is_nvidias else 1
                    if is_nvidias:
                        self._includers[library.name].add(unit.number)
                    if target is None and unit.state(include.place.branch) != State.OFF:
                        self._live_includers[library.name].add(unit.number)
                elif target is None and not self._rules.patterns["system_header"].fullmatch(include.path):
                    self._gaps.add(unit.number)
        held = (self._rules.libraries.by_name[name] for name, balance in inside.items() if balance > 0)
        self.own_libraries = {library.name for library in held if self._has_code_of(library)}
        """Libraries that the project does not use but is: it has their headers, and their code."""

    def _has_code_of(self, library: KnownLibrary) -> bool:
        files = ((unit.path, unit.facts) for unit in self._project.units)
        return not self._namespaces.keys().isdisjoint(library.namespaces) or implements(
            files, library, self._rules
        )

    def has_header(self, unit: Unit, library: KnownLibrary) -> bool:
        return self._includers[library.name].intersect(self._project.written.sometimes[unit.number])

    def must_come_from(self, unit: Unit, library: KnownLibrary) -> bool:
        """Whether the library is the only place left that could declare a name of its prefix."""
        visible = self._project.written.sometimes[unit.number]
        return self.has_header(unit, library) and not self._gaps.intersect(visible)

    def of_qualified(self, unit: Unit, name: str) -> Owner:
        library = self._rules.libraries.of_name(name)
        parts = name.split("::")
        visible = self._project.written.sometimes[unit.number]
        if self._namespaces.get(parts[0], NO_UNITS).intersect(visible):
            if library and not self._live_includers[library.name].intersect(visible):
                return "project"
            if parts[1:] and not self._rules.has_rule_for(name) and parts[1] in self._functions(parts[0]):
                return "project"
        for depth in range(1, len(parts)):
            scope = "::" + "::".join(parts[:depth])
            for _, declaration in self._declared.among(parts[depth], visible):
                if f"::{declaration.scope}".endswith(scope):
                    return "project"
        return "nvidia"

    def _functions_in(self, namespace: str) -> set[str]:
        """The functions of the files that open a namespace of this name, at any depth."""
        units = (self._project.units[number] for number in self._namespaces[namespace])
        return {function.name for unit in units for function in unit.facts.functions}

    def hides(self, unit: Unit, name: str) -> bool:
        """Whether the file stands in a namespace in which the project has its own thing of that name."""
        if not unit.facts.namespaces or self._rules.is_renamed(name):
            return False
        return any(
            d.scope in unit.facts.namespaces and not d.member and other.state(d.branch) < State.BYPASSED
            for other, d in self._declared.among(name, self._project.written.sometimes[unit.number])
        )

    def of_plain(self, unit: Unit, name: str) -> tuple[Owner, frozenset[str]]:
        """The owner, and the classes in whose methods the name means a member of the project's."""
        project = self._project
        known = self._rules.is_known(name) and not name.startswith(".")
        visible = (project.possible.always if known else project.written.sometimes)[unit.number]
        found = self._declared.among(name, visible)
        if not known:
            return "project" if found else "nvidia", frozenset()
        owners = {self._owner(unit, other, d) for other, d in found if not d.member}
        owner: Owner = "shim" if "shim" in owners else "project" if "project" in owners else "nvidia"
        return owner, frozenset(d.scope for _, d in found if d.member)

    def _owner(self, user: Unit, unit: Unit, declaration: Declaration) -> Owner:
        state = unit.state(declaration.branch)
        if state >= State.BYPASSED:
            return "nvidia"
        around = (unit.facts.branches[number] for number in unit.outwards(declaration.branch))
        if declaration.maps_to_hip or any(arm.uses_hip for arm in around):
            certain = unit.number in self._project.certain.always[user.number]
            return "shim" if certain and holds_on_amd(unit, declaration.branch) else "nvidia"
        # HIPIFY renames NVIDIA's names even where the project declares them itself.
        return "nvidia" if self._rules.is_renamed(declaration.name) else "project"
