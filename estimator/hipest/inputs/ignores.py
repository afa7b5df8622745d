"""What git ignores in a folder on the disk."""

import os
from pathlib import Path
from typing import NamedTuple, Self

from pathspec import GitIgnoreSpec

from hipest.inputs.git import Checkout
from hipest.util.files import read_text, up_to_repository


class Ignores(NamedTuple):
    """For one folder. Names are those of its entries, and those of folders end in `/`.

    libgit2 answers for `.git/info/exclude` and the global ignore file. The `.gitignore` files come first
    and go to pathspec: they hold outside a checkout too, and libgit2 misses a `!` against a parent's rule.
    """

    checkout: Checkout
    place: str = ""
    """The folder, from the top of the checkout."""
    specs: tuple[tuple[str, GitIgnoreSpec], ...] = ()
    """Each `.gitignore` that applies, the nearest first, with the way from its folder to this one."""
    asks_git: bool = True

    @classmethod
    def at(cls, folder: Path) -> Self:
        """For a folder that the user named, which is scanned even if git ignores it."""
        folder, *parents = up_to_repository(folder)
        specs = [(_way(p, folder), spec) for p in parents if (spec := _gitignore(p)) is not None]
        real = up_to_repository(Path(os.path.realpath(folder)))
        checkout, place = Checkout(real[-1]), _way(real[-1], real[0])
        kept = tuple((way, spec) for way, spec in specs if not spec.check_file(way).include)
        return cls(checkout, place, kept, not (place and checkout.ignores(place)))

    def with_own(self, folder: str, names: set[str]) -> "Ignores":
        """With what the folder's entries add. A submodule is a checkout of its own."""
        found = self
        if ".git" in names and self.place:
            found = Ignores(Checkout(Path(folder)), "", self.specs)
        if ".gitignore" in names and (spec := _gitignore(Path(folder))) is not None:
            found = found._replace(specs=(("", spec), *found.specs))
        return found

    def inside(self, name: str) -> "Ignores":
        specs = tuple((way + name, spec) for way, spec in self.specs)
        place = self.place + name
        is_taken_back = self._by_gitignore(name) is False and self.checkout.ignores(place)
        return Ignores(self.checkout, place, specs, self.asks_git and not is_taken_back)

    def hide(self, name: str) -> bool:
        """Git ignores nothing that it tracks."""
        if self.checkout.tracks(self.place + name):
            return False
        if (verdict := self._by_gitignore(name)) is not None:
            return verdict
        return self.asks_git and self.checkout.ignores(self.place + name)

    def _by_gitignore(self, name: str) -> bool | None:
        verdicts = (spec.check_file(way + name).include for way, spec in self.specs)
        return next((verdict for verdict in verdicts if verdict is not None), None)


def _way(parent: Path, folder: Path) -> str:
    return "".join(f"{part}/" for part in folder.relative_to(parent).parts)


def _gitignore(folder: Path) -> GitIgnoreSpec | None:
    path = folder / ".gitignore"
    if not os.path.isfile(path) or os.path.islink(path):  # noqa: PTH113, PTH114 - git follows no link either
        return None
    return GitIgnoreSpec.from_lines(filter(_is_pattern, read_text(path).splitlines()))


def _is_pattern(line: str) -> bool:
    """Git passes over a line that ends in a lone backslash or is a bare `!`; pathspec refuses the file."""
    return line.strip() != "!" and not line.rstrip().endswith("\\")
