"""A scan from end to end: discover, extract, resolve, classify, price."""

import os
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Self

from hipest import cache, pricing
from hipest.classify.judge import Judge
from hipest.classify.records import classify
from hipest.compile_commands import Build, read_build
from hipest.config import Settings
from hipest.discover import Listing, Tree
from hipest.errors import HipestError
from hipest.gather import Progress, gather
from hipest.model import SCHEMA_VERSION, Result, Yardstick
from hipest.resolve.hints import unknown_switches
from hipest.resolve.macros import fixed_macros
from hipest.resolve.mentions import find_mentions
from hipest.resolve.project import Project
from hipest.rules.load import load_rules
from hipest.version import __version__
from hipest.workers import Extractor


class Scanner:
    """Scans trees under one folder with one set of settings. Use it in a `with` block."""

    def __init__(self, settings: Settings, root: Path) -> None:
        self.settings = settings
        self.rules = load_rules([Path(path) for path in settings.rules])
        self.judge = Judge(self.rules, self.rules.target(settings.target), self.rules.release(settings.rocm))
        self.build = (
            read_build(Path(settings.compile_commands), root) if settings.compile_commands else Build([], {})
        )
        self.include_dirs = [Path(os.path.relpath(path, root)).as_posix() for path in settings.include_dirs]
        folder = cache.default_folder()
        use_cache = settings.cache and not folder.resolve().is_relative_to(root.resolve())
        store = cache.Cache(folder, self.rules.digest) if use_cache else None
        self.extractor = Extractor(self.rules, settings.jobs, store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.extractor.close()

    def scan(self, tree: Tree, progress: Progress | None = None) -> Result:
        settings, rules, judge = self.settings, self.rules, self.judge
        listing = tree.listing()
        include_dirs = [*self.include_dirs, *self.build.include_dirs]
        gathered = gather(tree, self._sources(tree, listing), include_dirs, self.extractor, rules, progress)

        options = [
            *(f"-D{macro}" for macro in settings.defines),
            *(f"-U{macro}" for macro in settings.undefines),
        ]
        macros = fixed_macros(rules.data.macros, options, self.build.macros)
        project = Project(
            gathered.sized, gathered.context, rules, macros, include_dirs, self.build.macros.keys()
        )
        found = classify(project, find_mentions(project), judge, settings.rates)

        counts = Counter(site.verdict for site in found.sites)
        missing = sum(library.missing for library in found.libraries)
        return Result(
            schema_version=SCHEMA_VERSION,
            project=os.fsencode(tree.root.name).decode(errors="backslashreplace"),
            yardstick=self.yardstick(),
            summary=pricing.price(
                counts["auto"], counts["manual"], missing, settings.rates, counts["review"], counts["ported"]
            ),
            libraries=tuple(found.libraries),
            sites=tuple(found.sites),
            rules=tuple(found.rules),
            files=project.source_files(),
            skipped=tuple(sorted(listing.skipped + gathered.skipped)),
            hints=tuple(unknown_switches(project)),
        )

    def yardstick(self) -> Yardstick:
        settings, target = self.settings, self.judge.target
        return Yardstick(
            tool_version=__version__,
            rules_digest=self.rules.digest,
            rocm=self.judge.release,
            target=target.name,
            wave_size=target.wave_size,
            rates=settings.rates,
            defines=settings.defines,
            undefines=settings.undefines,
            exclude=settings.exclude,
        )

    def _sources(self, tree: Tree, listing: Listing) -> list[str]:
        extensions = self.rules.data.extensions
        if self.settings.compile_commands:
            wanted, built = set(extensions["header"]), self.build.macros
            if built.keys().isdisjoint(listing.files):
                raise HipestError(
                    f"none of the files in {self.settings.compile_commands} is under {tree.root}"
                )
        else:
            wanted, built = {*extensions["header"], *extensions["source"]}, {}
        sources = [
            path for path in listing.files if PurePosixPath(path).suffix.lower() in wanted or path in built
        ]
        if not sources and not listing.skipped:
            left_out = len(listing.excluded) + len(listing.ignored)
            note = f" ({left_out} left out by --exclude or .gitignore)" if left_out else ""
            raise HipestError(f"no CUDA, C, C++ or HIP sources in {tree.root}{note}")
        return sources
