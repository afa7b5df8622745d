"""Changed files as a patch, or written all at once."""

import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pygit2
from pygit2.enums import DiffOption, FileStatus

from hipest.errors import HipestError
from hipest.inputs.git import open_repository
from hipest.model.compat import FOLDER
from hipest.model.tree import Listing
from hipest.rules.fixes import MAIN_HEADER
from hipest.util.files import checkout_of, copy_owner, draft_beside, is_draft, up_to_repository, write_draft
from hipest.util.words import some


class FileChange(NamedTuple):
    path: str
    """From the fixed folder."""
    old: bytes | None
    new: bytes


def as_patch(changes: Sequence[FileChange], root: Path) -> bytes:
    """Paths start where `git apply` looks: at the top of the checkout, or else in the current folder."""
    top = checkout_of(root) or (Path.cwd() if root.is_relative_to(Path.cwd()) else root)
    prefix = "".join(f"{part}/" for part in root.relative_to(top).parts)
    return b"".join(_diff(change, root, prefix) for change in changes)


def _diff(change: FileChange, root: Path, prefix: str) -> bytes:
    name = prefix + change.path
    patch = pygit2.Patch.create_from(change.old, change.new, name, name, DiffOption.SHOW_BINARY).data
    is_program = change.old is not None and (root / change.path).stat().st_mode & stat.S_IXUSR
    return patch.replace(b" 100644\n", b" 100755\n", 1) if is_program else patch


def check_committed(changes: Sequence[FileChange], root: Path, *, dirty: bool, no_git: bool) -> None:
    """Refuses to change what git could not bring back, unless `dirty` or `no_git` allow it."""
    if checkout_of(root) is None:
        if not no_git:
            raise HipestError(f"{root} is not in a git checkout; pass --allow-no-vcs to write all the same")
    elif not dirty and (uncommitted := list(_uncommitted(changes, root))):
        raise HipestError(
            f"uncommitted changes in {some(uncommitted, 5)}; commit them, or pass --allow-dirty"
        )


def _uncommitted(changes: Sequence[FileChange], root: Path) -> Iterator[str]:
    for change in (change for change in changes if change.old is not None):
        path = root / change.path
        top = up_to_repository(path.parent)[-1]  # a submodule has its own
        try:
            status = open_repository(top).status_file(path.relative_to(top).as_posix())
        except (pygit2.GitError, KeyError) as error:
            raise HipestError(f"cannot ask git about {path}: {error}") from error
        if status != FileStatus.CURRENT:
            yield change.path


def remove_drafts(listing: Listing, root: Path) -> int:
    """Those that a run left when it was killed. Gives their number."""
    paths = [root / path for path in (*listing.files, *listing.ignored, *listing.excluded) if is_draft(path)]
    drafts = [path for path in paths if path.resolve() == path and path.is_file()]
    for path in drafts:
        path.unlink(missing_ok=True)
    return len(drafts)


def write_all(changes: Sequence[FileChange], root: Path) -> None:
    """All or nothing: every new text is on the disk before any takes its place.

    Only SIGKILL or a power cut can stop it halfway. The files take their places in an order in which the CUDA
    build works after each, and from which the next run comes to the same end.
    """
    changes = sorted(changes, key=_turn)
    folders = sorted({f for c in changes for f in (root / c.path).parents if not f.exists()})
    drafts = {change.path: draft_beside(root / change.path) for change in changes}
    placed: list[FileChange] = []
    path = root
    try:
        for path in folders:
            path.mkdir()
            copy_owner(path.parent, path)
        for change in changes:
            _draft(path := root / change.path, change, drafts[change.path])
        for change in changes:
            placed.append(change)
            drafts[change.path].replace(path := root / change.path)
    except BaseException as error:
        _undo(placed, drafts, root)
        for folder in reversed(folders):
            with suppress(OSError):
                folder.rmdir()
        if isinstance(error, OSError):
            raise HipestError(f"cannot write {path}: {error.strerror}; nothing was written") from error
        raise


def _turn(change: FileChange) -> tuple[bool, bool, str]:
    """The folder comes before the files that lean on it. Its main header, which earns credit, ends it."""
    return not change.path.startswith(f"{FOLDER}/"), change.path == f"{FOLDER}/{MAIN_HEADER}", change.path


def _draft(path: Path, change: FileChange, draft: Path) -> None:
    if (path.read_bytes() if path.exists() else None) != change.old:
        raise HipestError(f"{path} changed while hipest was reading the project; nothing was written")
    write_draft(draft, change.new, path)
    if change.old is None:
        copy_owner(path.parent, draft)


def _undo(placed: Sequence[FileChange], drafts: Mapping[str, Path], root: Path) -> None:
    for change in placed:
        path, draft = root / change.path, drafts[change.path]
        if draft.exists():
            continue  # it never took its place
        if change.old is None:
            path.unlink()
        else:
            write_draft(draft, change.old, path)
            draft.replace(path)
    for draft in drafts.values():
        with suppress(OSError):  # its folder may be what could not be made
            draft.unlink()
