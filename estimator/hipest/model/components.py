"""The parts of a project that can be ported one after another, and which code belongs to each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from hipest.model.findings import Hint
from hipest.model.price import Charges, Grade

ComponentKind = Literal[
    "core",
    "option",
    "backend",
    "tests",
    "examples",
    "benchmarks",
    "program",
    "vendored",
    "unbuilt",
    "monitoring",
    "scripts",
    "user",
    "package",
    "dependency",
]
NOT_BUILT = ("backend", "unbuilt", "vendored")
"""The kinds that the build of the product may well leave out."""
CORE = "core"
"""The name of the required component that holds whatever no other one does."""


class Component(Struct, frozen=True, kw_only=True):
    """A part of the project. The required ones together are the first working port."""

    name: str
    optional: bool
    kind: ComponentKind = "core"
    why: str = ""
    """One or two sentences on why it is optional or required."""
    file: str | None = None
    line: int | None = None
    """With `file`: the line that proves it."""
    auto_sites: int = 0
    manual_sites: int = 0
    work_items: int = 0
    libraries: tuple[str, ...] = ()
    """Those with no HIP equivalent."""
    setup_items: int = 0
    """This, `work_items` and `libraries` leave out what the first port has paid for already."""
    charges: Charges = Charges()
    minutes: float = 0
    """What it adds. Those of the required components sum to `summary.first_port_minutes`. An optional one
    adds this to the first port alone: work that two share is charged to both, and work that needs both to
    neither."""
    grade: Grade | None = None
    grade_reason: str | None = None


class SetupItem(Struct, frozen=True, kw_only=True):
    """Edits to build files, requirements and containers that one decision covers."""

    rule: str
    title: str
    fix: str
    file: str
    line: int
    """With `file`: the first edit."""
    edits: int
    advisory_indexes: tuple[int, ...]
    """Positions in the result's `advisories`."""
    component: str | None = None
    """The first component that needs it."""
    minutes: float
    """The first edit at the manual rate, and the others at the automatic one."""


class PutOff(NamedTuple):
    """A Python package that the first port can do without."""

    name: str
    why: str
    places: frozenset[tuple[str, int]]
    """The files and lines that import or list it."""


class Partition(NamedTuple):
    core: Component
    units: Sequence[Component]
    branches: Mapping[int, Mapping[int, Component]]
    """By unit and branch: the arms of `#if` that belong elsewhere than their file."""
    libraries: Mapping[str, Component]
    """Libraries whose uses in required code are a component of their own."""
    of_line: Callable[[str, int], Component]
    """For any file of the scan: a build file, a script or a list of requirements."""
    added_by: Callable[[int, int, str | None], frozenset[str]]
    """For a unit, a branch and a library: the optional components that would each bring that code in."""
    line_added_by: Callable[[str, int, str | None], frozenset[str]]
    product: frozenset[str] = frozenset()
    """The files that a build other than Python's requires, whatever the settings say."""
    hints: tuple[Hint, ...] = ()

    def of(self, unit: int, branch: int, library: str | None = None) -> Component:
        return self.using(self.branches.get(unit, {}).get(branch, self.units[unit]), library)

    def using(self, part: Component, library: str | None) -> Component:
        return part if part.optional or library is None else self.libraries.get(library, part)


def in_order(parts: Iterable[Component]) -> tuple[Component, ...]:
    """One of each name: the core, the other required ones, then the optional ones."""
    by_name: dict[str, Component] = {}
    for part in parts:
        by_name.setdefault(part.name, part)
    return tuple(sorted(by_name.values(), key=lambda part: (part.optional, part.kind != "core", part.name)))
