"""Copies of this process, which start at once and have all that it knows."""

import gc
import mmap
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

from hipest.util.progress import Progress

_Answer = TypeVar("_Answer")
ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")]
_DEFAULT_JOBS = 8  # more than this wait on the one process that gathers their results
_MOST_SHARES, _TURNS_PER_REPORT = 255, 16
MOST_FORKED_SOURCES = 50_000
"""With more, the pages that copies of the process touch would take too much memory."""


def jobs_for(asked: int | None) -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return asked or min(cores or 1, _DEFAULT_JOBS)


def can_fork() -> bool:
    """A copy would inherit the locks that other threads hold, and macOS's libraries forbid one."""
    return sys.platform == "linux" and len(list(Path("/proc/self/task").glob("*"))) == 1


class Fork:
    """Runs one function, which reads what is written to `stdin` and writes to `stdout`."""

    def __init__(self, run: Callable[[IO[bytes], IO[bytes]], object]) -> None:
        (requests, stdin), (stdout, replies) = os.pipe(), os.pipe()
        self.stdin, self.stdout = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb")
        with os.fdopen(requests, "rb") as reading, os.fdopen(replies, "wb") as writing:
            self._pid = os.fork()
            if self._pid == 0:
                try:
                    _detach({requests, replies})
                    run(reading, writing)
                    writing.flush()
                finally:
                    os._exit(0)

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)

    def wait(self) -> None:
        with suppress(ChildProcessError):  # a host program may reap its children
            os.waitpid(self._pid, 0)

    def close(self) -> None:
        self.kill()
        self.wait()
        self.stdin.close()
        self.stdout.close()


@contextmanager
def signals_held() -> Iterator[None]:
    """While a `Fork` is made and stored. Python would swallow a Ctrl-C then, or lose the process to it."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _detach(kept: set[int]) -> None:
    """From the parent's signals and open files, so that no pipe or lock outlives the parent."""
    gc.freeze()  # or a collection would copy every page
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
    nothing = os.open(os.devnull, os.O_RDWR)
    for number in {int(path.name) for path in Path("/proc/self/fd").iterdir()} - kept:
        os.dup2(nothing, number)


@contextmanager
def in_fork(task: Callable[[], _Answer], *, wanted: bool = True) -> Iterator[Callable[[], _Answer]]:
    """Starts the task, and gives a function that waits for its answer.

    That function does the task itself if no process is `wanted`, or if it could not start or was killed.
    """
    wait = task
    with ExitStack() as stack:
        if wanted and can_fork():
            with suppress(OSError), signals_held():
                wait = partial(_answer, stack.enter_context(closing(Fork(partial(_reply, task)))), task)
        yield wait


class Share(NamedTuple):
    """One process's part of some items: its own run of them, and then what is left of the others'."""

    items: list[int]
    mark: int
    order: list[int]
    marks: mmap.mmap
    """For each item, who has taken it. If two do at once, the work is only done twice."""

    def take(self, progress: Progress | None = None) -> Iterator[int]:
        """It can be gone through again, in the place of a process that was killed."""
        for turn, at in enumerate(self.order):
            if self.marks[at] in (0, self.mark):
                self.marks[at] = self.mark
                yield self.items[at]
            if progress and (turn % _TURNS_PER_REPORT == 0 or turn == len(self.order) - 1):
                progress(len(self.items) - self.marks[: len(self.items)].count(0), len(self.items))


def shared_out(items: list[int], processes: int) -> list[Share]:
    """Neighbours mostly stay together, and no process waits while there is work."""
    count, marks = len(items), mmap.mmap(-1, len(items) + 1)
    parts = max(1, min(processes, _MOST_SHARES)) if can_fork() else 1
    shares = []
    for mark, (first, stop) in enumerate(pairwise(count * part // parts for part in range(parts + 1)), 1):
        backwards = [*range(first - 1, -1, -1), *range(count - 1, stop - 1, -1)]
        shares.append(Share(items, mark, [*range(first, stop), *backwards], marks))
    return shares


def _reply(task: Callable[[], object], _: IO[bytes], replies: IO[bytes]) -> None:
    pickle.dump(task(), replies)


def _answer(fork: Fork, task: Callable[[], _Answer]) -> _Answer:
    try:
        answer: _Answer = pickle.load(fork.stdout)
    except (EOFError, pickle.UnpicklingError):
        return task()
    return answer
