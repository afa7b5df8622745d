"""Where a scanned tree ends. It may be a stranger's, so its links and settings must not lead hipest out."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from hipest.util.files import checkout_of

LEADS_OUT = "is a link that leads out of the project"


class Boundary:
    """The git checkout of each scanned path, or without one the path itself, and what else the user named.

    A `.git` folder is never inside: CI services keep their tokens there.
    """

    def __init__(self, scanned: Iterable[Path], named: Iterable[Path | str] = ()) -> None:
        places = [place for path in scanned for place in (path, checkout_of(path)) if place]
        self._folders = {_as_folder(os.path.realpath(place)) for place in (*places, *named)}

    def holds(self, path: Path | str) -> bool:
        """Whether the path ends inside, once its links are followed."""
        return self.holds_real(os.path.realpath(path))

    def holds_real(self, real: str) -> bool:
        """The same for a path that has no links."""
        real = _as_folder(real)
        return any(
            real.startswith(folder) and ".git" not in real[len(folder) :].lower().split(os.sep)  # noqa: PTH206
            for folder in self._folders
        )


def _as_folder(path: str) -> str:
    return path.rstrip(os.sep) + os.sep


def links_on(path: Path) -> Iterator[Path]:
    """The parts of a path that are links, each under the real name of its folder."""
    for part in (*reversed(path.absolute().parents), path.absolute()):
        if os.path.islink(part):  # noqa: PTH114 - this one never raises
            yield Path(os.path.realpath(part.parent), part.name)
