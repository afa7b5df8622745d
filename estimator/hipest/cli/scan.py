"""`hipest scan`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from hipest import render
from hipest.cli.gates import conclude, gate_options, judged
from hipest.cli.options import PATH, output_options, overrides_from, scan_options, settings_from
from hipest.cli.output import emit, progress_bar, protect, protect_sources, say, warn_of_unread_lines
from hipest.cli.trend import points_to_extend
from hipest.errors import HipestError, NothingToScanError
from hipest.model import Result

if TYPE_CHECKING:
    from collections.abc import Callable

    from hipest.config import Settings
    from hipest.inputs.disk import DiskTree
    from hipest.pipeline import Scanner
    from hipest.tracking.changed_settings import ChangedSettings


@click.command()
@click.argument("paths", nargs=-1, type=PATH)
@output_options
@scan_options
@click.option("--baseline", type=PATH, metavar="RESULT.json", help="Show what changed since this result.")
@click.option("--baseline-ref", metavar="REF", help="Show what changed since this git commit.")
@gate_options
@click.option(
    "--history", type=PATH, metavar="FILE", help="Record this commit's figures, for `hipest trend`."
)
def scan(
    paths: tuple[Path, ...],
    format_name: str,
    outputs: tuple[Path, ...],
    snippets: bool,
    baseline: Path | None,
    baseline_ref: str | None,
    history: Path | None,
    **flags: Any,
) -> None:
    """Size the port of the files and folders in PATHS (by default, the current folder)."""
    from hipest.inputs.disk import common_folder
    from hipest.inputs.git import refuse_replaced_input
    from hipest.pipeline import Scanner

    _check_usage(baseline, baseline_ref, flags)
    paths = paths or (Path(),)
    root = common_folder(paths)
    if baseline_ref is not None:
        named = (*flags["rules"], *flags["include_dirs"], flags["config"], flags["compile_commands"])
        for path in filter(None, (*paths, *named)):
            refuse_replaced_input(path)
    protect(outputs, "the history file", history)
    settings = settings_from(flags, root, outputs)
    formats = {format_name, *map(render.format_of, outputs)}
    with Scanner(settings, root) as scanner, progress_bar("Reading files") as progress:
        tree = scanner.tree(paths)
        # These refuse bad input now, not after a long scan.
        get_baseline, record = _baseline(baseline, baseline_ref, tree), _recorder(history, root)
        protect_sources(outputs, scanner, tree)
        try:
            result = scanner.scan(tree, progress, what_if=not formats.isdisjoint(render.WITH_WHAT_IFS))
        except NothingToScanError:
            result, before = scanner.empty(tree), get_baseline(scanner)
            if before is None or _is_empty(before):  # likelier a wrong path than a finished port
                raise
        else:
            before = get_baseline(scanner)
            if baseline_ref and before and _is_empty(before):
                say(f"{baseline_ref} has nothing to scan at these paths, so everything is new")
    result = record(result)
    if before is not None:
        from hipest.tracking.compare import compare

        changes = compare(before, result)
        if baseline_ref:
            changes = _changed_settings(baseline_ref, tree, settings, flags).added_to(changes, result)
        result = replace(result, changes=changes)
    result, outcomes = judged(result, settings.gates)
    emit(result, format_name, outputs, snippets)
    conclude(result, outcomes)


def _is_empty(result: Result) -> bool:
    return not (result.files or result.libraries or result.advisories or result.skipped or result.not_sized)


def _check_usage(baseline: Path | None, ref: str | None, flags: dict[str, Any]) -> None:
    if baseline is not None and ref is not None:
        raise HipestError("give --baseline or --baseline-ref, not both")
    if baseline is None and ref is None:
        for gate in ("fail_on_new_manual", "fail_on_new_cuda"):
            if flags[gate]:
                raise HipestError(f"--{gate.replace('_', '-')} needs --baseline or --baseline-ref")
        if flags["max_increase"] is not None:
            raise HipestError("--max-increase needs --baseline or --baseline-ref")


def _baseline(path: Path | None, ref: str | None, tree: "DiskTree") -> "Callable[[Scanner], Result | None]":
    if ref is None:
        from hipest.tracking.stored import load_result

        stored = load_result(path) if path else None
        return lambda _: stored

    from hipest.inputs.repository import Repository
    from hipest.tracking import past

    repository = Repository(tree.root, "--baseline-ref")
    commit = repository.baseline(ref)
    return lambda scanner: past.baseline(scanner, repository, commit, tree)


def _changed_settings(
    ref: str, tree: "DiskTree", settings: "Settings", flags: dict[str, Any]
) -> "ChangedSettings":
    from hipest.inputs.repository import Repository
    from hipest.tracking.changed_settings import ChangedSettings

    repository = Repository(tree.root, "--baseline-ref")
    return ChangedSettings(
        repository, repository.baseline(ref), tree, settings, flags["config"], overrides_from(flags)
    )


def _recorder(path: Path | None, root: Path) -> "Callable[[Result], Result]":
    if path is None:
        return lambda result: result

    from hipest.inputs.git import revision_of
    from hipest.inputs.repository import Repository, first_parent
    from hipest.tracking import history

    repository = Repository(root, "--history")
    head = repository.commit("HEAD")
    points_to_extend(path, repository)

    def record(result: Result) -> Result:
        point = history.point_of(
            result, revision_of(head), first_parent(head), dirty=repository.is_dirty(result)
        )
        if point.dirty:
            say(f"the history line for {point.revision.commit[:8]} includes uncommitted changes")
        recorded = history.record(path, [point])
        warn_of_unread_lines(path, recorded.unread_lines)
        return replace(result, history=recorded.points)

    return record
