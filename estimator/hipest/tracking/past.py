"""Scans commits from git objects: one as a baseline, or many to fill in a history."""

from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby, islice

import pygit2

from hipest.errors import HipestError, NothingToScanError
from hipest.inputs.disk import DiskTree
from hipest.inputs.git import revision_of
from hipest.inputs.git_tree import GitTree
from hipest.inputs.repository import Repository, first_parent
from hipest.model import Result
from hipest.model.result import Point
from hipest.pipeline import Scanner
from hipest.tracking.history import point_of

_PERIODS = {"day": "%Y-%m-%d", "week": "%G-%V", "month": "%Y-%m"}


def baseline(
    scanner: Scanner, repository: Repository, commit: pygit2.Commit | None, disk: DiskTree
) -> Result:
    """The commit under the scanner's settings. No commit is the state before the first."""
    if commit is None:
        return scanner.empty(disk)
    tree = GitTree(repository, commit, disk, scanner.settings.exclude)
    tree.follow_renamed_root()
    return _scan(scanner, tree)


def back_to(commits: Iterable[pygit2.Commit], oldest: pygit2.Commit, name: str) -> Iterator[pygit2.Commit]:
    for commit in commits:
        yield commit
        if commit.id == oldest.id:
            return
    raise HipestError(f"{name} is not among the first parents of the range's end")


def sample(
    commits: Iterable[pygit2.Commit], every: str, last: int | None, recorded: Container[str] = ()
) -> list[pygit2.Commit]:
    """From commits newest first, the last of each period, oldest first.

    Recorded commits between them are taken too, or a new yardstick would alternate with the old one.
    """

    def period(commit: pygit2.Commit) -> str:
        date = datetime.fromtimestamp(commit.commit_time, UTC)
        return date.strftime(_PERIODS[every]) if every in _PERIODS else str(commit.id)

    chosen: list[pygit2.Commit] = []
    between: list[pygit2.Commit] = []
    for _, (newest, *others) in islice(groupby(commits, period), last):
        chosen += [*between, newest]
        between = [commit for commit in others if str(commit.id) in recorded]
    return chosen[::-1]


def back_fill(
    scanner: Scanner,
    repository: Repository,
    commits: Sequence[pygit2.Commit],
    disk: DiskTree,
    known: Iterable[Point] = (),
) -> Iterator[Point]:
    """A point for each commit. One that is known, whole and of this yardstick is not scanned again."""
    yardstick = scanner.yardstick(disk)
    sound = {
        point.revision.commit: point
        for point in known
        if point.yardstick == yardstick and not (point.dirty or point.skipped_files)
    }
    last: tuple[GitTree, Result] | None = None
    for commit in commits:
        if point := sound.get(str(commit.id)):
            yield point
            continue
        tree = GitTree(repository, commit, disk, scanner.settings.exclude)
        if last is None or last[1].skipped or not tree.scans_like(last[0]):
            last = tree, _scan(scanner, tree)
        yield point_of(last[1], revision_of(commit), first_parent(commit))


def _scan(scanner: Scanner, tree: GitTree) -> Result:
    try:
        return scanner.scan(tree, what_if=False)
    except NothingToScanError:
        return scanner.empty(tree)
