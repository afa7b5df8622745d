"""A scan from end to end: discover, extract, resolve, classify, price."""

from pathlib import Path
from typing import Self

from hipest import assemble, cache
from hipest.classify.judge import Judge
from hipest.classify.project import Classified
from hipest.classify.routes import Routes
from hipest.config import Settings
from hipest.copies import library_copies, outside_copies
from hipest.discover import Tree
from hipest.ecosystem.knowledge import knowledge
from hipest.ecosystem.survey import survey
from hipest.errors import NothingToScanError
from hipest.gather import Progress, gather
from hipest.inputs import Inputs, nothing_found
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
        self.inputs = Inputs(settings, rules, root)
        folder = cache.default_folder()
        use_cache = settings.cache and not folder.resolve().is_relative_to(root.resolve())
        store = cache.Cache(folder, rules.digest) if use_cache else None
        self._extractor = Extractor(rules, settings.jobs, store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._extractor.close()

    def scan(self, tree: Tree, progress: Progress | None = None, *, what_if: bool = True) -> Result:
        settings, rules, inputs = self.settings, self.rules, self.inputs
        if tree.starts == [""]:  # a whole folder
            self._extractor.warm_up()
        listing = tree.listing()
        built = inputs.built(tree, listing)
        sources = inputs.sources(listing, built)

        gathered = gather(tree, sources, inputs.include_dirs, self._extractor, rules, progress)
        around = survey(tree, listing, self._extractor, rules, self.judge.target)
        skipped = sorted(listing.skipped + gathered.skipped + around.skipped + inputs.absent(tree))
        if not (gathered.sized or around.files_read or skipped):
            raise NothingToScanError(nothing_found(tree, listing))

        copies = library_copies(gathered.sized, rules, tree.root.name)
        sized = outside_copies(gathered.sized, copies) | around.sources
        context = outside_copies(gathered.context, copies)
        options = [f"-D{name}" for name in settings.defines] + [f"-U{name}" for name in settings.undefines]
        macros = fixed_macros(rules.macros, options, built)
        project = Project(sized, context, rules, macros, inputs.include_dirs, built.keys())

        routes = Routes(project, around, settings.route)
        suppressions = Suppressions(settings.ignore, sized, {*rules.rules, *knowledge().ids()})
        classified = Classified(project, find_mentions(project), routes.judges(self.judge), suppressions)

        found = assemble.Found(tree, gathered.revision, listing, skipped, around, copies, context, inputs)
        stages = assemble.Stages(found, project, routes, suppressions, classified)
        alternatives = assemble.alternatives(self.judge) if what_if else []
        return assemble.result(stages, self.yardstick(tree), alternatives)

    def yardstick(self, tree: Tree) -> Yardstick:
        return assemble.yardstick(self.settings, self.judge, tree, self.inputs.given_dirs)

    def empty(self, tree: Tree) -> Result:
        """The result for a tree with nothing to scan."""
        return assemble.empty(tree, self.yardstick(tree), tree.revision())
