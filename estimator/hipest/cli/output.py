"""Where results go: standard output, files, the progress bar and the exit code."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hipest import render
from hipest.cli import streams
from hipest.errors import HipestError
from hipest.model import Result
from hipest.render.redact import without_snippets
from hipest.util.files import is_standard_output, write_atomically
from hipest.util.words import count, printable

if TYPE_CHECKING:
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
        streams.drop(sys.stderr)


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
    from hipest.inputs.git import refuse_links_out

    for path in (path for path in outputs if not is_standard_output(path)):
        refuse_links_out(path, [tree.root / start for start in tree.starts])
    protect(
        outputs, "a file that the scan reads", *(path for path in outputs if scanner.inputs.reads(tree, path))
    )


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

    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task(label, total=None)
        # Drawn here and not by a thread, which would keep the checks from running in parallel.
        yield lambda done, total: bar.update(
            task, completed=done, total=total, refresh=done == total or done % (total // 50 + 1) == 0
        )
