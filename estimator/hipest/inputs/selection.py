"""Which files of a tree a scan takes as input: by their names, or from a compilation database."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from hipest.config import Settings
from hipest.errors import HipestError, NothingToScanError, UnreadableError
from hipest.inputs import limits, stray
from hipest.inputs.compile_commands import Build, read_build
from hipest.inputs.git import is_tracked
from hipest.model import Hint, NotSized, Skipped
from hipest.model.tree import Listing, Tree
from hipest.rules.ruleset import RuleSet
from hipest.util.boundary import Boundary
from hipest.util.files import checkout_of, extension_of, relative, shown
from hipest.util.paths import exclusions
from hipest.util.words import some

_LINK_OUT = "A link that leads out of the project, which a scan does not follow."
_NAME_THE_TARGET = "To size it, scan its target too."
_MORE_REQUIREMENTS = re.compile(rb"(?m)^[ \t]*(?:-[rc]|--requirement|--constraint)[ =]*([^\s\0]+)")


class Inputs:
    def __init__(self, settings: Settings, rules: RuleSet, root: Path) -> None:
        self._settings, self._rules, self._root = settings, rules, root
        boundary = Boundary([root], settings.named)
        # Without git, headers outside the scan may be read for their declarations.
        self._unread_dirs = [d for d in settings.include_dirs if checkout_of(root) and not boundary.holds(d)]
        for given in settings.include_dirs:
            if given not in self._unread_dirs and not os.path.isdir(given):  # noqa: PTH112 - it never raises
                raise HipestError(f"no such include folder: {given}")
        database = settings.compile_commands
        is_users = (
            database is not None and database in settings.named and not is_tracked(Path(database).resolve())
        )
        self.build = read_build(Path(database), root, None if is_users else boundary) if database else Build()
        self.named = list(settings.named)
        """The places outside the tree that may be read: the user's, and those that their database names."""
        if is_users:
            forced = (path for headers in self.build.forced.values() for path in headers)
            self.named += [str(root / path) for path in {*self.build.include_dirs, *forced}]
        self.given_dirs = [relative(path, root) for path in settings.include_dirs]
        # A library's own header would make its names look like the project's.
        self.forced = {
            path: [name for name in headers if not rules.libraries.of_header(posixpath.basename(name))]
            for path, headers in self.build.forced.items()
        }
        self.include_dirs = self.given_dirs + self.build.include_dirs

    def reads(self, tree: Tree, file: Path) -> bool:
        """Whether a scan of the tree takes this file as input. Most are told by name, without a listing."""
        real = os.path.realpath(file)
        names = (file.absolute().as_posix(), Path(real).as_posix())
        is_list = real.endswith(".txt")  # a requirements file can name another, of any name
        if not (os.path.isfile(real) and (is_list or any(map(self._is_input, names)))):  # noqa: PTH113
            return False
        files = tree.listing().files
        inputs = [*filter(self._is_input, files), *(_named_requirements(tree, files) if is_list else ())]
        return any(os.path.realpath(tree.root / path) == real for path in inputs)

    def is_c_family(self, path: str) -> bool:
        return extension_of(path) in self._rules.c_extensions

    def _is_input(self, path: str) -> bool:
        return self.is_c_family(path) or self._rules.ecosystem.kind_of(path) is not None

    def _is_other_code(self, path: str) -> bool:
        return any(language.has(path) for language in self._rules.data.languages.values())

    def built(self, tree: Tree, listing: Listing) -> dict[str, list[str]]:
        """The files of the compilation database with their macros, as they apply to this tree."""
        today = self.build.macros
        built = dict(today)
        if today and tree.is_past:
            sources, shared = self._rules.data.extensions["source"], self.build.shared_macros()
            for path in (p for p in listing.files if extension_of(p) in sources and p not in today):
                name = tree.name_today(path)
                if name is None:  # nothing says whether it was built, and its code may have moved
                    built[path] = shared
                elif name in today:
                    built[path] = today[name]
        if self._settings.compile_commands and built.keys().isdisjoint(listing.files):
            # On the disk it is the wrong database, which must not pass for an empty project.
            error = NothingToScanError if tree.is_past else HipestError
            raise error(f"none of the files in {self._settings.compile_commands} is among those to scan")
        return built

    def absent(self, tree: Tree) -> list[Skipped]:
        """Files of the database that should be among those to scan. A commit may well lack today's."""
        if tree.is_past or not self.build.macros:
            return []
        excluded = exclusions(self._settings.exclude).match_file
        starts = tuple(f"{start}/".lstrip("/") for start in tree.starts)
        return [
            Skipped(path, "it is in the compilation database, but not on the disk")
            for path in self.build.macros
            if path.startswith(starts)
            and not (path.startswith("../") or excluded(path) or os.path.lexists(tree.root / path))
        ]

    def sources(self, listing: Listing, built: Collection[str]) -> list[str]:
        if len(listing.files) > limits.MAX_INPUT_FILES:
            limits.check_inputs(sum(map(self._is_input, listing.files)))
        extensions = self._rules.data.extensions
        wanted = {*extensions["header"], *(() if built else extensions["source"])}
        return [path for path in listing.files if extension_of(path) in wanted or path in built]

    def set_aside(
        self, tree: Tree, listing: Listing, skipped: list[Skipped]
    ) -> tuple[list[Skipped], list[NotSized]]:
        """The files that leave a scan incomplete, and those that it passes over by design."""
        unparsed = (entry for entry in skipped if not self.is_c_family(entry.file))
        strays = [entry for entry in listing.stray if self._is_input(entry.file)]
        strays += stray.by_reason(skipped) + stray.templates(tree, unparsed)
        absent = (path for path in listing.absent if path.endswith("/") or self._is_input(path))
        links = (
            p for p in listing.links_out if p.endswith("/") or self._is_input(p) or self._is_other_code(p)
        )
        names = {entry.file for entry in strays}
        return [entry for entry in skipped if entry.file not in names], [
            *(NotSized("litter", entry.file, f"Passed over: {entry.reason}.") for entry in strays),
            *(NotSized("sparse", path, "Outside the sparse checkout.") for path in absent),
            *(NotSized("link", path, _LINK_OUT, route=_NAME_THE_TARGET, sites=1) for path in links),
        ]

    def hints(self, listing: Listing) -> Iterator[Hint]:
        """On settings that do nothing."""
        if lacking := [name for name in self.build.missing if not self._rules.libraries.of_header(name)]:
            message = f"The compilation database names {some(lacking, 2)}, which cannot be found."
            yield Hint("input", None, None, f"{message} Configure the build here, and scan again.")
        if self._unread_dirs:
            folders = some([shown(relative(folder, self._root)) for folder in self._unread_dirs], 2)
            message = f"No header was read from {folders}, which the config file names outside the checkout."
            yield Hint("input", None, None, f"{message} To allow that, pass it with -I.")
        for pattern in self._settings.exclude:
            matches = exclusions([pattern]).match_file
            if not pattern.startswith("!") and not any(map(matches, (*listing.excluded, *listing.ignored))):
                message = f"The exclude {pattern} matches nothing. Patterns start at the scanned folder."
                yield Hint("input", None, None, message)


def _named_requirements(tree: Tree, files: list[str]) -> Iterator[str]:
    for path in (path for path in files if path.endswith((".txt", ".in"))):
        with suppress(UnreadableError):
            for name in _MORE_REQUIREMENTS.findall(tree.read(path)):
                yield posixpath.join(posixpath.dirname(path), os.fsdecode(name))


def nothing_found(tree: Tree, listing: Listing) -> str:
    left_out = len(listing.excluded) + len(listing.ignored)
    note = f" ({left_out} left out by --exclude or .gitignore)" if left_out else ""
    places = ", ".join(str(tree.root / start) for start in tree.starts)
    if listing.absent:
        note += " (this is a sparse checkout)"
    return f"no CUDA, C, C++, HIP or Python sources in {places}{note}"
