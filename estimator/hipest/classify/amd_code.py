"""What a project has written for AMD already, as far as `hipest fix` must keep out of its way."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from pyroaring import BitMap

from hipest.model.facts import Branch
from hipest.model.project import Project, State, Unit
from hipest.util.expression import Value, evaluate


def _is_hip(unit: Unit) -> bool:
    """Written for HIP alone: it includes a header of HIP's under no condition."""
    return unit.extension == ".hip" or any(
        include.path.startswith("hip/") and not include.place.branch for include in unit.facts.includes
    )


class AmdCode:
    def __init__(self, project: Project) -> None:
        self._project, self._settings = project, project.rules.fixes.fix
        self._is_amd = cache(re.compile(self._settings.amd_macro).search)
        self._in_hip = BitMap(unit.number for unit in project.units if _is_hip(unit))
        self._tests: dict[int, set[int]] = {}

    def tests_for_amd(self, unit: Unit, line: int) -> bool:
        """Whether the line is an arm of an `#if` of which any arm tests a macro of AMD's."""
        if unit.number not in self._tests:
            branches, first = unit.facts.branches, [0]
            for number, branch in enumerate(branches[1:], 1):
                first.append(first[branch.previous] or number)
            chains = {first[n] for n, arm in enumerate(branches) if any(map(self._is_amd, arm.condition))}
            self._tests[unit.number] = {b.place.line for n, b in enumerate(branches) if first[n] in chains}
        return line in self._tests[unit.number]

    def wavefront_code(self, by_pytorch: bool) -> tuple[str, int] | None:
        """The first place that counts on the real width of a wavefront."""
        project = self._project
        for unit in (unit for unit in project.units if unit.sized):
            lines = [*self._lane_logic(unit), *(self._pytorch_lanes(unit) if by_pytorch else ())]
            if lines:
                return unit.path, min(lines)
        return None

    def _lane_logic(self, unit: Unit) -> Iterator[int]:
        facts, settings = unit.facts, self._settings
        yield from (
            include.place.line
            for include in facts.includes
            if include.path.startswith(settings.lane_headers)
            and unit.state(include.place.branch) != State.OFF
        )
        is_hip = self._in_hip.intersect(self._project.written.closure[unit.number])
        if (
            self._project.numbers[unit.path] != unit.number
            and unit.extension in self._project.rules.c_extensions
        ):
            # A kernel in a string is compiled without the layer, and would disagree with its host.
            yield from (place.line for place in facts.names.get("warpSize", ()))
        amd_only = self._amd_only(facts.branches, is_hip)
        if not any(amd_only):
            return
        places = [place for name in settings.lane_names & facts.names.keys() for place in facts.names[name]]
        places += [
            definition.place
            for definition in facts.definitions
            if re.search(settings.lane_constant, f"{definition.name} = {''.join(definition.value or ())}")
        ]
        for place in places:
            live = amd_only[place.branch] and unit.state(place.branch) != State.OFF
            if live and not re.search(settings.keeps_to_32, facts.snippets.get(place.line, "")):
                yield place.line

    def _pytorch_lanes(self, unit: Unit) -> Iterator[int]:
        facts, settings = unit.facts, self._settings
        for name in settings.pytorch_lane_names & facts.names.keys():
            yield facts.names[name][0].line
        yield from (i.place.line for i in facts.includes if i.path.startswith(settings.pytorch_lane_headers))

    def _amd_only(self, branches: Sequence[Branch], whole_file: bool) -> list[bool]:
        """For each branch, whether the CUDA build is sure to skip it because of a test for AMD."""

        def on_nvidia(name: str) -> Value:
            return 0 if self._is_amd(name) else None

        skipped, decided = [whole_file], [False]
        for branch in branches[1:]:
            tested = any(map(self._is_amd, branch.condition))
            value = evaluate(branch.condition, on_nvidia, on_nvidia) if tested else None
            skipped.append(skipped[branch.parent] or decided[branch.previous] or value == 0)
            decided.append(decided[branch.previous] or bool(value))
        return skipped
