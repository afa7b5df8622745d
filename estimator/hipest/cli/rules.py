"""`hipest rules` and `hipest schema`."""

from pathlib import Path

import click

from hipest.cli.options import PATH


@click.group()
def rules() -> None:
    """Import a HIPIFY, or list the rules."""


@rules.command("import")
@click.option(
    "--tables", type=PATH, required=True, metavar="DIR", help="HIPIFY's docs/reference/tables folder."
)
@click.option(
    "--hipify-perl", "script", type=PATH, required=True, metavar="FILE", help="The script, which is run."
)
@click.option(
    "-o", "--output", type=PATH, required=True, metavar="DIR", help="Rule folder to write hipify/ into."
)
def import_(tables: Path, script: Path, output: Path) -> None:
    """Learn what a HIPIFY converts. Pass the output to `hipest scan --rules`."""
    from hipest.rules.importer import import_hipify
    from hipest.rules.load import load_rules

    names, headers = import_hipify(tables, script, output, load_rules().libraries)
    click.echo(f"Wrote {names:,} names and {headers:,} headers to {output / 'hipify'}")


@rules.command("list")
@click.option(
    "--rules", "extra", type=PATH, multiple=True, help="Rule file or folder to lay over the shipped rules."
)
def list_(extra: tuple[Path, ...]) -> None:
    """Print the catalogue of rules, libraries and targets as Markdown."""
    from hipest.render.catalogue import render
    from hipest.rules.load import load_rules

    click.echo(render(load_rules(extra)).encode(), nl=False)


@click.command()
def schema() -> None:
    """Print the JSON Schema of a scan's result."""
    from hipest.render import json

    click.echo(json.schema(), nl=False)
