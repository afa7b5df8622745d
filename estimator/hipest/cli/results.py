"""`hipest report` and `hipest diff`: stored results."""

from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec.structs import replace

from hipest.cli.gates import conclude, gate_options, judged
from hipest.cli.options import PATH, config_option, output_options, rate_options, settings_from
from hipest.cli.output import emit, exit_if_incomplete
from hipest.errors import HipestError
from hipest.model import Rates


@click.command()
@click.argument("stored", metavar="RESULT.json", type=PATH)
@output_options
@rate_options
def report(
    stored: Path, format_name: str, outputs: tuple[Path, ...], snippets: bool, **flags: float | None
) -> None:
    """Render a stored result again, in any format. Rates that are not given stay as stored."""
    from hipest.plan.estimate import priced
    from hipest.tracking.stored import load_result

    result = load_result(stored)
    rates = _overlaid(result.yardstick.rates, flags)
    if rates != result.yardstick.rates:
        result = priced(result, rates)
    emit(result, format_name, outputs, snippets)
    exit_if_incomplete(len(result.skipped), "file")


def _overlaid(rates: Rates, flags: dict[str, float | None]) -> Rates:
    for name, value in flags.items():
        if value is not None:
            try:
                rates = msgspec.convert(msgspec.structs.asdict(rates) | {name: value}, Rates)
            except msgspec.ValidationError as error:
                bound = str(error).partition(" - at ")[0].replace("Expected `float`", "it must be")
                raise HipestError(f"--{name.replace('_', '-')} cannot be {value:g}: {bound}") from error
    return rates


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
        emit(result, None, outputs, snippets)
        click.echo("\n".join(changes.lines(result, most=None)))
    else:
        emit(result, format_name, outputs, snippets)
    conclude(result, outcomes)
