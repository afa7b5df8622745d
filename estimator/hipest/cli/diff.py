"""`hipest diff`, and the gates that it shares with `hipest scan`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from hipest import render
from hipest.cli.options import PATH, config_option, output_options, settings_from, stack
from hipest.cli.output import ExitCode, emit
from hipest.files import write_atomically
from hipest.model import Result
from hipest.model.tracking import GateOutcome
from hipest.render.redact import without_snippets
from hipest.words import count, printable

if TYPE_CHECKING:
    from hipest.config import Gates

gate_options = stack(
    click.option(
        "--fail-on-new-manual/--no-fail-on-new-manual",
        default=None,
        help="Exit with 1 on a new manual site or a new library with no HIP equivalent.",
    ),
    click.option("--max-hours", type=float, metavar="N", help="Exit with 1 if the estimate is higher."),
    click.option("--max-increase", type=float, metavar="HOURS", help="Exit with 1 if it grew by more."),
)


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
    from hipest.stored import load_result

    gates = settings_from(flags, Path.cwd()).gates
    baseline = load_result(old)
    result, outcomes = judged(load_result(new), baseline, gates)
    if format_name == "text":  # the changes alone and in full, where a scan shows its whole screen
        shared = result if snippets else without_snippets(result)
        for path in outputs:
            write_atomically(path, render.render(shared, render.format_of(path)))
        click.echo("\n".join(changes.lines(result, most=None)))
    else:
        emit(result, format_name, outputs, snippets)
    conclude(result, outcomes)


def judged(result: Result, baseline: Result | None, gates: "Gates") -> tuple[Result, Sequence[GateOutcome]]:
    """The result with its changes, and what the gates make of it."""
    from hipest.tracking.compare import compare
    from hipest.tracking.gates import check

    if baseline is None:
        return result, check(result, gates)
    changes = compare(baseline, result)
    outcomes = check(replace(result, changes=changes), gates)
    return replace(result, changes=replace(changes, gates=outcomes)), outcomes


def conclude(result: Result, outcomes: Sequence[GateOutcome]) -> None:
    """Say what is amiss and exit accordingly. Call it once the outputs are written."""
    unread = {"": result.skipped, " baseline": result.changes.skipped if result.changes else ()}
    for side, skipped in unread.items():
        if skipped:
            say(f"incomplete{side}: {count(len(skipped), 'file')} not fully analysed")
    for outcome in outcomes:
        say(f"gate {outcome.gate} {outcome.status}: {outcome.reason}")
    if any(outcome.status == "failed" for outcome in outcomes):
        raise SystemExit(ExitCode.GATE_FAILED)
    if any(unread.values()):
        raise SystemExit(ExitCode.INCOMPLETE)


def say(message: str) -> None:
    click.echo(f"hipest: {printable(message)}", err=True)
