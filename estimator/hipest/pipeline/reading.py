"""The first two stages of a scan: inputs and extract."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from itertools import chain
from types import SimpleNamespace
from typing import NamedTuple, cast

from msgspec import structs

from hipest.extract.build.unparsed import unparsed_builds
from hipest.extract.other_files import SetupFiles, extract_other_files
from hipest.extract.pool import Extractor
from hipest.extract.sources import Sources, extract_sources
from hipest.inputs.compat import take_compat
from hipest.inputs.selection import Inputs
from hipest.inputs.stray import set_aside_converted
from hipest.model import NotSized, Skipped
from hipest.model.amd_build import BuildFile
from hipest.model.compat import Compat
from hipest.model.facts import Facts
from hipest.model.notes import Notes
from hipest.model.tree import Listing, Tree
from hipest.resolve.copies import copy_gaps, library_copies, likely_copies, outside_copies, own_files
from hipest.rules.ruleset import RuleSet
from hipest.rules.schema import KnownLibrary
from hipest.util.progress import Progress, begin, counted


class Files(NamedTuple):
    """A tree's files, and what was extracted from each."""

    listing: Listing
    own: list[str]
    """The files outside installed packages and copies of libraries."""
    copies: dict[str, KnownLibrary]
    built: dict[str, list[str]]
    """The files of the compilation database, with their macros."""
    compat: dict[str, Compat]
    sources: Sources
    notes: dict[str, Notes]
    searched_builds: dict[str, BuildFile]
    """The files of the build systems that are not parsed."""
    other_languages: dict[str, Facts]
    skipped: list[Skipped]
    passed_over: list[NotSized]


class _BuildFiles:
    """With the Python, package and container files. The workers start at once, and `read` waits for them."""

    def __init__(
        self,
        tree: Tree,
        inputs: Inputs,
        extractor: Extractor,
        rules: RuleSet,
        progress: Progress | None,
        own: list[str],
    ) -> None:
        self._others = [path for path in own if not inputs.is_c_family(path)]
        self._makefiles = [
            path for path in own if rules.ecosystem.kind_of(path) == "make"
        ]  # `Makefile.hip` too
        progress = begin(progress, "Reading other files")
        self._setup = SetupFiles(
            tree, [*self._others, *self._makefiles], extractor, rules.ecosystem, progress
        )
        self._coming = extractor.read(tree, unparsed_builds(tree, own, rules), BuildFile)
        self._searched = dict[str, BuildFile]()

    def read(self, sources: Collection[str]) -> tuple[dict[str, Notes], list[Skipped], dict[str, BuildFile]]:
        # A file that cannot be read shows no AMD build, which errs on the side of more work.
        self._searched.update((path, reply) for path, reply in self._coming if not isinstance(reply, str))
        return *self._setup.notes(
            set(self._others).difference(sources).union(self._makefiles)
        ), self._searched


def read_files(
    tree: Tree,
    inputs: Inputs,
    extractor: Extractor,
    rules: RuleSet,
    progress: Progress | None,
    meanwhile: Callable[[], object],
    evaluate: Callable[[list[str], dict[str, Notes], dict[str, BuildFile]], object],
) -> Files:
    """While the workers read the sources, `meanwhile` is called, and `evaluate` if the build is known."""
    extractor.warm_up(whole_folder=tree.starts == [""])
    listing = tree.listing()
    set_aside_converted(tree, listing, rules.data.pytorch)
    compat, additions = take_compat(tree, listing, rules)
    built = inputs.built(tree, listing)
    paths = inputs.sources(listing, built)

    # The build files of a library's copy are not read, and only the sources show for sure what is a copy.
    start = partial(_BuildFiles, tree, inputs, extractor, rules, progress)
    likely_own = own_files(listing.files, likely_copies(listing.files, rules), rules)
    early = start(likely_own)
    results = extractor.extract(tree, paths)
    meanwhile()
    notes, _, searched = early.read(())
    if extractor.is_busy():
        begin(progress, "Evaluating the build")
        evaluate(listing.files, notes, searched)
    begin(progress, "Reading sources")
    added = extractor.extract(cast(Tree, SimpleNamespace(read=additions.get)), list(additions))
    added = (
        (path, facts if isinstance(facts, str) else structs.replace(facts, generated=True))
        for path, facts in added
    )
    found = chain(counted(results, len(paths), progress), added)
    listed = [*listing.files, *(entry.file for entry in listing.stray)]
    sources = extract_sources(tree, found, inputs.include_dirs, extractor, rules, inputs.forced, listed)
    listing.stray = [entry for entry in listing.stray if entry.file not in sources.sized]
    copies = library_copies(sources.sized, rules, tree.root.name)
    sized = outside_copies(sources.sized, copies, rules)
    copied = {path: facts for path, facts in sources.sized.items() if path not in sized}
    sources = replace(sources, sized=sized, context=outside_copies(sources.context, copies, rules))

    own = own_files(listing.files, copies, rules)
    build_files = early if own == likely_own else start(own)
    installed = rules.ecosystem.pattern("foreign").search
    rest = (
        path for path in listing.files if not (path in sized or inputs.is_c_family(path) or installed(path))
    )
    languages, unopened = extract_other_files(tree, rest, listing.files, extractor, rules)
    copied |= {path: languages.pop(path) for path in list(languages) if path.startswith(tuple(copies))}
    notes, unread, searched = build_files.read(sized)
    extractor.rest()
    skipped = sorted(listing.skipped + sources.skipped + unread + unopened + inputs.absent(tree))
    skipped, passed_over = inputs.set_aside(tree, listing, skipped)
    passed_over += copy_gaps(copied, copies, rules)
    return Files(
        listing, own, copies, built, compat, sources, notes, searched, languages, skipped, passed_over
    )
