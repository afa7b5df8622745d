"""The files of a commit, listed and read by the same rules as those on the disk."""

import hashlib
import os
import posixpath
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import pygit2

from hipest.errors import UnreadableError
from hipest.inputs import limits, litter
from hipest.inputs.disk import DiskTree
from hipest.inputs.git import revision_of
from hipest.inputs.repository import Repository
from hipest.inputs.snapshot import GitEntry, Snapshot
from hipest.model import Revision, Skipped
from hipest.model.tree import NOT_FETCHED, Listing
from hipest.util.files import shown
from hipest.util.patterns import exclusions

_Entry = tuple[str, GitEntry | None]
"""A path from the root and what it leads to: nothing, for a broken link."""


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
                raise UnreadableError(litter.BROKEN_LINK)
            if node is None:
                return self._disk.read(path)
            if node.kind != "file":
                raise UnreadableError("it is not a regular file")
            data = self._snapshot.data(node)
            if digest := litter.lfs_object(data):
                data = self._from_lfs(path, digest)
        limits.check_size(len(data))
        return data

    def _from_lfs(self, path: str, digest: str) -> bytes:
        """A commit holds the pointer, even where the work tree has the content."""
        try:
            today = self._disk.read(self.name_today(path) or path)
        except UnreadableError as error:
            raise UnreadableError(litter.LFS_POINTER) from error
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
        listing = Listing(absent=self._disk.absent())
        seen: set[Path] = set()
        links: list[_Entry] = []
        for start in self.starts:
            try:
                if node := self._snapshot.find(self._snapshot.top, self._base + start):
                    self._visit((start, node), listing, seen, links)
            except UnreadableError as error:
                listing.skipped.append(Skipped(start, str(error)))
        while links:  # last, so that a file is listed under its own name and only once
            self._visit(links.pop(0), listing, seen, links)
        listing.files.sort()
        return listing

    def _visit(self, first: _Entry, listing: Listing, seen: set[Path], links: list[_Entry]) -> None:
        pending = [first]
        while pending:
            path, node = pending.pop()
            if node and node.path in seen:
                continue
            if node:
                seen.add(node.path)
            if node is None or node.kind == "file":
                litter.add_file(listing, shown(path))
                self._real_names[shown(path)] = path
                continue
            for is_link, child in self._children(f"{path}/".lstrip("/"), node, listing):
                (links if is_link else pending).append(child)

    def _children(self, folder: str, node: GitEntry, listing: Listing) -> Iterator[tuple[bool, _Entry]]:
        try:
            limits.check_depth(folder)
            entries = self._snapshot.entries(node)
        except UnreadableError as error:
            listing.skipped.append(Skipped(shown(folder) or "/", str(error)))
            return
        for name in sorted(entries.keys() - {".git"}):
            if self._disk.checkout.is_left_out(self._base + folder + name):
                continue
            is_link = entries[name].kind == "link"
            target = self._from_top(self._base + folder + name) if is_link else entries[name]
            path = folder + name + "/" * (target is not None and target.kind == "folder")
            if self._exclude.match_file(shown(path)):
                listing.excluded.append(shown(path))
            elif node.stored is None and shown(path) in self._ignored_on_disk:
                listing.ignored.append(shown(path))
            elif self._is_outside(target):
                listing.links_out.append(shown(path))
            else:
                yield is_link, (folder + name, target)

    @cached_property
    def _ignored_on_disk(self) -> set[str]:
        """All of a commit is tracked, but a link can lead to a folder that the user named."""
        return set(self._disk.listing().ignored)
