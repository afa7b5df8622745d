"""The stand-in toolkit of `hipest fix`: which builds have its switch, which can get it, and what it serves.

With the switch on, a build runs as it does for CUDA, so the evaluation for CUDA describes it.
"""

import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import cache, cached_property

from hipest.builds.amd import BuildFiles
from hipest.builds.files import nested
from hipest.builds.record import BuildTarget, Word
from hipest.builds.setup_py import BUILT
from hipest.model.compat import FOLDER, SWITCH, TOOLKIT, Compat
from hipest.model.notes import Mark, Notes
from hipest.rules.ruleset import RuleSet
from hipest.util import bundled
from hipest.util.groups import group_by


def script(name: str) -> str:
    return (bundled.RULES / "fixes" / "build" / name).read_text(encoding="utf-8")


@cache
def served_libraries() -> frozenset[str]:
    rows = map(str.split, script("toolkit.txt").splitlines())
    return frozenset(name for row in rows if row[:1] == ["library"] for name in row[1].split(","))


class StandIn:
    def __init__(
        self, files: BuildFiles, notes: Mapping[str, Notes], compat: Mapping[str, Compat], rules: RuleSet
    ) -> None:
        self._files, self._notes, self._compat, self._rules = files, notes, compat, rules
        self.build, self.left_out = files.builds.for_cuda, files.left_out

    @cached_property
    def switched(self) -> set[str]:
        """The top files in which the switch alone leads to the stand-in."""
        if not self.build.stand_ins:
            return set()
        build = self._files.builds.evaluate(self.build.switches | {SWITCH: "ON"})
        return {build.top_of(word.file) for word in build.stand_ins if self._works(word)}

    def _works(self, included: Word) -> bool:
        folder, _, name = included.text.rpartition(f"{FOLDER}/")
        there = self._compat[folder].files if folder in self._compat else set()
        return {name, TOOLKIT} <= there and not included.off

    @cached_property
    def lacking(self) -> dict[str, str]:
        """The other top files that build CUDA, each with what keeps the switch out of it, if anything."""
        build, is_vendored = self.build, self._rules.patterns["vendored"].search
        tops = {build.top_of(word.file) for word in build.languages if word.text == "CUDA" and word.file}
        tops |= {top for top in build.tops if self._is_extension(top)}
        tops |= {build.top_of(path) for path in build.files.keys() & self._notes.keys() if self._asks(path)}
        # PyTorch converts an extension whether or not its script asks about ROCm, and may need the shims.
        for_amd = {build.top_of(path) for path in self._files.for_amd if not path.endswith(".py")}
        tops = {top for top in tops - self.switched - for_amd - self.left_out if not is_vendored(top)}
        return {top: self._obstacle(top) for top in sorted(tops)}

    def compiles_cuda(self, target: BuildTarget) -> bool:
        return any(each.text.endswith(self._rules.data.gpu_extensions) for each in target.sources)

    def _is_extension(self, top: str) -> bool:
        commands = nested(self._files.builds.scripts.get(top)) if top.endswith(".py") else ()
        return any(each.name == "extension" and each.arguments[1] == BUILT for each in commands)

    def _asks(self, path: str) -> bool:
        """The evaluator may not have seen which compiler a rule runs."""
        words = self._rules.data.amd_build
        return not path.endswith(".py") and any(
            m.rule in words.cuda_build_advice for m in self._notes[path].marks
        )

    @property
    def other_systems(self) -> list[str]:
        """The build files that are not evaluated."""
        return [path for path in self._files.files if path not in self.build.files]

    @cached_property
    def files_of(self) -> dict[str, list[str]]:
        return dict(group_by(self.build.top_of, self.build.files))

    def _obstacle(self, top: str) -> str:
        scripts, name = self._files.builds.scripts, posixpath.basename(top)
        if top.startswith("../"):
            return "it lies above this folder, so fix the folder that holds it"
        if top in self.build.fragments:
            return "it has no project(), so it is part of a build that is not here"
        if name.endswith(".py") and not self._is_extension(top):
            return "it does not use PyTorch's CUDAExtension"
        if name == "meson.build":
            return "Meson chooses its compilers before it reads the project's options"
        if name.endswith(".py"):
            return ""
        for path in self.files_of.get(top, ()):
            texts = [text for command in nested(scripts.get(path)) for text in command.arguments]
            if any(re.search(rf"\b{SWITCH}\b", text) for text in texts) and not any(
                FOLDER in t for t in texts
            ):
                return f"{SWITCH} has another meaning in {path}"
        return ""

    def serves(self, path: str, marks: Iterable[Mark]) -> bool:
        """Whether the stand-in does what these lines ask for, or the build never runs them."""
        words, kind = self._rules.fixes.fix, self._rules.ecosystem.kind_of(path) or ""
        return all(
            mark.rule in words.served.get(kind, ())
            and not (re.fullmatch(words.not_served, mark.text) and self._runs(path, mark.line, kind))
            for mark in marks
        )

    def _runs(self, path: str, line: int, kind: str) -> bool:
        if kind == "make" and not self.build.tops.get(self.build.top_of(path)):
            return (path, line) in self.build.default_lines
        return not self.build.off_at(path, line)
