"""The git checkout around a folder. It is read through libgit2, so none of its hooks or filters run."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from hipest.model import Revision

if TYPE_CHECKING:
    import pygit2


def revision_of(commit: "pygit2.Commit") -> Revision:
    date = datetime.fromtimestamp(commit.commit_time, UTC).isoformat()
    return Revision(
        str(commit.id), date, commit.raw_message.decode(errors="replace").strip().partition("\n")[0]
    )


def head_revision(top: Path) -> Revision | None:
    """None where there is no checkout, no commit yet, or one that cannot be read."""
    if not (top / ".git").exists():
        return None
    import pygit2

    try:
        return revision_of(pygit2.Repository(str(top)).head.peel(pygit2.Commit))
    except (pygit2.GitError, KeyError, ValueError):
        return None


def tracked_paths(top: Path) -> frozenset[str]:
    """The files in a checkout's index and the folders that lead to them. Empty if it cannot be read."""
    if not (top / ".git").exists():
        return frozenset()
    import pygit2

    try:
        paths = {entry.path for entry in pygit2.Repository(str(top)).index}
    except (pygit2.GitError, KeyError, ValueError, OSError):
        return frozenset()
    folders = paths
    while folders := {path.rpartition("/")[0] for path in folders} - {""}:
        paths |= folders
    return frozenset(paths)
