"""The files of a commit, listed and read by the same rules as those on the disk."""

import hashlib
import os
import posixpath
import shlex
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, cast

import pygit2
from pygit2.enums import FileMode

from hipest.errors import UnreadableError
from hipest.inputs import limits, stray
from hipest.inputs.disk import DiskTree
from hipest.inputs.git import git_errors, open_repository, revision_of
from hipest.inputs.listing import Entry, walk
from hipest.inputs.repository import Repository
from hipest.model import Revision, Skipped
from hipest.model.tree import NOT_FETCHED, Listing
from hipest.util.files import shown
from hipest.util.paths import exclusions

_MOST_LINKS = 40  # as Linux


@dataclass(eq=False)
class GitEntry:
    """A file, folder or link at its real path."""

    path: Path
    kind: Literal["file", "folder", "link"]
    parent: "GitEntry | None"
    stored: pygit2.Object | None = None
    """None for what is on the disk."""
    entries: "dict[str, GitEntry] | None" = field(default=None, repr=False)


class Snapshot:
    """The file system as it would be with one commit checked out. Outside the repository it is the disk."""

    def __init__(self, repository: Repository, commit: pygit2.Commit) -> None:
        self._repository, self._commit = repository, commit
        self._top = Path(os.path.realpath(repository.top))
        self._system_root = self._on_disk(Path(self._top.anchor), None)
        self._disk: dict[Path, GitEntry | None] = {}
        self.top = self.find(self._system_root, str(self._top))

    def find(self, start: GitEntry | None, path: str) -> GitEntry | None:
        """What a path leads to from a folder, through any links. Raises `UnreadableError`."""
        node, pending, links = start, list(reversed(Path(path).parts)), 0
        while node and pending:
            name = pending.pop()
            if Path(name).anchor:
                node = self._on_disk(Path(name), None)
            elif node.kind != "folder":
                return None
            elif name == "..":
                node = node.parent or node
            elif (child := self._child(node, name)) and child.kind == "link":
                if (links := links + 1) > _MOST_LINKS:
                    return None
                target = (
                    Path(os.fsdecode(self.data(child))) if child.stored is not None else child.path.readlink()
                )
                pending += reversed(target.parts)
            else:
                node = child
        return node

    def entries(self, folder: GitEntry) -> dict[str, GitEntry]:
        """Raises `UnreadableError`."""
        if folder.entries is None:
            with self._reading():
                folder.entries = self._entries(folder)
        return folder.entries

    def data(self, file: GitEntry) -> bytes:
        """Raises `UnreadableError`."""
        with self._reading():
            return file.stored.read_raw() if file.stored is not None else file.path.read_bytes()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UnreadableError(str(error.strerror or error)) from error
        except (KeyError, pygit2.GitError) as error:
            # To count changed lines, git downloads in one go what a partial clone lacks of them.
            command = f"git diff --shortstat --no-renames {self._commit.id} HEAD"
            raise UnreadableError(
                f"{NOT_FETCHED}; run `{command}` first, or clone without --filter"
            ) from error

    def _entries(self, folder: GitEntry) -> dict[str, GitEntry]:
        if folder.stored is None:
            found = {path.name: self._child(folder, path.name) for path in folder.path.iterdir()}
            return {name: node for name, node in found.items() if node}
        is_submodule = folder.path != self._top and folder.stored.filemode == FileMode.COMMIT
        entries = {}
        for entry in self._submodule(folder.path, folder.stored.id) if is_submodule else _tree(folder.stored):
            name = os.fsdecode(entry.raw_name or b"")
            node = GitEntry(folder.path / name, "file", folder, entry)
            if entry.filemode in (FileMode.TREE, FileMode.COMMIT):
                node.kind = "folder"
            elif entry.filemode == FileMode.LINK:
                node.kind = "link"
            entries[name] = node
        return entries

    def _submodule(self, path: Path, commit: pygit2.Oid) -> list[pygit2.Object]:
        """One that is not checked out is empty, as it is for a scan of the disk. It may have moved since."""
        is_here = (path / ".git").exists()
        if not is_here and path.is_dir() and not any(path.iterdir()):
            return []
        today = self._repository.submodules()
        for place in [path, *today.values()]:
            with suppress(*git_errors()):
                return _tree(open_repository(place)[commit])
        if home := path if is_here else today.get(path.relative_to(self._top).as_posix()):
            command = f"git -C {shlex.quote(str(home))} fetch --depth 1 origin {commit}"
            raise UnreadableError(f"{NOT_FETCHED}: the submodule lacks commit {commit}; run `{command}`")
        return []

    def _child(self, folder: GitEntry, name: str) -> GitEntry | None:
        if folder.stored is not None:
            return self.entries(folder).get(name)
        path = folder.path / name
        if path not in self._disk:
            self._disk[path] = self._on_disk(path, folder)
        return self._disk[path]

    def _on_disk(self, path: Path, parent: GitEntry | None) -> GitEntry | None:
        if path == self._top:
            return GitEntry(path, "folder", parent, cast(pygit2.Object, self._commit))
        # These never raise, unlike those of Path.
        if os.path.islink(path):  # noqa: PTH114
            return GitEntry(path, "link", parent)
        if os.path.isdir(path):  # noqa: PTH112
            return GitEntry(path, "folder", parent)
        return GitEntry(path, "file", parent) if os.path.isfile(path) else None  # noqa: PTH113


def _tree(stored: pygit2.Object) -> list[pygit2.Object]:
    return list(stored.peel(pygit2.Tree))


