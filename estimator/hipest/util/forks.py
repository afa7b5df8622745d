"""Shares out work among copies of this process, which have all that it knows at no cost."""

import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

_Answer = TypeVar("_Answer")
_DEFAULT_JOBS = 8  # more than this wait on the one process that gathers their results


def jobs_for(asked: int | None) -> int:
    return asked or min(os.cpu_count() or 1, _DEFAULT_JOBS)


def can_fork() -> bool:
    """A copy would inherit the locks that other threads hold, and macOS's libraries forbid it."""
    return sys.platform == "linux" and threading.active_count() == 1


@contextmanager
def in_forks(tasks: Sequence[Callable[[], _Answer]]) -> Iterator[Callable[[], list[_Answer]]]:
    """Starts the tasks, and gives a function that waits for their answers.

    A lone task is left to that function, and so is one whose process could not start or was killed.
    """
    with ExitStack() as stack:
        waits = [stack.enter_context(_forked(task)) for task in tasks] if len(tasks) > 1 else tasks
        yield lambda: [wait() for wait in waits]


@contextmanager
def _forked(task: Callable[[], _Answer]) -> Iterator[Callable[[], _Answer]]:
    reading, writing = os.pipe()
    child = None
    with suppress(OSError):
        child = os.fork()
    if child == 0:
        try:
            os.close(reading)
            gc.freeze()  # or a collection would copy every page
            with os.fdopen(writing, "wb") as answers:
                pickle.dump(task(), answers)
        finally:
            os._exit(0)
    os.close(writing)

    def wait() -> _Answer:
        try:
            answer: _Answer = pickle.load(pipe)
        except (EOFError, pickle.UnpicklingError):
            return task()
        return answer

    try:
        with os.fdopen(reading, "rb") as pipe:
            yield wait
    finally:
        if child:
            with suppress(ProcessLookupError, ChildProcessError):  # a host program may reap its children
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
