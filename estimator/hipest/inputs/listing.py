"""Walks a tree, on the disk or in a commit, and sorts what it meets into a listing."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pathspec import GitIgnoreSpec

from hipest.errors import UnreadableError
from hipest.inputs import limits, stray
from hipest.model import Skipped
from hipest.model.tree import Listing
from hipest.util.files import shown

_Folder = TypeVar("_Folder")


@dataclass(slots=True)
class Entry(Generic[_Folder]):
    path: str
    """From the root, as the system spells it, with `/` between its parts."""
    real: Hashable
    """The same for all names of one file."""
    folder: _Folder | None
    """What it takes to list it. None for a file."""
    is_link: bool = False
    is_ignored: bool = False
    leads_out: bool = False

    @property
    def prefix(self) -> str:
        return f"{self.path}/" if self.path else ""


def walk(
    starts: Iterable[Entry[_Folder]],
    children: Callable[[Entry[_Folder], _Folder], list[Entry[_Folder]]],
    exclude: GitIgnoreSpec,
    listing: Listing,
) -> dict[str, str]:
    """Fills in the listing, and gives the system's spelling of each name that is not UTF-8.

    `children` may raise `UnreadableError`.
    """
    seen, spellings = set[Hashable](), dict[str, str]()
    # Links wait until the end, so that a file is listed under its own name and only once.
    pending = deque(starts)
    while pending:
        entry = pending.popleft()
        if entry.real in seen:
            continue
        seen.add(entry.real)
        if entry.folder is None:
            stray.add_file(listing, name := shown(entry.path))
            if name != entry.path:
                spellings[name] = entry.path
            continue
        try:
            limits.check_depth(entry.prefix)
            inside = children(entry, entry.folder)
        except UnreadableError as error:
            listing.skipped.append(Skipped(shown(entry.prefix) or "/", str(error)))
            continue
        for child in inside:
            name = shown(child.path if child.folder is None else child.prefix)
            if exclude.match_file(name):
                listing.excluded.append(name)
            elif child.is_ignored:
                listing.ignored.append(name)
            elif child.leads_out:
                listing.links_out.append(name)
            else:
                (pending.append if child.is_link else pending.appendleft)(child)
        limits.check_listed(len(seen) + len(pending))
    listing.files.sort()
    return spellings
