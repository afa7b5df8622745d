"""Reads single build files that lie above the scanned folder."""

from hipest.extract.pool import Extractor
from hipest.model.notes import Notes
from hipest.model.tree import Tree
from hipest.rules.ecosystem import Ecosystem


def read_outside(tree: Tree, extractor: Extractor, known: Ecosystem, path: str) -> Notes | None:
    """None if it cannot be read. It is not sized, so that leaves no gap in the estimate."""
    kinds = {path: kind} if (kind := known.kind_of(path)) else {}
    found = dict(extractor.read(tree, kinds, Notes)).get(path)
    extractor.rest()  # or its threads would keep the later stages from forking
    return found if isinstance(found, Notes) else None
