"""Files that are named like input and hold none. A scan lists them and goes on, as complete as it was."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress

from hipest.errors import UnreadableError
from hipest.model import Skipped
from hipest.model.tree import Listing, Tree
from hipest.rules.schema import PyTorch

BROKEN_LINK = "it is a broken link"
LFS_POINTER = "it is a Git LFS pointer; `git lfs pull` fetches its content"
_TEMPLATE = "it is a template for a file, not the file"
_BY_PREFIX = {"._": "it holds macOS's attributes of another file", ".#": "it is an editor's lock or backup"}
_LFS = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\s"
)
_JINJA = re.compile(rb"\{\{-? ?[A-Za-z_][^{}\n]{0,200}\}\}|\{%-? ?(?:if|for|set|raw)\b")


def lfs_object(data: bytes) -> str | None:
    """The SHA-256 of the content that a Git LFS pointer stands for."""
    return match[1].decode() if (match := _LFS.match(data)) else None


def add_file(listing: Listing, path: str) -> None:
    if reason := _BY_PREFIX.get(posixpath.basename(path)[:2]):
        listing.stray.append(Skipped(path, reason))
    else:
        listing.files.append(path)


def set_aside_converted(tree: Tree, listing: Listing, pytorch: PyTorch) -> None:
    """What the build of an extension left beside its sources, which would pass for a port by hand."""
    suspects = {path for path in listing.files if "hip" in path.lower() or "THH" in path}
    if not suspects:
        return
    made = {}
    for source in listing.files:
        stem, ending = posixpath.splitext(source)
        for old, new in pytorch.renames.items():
            stem = stem.replace(old, new)
        path = stem + (".hip" if ending == ".cu" else ending)
        if (path := f"{stem}_hip{ending}" if path == source else path) in suspects:
            with suppress(UnreadableError):
                if tree.read(path).startswith(pytorch.first_line.encode()):
                    made[path] = Skipped(path, f"PyTorch's build made it from {source}")
    listing.files = [path for path in listing.files if path not in made]
    listing.stray += made.values()


def by_reason(skipped: Iterable[Skipped]) -> list[Skipped]:
    return [entry for entry in skipped if entry.reason in (BROKEN_LINK, LFS_POINTER)]


def templates(tree: Tree, unparsed: Iterable[Skipped]) -> list[Skipped]:
    """Only among files that do not parse, because a valid one may quote such markup."""
    found = []
    for entry in unparsed:
        with suppress(UnreadableError):
            if not entry.file.endswith(".ipynb") and _JINJA.search(tree.read(entry.file)):
                found.append(Skipped(entry.file, _TEMPLATE))
    return found
