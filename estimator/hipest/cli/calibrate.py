"""`hipest calibrate`."""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from hipest.cli.options import PATH, config_option, settings_from
from hipest.model.price import default_rates


@click.command()
@click.argument("sheet", metavar="ACTUALS.csv", type=PATH)
@click.option(
    "--format", "format_name", type=click.Choice(["text", "json"]), default="text", help="What to print."
)
@config_option
def calibrate(sheet: Path, format_name: str, **flags: Any) -> None:
    """Fit the rates to hours really spent.

    Each row is a finished port, with the columns result (a stored result), hours and optionally scope (whole
    or first). Or the file is a work-item CSV with its column actual_hours filled in.
    """
    from hipest.render import calibration as text
    from hipest.render import json
    from hipest.tracking import calibration
    from hipest.tracking.calibration import Actuals

    own = settings_from(flags, Path.cwd()).rates
    defaults = replace(default_rates(), hours_per_day=own.hours_per_day, rules=own.rules)
    fitted = calibration.calibrate(Actuals(sheet, own.rules), defaults)
    click.echo(json.render(fitted) if format_name == "json" else text.render(fitted), nl=False)
