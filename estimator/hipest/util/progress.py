"""How long work tells its caller how far it is."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar, runtime_checkable

_Item = TypeVar("_Item")

Progress = Callable[[int, int], None]
"""Called with the number of files done and the number in all."""


@runtime_checkable
class Stages(Protocol):
    """A `Progress` that also follows a scan after its sources are read."""

    def __call__(self, done: int, total: int, /) -> None: ...

    def begin(self, stage: str) -> None: ...


def begin(progress: Progress | None, stage: str) -> Progress | None:
    """What to tell how far the new stage is, if anything wants to know."""
    if not isinstance(progress, Stages):
        return None
    progress.begin(stage)
    return progress


def counted(items: Iterable[_Item], total: int, progress: Progress | None) -> Iterator[_Item]:
    for done, item in enumerate(items, 1):
        yield item
        if progress:
            progress(done, total)
