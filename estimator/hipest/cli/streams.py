"""However the process is started or ended, output fails loudly and leaves no half-written file."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from hipest.util.forks import ENDING_SIGNALS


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
    """A cancelled job or a closed terminal unwinds as Ctrl-C does, and so removes drafts and locks.

    No second signal cuts that short. One that is ignored, as under `nohup`, stays so.
    """

    def unwind(number: int, _: object) -> None:
        for each in previous:
            signal.signal(each, signal.SIG_IGN)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    wanted = [each for each in ENDING_SIGNALS if is_main and signal.getsignal(each) != signal.SIG_IGN]
    previous = {each: signal.getsignal(each) for each in wanted}
    try:
        for each in previous:
            signal.signal(each, unwind)
        yield
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)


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
