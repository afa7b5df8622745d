"""The gates that `hipest scan` and `hipest diff` share: their options, verdicts and exit code."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from hipest.cli.options import stack
from hipest.cli.output import ExitCode, say
from hipest.model import Result, Skipped
from hipest.model.result import GateOutcome
from hipest.model.tree import NOT_FETCHED
from hipest.util.words import count, some

if TYPE_CHECKING:
    from hipest.config import Gates

gate_options = stack(
    click.option(
        "--fail-on-new-manual/--no-fail-on-new-manual",
        default=None,
        help="Exit with 1 on a new manual site or a new library with no HIP equivalent.",
    ),
    click.option(
        "--fail-on-new-cuda/--no-fail-on-new-cuda",
        default=None,
        help="Exit with 1 on anything new that the AMD build would have to convert. For a finished port.",
    ),
    click.option(
        "--require-reasons/--no-require-reasons",
        default=None,
        help="Exit with 1 if a suppression gives no reason.",
    ),
    click.option("--max-hours", type=float, metavar="N", help="Exit with 1 if the estimate is higher."),
    click.option("--max-increase", type=float, metavar="HOURS", help="Exit with 1 if it grew by more."),
)


def judged(result: Result, gates: "Gates") -> tuple[Result, Sequence[GateOutcome]]:
    """What the gates make of the result, which records that among its changes."""
    from hipest.tracking.gates import check

    outcomes = check(result, gates)
    changes = result.changes and replace(result.changes, gates=outcomes)
    return replace(result, changes=changes), outcomes


def conclude(result: Result, outcomes: Sequence[GateOutcome]) -> None:
    """Say what is amiss and exit accordingly. Call it once the outputs are written."""
    from hipest.tracking.gates import RELATIVE

    if stray := [gap.path for gap in result.not_sized if gap.kind == "litter"]:
        say(f"passed over, as stray files: {some(stray, 5)}")
    unread = {"": result.skipped, " baseline": result.changes.skipped if result.changes else ()}
    if any(outcome.gate in RELATIVE for outcome in outcomes):
        del unread[" baseline"]  # those gates say what it means for them
    for side, skipped in unread.items():
        if skipped:
            say(f"incomplete{side}: {count(len(skipped), 'file')} not fully analysed" + _advice(skipped))
    for outcome in outcomes:
        say(f"gate {outcome.gate} {outcome.status}: {outcome.reason}")
    if any(outcome.status == "failed" for outcome in outcomes):
        raise SystemExit(ExitCode.GATE_FAILED)
    if any(unread.values()):
        raise SystemExit(ExitCode.INCOMPLETE)


def _advice(skipped: Sequence[Skipped]) -> str:
    return next((f" ({e.file}: {e.reason})" for e in skipped if e.reason.startswith(NOT_FETCHED)), "")
