"""`hipest report`."""

from pathlib import Path

import click
import msgspec

from hipest.cli.options import PATH, output_options, rate_options
from hipest.cli.output import ExitCode, emit, say
from hipest.errors import HipestError
from hipest.model import Rates
from hipest.util.words import count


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
    if result.skipped:
        say(f"incomplete: {count(len(result.skipped), 'file')} not fully analysed")
        raise SystemExit(ExitCode.INCOMPLETE)


def _overlaid(rates: Rates, flags: dict[str, float | None]) -> Rates:
    for name, value in flags.items():
        if value is not None:
            try:
                rates = msgspec.convert(msgspec.structs.asdict(rates) | {name: value}, Rates)
            except msgspec.ValidationError as error:
                bound = str(error).partition(" - at ")[0].replace("Expected `float`", "it must be")
                raise HipestError(f"--{name.replace('_', '-')} cannot be {value:g}: {bound}") from error
    return rates
