"""`hipest trend`."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hipest.cli.options import PATH, format_option, outputs_option, scan_options, settings_from
from hipest.cli.output import (
    exit_if_incomplete,
    progress_bar,
    protect,
    protect_sources,
    say,
    warn_of_unread_lines,
)
from hipest.errors import HipestError
from hipest.model.result import Point
from hipest.render import format_of
from hipest.util.files import write_atomically
from hipest.util.words import count

if TYPE_CHECKING:
    from hipest.inputs.repository import Repository

_FORMATS = ("text", "json", "html")
_POINTS_PER_SAVE = 20  # so that a job that is killed has not worked in vain


@click.command()
@click.argument("paths", nargs=-1, type=PATH)
@click.option("--history", "file", type=PATH, metavar="FILE", help="The history to show, or to fill in.")
@click.option("--git", "from_git", is_flag=True, help="First scan past commits of PATHS, from git objects.")
@click.option("--last", type=click.IntRange(1, 10**9), metavar="N", help="Only the newest N points.")
@click.option(
    "--every",
    type=click.Choice(["commit", "day", "week", "month"]),
    help="With --git: one point for each. [default: commit]",
)
@click.option(
    "--ref", metavar="REF", help="With --git: the newest commit, or OLD..NEW with both ends. [default: HEAD]"
)
@format_option(_FORMATS)
@outputs_option("Also write a .html, .json or .txt file. Repeatable.", _FORMATS)
@scan_options
def trend(
    file: Path | None,
    from_git: bool,
    last: int | None,
    format_name: str,
    outputs: tuple[Path, ...],
    **git_flags: Any,
) -> None:
    """Show how the estimate moved over time. PATHS and the scan options are for --git."""
    from hipest.render import trend as rendered
    from hipest.tracking import history

    _check_usage(file, from_git, outputs, git_flags)
    points = _back_fill(file, last, outputs, **git_flags) if from_git else []
    incomplete = sum(point.skipped_files > 0 for point in points)
    if file:
        stored = history.read(file)
        warn_of_unread_lines(file, stored.unread_lines)
        points = list(stored.points if from_git or last is None else stored.points[-last:])
    if not points:
        raise HipestError(
            f"no points in {file}: add some with `hipest scan --history` or `hipest trend --git`"
        )
    renderers = {"text": rendered.text, "json": rendered.json, "html": rendered.html}
    for path in outputs:
        write_atomically(path, renderers[format_of(path, _FORMATS)](points))
    page = renderers[format_name](points)
    click.echo(page if format_name == "text" else page.encode(), nl=False)
    exit_if_incomplete(incomplete, "commit")


def _check_usage(
    file: Path | None, from_git: bool, outputs: Sequence[Path], git_flags: dict[str, Any]
) -> None:
    if not (file or from_git):
        raise HipestError("give --history FILE, --git or both")
    if not from_git and any(value not in (None, ()) for value in git_flags.values()):
        raise HipestError("paths, --every, --ref and the scan options need --git")
    protect(outputs, "the history file", file)


def _back_fill(
    file: Path | None,
    last: int | None,
    outputs: Sequence[Path],
    paths: tuple[Path, ...],
    every: str | None,
    ref: str | None,
    **flags: Any,
) -> list[Point]:
    from hipest.inputs.disk import common_folder
    from hipest.inputs.repository import DEEPEN, Repository
    from hipest.pipeline import Scanner
    from hipest.tracking import history, past

    paths = paths or (Path(),)
    root = common_folder(paths)
    settings = settings_from(flags, root, outputs)
    repository = Repository(root, "--git")
    known = points_to_extend(file, repository) if file else ()
    oldest, _, newest = (ref or "").rpartition("..")
    branch = repository.first_parents(repository.commit(newest or "HEAD"))
    if oldest:
        branch = past.back_to(branch, repository.commit(oldest), oldest)
    commits = past.sample(branch, every or "commit", last, {point.revision.commit for point in known})
    if repository.is_shallow and (last is None or len(commits) < last):
        say(f"this shallow clone gives only {count(len(commits), 'point')}: {DEEPEN}")
    points: list[Point] = []
    with Scanner(settings, root) as scanner, progress_bar("Scanning commits") as progress:
        disk = scanner.tree(paths)
        protect_sources(outputs, scanner, disk)
        coming = past.back_fill(scanner, repository, commits, disk, known)
        while batch := list(islice(coming, _POINTS_PER_SAVE)):
            points += batch
            if file:
                history.record(file, batch)
            if progress:
                progress(len(points), len(commits))
    return points


def points_to_extend(file: Path, repository: "Repository") -> tuple[Point, ...]:
    """The file's points, unless they are another repository's. A rebase also leaves a few unknown."""
    from hipest.inputs.git import refuse_foreign_links
    from hipest.tracking import history

    refuse_foreign_links(file)
    points = history.read(file).points
    unknown = sum(not repository.has_commit(point.revision.commit) for point in points)
    if unknown and not repository.is_shallow:
        if unknown == len(points):
            raise HipestError(
                f"{file} seems to be another repository's history, since none of its commits is known "
                "here: fetch them, or record in a new file"
            )
        say(f"{file}: {count(unknown, 'commit')} unknown here, so the trend may mix repositories")
    return points
