"""`hipest diff`."""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from hipest import render
from hipest.cli.gates import conclude, gate_options, judged
from hipest.cli.options import PATH, config_option, output_options, settings_from
from hipest.cli.output import emit
from hipest.render.redact import without_snippets
from hipest.util.files import write_atomically


@click.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@output_options
@gate_options
@config_option
def diff(
    old: Path, new: Path, format_name: str, outputs: tuple[Path, ...], snippets: bool, **flags: Any
) -> None:
    """Show what changed between two results that `hipest scan -o FILE.json` wrote."""
    from hipest.render import changes
    from hipest.tracking.compare import compare
    from hipest.tracking.stored import load_result

    gates = settings_from(flags, Path.cwd(), outputs).gates
    baseline, result = load_result(old), load_result(new)
    result, outcomes = judged(replace(result, changes=compare(baseline, result)), gates)
    if format_name == "text":  # the changes alone and in full, where a scan shows its whole screen
        shared = result if snippets else without_snippets(result)
        for path in outputs:
            write_atomically(path, render.render(shared, render.format_of(path)))
        click.echo("\n".join(changes.lines(result, most=None)))
    else:
        emit(result, format_name, outputs, snippets)
    conclude(result, outcomes)
