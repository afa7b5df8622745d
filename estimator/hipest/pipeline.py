"""A scan from end to end: discover, extract, resolve, classify, price."""

import os
from pathlib import Path, PurePosixPath
from typing import Self

from msgspec.structs import replace

from hipest import assemble, cache, plan, pricing, scope
from hipest.classify.judge import Judge
from hipest.classify.project import Classified
from hipest.classify.routes import Routes
from hipest.compile_commands import Build, read_build
from hipest.config import Settings
from hipest.discover import Listing, Tree
from hipest.ecosystem import survey
from hipest.errors import NothingToScanError
from hipest.gather import Progress, gather
from hipest.model import SCHEMA_VERSION, NotSized, Result, Scenario, Yardstick
from hipest.plan.grade import grade
from hipest.resolve.hints import unknown_switches
from hipest.resolve.macros import fixed_macros
from hipest.resolve.mentions import find_mentions
from hipest.resolve.project import Project
from hipest.rules.load import load_rules
from hipest.suppress import Suppressions
from hipest.version import __version__
from hipest.workers import Extractor


class Scanner:
    """Scans trees under one folder with one set of settings. Use it in a `with` block."""

    def __init__(self, settings: Settings, root: Path) -> None:
        self.settings = settings
        self.rules = rules = load_rules([Path(path) for path in settings.rules])
        self.judge = Judge(rules, rules.target(settings.target), rules.release(settings.rocm))
        self._alternatives = assemble.alternatives(self.judge)
        self._build = (
            read_build(Path(settings.compile_commands), root) if settings.compile_commands else Build([], {})
        )
        self._given_dirs = [Path(os.path.relpath(path, root)).as_posix() for path in settings.include_dirs]
        self._include_dirs = self._given_dirs + self._build.include_dirs
        options = [
            *(f"-D{macro}" for macro in settings.defines),
            *(f"-U{macro}" for macro in settings.undefines),
        ]
        self._macros = fixed_macros(rules.data.macros, options, self._build.macros)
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
            raise NothingToScanError(self._nothing_found(tree, listing))

        copies = scope.library_copies(gathered.sized, rules, tree.root.name)
        sized = scope.outside_copies(gathered.sized, copies) | around.sources
        context = scope.outside_copies(gathered.context, copies)
        project = Project(sized, context, rules, self._macros, self._include_dirs, self._build.macros.keys())
        mentions = find_mentions(project)
        routes = Routes(project, around.extension_sources, settings.route)

        suppressions = Suppressions(settings.ignore, sized)
        found = Classified(project, mentions, routes.judges(self.judge), suppressions)
        sites, advisories = found.sites(), assemble.advisories(around.advisories, suppressions)
        libraries = assemble.libraries(found, copies, around.libraries, settings.library_unit)
        used = assemble.rules_used(sites, rules)
        word, reason = grade(
            sites, libraries, used, {lib.name for lib in rules.data.library if lib.peripheral}
        )
        hints = (*routes.hints, *unknown_switches(project), *suppressions.problems())

        scenarios = []
        for judge in self._alternatives if what_if else ():
            other = Classified(project, mentions, routes.judges(judge), suppressions)
            units = sum(
                lib.units
                for lib in assemble.libraries(other, copies, around.libraries, settings.library_unit)
            )
            counts = (other.counts["auto"], other.counts["manual"], units)
            scenarios.append(Scenario(judge.target.name, judge.target.wave_size, judge.release, *counts, 0))

        modules = scope.submodules(tree)
        unread = [NotSized("unread", entry.file, entry.reason) for entry in skipped]
        result = Result(
            schema_version=SCHEMA_VERSION,
            project=os.fsencode(tree.root.name).decode(errors="backslashreplace"),
            prefix=tree.prefix,
            revision=tree.revision(),
            yardstick=self.yardstick(tree),
            summary=replace(pricing.price(rates=settings.rates), grade=word, grade_reason=reason),
            libraries=libraries,
            advisories=advisories,
            sites=sites,
            rules=used,
            files=scope.source_files(project, modules),
            scenarios=tuple(scenarios),
            not_sized=tuple(
                sorted([*scope.not_sized(project, listing, modules, copies), *around.not_sized, *unread])
            ),
            skipped=tuple(skipped),
            hints=hints,
        )
        return plan.priced(result, settings.rates)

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
            include_dirs=tuple(self._given_dirs),
            paths=tuple((tree.prefix + start).rstrip("/") or "." for start in tree.starts),
            exclude=settings.exclude,
            ignore=tuple(map(str, settings.ignore)),
            compile_commands=settings.compile_commands is not None,
        )

    def _sources(self, listing: Listing) -> list[str]:
        extensions, built = self.rules.data.extensions, self._build.macros
        if self.settings.compile_commands and built.keys().isdisjoint(listing.files):
            raise NothingToScanError(
                f"none of the files in {self.settings.compile_commands} is among those to scan"
            )
        wanted = {*extensions["header"], *(() if built else extensions["source"])}
        return [
            path for path in listing.files if PurePosixPath(path).suffix.lower() in wanted or path in built
        ]

    def _nothing_found(self, tree: Tree, listing: Listing) -> str:
        left_out = len(listing.excluded) + len(listing.ignored)
        note = f" ({left_out} left out by --exclude or .gitignore)" if left_out else ""
        places = ", ".join(str(tree.root / start) for start in tree.starts)
        return f"no CUDA, C, C++, HIP or Python sources in {places}{note}"
