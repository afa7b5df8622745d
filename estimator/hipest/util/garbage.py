"""A scan makes many records and few cycles, so looking for cycles often is a waste."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

THRESHOLD = 3_000_000
"""New objects between two collections."""


@contextmanager
def rare_collections(*, until_exit: bool = False) -> Iterator[None]:
    """A calling program gets its own setting back. One that ends here is spared the last collection."""
    before = gc.get_threshold()[0]
    if not 0 < before < THRESHOLD:  # collection is off, or another thread is scanning
        yield
        return
    gc.set_threshold(THRESHOLD)
    try:
        yield
    finally:
        if until_exit:
            gc.freeze()
        gc.set_threshold(before)


@contextmanager
def older_objects_spared() -> Iterator[None]:
    """The collections in the block search only what it has made."""
    gc.collect()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
