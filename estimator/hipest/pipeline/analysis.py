"""The later stages of a scan: resolve, checks, classify and plan."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from hipest.builds.evaluate import Builds
from hipest.checks.build_settings import harmless_registers, settings_advisories
from hipest.checks.cuda_build import beside_amd_build
from hipest.checks.hazards import finding_hazards, require_rules
from hipest.checks.setup import check_setup
from hipest.classify.cures import Cures
from hipest.classify.judge import Judge
from hipest.classify.libraries import NamedLibraries
from hipest.classify.project import AddedSites, Classified
from hipest.classify.routes import Routes
from hipest.classify.suppress import Suppressions
from hipest.config import Settings
from hipest.cpp.program import Program
from hipest.errors import NothingToScanError
from hipest.extract.setup_files import as_sources
from hipest.inputs.selection import Inputs, nothing_found
from hipest.model import (
    Advisory,
    Library,
    NotSized,
    Result,
    Site,
)
from hipest.model.components import Overrides
from hipest.model.notes import Notes
from hipest.model.project import Project
from hipest.model.tree import Tree
from hipest.pipeline.reading import Files
from hipest.plan import scope
from hipest.plan.estimate import planned
from hipest.plan.unsized import other_languages, python_kernels
from hipest.resolve.amd import limit_credit
from hipest.resolve.amd.switches import macro_hints
from hipest.resolve.build_files import BuildFiles
from hipest.resolve.components import find_components
from hipest.resolve.conditions.macros import fixed_macros
from hipest.resolve.copies import library_copies, outside_copies
from hipest.resolve.extensions import find_extensions, is_inside_extension
from hipest.resolve.harmless_tests import bypass_harmless_tests
from hipest.resolve.names import References
from hipest.resolve.project import resolve_project
from hipest.util.forks import MOST_FORKED_SOURCES, jobs_for


class Analysis:
    """What one tree's files come to. `outside` reads a build file that lies above them."""

    def __init__(
        self,
        tree: Tree,
        files: Files,
        settings: Settings,
        inputs: Inputs,
        judge: Judge,
        outside: Callable[[str], Notes | None],
    ) -> None:
        self._tree, self._files, self._settings, self._inputs = tree, files, settings, inputs
        self._judge, self._rules = judge, (rules := judge.rules)
        require_rules(rules)

        self._copies = library_copies(files.sources.sized, rules, tree.root.name)
        self._sized = outside_copies(files.sources.sized, self._copies) | as_sources(files.notes)
        self._context = outside_copies(files.sources.context, self._copies)
        self._build_files = BuildFiles(files.build_signs, rules, settings.amd_build)
        builds = Builds(tree, files.listing.files, files.notes, outside, rules)
        jobs = jobs_for(settings.jobs) if len(files.sources.sized) <= MOST_FORKED_SOURCES else 1
        with builds.evaluating(may_fork=jobs > 1) as wait_for_build:
            self._project = project = self._resolve()
            self._program = Program(project)
            bypass_harmless_tests(self._program)

            # What needs no hazards is done while other processes look for them.
            with finding_hazards(self._program, jobs) as wait_for_hazards:
                references = References(project)
                self.build = builds.sized(wait_for_build(), project, settings.optional)
                self._advisories, self._named = self._check_setup()
                hazards, unchecked = wait_for_hazards()
        hazards += harmless_registers(files.notes, self._program)
        self._references, self._skipped = references.with_hazards(hazards), sorted(files.skipped + unchecked)
        self.routes = self._routes()

    def _resolve(self) -> Project:
        settings, rules, built = self._settings, self._rules, self._files.built
        options = [f"-D{name}" for name in settings.defines] + [f"-U{name}" for name in settings.undefines]
        macros, folders = fixed_macros(rules.macros, options, built), self._inputs.include_dirs
        return resolve_project(
            self._sized, self._context, rules, macros, self._build_files, folders, built.keys()
        )

    def _check_setup(self) -> tuple[list[Advisory], list[Library]]:
        files, target, release = self._files, self._judge.target, self._judge.release
        advisories, named = check_setup(files.notes, files.own, self._tree.root.name, self._rules, target)
        advisories += settings_advisories(files.notes, self._program, target, release)
        return beside_amd_build(advisories, named, self._project)

    def _routes(self) -> Routes:
        sources = list(filter(self._inputs.is_c_family, self._files.listing.files))
        extensions = find_extensions(self._files.notes, sources)
        declared = bool(extensions) or is_inside_extension(self._tree, self._rules.ecosystem.python)
        return Routes(self._project, self._settings.route, extensions, declared)

    def result(self, blank: Result, added: Sequence[Site], *, what_if: bool) -> Result:
        """The blank result, filled in and planned."""
        tree, files, settings = self._tree, self._files, self._settings
        project, judge, rules, routes = self._project, self._judge, self._rules, self.routes
        if self._is_empty():
            raise NothingToScanError(nothing_found(tree, files.listing))

        overrides = Overrides(settings.entry, settings.required, settings.optional)
        modules, words = scope.submodules(tree), self._build_files.macros()
        partition = find_components(
            tree, project, self._references, self.build, overrides, modules, bool(files.built), words
        )
        limit_credit(project, partition)
        suppressions = Suppressions(settings.ignore, self._sized, {*rules.rules, *rules.ecosystem.ids()})
        cures = Cures(self._program, files.compat, judge.release, routes.any_by_pytorch)
        classified = Classified(
            project,
            self._references,
            NamedLibraries(self._named, self._copies, suppressions),
            judge,
            routes,
            suppressions,
            settings.library_unit,
            cures,
            partition,
        )
        errors = AddedSites(classified.placed(added), suppressions)
        scenarios = map(classified.what_if, judge.alternatives() if what_if else ())

        found = replace(
            blank,
            amd_support=project.amd.support,
            sites=errors.among(classified.sites),
            libraries=classified.libraries,
            advisories=classified.advisories(self._advisories),
            components=classified.components(),
            hints=(
                *routes.hints,
                *partition.hints,
                *cures.hints(),
                *macro_hints(project),
                *suppressions.problems(),
                *self._inputs.hints(files.listing),
            ),
            scenarios=tuple(map(errors.counted_in, scenarios)),
            files=scope.source_files(project, modules),
            other_files=len(files.notes),
            not_sized=scope.joined(self._gaps(modules), self._outside_the_scan()),
            skipped=tuple(self._skipped),
        )
        return planned(found, rules)

    def _is_empty(self) -> bool:
        files = self._files
        found = (files.sources.sized, files.other_languages, self._advisories, self._named, self._skipped)
        return not (any(found) or any(map(self._rules.ecosystem.is_python, files.notes)))

    def _gaps(self, modules: list[str]) -> list[NotSized]:
        files = self._files
        return [
            *scope.not_sized(self._project, files.listing, modules, self._copies),
            *other_languages({**files.other_languages, **self._sized}, self._rules),
            *python_kernels(files.notes, self._rules),
            *scope.unread(self._skipped),
            *files.passed_over,
        ]

    def _outside_the_scan(self) -> Iterator[NotSized]:
        """What a compilation database leaves out, and the headers that were read but not sized."""
        files, inputs = self._files, self._inputs
        if inputs.build.macros:
            sources = filter(inputs.is_c_family, files.listing.files)
            with_kernels = (path for path, file in files.notes.items() if file.embedded)
            yield from scope.unbuilt_files(self._project, [*sources, *with_kernels])
        yield from scope.context_headers(self._tree, self._context, inputs.include_dirs)
