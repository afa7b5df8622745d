"""Where results go: the standard streams, files, the progress bar and the exit code.

However the process is started or ended, output fails loudly and leaves no half-written file.
"""

import io
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from hipest import render
from hipest.errors import HipestError
from hipest.model import Result
from hipest.render.redact import without_snippets
from hipest.util.files import write_atomically
from hipest.util.forks import ENDING_SIGNALS
from hipest.util.words import count, printable

if TYPE_CHECKING:
    import rich.progress

    from hipest.inputs.disk import DiskTree
    from hipest.pipeline import Scanner

_WIDEST = 120


class ExitCode(IntEnum):
    GATE_FAILED = 1
    USAGE = 2
    INCOMPLETE = 3
    INTERRUPTED = 130
    CLOSED_PIPE = 141


def say(message: str) -> None:
    """If standard error is full, the exit code must still be the one for what happened."""
    try:
        click.echo(f"hipest: {printable(message)}", err=True)
    except OSError:
        drop(sys.stderr)


def warn_of_unread_lines(file: Path, numbers: Sequence[int]) -> None:
    if numbers:
        lines = count(len(numbers), "line")
        say(f"{file}: {lines} damaged or of another version, kept but not used (first: line {numbers[0]})")


def protect(outputs: Sequence[Path], what: str, *inputs: Path | str | None) -> None:
    """Refuse an output that is one of the inputs, under any name."""
    kept = {os.path.realpath(path) for path in inputs if path}
    for path in outputs:
        if os.path.realpath(path) in kept:
            raise HipestError(f"{path} is {what}, and -o would replace it")


def protect_sources(outputs: Sequence[Path], scanner: "Scanner", tree: "DiskTree") -> None:
    from hipest.inputs.git import refuse_foreign_links

    for path in outputs:
        refuse_foreign_links(path, [tree.root / start for start in tree.starts])
    protect(
        outputs, "a file that the scan reads", *(path for path in outputs if scanner.inputs.reads(tree, path))
    )


def screen() -> tuple[int, bool]:
    """The width to write for, and whether in colour."""
    if not sys.stdout.isatty():
        return 100, False
    return min(shutil.get_terminal_size().columns, _WIDEST), True


def emit(result: Result, format_name: str | None, outputs: Sequence[Path], snippets: bool) -> None:
    """Writes the files, and prints the format if there is one."""
    result = result if snippets else without_snippets(result)
    for path in outputs:
        write_atomically(path, render.render(result, render.format_of(path)))
    if format_name == "text":
        from hipest.render import terminal

        click.echo(terminal.render(result, *screen()), nl=False)
    elif format_name:
        click.echo(render.render(result, format_name).encode(), nl=False)  # UTF-8 in any locale


def exit_if_incomplete(number: int, noun: str) -> None:
    if number:
        say(f"incomplete: {count(number, noun)} not fully analysed")
        raise SystemExit(ExitCode.INCOMPLETE)


class _Bar:
    """Drawn by these calls and not by a thread, which would keep the checks from running in parallel."""

    def __init__(self, bar: "rich.progress.Progress", label: str) -> None:
        self._bar, self._task = bar, bar.add_task(label, total=None)

    def __call__(self, done: int, total: int, /) -> None:
        if done == total or done % (total // 50 + 1) == 0:
            self._bar.update(self._task, completed=done, total=total, refresh=True)

    def begin(self, stage: str) -> None:
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(stage, total=None)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A callback that draws on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        yield _Bar(bar, label)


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
