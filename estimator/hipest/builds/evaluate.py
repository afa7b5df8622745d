"""Works out what a project's build makes of its files, without running any of it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from hipest.builds.cmake.evaluator import CMake
from hipest.builds.files import Files
from hipest.builds.interpreter import Context, TooLargeError
from hipest.builds.make.goals import evaluate_make
from hipest.builds.meson.evaluator import Meson
from hipest.builds.record import EvaluatedBuild
from hipest.builds.scripts import Scripts
from hipest.builds.setup_py import Setup
from hipest.builds.switches import amd_switches, cuda_switches, toolkit_switches, without_cuda
from hipest.model.notes import UNKNOWN, Notes
from hipest.model.project import Project
from hipest.model.tree import Tree
from hipest.model.units import union
from hipest.rules.ruleset import RuleSet
from hipest.util.forks import in_fork

SHARED_STEPS = 4_000_000
"""For all tops together, besides what each gets for its own files. One may take half of what is left."""
_MOST_ROUNDS = 4
_FEW_COMMANDS = 500


class _Outcome(NamedTuple):
    """Of one top build file."""

    build: EvaluatedBuild
    asked: set[str]
    steps: int
    """How many it took of those that are shared."""
    is_cut_short: bool

    def depends_on(self, switches: Mapping[str, str]) -> bool:
        """Whether it might come out differently under these switches."""
        changed = switches.items() ^ self.build.switches.items()
        return not self.is_cut_short and any(name in self.asked for name, _ in changed)


class Builds:
    """The build of one tree, under one setting of its switches or another."""

    def __init__(
        self,
        tree: Tree,
        files: Sequence[str],
        notes: Mapping[str, Notes],
        read: Callable[[str], Notes | None],
        rules: RuleSet,
    ) -> None:
        """`read` gives the notes of a build file above the scanned folder."""
        self._rules, self._words = rules, rules.data.components.build
        self._scripts = Scripts(notes, tree, read)
        self._files = Files(files, rules, self._scripts.prefix)
        packages = set(rules.data.components.run_time_packages)
        self._loaders = [
            path
            for path, file in notes.items()
            if any(use.name.partition(".")[0] in packages for use in file.imports)
        ]
        self._last: dict[str, _Outcome] = {}
        is_large = sum(len(file.commands) for file in notes.values()) > _FEW_COMMANDS
        self._is_worth_a_fork = is_large and not tree.is_past  # a commit's tree must see which files are read

    @contextmanager
    def evaluating(self, *, may_fork: bool) -> Iterator[Callable[[], EvaluatedBuild]]:
        """Starts on the build for CUDA, and gives a function that waits for it."""
        scripts, wanted = self._scripts, may_fork and self._is_worth_a_fork
        # A fork sends back what it has learnt too, so that later evaluations come out as without it.
        with in_fork(lambda: (self.for_cuda(), self._last, scripts.outside), wanted=wanted) as wait:

            def for_cuda() -> EvaluatedBuild:
                build, self._last, scripts.outside = wait()
                return build

            yield for_cuda

    def sized(
        self, build: EvaluatedBuild, project: Project, unwanted: Collection[str] = ()
    ) -> tuple[EvaluatedBuild, bool]:
        """The project's AMD build if it has one, or else CUDA's `build`, with `unwanted` options off.

        With it, whether the AMD build compiles next to none of the kernels.
        """
        if off := {name: "OFF" for name in unwanted if name in build.options}:
            build = self.evaluate(build.switches | off)
        support = project.amd.support
        if not (support and support.has_build and (amd := amd_switches(build, self._rules))):
            return build, False
        instead, skips_kernels = without_cuda(build, self._words) | amd, False
        # Some builds need CUDA's switch for AMD too. What HIPIFY writes has names that the scan lacks.
        if support.converter != "hipify":
            alone, with_cuda = (self.evaluate(build.switches | switches) for switches in (instead, amd))
            few, many = (_device_functions(each, support.file, project) for each in (alone, with_cuda))
            if 10 * max(few, many) < _device_functions(build, None, project):
                skips_kernels = True
            elif few or many:
                return alone if 2 * few > many else with_cuda, False
        return self.evaluate(build.switches | dict.fromkeys(instead, UNKNOWN)), skips_kernels

    def for_cuda(self) -> EvaluatedBuild:
        """With CUDA on and its rival back ends off. One switch may bring others to light."""
        chosen: dict[str, str] = {}
        for _ in range(_MOST_ROUNDS):
            build = self.evaluate(chosen)
            found = dict(cuda_switches(build, self._words))
            if found.keys() <= chosen.keys():
                found = dict(toolkit_switches(build, "CUDA"))
            if found.keys() <= chosen.keys():
                break
            chosen = found | chosen
        return build

    def evaluate(self, switches: Mapping[str, str]) -> EvaluatedBuild:
        """A top that asks for none of the switches that differ from last time is not evaluated again."""
        build = EvaluatedBuild(switches=dict(switches), run_time_loaders=[*self._loaders])
        steps = SHARED_STEPS
        for top in (top for top in self._scripts.tops if top not in build.files):
            last = self._last.get(top)
            if last is None or last.depends_on(switches):
                last = self._last[top] = self._evaluate_top(top, build, steps // 2)
            steps = max(steps - last.steps, 0)
            build.add(last.build)
        return build

    def _evaluate_top(self, top: str, so_far: EvaluatedBuild, share: int) -> _Outcome:
        own = EvaluatedBuild(tops={top: None}, switches=so_far.switches)
        amd = self._rules.data.amd_build
        context = Context(self._scripts, self._files, self._words, amd, own, so_far.files, share)
        try:
            if top.endswith(".txt"):
                CMake(context, top).evaluate()
            elif top.endswith("meson.build"):
                Meson(context, top).evaluate()
            elif top.endswith(".py"):
                Setup(context, top).evaluate()
            else:
                evaluate_make(context, top)
        except RecursionError:
            own.tops[top] = f"{top} nests too deeply to evaluate"
        except TooLargeError:
            own.tops[top] = (
                f"{top} takes too many steps to evaluate"
                if 8 * share >= SHARED_STEPS
                else f"Other builds left no steps for the rest of {top}"
            )
            return _Outcome(own, context.asked, share, is_cut_short=True)
        return _Outcome(own, context.asked, max(share - context.steps_left, 0), is_cut_short=False)


def _device_functions(build: EvaluatedBuild, file: str | None, project: Project) -> int:
    """How many it compiles. Another build than the one that `file` is part of does not count."""
    tops = [build.files[file].text] if file in build.files else build.tops
    targets = (target for target in build.targets if target.top in tops and not target.off)
    paths = {word.text for target in targets for word in target.sources if not word.off}
    compiled = union(
        project.possible.closure[project.numbers[path]] for path in paths & project.numbers.keys()
    )
    units = (project.units[number] for number in compiled)
    return sum(f.space == "device" for unit in units if not unit.replaced_by for f in unit.facts.functions)
