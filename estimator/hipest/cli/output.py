"""Where results go: standard output, files, the progress bar and the exit code."""

import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path

import click

from hipest import render
from hipest.files import write_atomically
from hipest.model import Result
from hipest.render.redact import without_snippets

_WIDEST = 120


class ExitCode(IntEnum):
    GATE_FAILED = 1
    USAGE = 2
    INCOMPLETE = 3
    INTERRUPTED = 130
    CLOSED_PIPE = 141


def screen() -> tuple[int, bool]:
    """The width to write for, and whether in colour."""
    if not sys.stdout.isatty():
        return 100, False
    return min(shutil.get_terminal_size().columns, _WIDEST), True


def emit(result: Result, format_name: str, outputs: Sequence[Path], snippets: bool) -> None:
    result = result if snippets else without_snippets(result)
    for path in outputs:
        write_atomically(path, render.render(result, render.format_of(path)))
    if format_name == "text":
        from hipest.render import terminal

        click.echo(terminal.render(result, *screen()), nl=False)
    else:
        click.echo(render.render(result, format_name).encode(), nl=False)  # UTF-8 in any locale


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A callback that draws on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
