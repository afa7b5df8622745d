"""Finds the files of a scan and reads them."""

import os
import stat
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hipest.errors import HipestError, UnreadableError
from hipest.inputs import limits, stray
from hipest.inputs.git import Checkout, Ignores
from hipest.inputs.listing import Entry, walk
from hipest.model import Revision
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
        starts = []
        for path in self._starts:
            ignores = Ignores.at(path) if os.path.isdir(path) else None  # noqa: PTH112
            starts.append(Entry(self._relative(path), os.path.realpath(path), ignores))
        self._real_names = walk(starts, self._children, self._exclude, listing)
        return listing

    def absent(self) -> list[str]:
        """What a sparse checkout leaves out of the paths that were asked for."""
        starts = [self.prefix + f"{start}/".lstrip("/") for start in self.starts]
        asked = (p for p in self.checkout.left_out if any(not s or is_inside(p, s) for s in starts))
        paths = (shown(path).removeprefix(self.prefix) for path in asked)
        return sorted(path for path in paths if not self._exclude.match_file(path))

    def _children(self, folder: Entry[Ignores], ignores: Ignores) -> list[Entry[Ignores]]:
        try:
            found = sorted(os.scandir(self.root / folder.path), key=lambda entry: entry.name)
        except OSError as error:
            raise UnreadableError(error.strerror) from error
        ignores = ignores.with_own(str(folder.real), {entry.name for entry in found})
        return [self._entry(folder, entry, ignores) for entry in found if entry.name != ".git"]

    def _entry(self, folder: Entry[Ignores], found: os.DirEntry[str], ignores: Ignores) -> Entry[Ignores]:
        is_link, path = found.is_symlink(), folder.prefix + found.name
        is_folder = os.path.isdir(found) if is_link else found.is_dir()  # noqa: PTH112
        name = f"{found.name}/" if is_folder else found.name
        inner = ignores.inside(name) if is_folder else None
        if not is_link:
            return Entry(path, os.path.join(str(folder.real), found.name), inner, False, ignores.hide(name))  # noqa: PTH118
        real = os.path.realpath(found)
        leads_out = os.path.exists(real) and not self.boundary.holds_real(real)  # noqa: PTH110
        if inner and not leads_out:
            inner = Ignores.at(Path(real))._replace(specs=inner.specs)
        return Entry(path, real, inner, True, ignores.hide(name) and ignores.hide(found.name), leads_out)

    def _relative(self, path: Path) -> str:
        return "/".join(path.relative_to(self.root).parts)
