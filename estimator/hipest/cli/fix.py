"""`hipest fix`."""

from pathlib import Path
from typing import Any

import click

from hipest.cli.options import PATH, scan_options, settings_from
from hipest.cli.output import ExitCode, progress_bar, say
from hipest.errors import HipestError
from hipest.util.words import count


@click.command()
@click.argument("path", type=PATH, default=".")
@click.option("--write", is_flag=True, help="Change the files, all or none, and print no patch.")
@click.option("--allow-dirty", is_flag=True, help="Write over files with uncommitted changes.")
@click.option("--allow-no-vcs", is_flag=True, help="Write outside a git checkout.")
@click.option("--unsafe-edits", is_flag=True, help="Also make the edits that could change behaviour on AMD.")
@click.option(
    "--rule", "only", multiple=True, metavar="ID", help="Fix the sites of this rule only. Repeatable."
)
@click.option("--skip-rule", "skipped", multiple=True, metavar="ID", help="Leave the sites of this rule.")
@click.option("--component", "components", multiple=True, metavar="NAME", help="Fix this component only.")
@scan_options
def fix(
    path: Path,
    write: bool,
    allow_dirty: bool,
    allow_no_vcs: bool,
    unsafe_edits: bool,
    only: tuple[str, ...],
    skipped: tuple[str, ...],
    components: tuple[str, ...],
    **flags: Any,
) -> None:
    """Print the patch that does the mechanical part of porting the folder PATH."""
    from hipest.fix.contents import Choice
    from hipest.fix.patch import as_patch, check_committed, remove_drafts, write_all
    from hipest.fix.run import plan_fix
    from hipest.fix.summary import summary
    from hipest.inputs.disk import DiskTree

    if not path.is_dir():
        raise HipestError(f"{path} is not a folder" if path.exists() else f"no such folder: {path}")
    root = path.resolve()
    settings = settings_from(flags, root)
    with progress_bar("Reading") as progress:
        planned = plan_fix(root, settings, Choice(only, skipped, components, unsafe_edits), progress)
    if write:
        if planned.changes:
            check_committed(planned.changes, root, dirty=allow_dirty, no_git=allow_no_vcs)
        if removed := remove_drafts(DiskTree([root], settings.exclude).listing(), root):
            say(f"removed {count(removed, 'temporary file')} of a run that was killed")
        write_all(planned.changes, root)
    else:
        click.echo(as_patch(planned.changes, root), nl=False)
    click.echo(summary(planned, written=write), err=True, nl=False)
    for checkout in settings.dependencies:
        say(f"the dependency {checkout} is left as it is: run hipest fix there too")
    if planned.before.skipped:
        raise SystemExit(ExitCode.INCOMPLETE)
