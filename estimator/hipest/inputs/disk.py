"""Finds the files of a scan and reads them."""

import os
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hipest.errors import HipestError, UnreadableError
from hipest.inputs import limits, stray
from hipest.inputs.git import Checkout, Ignores
from hipest.model import Revision, Skipped
from hipest.model.tree import OUTSIDE, Listing
from hipest.util.boundary import Boundary
from hipest.util.files import checkout_of, is_inside, shown, up_to_repository
from hipest.util.paths import exclusions


def common_folder(paths: Sequence[Path]) -> Path:
    if not paths:
        raise HipestError("nothing to scan: give a file or folder")
    for path in paths:
        if not os.path.lexists(path):
            raise HipestError(f"no such file or folder: {path}")
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - links keep their names
    if len({path.anchor.lower() for path in absolute}) > 1:
        raise HipestError("the paths of one scan must be on one drive")
    return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in absolute]))


class _Entry(NamedTuple):
    path: str
    """From the root, as the system spells it, with `/` between its parts and after a folder."""
    real: str
    ignores: Ignores | None
    """None for a file."""


class DiskTree:
    is_past = False

    def __init__(self, paths: Sequence[Path], exclude: Sequence[str] = (), named: Sequence[str] = ()) -> None:
        """`named` are the places outside the tree that the user has pointed to."""
        self.root = common_folder(paths)
        self._starts = sorted({Path(os.path.abspath(path)) for path in paths})  # noqa: PTH100
        self._exclude = exclusions(exclude)
        self._real_names: dict[str, str] = {}
        self.boundary = Boundary(self._starts, named)
        self._has_git, self._real_folder = checkout_of(self.root) is not None, cache(os.path.realpath)
        chain = up_to_repository(self.root)
        self.checkout = Checkout(chain[-1])
        self.place = "".join(f"{part}/" for part in chain[0].relative_to(chain[-1]).parts)
        """`prefix`, as the system spells it."""
        self.prefix = shown(self.place)
        self.starts = [shown(self._relative(start)) for start in self._starts]

    def revision(self) -> Revision | None:
        return self.checkout.revision()

    def has(self, path: str) -> bool:
        return os.path.isfile(file := self.root / path) and self._may_read(str(file))  # noqa: PTH113

    def _may_read(self, file: str) -> bool:
        """Without git, nothing tells where a project ends. So `../include/` is read too, but by no link."""
        folder, name = os.path.split(file)
        is_link = os.path.islink(file)  # noqa: PTH114
        real = os.path.realpath(file) if is_link else os.path.join(self._real_folder(folder), name)  # noqa: PTH118
        if self.boundary.holds_real(real):
            return True
        direct = os.path.join(self._real_folder(self.root), os.path.relpath(file, self.root))  # noqa: PTH118
        return not self._has_git and real == os.path.normpath(direct)

    def name_today(self, path: str) -> str | None:
        return path

    def read(self, path: str) -> bytes:
        file = os.path.join(self.root, self._real_names.get(path, path))  # noqa: PTH118 - a Path is slow
        try:
            status = os.stat(file)  # noqa: PTH116
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableError("it is not a regular file")
            if not self._may_read(file):
                raise UnreadableError(OUTSIDE)
            limits.check_size(status.st_size)
            with open(file, "rb", buffering=0) as opened:  # noqa: PTH123
                data = opened.read()
        except OSError as error:
            is_dangling = os.path.islink(file) and not isinstance(error, PermissionError)  # noqa: PTH114
            raise UnreadableError(stray.BROKEN_LINK if is_dangling else error.strerror) from error
        if stray.lfs_object(data):
            raise UnreadableError(stray.LFS_POINTER)
        return data

    def listing(self) -> Listing:
        listing = Listing(absent=self.absent())
        seen: set[str] = set()
        links: deque[_Entry] = deque()
        for start in self._starts:
            ignores = Ignores.at(start) if os.path.isdir(start) else None  # noqa: PTH112
            path = self._relative(start)
            entry = _Entry(f"{path}/" if path and ignores else path, os.path.realpath(start), ignores)
            self._visit(entry, listing, seen, links)
        while links:  # last, so that a file is listed under its own name and only once
            self._visit(links.popleft(), listing, seen, links)
        listing.files.sort()
        return listing

    def absent(self) -> list[str]:
        """What a sparse checkout leaves out of the paths that were asked for."""
        starts = [self.prefix + f"{start}/".lstrip("/") for start in self.starts]
        asked = (p for p in self.checkout.left_out if any(not s or is_inside(p, s) for s in starts))
        paths = (shown(path).removeprefix(self.prefix) for path in asked)
        return sorted(path for path in paths if not self._exclude.match_file(path))

    def _visit(self, first: _Entry, listing: Listing, seen: set[str], links: deque[_Entry]) -> None:
        pending = [first]
        while pending:
            path, real, ignores = pending.pop()
            if real in seen:
                continue
            seen.add(real)
            if ignores:
                for is_link, child in self._children(path, real, ignores, listing):
                    (links if is_link else pending).append(child)
                limits.check_listed(len(seen) + len(pending))
                continue
            stray.add_file(listing, name := shown(path))
            if name != path:
                self._real_names[name] = path

    def _children(
        self, folder: str, real: str, ignores: Ignores, listing: Listing
    ) -> Iterator[tuple[bool, _Entry]]:
        try:
            limits.check_depth(folder)
            entries = sorted(os.scandir(self.root / folder), key=lambda entry: entry.name)
        except (OSError, UnreadableError) as error:
            listing.skipped.append(Skipped(shown(folder) or "/", str(getattr(error, "strerror", error))))
            return
        ignores = ignores.with_own(real, {entry.name for entry in entries})
        for entry in (entry for entry in entries if entry.name != ".git"):
            is_link = entry.is_symlink()
            is_folder = os.path.isdir(entry) if is_link else entry.is_dir()  # noqa: PTH112
            name = f"{entry.name}/" if is_folder else entry.name
            if self._exclude.match_file(shown(folder + name)):
                listing.excluded.append(shown(folder + name))
            elif ignores.hide(name) and (not is_link or ignores.hide(entry.name)):
                listing.ignored.append(shown(folder + name))
            elif is_link and os.path.exists(entry) and not self.boundary.holds(entry.path):  # noqa: PTH110
                listing.links_out.append(shown(folder + name))
            else:
                target = os.path.realpath(entry) if is_link else os.path.join(real, entry.name)  # noqa: PTH118
                inner = ignores.inside(name) if is_folder else None
                if inner and is_link:
                    inner = Ignores.at(Path(target))._replace(specs=inner.specs)
                yield is_link, _Entry(folder + name, target, inner)

    def _relative(self, path: Path) -> str:
        return "/".join(path.relative_to(self.root).parts)
