"""`hipest scan`."""

from pathlib import Path
from typing import Any

import click

from hipest.cli.options import PATH, output_options, scan_options, settings_from
from hipest.cli.output import ExitCode, emit, progress_bar
from hipest.render.words import count


@click.command()
@click.argument("paths", nargs=-1, type=PATH)
@output_options
@scan_options
def scan(
    paths: tuple[Path, ...], format_name: str, outputs: tuple[Path, ...], snippets: bool, **flags: Any
) -> None:
    """Size the port of the files and folders in PATHS (by default, the current folder)."""
    from hipest.discover import DiskTree, common_folder
    from hipest.pipeline import Scanner

    paths = paths or (Path(),)
    root = common_folder(paths)
    settings = settings_from(flags, root)
    with Scanner(settings, root) as scanner, progress_bar("Reading files") as progress:
        result = scanner.scan(DiskTree(paths, settings.exclude), progress)
    emit(result, format_name, outputs, snippets)
    if result.skipped:
        click.echo(f"hipest: incomplete: {count(len(result.skipped), 'file')} not fully analysed", err=True)
        raise SystemExit(ExitCode.INCOMPLETE)
