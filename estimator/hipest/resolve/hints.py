"""Points out HIP code that the scan could not take for part of the AMD build, so that the user can say."""

from collections.abc import Iterator

from hipest.model import Hint
from hipest.model.project import Project, State, Unit
from hipest.resolve.macros import UNDEFINED, UNKNOWN
from hipest.resolve.switches import hip_branches


def macro_hints(project: Project) -> list[Hint]:
    return [*_unknown_switches(project), *_retired_macros(project), *_unused_shadows(project)]


def _retired_macros(project: Project) -> list[Hint]:
    """Tests that name only such a macro send the AMD build down NVIDIA's branch."""
    hints: dict[str, Hint] = {}
    retired = frozenset(project.rules.macros.retired)
    for unit in project.files():
        for arm in (arm for arm in unit.facts.branches if arm.place.offset not in unit.amd_tests):
            for name in retired.intersection(arm.condition):
                message = (
                    f"ROCm no longer defines {name}, so the code for AMD under it counts as not compiled. "
                    f"Test __HIP_PLATFORM_AMD__, or pass -D {name} if the build does."
                )
                if unit.macros.get(name) is UNDEFINED and unit.state(arm.parent) < State.BYPASSED:
                    hints.setdefault(name, Hint("macro", unit.path, arm.place.line, message))
    return [hints[name] for name in sorted(hints)]


def _unused_shadows(project: Project) -> list[Hint]:
    included = {target for unit in project.units for target in unit.targets}
    shadows = [unit for unit in project.units if unit.shadows]
    if not shadows or any(unit.number in included for unit in shadows):
        return []
    message = (
        "This header stands in for NVIDIA's, but no build file names its folder. "
        "If the AMD build searches that folder, pass it with -I."
    )
    return [Hint("macro", min((unit.path for unit in shadows), key=len), 1, message)]


def _unknown_switches(project: Project) -> list[Hint]:
    hints: dict[str, Hint] = {}
    macros = project.rules.macros
    expected = {*macros.device_pass, *macros.architecture, *macros.versions, "defined"}
    for unit in (unit for unit in project.units if unit.sized):
        branches = unit.facts.branches
        for number in _undecided_hip_branches(project, unit):
            arm = branches[number]
            test = arm if arm.condition else branches[arm.previous]
            words = [w for w in test.condition if w.isidentifier() and w not in expected and "__" not in w]
            unknown = [word for word in words if unit.macros.get(word, UNKNOWN) is UNKNOWN]
            if unknown and unknown[0] not in hints and not {"<", ">", ">=", "<="} & set(test.condition):
                flag = "-D" if (test is arm) != ("!" in test.condition) else "-U"
                name = unknown[0]
                message = f"{name} guards HIP code. If the AMD build takes that branch, pass {flag} {name}."
                hints[unknown[0]] = Hint("macro", unit.path, test.place.line, message)
    return [hints[name] for name in sorted(hints)]


def _undecided_hip_branches(project: Project, unit: Unit) -> Iterator[int]:
    """Undecided arms that hold or include HIP code, where the code around them does not."""
    branches = unit.facts.branches
    hip = hip_branches(unit, project.units)
    for number in sorted(hip - {0}):
        outer = branches[number].parent
        while outer and outer not in hip:
            outer = branches[outer].parent
        siblings = [n for n, arm in enumerate(branches) if n and arm.previous == number] + [
            branches[number].previous
        ]
        if (
            unit.state(number) == State.MAYBE
            and outer not in hip
            and not hip.intersection(filter(None, siblings))
        ):
            yield number
