"""A scan from end to end: `reading`, then `analysis`."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from msgspec.structs import replace

from hipest.classify.judge import Judge
from hipest.config import Settings
from hipest.errors import HipestError
from hipest.extract.other_files import read_outside
from hipest.extract.pool import Extractor
from hipest.inputs.disk import DiskTree
from hipest.inputs.selection import Inputs
from hipest.model import SCHEMA_VERSION, Result, Revision, Site, Yardstick
from hipest.model.amd_build import BuildFile
from hipest.model.notes import Notes, Resolved
from hipest.model.result import Checkout
from hipest.model.tree import Tree
from hipest.pipeline.reading import Files, read_files
from hipest.plan import pricing
from hipest.rules.load import load_rules
from hipest.util import cache
from hipest.util.files import relative, shown
from hipest.util.progress import Progress
from hipest.version import __version__

if TYPE_CHECKING:
    from hipest.builds.evaluate import Builds
    from hipest.builds.kept import KeptEvaluations
    from hipest.builds.record import EvaluatedBuild
    from hipest.builds.stand_in import StandIn
    from hipest.classify.routes import Routes


class Scan(NamedTuple):
    """A result, with what it takes to convert and compile its sources."""

    result: Result
    routes: "Routes"
    build: "EvaluatedBuild"
    undefined: list[str]
    """PyTorch's macros for AMD, where nothing defines them."""
    stand_in: "StandIn"
    fixed: list[str]
    """The folders in which `hipest fix` has written its headers."""
    files: Files


class Scanner:
    """Scans trees under one folder with one set of settings. Use it in a `with` block."""

    def __init__(self, settings: Settings, root: Path) -> None:
        self.settings, self._root = settings, root
        self.rules = rules = load_rules([Path(path) for path in settings.rules])
        self.judge = Judge(rules, rules.target(settings.target), rules.release(settings.rocm))
        rules.check_ids(settings.rates.rules, "rates.rules")
        self.inputs = Inputs(settings, rules, root)
        folder = cache.default_folder()
        use_cache = settings.cache and not folder.resolve().is_relative_to(root.resolve())
        self._cache = cache.Cache(folder, rules.digest) if use_cache else None
        self._findings = cache.Slot(self._cache, root, "findings")
        self._extractor = Extractor(rules, settings.jobs, self._cache)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._extractor.close()

    def tree(self, paths: Sequence[Path]) -> DiskTree:
        return DiskTree(paths, self.settings.exclude, self.inputs.named)

    def scan(self, tree: Tree, progress: Progress | None = None, *, what_if: bool = True) -> Result:
        return self.scan_in_full(tree, progress, what_if=what_if, checkouts=self._checkouts).result

    @cached_property
    def _installed(self) -> Sequence[Resolved]:
        if self.settings.environment is None:
            return ()
        from hipest.inputs.environment import read_environment  # the ELF library is slow to load

        return read_environment(Path(self.settings.environment), self.rules)

    @cached_property
    def _checkouts(self) -> list[Checkout]:
        """Each is scanned for the same target, without the settings that name the project's own files."""
        from hipest.checks.setup.needs import own_names

        lists = (
            "dependencies",
            "exclude",
            "ignore",
            "entry",
            "required",
            "optional",
            "include_dirs",
            "named",
        )
        settings = replace(self.settings, **dict.fromkeys(lists, ()), environment=None, compile_commands=None)
        found = []
        for folder in map(Path, dict.fromkeys(map(os.path.realpath, self.settings.dependencies))):
            if not folder.is_dir() or self._root.resolve().is_relative_to(folder):
                raise HipestError(f"the dependency {folder} must be a folder that does not hold the project")
            with Scanner(settings, folder) as scanner:
                scan = scanner.scan_in_full(scanner.tree([folder]), what_if=False)
            names = set.union(
                {folder.name}, *own_names(scan.files.notes, scan.files.own, folder.name, self.rules.ecosystem)
            )
            found.append(
                Checkout(f"{shown(relative(folder, self._root.resolve()))}/", frozenset(names), scan.result)
            )
        return found

    def scan_in_full(
        self,
        tree: Tree,
        progress: Progress | None = None,
        *,
        what_if: bool = True,
        added: Sequence[Site] = (),
        checkouts: Sequence[Checkout] = (),
    ) -> Scan:
        """`added` are the errors that a compiler found, which are planned like the scan's own sites."""
        # The later stages are slow to load, and this process has time for that while the workers read.
        load = partial(import_module, "hipest.pipeline.analysis")
        outside = partial(read_outside, tree, self._extractor, self.rules.ecosystem)
        builds = partial(self._builds, tree, outside)
        # What this evaluates is kept, so the analysis does not wait for it again.
        files = read_files(
            tree,
            self.inputs,
            self._extractor,
            self.rules,
            progress,
            load,
            lambda *given: builds(*given).for_amd,
        )
        from hipest.checks.setup import Outside
        from hipest.pipeline.analysis import Job, analyse

        others = Outside(self._installed, checkouts)
        job = Job(
            tree,
            files,
            self.settings,
            self.inputs,
            self.judge,
            outside,
            others,
            self._cache,
            self._findings,
            builds(files.listing.files, files.notes, files.searched_builds),
            progress,
        )
        blank = self._blank(tree, files.sources.revision)
        return Scan(*analyse(job, blank, added, what_if=what_if), list(files.compat), files)

    @cached_property
    def _evaluations(self) -> "KeptEvaluations":
        from hipest.builds.kept import KeptEvaluations

        return KeptEvaluations(self._cache)

    def _builds(
        self,
        tree: Tree,
        outside: Callable[[str], Notes | None],
        files: list[str],
        notes: dict[str, Notes],
        searched: dict[str, BuildFile],
    ) -> "Builds":
        from hipest.builds.evaluate import Builds

        return Builds(tree, files, notes, outside, self.rules, searched, self._evaluations)

    def yardstick(self, tree: Tree) -> Yardstick:
        settings, target = self.settings, self.judge.target
        return Yardstick(
            tool_version=__version__,
            rules_digest=self.rules.digest,
            rocm=self.judge.release,
            target=target.name,
            wave_size=target.wave_size,
            rates=settings.rates,
            library_unit=settings.library_unit,
            route=settings.route,
            defines=settings.defines,
            undefines=settings.undefines,
            include_dirs=tuple(map(shown, self.inputs.given_dirs)),
            paths=tuple((tree.prefix + start).rstrip("/") or "." for start in tree.starts),
            exclude=settings.exclude,
            ignore=tuple(map(str, settings.ignore)),
            entry=settings.entry,
            required=settings.required,
            optional=settings.optional,
            compile_commands=settings.compile_commands is not None,
            amd_build=settings.amd_build,
            dependencies=tuple(shown(Path(path).name) for path in settings.dependencies),
            environment=settings.environment is not None,
        )

    def empty(self, tree: Tree) -> Result:
        """The result for a tree with nothing to scan."""
        return self._blank(tree, tree.revision())

    def _blank(self, tree: Tree, revision: Revision | None) -> Result:
        return Result(
            schema_version=SCHEMA_VERSION,
            project=shown(tree.root.name),
            prefix=tree.prefix,
            revision=revision,
            yardstick=self.yardstick(tree),
            summary=pricing.price(rates=self.settings.rates),
            libraries=(),
            sites=(),
            rules=(),
            files=(),
            skipped=(),
        )
