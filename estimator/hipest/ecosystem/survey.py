"""What the files other than C++ sources add to a scan."""

from dataclasses import dataclass, field

from hipest.discover import Listing, Tree
from hipest.facts import Facts
from hipest.model import Advisory, Library, NotSized, Skipped
from hipest.rules.ruleset import RuleSet
from hipest.rules.schema import Target
from hipest.workers import Extractor


@dataclass
class Survey:
    files_read: int = 0
    advisories: list[Advisory] = field(default_factory=list)
    libraries: list[Library] = field(default_factory=list)
    """From packages and link flags. One that the C++ code uses too is counted once, by name."""
    sources: dict[str, Facts] = field(default_factory=dict)
    """Python files with CUDA in their strings, which is in `Facts.embedded`."""
    extension_sources: set[str] = field(default_factory=set)
    """The files that PyTorch builds as an extension."""
    not_sized: list[NotSized] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def survey(tree: Tree, listing: Listing, extractor: Extractor, rules: RuleSet, target: Target) -> Survey:
    return Survey()
