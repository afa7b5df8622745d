"""The first two stages of a scan: inputs and extract."""

from collections.abc import Callable
from typing import NamedTuple

from hipest.extract.build_signs import BuildSignFiles
from hipest.extract.other_files import extract_other_files
from hipest.extract.pool import Extractor
from hipest.extract.setup_files import SetupFiles
from hipest.extract.sources import Sources, extract_sources
from hipest.inputs.compat import take_compat
from hipest.inputs.selection import Inputs
from hipest.model import NotSized, Skipped
from hipest.model.amd_build import BuildSigns
from hipest.model.compat import Compat
from hipest.model.facts import Facts
from hipest.model.notes import Notes
from hipest.model.tree import Listing, Tree
from hipest.resolve.copies import own_files
from hipest.rules.ruleset import RuleSet
from hipest.util.progress import Progress, counted


class Files(NamedTuple):
    """A tree's files, and what was extracted from each."""

    listing: Listing
    own: list[str]
    """Without installed packages and copies of libraries."""
    built: dict[str, list[str]]
    """Those of the compilation database, with their macros."""
    compat: dict[str, Compat]
    sources: Sources
    notes: dict[str, Notes]
    build_signs: dict[str, BuildSigns]
    other_languages: dict[str, Facts]
    skipped: list[Skipped]
    passed_over: list[NotSized]


def read_files(
    tree: Tree,
    inputs: Inputs,
    extractor: Extractor,
    rules: RuleSet,
    progress: Progress | None,
    meanwhile: Callable[[], object],
) -> Files:
    """`meanwhile` is called once the workers have the sources."""
    extractor.warm_up(whole_folder=tree.starts == [""])
    listing = tree.listing()
    compat = take_compat(tree, listing)
    built = inputs.built(tree, listing)
    paths = inputs.sources(listing, built)

    results = extractor.extract(tree, paths)
    own = own_files(listing.files, rules, tree.root.name)
    others = [path for path in own if not inputs.is_c_family(path)]
    setup_files = SetupFiles(tree, others, extractor, rules.ecosystem)
    sign_files = BuildSignFiles(tree, own, extractor, rules)
    meanwhile()
    found = counted(results, len(paths), progress)
    sources = extract_sources(
        tree, found, inputs.include_dirs, extractor, rules, inputs.forced, listing.files
    )
    others = [path for path in others if path not in sources.sized]
    languages, unopened = extract_other_files(tree, others, extractor, rules)
    notes, unread = setup_files.notes(set(others))
    signs = sign_files.signs(notes)
    extractor.rest()
    skipped = sorted(listing.skipped + sources.skipped + unread + unopened + inputs.absent(tree))
    skipped, passed_over = inputs.set_aside(tree, listing, skipped)
    return Files(listing, own, built, compat, sources, notes, signs, languages, skipped, passed_over)
