"""A scan from end to end: discover, extract, resolve, classify, price."""

import os
from pathlib import Path
from typing import Self

from hipest import assemble, cache, scope
from hipest.classify.judge import Judge
from hipest.classify.project import Classified
from hipest.classify.routes import Routes
from hipest.compile_commands import Build, read_build
from hipest.config import Settings
from hipest.discover import Listing, Tree
from hipest.ecosystem.survey import survey
from hipest.errors import NothingToScanError
from hipest.files import extension_of
from hipest.gather import Progress, gather
from hipest.model import Result, Yardstick
from hipest.resolve.macros import fixed_macros
from hipest.resolve.mentions import find_mentions
from hipest.resolve.project import Project
from hipest.rules.load import load_rules
from hipest.suppress import Suppressions
from hipest.workers import Extractor


class Scanner:
    """Scans trees under one folder with one set of settings. Use it in a `with` block."""

    def __init__(self, settings: Settings, root: Path) -> None:
        self.settings = settings
        self.rules = rules = load_rules([Path(path) for path in settings.rules])
        self.judge = Judge(rules, rules.target(settings.target), rules.release(settings.rocm))
        self._build = (
            read_build(Path(settings.compile_commands), root) if settings.compile_commands else Build([], {})
        )
        self._given_dirs = [Path(os.path.relpath(path, root)).as_posix() for path in settings.include_dirs]
        self._include_dirs = self._given_dirs + self._build.include_dirs
        options = [
            *(f"-D{macro}" for macro in settings.defines),
            *(f"-U{macro}" for macro in settings.undefines),
        ]
        self._macros = fixed_macros(rules.macros, options, self._build.macros)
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
        gathered = gather(tree, self._sources(listing), self._include_dirs, self._extractor, rules, progress)
        around = survey(tree, listing, self._extractor, rules, self.judge.target)
        skipped = sorted(listing.skipped + gathered.skipped + around.skipped)
        if not (gathered.sized or around.files_read or skipped):
            raise NothingToScanError(_nothing_found(tree, listing))

        copies = scope.library_copies(gathered.sized, rules, tree.root.name)
        sized = scope.outside_copies(gathered.sized, copies) | around.sources
        context = scope.outside_copies(gathered.context, copies)
        project = Project(sized, context, rules, self._macros, self._include_dirs, self._build.macros.keys())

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
        return assemble.result(
            stages, self.yardstick(tree), assemble.alternatives(self.judge) if what_if else []
        )

    def yardstick(self, tree: Tree) -> Yardstick:
        return assemble.yardstick(self.settings, self.judge, tree, self._given_dirs)

    def _sources(self, listing: Listing) -> list[str]:
        extensions, built = self.rules.data.extensions, self._build.macros
        if self.settings.compile_commands and built.keys().isdisjoint(listing.files):
            raise NothingToScanError(
                f"none of the files in {self.settings.compile_commands} is among those to scan"
            )
        wanted = {*extensions["header"], *(() if built else extensions["source"])}
        return [path for path in listing.files if extension_of(path) in wanted or path in built]


def _nothing_found(tree: Tree, listing: Listing) -> str:
    left_out = len(listing.excluded) + len(listing.ignored)
    note = f" ({left_out} left out by --exclude or .gitignore)" if left_out else ""
    places = ", ".join(str(tree.root / start) for start in tree.starts)
    return f"no CUDA, C, C++, HIP or Python sources in {places}{note}"
