"""`hipest estimate`."""

from pathlib import Path
from typing import Any

import click

from hipest.cli.options import config_option, rate_options, settings_from
from hipest.cli.output import screen
from hipest.model import SCHEMA_VERSION, Estimate
from hipest.plan.pricing import price

_COUNT = click.IntRange(0, 10**9)


@click.command()
@click.option("--auto", type=_COUNT, default=0, metavar="N", help="Sites that HIPIFY converts.")
@click.option("--manual", type=_COUNT, default=0, metavar="N", help="Sites that need a person.")
@click.option("--libraries", type=_COUNT, default=0, metavar="N", help="Libraries with no HIP equivalent.")
@click.option(
    "--format", "format_name", type=click.Choice(["text", "json"]), default="text", help="What to print."
)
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
