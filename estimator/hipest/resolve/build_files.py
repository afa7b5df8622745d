"""What the build files say together: where there is an AMD build, and which macros a build may set."""

import posixpath
from collections.abc import Mapping

from hipest.model.amd_build import BuildSigns
from hipest.rules.ruleset import RuleSet
from hipest.util.paths import folder_of


def parent_of(folder: str) -> str:
    return folder_of(folder[:-1])


class BuildFiles:
    def __init__(self, signs: Mapping[str, BuildSigns], rules: RuleSet, follow_amd: bool = True) -> None:
        """Without `follow_amd`, no file counts as part of an AMD build."""
        self._words, self.follow_amd = rules.data.amd_build, follow_amd
        self._vendored, self._secondary = rules.patterns["vendored"], rules.ecosystem.pattern("secondary")
        self.signs = {path: signs[path] for path in sorted(signs, key=self._prominence)}
        """The project's main files first."""
        self._starts = {
            folder_of(path.replace("../", ""))
            for path in signs
            if posixpath.basename(path) in self._words.main_files
        }
        self._cmake_folders = {
            folder_of(path.replace("../", "")) for path in signs if path.endswith("CMakeLists.txt")
        }
        self.for_amd = {path: file for path, file in self.signs.items() if file.toolchain and follow_amd}
        self.roots = tuple(sorted({self.project_of(path) for path in self.for_amd}))
        """The folders that have an AMD build."""

    def _prominence(self, path: str) -> tuple[bool, bool, int, str]:
        return (
            not self.is_own(path),
            posixpath.basename(path) not in self._words.main_files,
            path.count("/"),
            path,
        )

    def is_own(self, path: str) -> bool:
        """Not in vendored code, tests or examples, whose builds say nothing of the project's."""
        path = path.replace("../", "")
        return not (self._vendored.search(path) or self._secondary.search(path))

    def root_of(self, path: str) -> str:
        """The folder whose build reads or runs the file."""
        folder = "" if path.startswith("../") else folder_of(path)  # what lies above the scan holds all of it
        while folder and folder not in self._starts and self.is_own(parent_of(folder)) == self.is_own(folder):
            folder = parent_of(folder)
        return folder

    def project_of(self, path: str) -> str:
        """Like `root_of`, but a `CMakeLists.txt` is part of those above it."""
        root = folder = self.root_of(path)
        while folder and root in self._cmake_folders and self.is_own(path):
            folder = parent_of(folder)
            root = folder if folder in self._cmake_folders else root
        return root

    def naming(self, macro: str) -> tuple[str, int] | None:
        """Where the build names the macro, in a file that builds for AMD if there is one."""
        files = (*self.for_amd.items(), *self.signs.items())
        return next(((path, file.macros[macro]) for path, file in files if macro in file.macros), None)

    def never_passed(self) -> set[str]:
        """The options that reach no compiler, so that code which tests a macro of their name sees none."""
        files = self.signs.values()
        if any(file.makes_up_macros for file in files):
            return set()
        passed = {name for file in files for name in file.macros.keys() - file.only_asked}
        return {name for file in files for name in file.only_asked} - passed

    def macros(self) -> set[str]:
        """All that some build may define."""
        return {name for file in self.signs.values() for name in file.macros}
