"""Paths of a scan, which have `/` between their parts."""

from functools import lru_cache


def folder_of(path: str) -> str:
    """Ends in `/`, to be a prefix. A file at the top of the scan, or above it, has the empty one."""
    return "" if path.startswith("../") else path[: path.rfind("/") + 1]


@lru_cache(4096)
def folders_above(path: str) -> tuple[str, ...]:
    """The nearest first, down to the scanned folder, which is empty."""
    folders = []
    while path:
        folders.append(path := folder_of(path.rstrip("/")))
    return tuple(folders)
