"""A scan makes many records that last, so each is searched for cycles twice and then left alone."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_THRESHOLDS = 100_000, 10, 10
"""New objects between two collections, and the collections of a generation between two of the next."""


@contextmanager
def rare_collections(*, until_exit: bool = False) -> Iterator[None]:
    """A calling program gets its own setting back. One that ends here is spared the last collection."""
    before = gc.get_threshold()
    if not 0 < before[0] < _THRESHOLDS[0]:  # collection is off, or another thread is scanning
        yield
        return
    gc.set_threshold(*_THRESHOLDS)
    try:
        yield
    finally:
        if until_exit:
            gc.freeze()
        gc.set_threshold(*before)
