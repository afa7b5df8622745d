"""Extracts the signs of an AMD build from the build files in a tree, and from those above it."""

import posixpath
from collections.abc import Iterable, Mapping
from itertools import chain

from hipest.extract.pool import Extractor
from hipest.model.amd_build import BuildSigns
from hipest.model.notes import Notes
from hipest.model.tree import Tree
from hipest.rules.ruleset import RuleSet

KIND = "build-signs"


class BuildSignFiles:
    """The workers start at once on the files that are known by their names, and `signs` waits for them."""

    def __init__(self, tree: Tree, files: Iterable[str], extractor: Extractor, rules: RuleSet) -> None:
        self._tree, self._extractor, self._words = tree, extractor, rules.data.amd_build
        inside = (path for path in files if self._words.build_file.fullmatch(posixpath.basename(path)))
        self._found = extractor.read(tree, dict.fromkeys(inside, KIND), BuildSigns)

    def signs(self, notes: Mapping[str, Notes]) -> dict[str, BuildSigns]:
        """A scan of `src/` or of one file is still built by what lies above it, up to the checkout's top.

        A file that cannot be read shows no AMD build, which errs on the side of more work.
        """
        tree = self._tree
        loaders = [path for path, file in notes.items() if file.builds_with_pytorch and file.commands]
        folders = ["../" * depth for depth in range(tree.starts == [""], tree.prefix.count("/") + 1)]
        above = filter(tree.has, (folder + name for folder in folders for name in self._words.main_files))
        more = self._extractor.read(tree, dict.fromkeys([*loaders, *above], KIND), BuildSigns)
        return {path: signs for path, signs in chain(self._found, more) if not isinstance(signs, str)}
