"""The git checkout around a folder, and what it ignores. libgit2 reads it, so no hook or filter runs."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from pathspec import GitIgnoreSpec

from hipest.errors import HipestError
from hipest.model import Revision
from hipest.util.boundary import LEADS_OUT, Boundary, links_on
from hipest.util.files import checkout_of, is_standard_output, read_text, up_to_repository

if TYPE_CHECKING:
    import pygit2


def git_errors() -> tuple[type[Exception], ...]:
    import pygit2

    return pygit2.GitError, KeyError, ValueError, OSError


def open_repository(top: Path) -> "pygit2.Repository":
    """Whoever owns it, as in a CI container.

    Git refuses another user's checkout because its settings can name programs to run. libgit2 runs none.
    """
    import pygit2
    from pygit2.enums import Option, RepositoryOpenFlag

    validates = pygit2.option(Option.GET_OWNER_VALIDATION)
    pygit2.option(Option.SET_OWNER_VALIDATION, False)
    try:
        return pygit2.Repository(str(top), RepositoryOpenFlag.NO_SEARCH)
    finally:
        pygit2.option(Option.SET_OWNER_VALIDATION, validates)


def revision_of(commit: "pygit2.Commit") -> Revision:
    date = datetime.fromtimestamp(commit.commit_time, UTC).isoformat()
    return Revision(
        str(commit.id), date, commit.raw_message.decode(errors="replace").strip().partition("\n")[0]
    )


def is_tracked(file: Path) -> bool:
    """A link itself, and not its target."""
    file = Path(os.path.realpath(file.parent), file.name)
    top = checkout_of(file.parent)
    return top is not None and Checkout(top).tracks(file.relative_to(top).as_posix())


def refuse_replaced_input(path: Path) -> None:
    """A job names `src` or `hipest.toml` once and for all, and the change under review can make it a link."""
    for link in filter(is_tracked, links_on(path)):
        if not Boundary([link.parent]).holds(link):
            raise HipestError(f"{link} {LEADS_OUT}; name its target")


def refuse_foreign_links(output: Path, scanned: Sequence[Path] = ()) -> None:
    """Raises if a link that came with a checkout, or lies in what is `scanned`, would divert the output.

    A link that git ignores is the user's own, such as one from `build` to a scratch disk.
    """
    for link in links_on(output):
        if is_tracked(link) and not link.is_dir():
            raise HipestError(f"{link} is a link that git tracks; remove it, or name its target")
        if top := checkout_of(link.parent):
            is_foreign = is_tracked(link) or not Checkout(top).ignores(link.relative_to(top).as_posix())
        else:
            is_foreign = Boundary(scanned).holds(link.parent)
        if is_foreign and not (is_standard_output(link) or Boundary([top] if top else scanned).holds(link)):
            raise HipestError(f"{link} {LEADS_OUT}; remove it, or name its target")


class Checkout:
    """What git says of a work tree: nothing, where there is none or it cannot be read.

    Paths start at `top`, and those of folders end in `/`.
    """

    def __init__(self, top: Path) -> None:
        self.top = top

    def revision(self) -> Revision | None:
        return revision_of(self._head) if self._head is not None else None

    def ignores(self, path: str) -> bool:
        """By any of its ignore files, the global one included, and whether or not it is tracked."""
        if self._git is not None:
            with suppress(*git_errors()):
                return self._git.path_is_ignored(path)
        return False

    def tracks(self, path: str) -> bool:
        return path in self._tracked

    def is_left_out(self, path: str) -> bool:
        """Whether a sparse checkout leaves out this file, or a folder that it lies in."""
        left_out, parts = self.left_out, path.rstrip("/").split("/")
        folders = ("/".join(parts[:depth]) + "/" for depth in range(1, len(parts) + 1))
        return bool(left_out) and (path in left_out or not left_out.isdisjoint(folders))

    @cached_property
    def left_out(self) -> frozenset[str]:
        """The files and folders that a sparse checkout does not put on the disk."""
        if self._head is None or not self._is_set("core.sparseCheckout"):
            return frozenset()
        import pygit2

        def missing(tree: pygit2.Tree, folder: str) -> Iterator[str]:
            files = {folder + (entry.name or "") for entry in tree if entry.type_str == "blob"}
            absent = {path for path in files if not os.path.lexists(self.top / path)}
            # A cone takes all the files of a folder or none, so one that is missing alone was deleted.
            if absent == files or not self._is_set("core.sparseCheckoutCone"):
                yield from absent
            for entry in (entry for entry in tree if entry.type_str == "tree"):
                path = f"{folder}{entry.name}/"
                yield from missing(entry.peel(pygit2.Tree), path) if (self.top / path).is_dir() else [path]

        with suppress(*git_errors(), RecursionError):
            return frozenset(filter(self.tracks, missing(self._head.tree, "")))
        return frozenset()

    def _is_set(self, key: str) -> bool:
        with suppress(*git_errors()):
            return self._git is not None and bool(self._git.config.get_bool(key))
        return False

    @cached_property
    def _git(self) -> "pygit2.Repository | None":
        if os.path.lexists(self.top / ".git"):
            with suppress(*git_errors()):
                return open_repository(self.top)
        return None

    @cached_property
    def _head(self) -> "pygit2.Commit | None":
        if self._git is not None:
            import pygit2

            with suppress(*git_errors()):
                return self._git.head.peel(pygit2.Commit)
        return None

    @cached_property
    def _tracked(self) -> set[str]:
        if self._git is None:
            return set()
        import pygit2

        try:
            index = self._git.index
        except git_errors():  # libgit2 reads no sparse or split index, and the last commit is next best
            index = pygit2.Index()
            with suppress(*git_errors()):
                if self._head is not None:
                    index.read_tree(self._head.tree)
        paths = {f"{e.path}/" if e.mode == pygit2.enums.FileMode.COMMIT else e.path for e in index}
        folders = paths
        while folders := {posixpath.dirname(path.rstrip("/")) + "/" for path in folders} - {"/"}:
            paths |= folders
        return paths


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
