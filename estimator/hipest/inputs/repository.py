"""Finds commits. Nothing here writes to the repository or its work tree."""

import posixpath
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pygit2
from pygit2.enums import DeltaStatus, DiffFind, FileStatus

from hipest.errors import HipestError
from hipest.inputs.git import git_errors, open_repository
from hipest.model import Result
from hipest.util.files import up_to_repository

DEEPEN = (
    "run `git fetch --unshallow`, or check out with `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab"
)
_GIT_ERRORS = git_errors()


class Repository:
    def __init__(self, folder: Path, needed_by: str) -> None:
        self.top = up_to_repository(folder)[-1]
        if not (self.top / ".git").exists():
            raise HipestError(f"{needed_by} needs a git checkout, and {folder} is not in one")
        try:
            self._git = open_repository(self.top)
            self.is_shallow: bool = self._git.is_shallow
            self.is_unborn: bool = self._git.head_is_unborn
        except _GIT_ERRORS as error:
            raise HipestError(f"cannot read the git repository at {self.top}: {error}") from error

    def commit(self, ref: str) -> pygit2.Commit:
        """`A...B` is the commit at which the two parted, and `A...` that for A and HEAD."""
        left, dots, right = ref.partition("...")
        if not dots:
            return self._named(ref)
        sides = [self._named(name or "HEAD").id for name in (left, right)]
        try:
            base = self._git.merge_base(*sides)
        except _GIT_ERRORS:
            base = None
        if base is None:
            raise self._not_found(f"a common ancestor for {ref}", "the two share no history")
        return self._named(str(base))

    def baseline(self, ref: str) -> pygit2.Commit | None:
        """None before the first commit, when a pre-commit hook already compares with HEAD."""
        return None if ref == "HEAD" and self.is_unborn else self.commit(ref)

    def first_parents(self, commit: pygit2.Commit) -> Iterator[pygit2.Commit]:
        """The states that the branch itself went through, newest first."""
        yield commit
        while commit.parent_ids and (parent := self._git.get(commit.parent_ids[0])) is not None:
            yield (commit := parent.peel(pygit2.Commit))

    def has_commit(self, commit: str) -> bool:
        try:
            return commit in self._git
        except _GIT_ERRORS:
            return False

    def renames(self, commit: pygit2.Commit) -> dict[str, str]:
        """The paths of a commit that have another name in the index, with that name."""
        try:
            diff = commit.tree.diff_to_index(self._git.index)
            diff.find_similar(DiffFind.FIND_RENAMES)
            return {d.old_file.path: d.new_file.path for d in diff.deltas if d.status == DeltaStatus.RENAMED}
        except _GIT_ERRORS:
            return {}

    def submodules(self) -> dict[str, Path]:
        """Those that are checked out today, by name. Git names one after the path at which it was added."""
        found = {}
        with suppress(*_GIT_ERRORS):
            for path in self._git.listall_submodules():
                with suppress(*_GIT_ERRORS):
                    store = open_repository(self.top / path).path
                    found[store.rpartition("/modules/")[2].rstrip("/")] = self.top / path
        return found

    def lfs_file(self, digest: str) -> Path:
        """Where Git LFS keeps the content with this SHA-256, if it has fetched it."""
        return Path(self._git.path, "lfs", "objects", digest[:2], digest[2:4], digest)

    def ignores(self, path: str) -> bool:
        """Whether a file of the work tree is one that git ignores and does not track."""
        path = posixpath.normpath(path)
        try:
            return bool(self._git.status_file(path) & FileStatus.IGNORED)
        except _GIT_ERRORS:
            return False

    def is_dirty(self, result: Result) -> bool:
        """Whether the scanned files differ from those of the commit that is checked out."""
        scanned = {result.prefix + file.path for file in result.files}
        endings = {posixpath.splitext(path)[1] for path in scanned}
        try:
            status = self._git.status()
        except _GIT_ERRORS:
            return True
        deleted = (
            path
            for path, state in status.items()
            if state & (FileStatus.WT_DELETED | FileStatus.INDEX_DELETED)
        )
        return not scanned.isdisjoint(status) or any(
            path.startswith(result.prefix) and posixpath.splitext(path)[1] in endings for path in deleted
        )

    def _named(self, ref: str) -> pygit2.Commit:
        if self.is_unborn and ref == "HEAD":
            raise HipestError(f"the repository at {self.top} has no commit yet")
        try:
            return self._git.revparse_single(ref).peel(pygit2.Commit)
        except _GIT_ERRORS as error:
            if fetch := self._fetch_command(ref):
                raise HipestError(
                    f"cannot find the commit {ref!r}: check the name, or run `{fetch}`"
                ) from error
            advice = "check the name, or fetch it; in CI a branch is often there only as origin/NAME"
            raise self._not_found(f"the commit {ref!r}", advice) from error

    def _fetch_command(self, ref: str) -> str | None:
        """For a remote's branch. A shallow clone follows one branch, and `--unshallow` brings no other."""
        remote, _, branch = ref.partition("/")
        if remote not in self._git.remotes.names() or not pygit2.reference_is_valid_name(
            f"refs/heads/{branch}"
        ):
            return None
        options = ["--unshallow"] if self.is_shallow else []
        return shlex.join(["git", "fetch", *options, remote, f"{branch}:refs/remotes/{ref}"])

    def _not_found(self, what: str, advice: str) -> HipestError:
        if self.is_shallow:
            return HipestError(f"cannot find {what} in this shallow clone: {DEEPEN}")
        return HipestError(f"cannot find {what}: {advice}")


def first_parent(commit: pygit2.Commit) -> str | None:
    """Read from the commit's text, because libgit2 hides the parents at the edge of a shallow clone."""
    second_line = commit.read_raw().split(b"\n", 2)[1]
    return second_line.removeprefix(b"parent ").decode() if second_line.startswith(b"parent ") else None
