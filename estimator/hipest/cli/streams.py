"""However the process is started or ended, output fails loudly and leaves no half-written file."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO


def prepare() -> None:
    if sys.stdout is None:  # it is closed: one that is open for reading makes each write the error that it is
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # Under PYTHONUNBUFFERED, nothing repeats a write that a full disk took only in part.
        sys.stdout = os.fdopen(sys.stdout.fileno(), "w", encoding=sys.stdout.encoding, closefd=False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


@contextmanager
def tidy_on_termination() -> Iterator[None]:
    """SIGTERM, with which CI cancels a job, unwinds as Ctrl-C does and so removes drafts and locks."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def is_stdout_broken() -> bool:
    """If it is, what it still holds is dropped, or Python would fail on that again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        drop(sys.stdout)
        return True
    return False


def drop(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
