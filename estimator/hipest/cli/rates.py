"""`hipest estimate` and `hipest calibrate`: the rates, without any sources."""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from hipest.cli.options import PATH, config_option, format_option, rate_options, settings_from
from hipest.cli.output import screen
from hipest.model import SCHEMA_VERSION, Estimate
from hipest.model.price import default_rates
from hipest.plan.pricing import price

_COUNT = click.IntRange(0, 10**9)


@click.command()
@click.option("--auto", type=_COUNT, default=0, metavar="N", help="Sites that HIPIFY converts.")
@click.option("--manual", type=_COUNT, default=0, metavar="N", help="Sites that need a person.")
@click.option("--libraries", type=_COUNT, default=0, metavar="N", help="Libraries with no HIP equivalent.")
@format_option()
@rate_options
@config_option
def estimate(auto: int, manual: int, libraries: int, format_name: str, **flags: Any) -> None:
    """Price counts, without any sources."""
    from hipest.render import json, terminal

    rates = settings_from(flags, Path.cwd()).rates
    summary = price(auto, manual, libraries, rates)
    if format_name == "json":
        click.echo(json.render(Estimate(SCHEMA_VERSION, rates, summary)), nl=False)
    else:
        click.echo(terminal.render_estimate(summary, rates, *screen()), nl=False)


@click.command()
@click.argument("sheet", metavar="ACTUALS.csv", type=PATH)
@format_option()
@config_option
def calibrate(sheet: Path, format_name: str, **flags: Any) -> None:
    """Fit the rates to hours really spent.

    Each row is a finished port, with the columns result (a stored result), hours and optionally scope (whole
    or first). Or the file is a work-item CSV with its column actual_hours filled in.
    """
    from hipest.render import json, templating
    from hipest.tracking import calibration
    from hipest.tracking.calibration import Actuals

    own = settings_from(flags, Path.cwd()).rates
    defaults = replace(default_rates(), hours_per_day=own.hours_per_day, rules=own.rules)
    fitted = calibration.calibrate(Actuals(sheet, own.rules), defaults)
    if format_name == "json":
        click.echo(json.render(fitted), nl=False)
    else:
        click.echo(templating.text("calibration.txt", {"fitted": fitted}), nl=False)
