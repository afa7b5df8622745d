"""Works out what a project's build makes of its files, without running any of it."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from hipest.builds.cmake.evaluator import CMake
from hipest.builds.files import Files, Scripts, is_own, nested
from hipest.builds.interpreter import Context, TooLargeError
from hipest.builds.kept import KeptEvaluations, Outcome, key_after
from hipest.builds.make.goals import evaluate_make
from hipest.builds.make.makefile import ADDED_BY_HAND, IN_GENERATED
from hipest.builds.meson.evaluator import Meson
from hipest.builds.record import EvaluatedBuild, Off, Word
from hipest.builds.setup_py import Setup
from hipest.errors import UnreadableError
from hipest.model.amd_build import BuildFile
from hipest.model.notes import UNKNOWN, Notes
from hipest.model.project import Project
from hipest.model.tree import Tree
from hipest.model.units import union
from hipest.rules.builds import BuildWords
from hipest.rules.ruleset import RuleSet
from hipest.util.files import decode

SHARED_STEPS = 4_000_000
"""For all tops together, besides what each gets for its own files. One may take half of what is left."""
_MOST_ROUNDS = 4


class Builds:
    """The build of one tree, under one setting of its switches or another."""

    def __init__(
        self,
        tree: Tree,
        files: Sequence[str],
        notes: Mapping[str, Notes],
        read: Callable[[str], Notes | None],
        rules: RuleSet,
        searched: Mapping[str, BuildFile] | None = None,
        kept: KeptEvaluations | None = None,
    ) -> None:
        """`read` gives the notes of a build file above the scanned folder.

        `searched` holds the files of the systems that are not parsed.
        """
        self._has_amd_script = any(
            file.toolchain and is_own(path, rules) for path, file in (searched or {}).items()
        )
        self._rules, self._words = rules, rules.data.components.build
        self.scripts = Scripts(notes, tree, read)
        self._files = Files(files, rules, self.scripts.prefix)
        packages = set(rules.data.components.run_time_packages)
        self._loaders = [
            path
            for path, file in notes.items()
            if any(use.name.partition(".")[0] in packages for use in file.imports)
        ]
        self._tree, self._kept = tree, kept or KeptEvaluations()
        self._key = key_after("", (files, self.scripts.given()))
        self._last: dict[str, Outcome] = {}
        self._evaluated: dict[frozenset[tuple[str, str]], EvaluatedBuild] = {}

    def loader_texts(self) -> Iterator[str]:
        """Of the Python files that may compile kernels as they run."""
        for path in self._loaders:
            with suppress(UnreadableError):
                yield decode(self._tree.read(path))

    @cached_property
    def for_cuda(self) -> EvaluatedBuild:
        """With CUDA on and its rival back ends off. One switch may bring others to light."""
        chosen = dict.fromkeys(self._plain_cuda_options(), "ON")
        if not chosen.keys() <= self.evaluate(chosen).options.keys():
            chosen = {}
        for _ in range(_MOST_ROUNDS):
            build = self.evaluate(chosen)
            found = dict(_cuda_switches(build, self._words))
            if found.keys() <= chosen.keys():
                reasons = _way_to(build.languages, "CUDA", self._words)
                found = {r.switch: r.value for r in reasons if r.value and r.switch in build.options}
            if found.keys() <= chosen.keys():
                break
            chosen = found | chosen
        return build

    def _plain_cuda_options(self) -> Iterator[str]:
        """Those that the main file declares, and that may be off. It takes no evaluation to find them."""
        words, commands = (
            self._words,
            (each for top in self.scripts.tops[:1] for each in self.scripts.get(top)),
        )
        for name, *rest in (each.arguments for each in commands if each.name == "option" and each.arguments):
            is_on = words.opposite("".join(rest[1:2]).lstrip('"')) == "OFF"
            if "cuda" in name.lower() and words.turns_cuda_on(name, "ON") and not is_on:
                yield name

    @cached_property
    def for_amd(self) -> tuple[EvaluatedBuild, dict[str, str]]:
        """With all that a user can set to build for AMD, and those switches. It may still call for no HIP."""
        build, chosen = self._switched_to_amd({})
        if fragments := "\n".join(self._amd_fragments(build)):
            has_other_evidence = self._has_amd_script or _calls_for_hip(build)
            ways = (IN_GENERATED, ADDED_BY_HAND) if has_other_evidence else (IN_GENERATED,)
            wider, switches = self._switched_to_amd(dict.fromkeys(ways, fragments))
            if wider.files.keys() - build.files.keys() and (self._has_amd_script or _calls_for_hip(wider)):
                return wider, switches
        return build, chosen

    def _amd_fragments(self, build: EvaluatedBuild) -> Iterator[str]:
        """The parts of Makefiles that speak of AMD and that nothing includes. `configure` may copy one."""
        rules, words = self._rules, self._rules.data.amd_build
        for path in sorted(set(self.scripts.paths()) - build.files.keys() - self.for_cuda.files.keys()):
            if rules.ecosystem.kind_of(path) in ("make", "make_part") and is_own(path, rules):
                values = (
                    each.arguments[-1] for each in nested(self.scripts.get(path)) if each.name == "assign"
                )
                if any(re.search(words.toolchain, v) or re.search(words.unambiguous, v) for v in values):
                    yield path

    def _switched_to_amd(self, given: dict[str, str]) -> tuple[EvaluatedBuild, dict[str, str]]:
        cuda = self.for_cuda
        build, chosen = self.evaluate(cuda.switches | given), given
        for others in (_without_cuda(cuda, self._words), {}):  # some builds need CUDA's switch for AMD too
            for _ in range(_MOST_ROUNDS):
                found = self._amd_switches(build) | chosen
                if not found or (found == chosen and build.switches == cuda.switches | others | chosen):
                    break
                build = self.evaluate(cuda.switches | others | (chosen := found))
            if not build.refusals and _calls_for_hip(build):
                break
        return build, chosen

    def _amd_switches(self, build: EvaluatedBuild) -> dict[str, str]:
        """Those of AMD's name, and whatever else keeps a top from calling for HIP."""
        is_amd, by_top = self._rules.data.amd_build.amd_switch.fullmatch, defaultdict(list)
        for word in build.languages:
            by_top[build.top_of(word.file)].append(word)
        reasons = (reason for words in by_top.values() for reason in _way_to(words, "HIP", self._words))
        switches = {reason.switch: reason.value or "AMD" for reason in reasons}
        for option in build.options.values():
            if is_amd(option.name.lstrip("-").replace("-", "_")):
                switches[option.name] = "ON"
            elif value := next(filter(is_amd, option.choices), None):
                switches[option.name] = value
        return switches | (
            self._words.python_on_rocm if any(top.endswith(".py") for top in build.tops) else {}
        )

    def sized(self, project: Project, unwanted: Collection[str] = ()) -> tuple[EvaluatedBuild, bool]:
        """The project's AMD build if it has one, or else that for CUDA, with `unwanted` options off.

        With it, whether the AMD build compiles next to none of the kernels.
        """
        build = self.for_cuda
        if off := {name: "OFF" for name in unwanted if name in build.options}:
            build = self.evaluate(build.switches | off)
        support = project.amd.support
        if not (support and support.has_build and (amd := self.for_amd[1])):
            return build, False
        instead, skips_kernels = _without_cuda(build, self._words) | amd, False
        # Some builds need CUDA's switch for AMD too. What HIPIFY writes has names that the scan lacks.
        if support.converter != "hipify":
            alone, with_cuda = (self.evaluate(build.switches | switches) for switches in (instead, amd))
            few, many = (_device_functions(each, support.file, project) for each in (alone, with_cuda))
            if 10 * max(few, many) < _device_functions(build, None, project):
                skips_kernels = True
            elif few or many:
                return alone if 2 * few > many else with_cuda, False
        return self.evaluate(build.switches | dict.fromkeys(instead, UNKNOWN)), skips_kernels

    def evaluate(self, switches: Mapping[str, str]) -> EvaluatedBuild:
        """A top that asks for none of the switches that differ from last time is not evaluated again."""
        if (key := frozenset(switches.items())) in self._evaluated:
            return self._evaluated[key]
        build = self._evaluated[key] = EvaluatedBuild(
            switches=dict(switches), run_time_loaders=[*self._loaders]
        )
        steps = SHARED_STEPS
        self._key = key_after(self._key, switches)
        with self._kept.outcomes(self._key, self.scripts) as fresh:
            for top in (top for top in self.scripts.tops if top not in build.files):
                last = self._last.get(top)
                if last is None or last.depends_on(switches):
                    outcome = fresh.get(top) or self._evaluate_top(top, build, steps // 2)
                    last = self._last[top] = fresh[top] = outcome
                steps = max(steps - last.steps, 0)
                build.add(last.build)
        return build

    def _evaluate_top(self, top: str, so_far: EvaluatedBuild, share: int) -> Outcome:
        own = EvaluatedBuild(tops={top: None}, switches=so_far.switches)
        amd = self._rules.data.amd_build
        context = Context(self.scripts, self._files, self._words, amd, own, so_far.files, share)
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
            return Outcome(own, context.asked, share, is_cut_short=True)
        return Outcome(own, context.asked, max(share - context.steps_left, 0), is_cut_short=False)


def _calls_for_hip(build: EvaluatedBuild) -> bool:
    return any(word.text == "HIP" and not word.off for word in build.languages)


def _cuda_switches(build: EvaluatedBuild, words: BuildWords) -> Iterator[tuple[str, str]]:
    """A switch that says only `GPU` counts where none says `CUDA`: beside one, it may well mean OpenCL."""
    options = build.options
    named = [name for name in options if words.is_cuda_switch(name) and "cuda" in name.lower()]
    rivals = {name.lower().replace("cuda", backend) for name in named for backend in words.backends}
    flips = [(option.name, words.opposite(option.default)) for option in options.values()]
    for name, value in [*flips, *reversed(build.flips)]:
        says_less = named and name not in named and words.is_cuda_switch(name) and words.opposite(value)
        turns_on = name in options and words.turns_cuda_on(name, value) and not says_less
        if turns_on or (name.lower() in rivals and value == "OFF"):
            yield name, value


def _without_cuda(build: EvaluatedBuild, words: BuildWords) -> dict[str, str]:
    """A switch that says only `GPU` serves AMD too."""
    names = (name for name in build.options if words.is_cuda_switch(name) and "gpu" not in name.lower())
    return {name: "OFF" for name in names if words.turns_cuda_on(name, "ON")}


def _way_to(languages: Iterable[Word], language: str, words: BuildWords) -> Off:
    """The fewest switches, whatever they are called, without which a build never asks for this language."""
    asked = (word.off for word in languages if word.text == language)
    open_ways = (off for off in asked if all(r.switch and r.switch not in words.platform for r in off))
    return min(open_ways, key=len, default=())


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