class GitTree:
    """What `disk` would hold with `commit` checked out."""

    is_past = True

    def __init__(
        self, repository: Repository, commit: pygit2.Commit, disk: DiskTree, exclude: Sequence[str] = ()
    ) -> None:
        self.root, self.prefix, self.starts = disk.root, disk.prefix, disk.starts
        self.boundary = disk.boundary
        self._base = disk.place  # where the root is in the commit
        self._repository, self._commit, self._disk = repository, commit, disk
        self._exclude = exclusions(exclude)
        self._snapshot = Snapshot(repository, commit)
        self._real_names: dict[str, str] = {}
        self._consulted: set[str] = set()
        self._lock = threading.Lock()  # files are read from several threads, and libgit2's objects are lazy

    def revision(self) -> Revision:
        return revision_of(self._commit)

    def listing(self) -> Listing:
        return Listing(**{name: list(paths) for name, paths in vars(self._listing).items()})

    def has(self, path: str) -> bool:
        with self._lock:
            self._consulted.add(path)
            node = self._find(path)
            return node.kind == "file" if node else self._is_build_product(path)

    def read(self, path: str) -> bytes:
        with self._lock:
            self._consulted.add(path)
            node = self._find(path)
            if node is None and not self._is_build_product(path):
                raise UnreadableError(stray.BROKEN_LINK)
            if node is None:
                return self._disk.read(path)
            if node.kind != "file":
                raise UnreadableError("it is not a regular file")
            data = self._snapshot.data(node)
            if digest := stray.lfs_object(data):
                data = self._from_lfs(path, digest)
        limits.check_size(len(data))
        return data

    def _from_lfs(self, path: str, digest: str) -> bytes:
        """A commit holds the pointer, even where the work tree has the content."""
        try:
            today = self._disk.read(self.name_today(path) or path)
        except UnreadableError as error:
            raise UnreadableError(stray.LFS_POINTER) from error
        if hashlib.sha256(today).hexdigest() == digest:
            return today
        with suppress(OSError):
            return self._repository.lfs_file(digest).read_bytes()
        raise UnreadableError(f"{NOT_FETCHED}; run `git lfs fetch origin {self._commit.id}`")

    def name_today(self, path: str) -> str | None:
        if self._disk.has(path):
            return path
        renamed = self._renames.get(self._base + path)
        return renamed and posixpath.relpath(f"/{renamed}", f"/{self.prefix}")

    def follow_renamed_root(self) -> None:
        """If the commit lacks the root, read it from the vanished folder that most of its files came from."""
        if not self._base or self._from_top(self._base):
            return
        origins = Counter(
            old.removesuffix(rest)
            for old, new in self._renames.items()
            if new.startswith(self.prefix) and old.endswith("/" + (rest := new.removeprefix(self.prefix)))
        )
        gone = (old for old, _ in origins.most_common() if not os.path.lexists(self._repository.top / old))
        self._base = next(gone, self._base)

    @cached_property
    def _renames(self) -> dict[str, str]:
        return self._repository.renames(self._commit)

    def scans_like(self, scanned: "GitTree") -> bool:
        """Whether all that a finished scan of the other tree looked at is the same here."""
        return self._listing == scanned._listing and all(
            self._identity(path) == scanned._identity(path) for path in scanned._consulted
        )

    def _identity(self, path: str) -> object:
        node = self._find(path)
        return node and (node.path if node.stored is None else node.stored.id)

    def _is_build_product(self, path: str) -> bool:
        """A generated header is in no commit. Without it, its names would differ between the two sides."""
        return self._disk.has(path) and self._repository.ignores(self.prefix + path)

    def _find(self, path: str) -> GitEntry | None:
        node = self._from_top(self._base + self._real_names.get(path, path))
        return None if self._is_outside(node) else node

    def _is_outside(self, node: GitEntry | None) -> bool:
        return node is not None and node.stored is None and not self.boundary.holds_real(str(node.path))

    def _from_top(self, path: str) -> GitEntry | None:
        if not self._disk.checkout.is_left_out(posixpath.normpath(path)):
            with suppress(UnreadableError):
                return self._snapshot.find(self._snapshot.top, path)
        return None

    @cached_property
    def _listing(self) -> Listing:
        listing, starts = Listing(absent=self._disk.absent()), []
        for start in self.starts:
            try:
                if node := self._snapshot.find(self._snapshot.top, self._base + start):
                    starts.append(Entry(start, node.path, node if node.kind == "folder" else None))
            except UnreadableError as error:
                listing.skipped.append(Skipped(start, str(error)))
        self._real_names = walk(starts, self._children, self._exclude, listing)
        return listing

    def _children(self, folder: Entry[GitEntry], node: GitEntry) -> list[Entry[GitEntry]]:
        children = []
        for name, child in sorted(self._snapshot.entries(node).items()):
            path, is_link = folder.prefix + name, child.kind == "link"
            if name == ".git" or self._disk.checkout.is_left_out(self._base + path):
                continue
            target = self._from_top(self._base + path) if is_link else child
            inner = target if target and target.kind == "folder" else None
            is_ignored = node.stored is None and shown(f"{path}/" if inner else path) in self._ignored_on_disk
            children.append(
                Entry(path, (target or child).path, inner, is_link, is_ignored, self._is_outside(target))
            )
        return children

    @cached_property
    def _ignored_on_disk(self) -> set[str]:
        """All of a commit is tracked, but a link can lead to a folder that the user named."""
        return set(self._disk.listing().ignored)
