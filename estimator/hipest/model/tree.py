"""The files that a scan can read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from hipest.model import Revision, Skipped
from hipest.util.boundary import Boundary

NOT_FETCHED = "the clone lacks it"
"""How the reason begins for a file of a commit that is sound, but was never downloaded."""
OUTSIDE = "it lies outside the checkout"


@dataclass
class Listing:
    """Paths are POSIX paths from the scanned folder. Those of folders end in `/`."""

    files: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """By git, and not tracked."""
    absent: list[str] = field(default_factory=list)
    """Tracked, but outside a sparse checkout."""
    links_out: list[str] = field(default_factory=list)
    """Links that lead past the tree's boundary, and are not followed."""
    stray: list[Skipped] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


class Tree(Protocol):
    """Where a scan gets its files: the disk, or a commit."""

    root: Path
    prefix: str
    """The root from the top of its git checkout, ending in `/`; empty at the top or outside one."""
    starts: list[str]
    """The files and folders that were asked for, from the root. The root itself is the empty path."""
    boundary: Boundary
    is_past: bool
    """It is a commit, which today's compilation database does not describe exactly."""

    def revision(self) -> Revision | None: ...

    def listing(self) -> Listing: ...

    def has(self, path: str) -> bool:
        """Whether there is such a file, listed or not. The path may leave the root, but not the checkout."""

    def name_today(self, path: str) -> str | None:
        """What a listed file is called on the disk. None if it has been deleted."""

    def read(self, path: str) -> bytes:
        """Raises `UnreadableError` with the reason."""
