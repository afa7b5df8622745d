"""A scan from end to end: discover, extract, resolve, classify, price."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from hipest import assemble, cache, pricing, scope
from hipest.classify.judge import Judge
from hipest.classify.project import Classified
from hipest.classify.routes import Routes
from hipest.compile_commands import Build, read_build
from hipest.config import Settings
from hipest.copies import library_copies, outside_copies
from hipest.discover import Listing, Tree, exclusions
from hipest.ecosystem.knowledge import knowledge
from hipest.ecosystem.survey import survey
from hipest.errors import HipestError, NothingToScanError, UnreadableError
from hipest.files import extension_of
from hipest.gather import Progress, gather
from hipest.model import SCHEMA_VERSION, Result, Skipped, Yardstick
from hipest.resolve.macros import fixed_macros
from hipest.resolve.mentions import find_mentions
from hipest.resolve.project import Project
from hipest.rules.load import load_rules
from hipest.suppress import Suppressions
from hipest.workers import Extractor

_MORE_REQUIREMENTS = re.compile(rb"(?m)^[ \t]*(?:-[rc]|--requirement|--constraint)[ =]*([^\s\0]+)")


class Scanner:
    """Scans trees under one folder with one set of settings. Use it in a `with` block."""

    def __init__(self, settings: Settings, root: Path) -> None:
        self.settings = settings
        for given in settings.include_dirs:
            if not os.path.isdir(given):  # noqa: PTH112 - this one never raises
                raise HipestError(f"no such include folder: {given}")
        self.rules = rules = load_rules([Path(path) for path in settings.rules])
        self.judge = Judge(rules, rules.target(settings.target), rules.release(settings.rocm))
        self._build = (
            read_build(Path(settings.compile_commands), root) if settings.compile_commands else Build([], {})
        )
        self._given_dirs = [Path(os.path.relpath(path, root)).as_posix() for path in settings.include_dirs]
        self._include_dirs = self._given_dirs + self._build.include_dirs
        self._options = [
            *(f"-D{macro}" for macro in settings.defines),
            *(f"-U{macro}" for macro in settings.undefines),
        ]
        folder = cache.default_folder()
        use_cache = settings.cache and not folder.resolve().is_relative_to(root.resolve())
        self._extractor = Extractor(
            rules, settings.jobs, cache.Cache(folder, rules.digest) if use_cache else None
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._extractor.close()

    def scan(self, tree: Tree, progress: Progress | None = None, *, what_if: bool = True) -> Result:
        settings, rules = self.settings, self.rules
        listing = tree.listing()
        built = self._built(tree, listing)
        gathered = gather(
            tree, self._sources(listing, built), self._include_dirs, self._extractor, rules, progress
        )
        around = survey(tree, listing, self._extractor, rules, self.judge.target)
        skipped = sorted(listing.skipped + gathered.skipped + around.skipped + self._absent(tree))
        if not (gathered.sized or around.files_read or skipped):
            raise NothingToScanError(_nothing_found(tree, listing))

        copies = library_copies(gathered.sized, rules, tree.root.name)
        sized = outside_copies(gathered.sized, copies) | around.sources
        context = outside_copies(gathered.context, copies)
        macros = fixed_macros(rules.macros, self._options, built)
        project = Project(sized, context, rules, macros, self._include_dirs, built.keys())

        routes = Routes(project, around.extension_sources, settings.route)
        suppressions = Suppressions(settings.ignore, sized)
        classified = Classified(project, find_mentions(project), routes.judges(self.judge), suppressions)

        stages = assemble.Stages(
            tree,
            gathered.revision,
            listing,
            skipped,
            around,
            copies,
            project,
            routes,
            suppressions,
            classified,
        )
        result = assemble.result(
            stages, self.yardstick(tree), assemble.alternatives(self.judge) if what_if else []
        )
        gaps = list(scope.context_headers(tree, context, self._include_dirs))
        if built:
            with_kernels = [path for path, facts in around.sources.items() if facts.embedded]
            gaps[:0] = scope.unbuilt_files(
                project, [*filter(self._is_c_family, listing.files), *with_kernels]
            )
        return replace(result, not_sized=scope.joined(result.not_sized, gaps))

    def empty(self, tree: Tree) -> Result:
        """The result for a tree with nothing to scan."""
        return Result(
            schema_version=SCHEMA_VERSION,
            project=os.fsencode(tree.root.name).decode(errors="backslashreplace"),
            prefix=tree.prefix,
            revision=tree.revision(),
            yardstick=self.yardstick(tree),
            summary=pricing.price(rates=self.settings.rates),
            libraries=(),
            sites=(),
            rules=(),
            files=(),
            skipped=(),
        )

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

    def yardstick(self, tree: Tree) -> Yardstick:
        return assemble.yardstick(self.settings, self.judge, tree, self._given_dirs)

    def _is_c_family(self, path: str) -> bool:
        return any(extension_of(path) in endings for endings in self.rules.data.extensions.values())

    def _is_input(self, path: str) -> bool:
        return self._is_c_family(path) or knowledge().kind_of(path) is not None

    def _built(self, tree: Tree, listing: Listing) -> dict[str, list[str]]:
        """The files of the compilation database with their macros, as they apply to this tree."""
        today = self._build.macros
        built = dict(today)
        if today and tree.is_past:
            sources, shared = self.rules.data.extensions["source"], self._build.shared_macros()
            for path in (p for p in listing.files if extension_of(p) in sources and p not in today):
                name = tree.name_today(path)
                if name is None:  # nothing says whether it was built, and its code may have moved
                    built[path] = shared
                elif name in today:
                    built[path] = today[name]
        if self.settings.compile_commands and built.keys().isdisjoint(listing.files):
            # On the disk it is the wrong database, which must not pass for an empty project.
            error = NothingToScanError if tree.is_past else HipestError
            raise error(f"none of the files in {self.settings.compile_commands} is among those to scan")
        return built

    def _absent(self, tree: Tree) -> list[Skipped]:
        """Files of the database that should be among those to scan. A commit may well lack today's."""
        if tree.is_past or not self._build.macros:
            return []
        excluded = exclusions(self.settings.exclude).match_file
        starts = tuple(f"{start}/".lstrip("/") for start in tree.starts)
        return [
            Skipped(path, "it is in the compilation database, but not on the disk")
            for path in self._build.macros
            if path.startswith(starts)
            and not (path.startswith("../") or excluded(path) or os.path.lexists(tree.root / path))
        ]

    def _sources(self, listing: Listing, built: Collection[str]) -> list[str]:
        extensions = self.rules.data.extensions
        wanted = {*extensions["header"], *(() if built else extensions["source"])}
        return [path for path in listing.files if extension_of(path) in wanted or path in built]


def _named_requirements(tree: Tree, files: list[str]) -> Iterator[str]:
    for path in (path for path in files if path.endswith((".txt", ".in"))):
        with suppress(UnreadableError):
            for name in _MORE_REQUIREMENTS.findall(tree.read(path)):
                yield posixpath.join(posixpath.dirname(path), os.fsdecode(name))


def _nothing_found(tree: Tree, listing: Listing) -> str:
    left_out = len(listing.excluded) + len(listing.ignored)
    note = f" ({left_out} left out by --exclude or .gitignore)" if left_out else ""
    places = ", ".join(str(tree.root / start) for start in tree.starts)
    return f"no CUDA, C, C++, HIP or Python sources in {places}{note}"
