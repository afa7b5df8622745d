"""`hipest explain`, `hipest rules` and `hipest schema`: what hipest knows."""

import textwrap
from pathlib import Path
from typing import Any

import click

from hipest.cli.options import PATH, config_option, settings_from, yardstick_options
from hipest.cli.output import ExitCode, screen
from hipest.errors import HipestError
from hipest.util.words import count, printable

_INDENT = " " * 10


@click.command()
@click.argument("name", metavar="NAME|RULE")
@yardstick_options
@config_option
def explain(name: str, **flags: Any) -> None:
    """Say what becomes of a CUDA name, header, PTX instruction, library or package, or what a rule means."""
    from hipest.classify.explain import explanation
    from hipest.classify.judge import Judge
    from hipest.rules.load import load_rules

    settings = settings_from(flags, Path.cwd())
    rules = load_rules([Path(path) for path in settings.rules])
    judge = Judge(rules, rules.target(settings.target), rules.release(settings.rocm))
    wrapper = textwrap.TextWrapper(
        screen()[0], subsequent_indent=_INDENT, break_long_words=False, break_on_hyphens=False
    )
    for label, text, is_code in explanation(name, judge):
        heading = f"{label}:".ljust(len(_INDENT))
        if is_code:
            click.echo(heading + f"\n{_INDENT}".join(map(printable, text.expandtabs(4).splitlines())))
        else:
            click.echo(wrapper.fill(heading + printable(text)))


_rules_option = click.option(
    "--rules", "extra", type=PATH, multiple=True, help="Rule file or folder to lay over the shipped rules."
)


@click.group()
def rules() -> None:
    """List or test the rules, or import a HIPIFY."""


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
@_rules_option
def list_(extra: tuple[Path, ...]) -> None:
    """Print the catalogue of rules, libraries and targets as Markdown."""
    from hipest.render.catalogue import render
    from hipest.rules.load import load_rules

    click.echo(render(load_rules(extra)).encode(), nl=False)


@rules.command("test")
@click.argument("ids", nargs=-1, metavar="[RULE]...")
@_rules_option
def test(ids: tuple[str, ...], extra: tuple[Path, ...]) -> None:
    """Scan the examples of every rule, or of the named ones. Exits with 1 if one fails."""
    from hipest.config import load_settings
    from hipest.pipeline import Scanner
    from hipest.rules.examples import cases, entries, id_of
    from hipest.rules.load import load_rules
    from hipest.verify.examples import ExampleRunner

    with Scanner(load_settings(None, {"rules": extra, "jobs": 1, "cache": False}), Path.cwd()) as scanner:
        loaded = entries(scanner.rules)
        if unknown := set(ids).difference(map(id_of, loaded)):
            raise HipestError(f"no rule has the id {min(unknown)}")
        shipped = entries(load_rules()) if extra else loaded
        own = {id_of(entry) for entry in loaded if entry not in shipped}
        chosen = [case for entry in loaded if not ids or id_of(entry) in ids for case in cases(entry)]
        failed = 0
        for case, problem in ExampleRunner(scanner).failures(chosen, own):
            failed += 1
            click.echo(printable(f"{case.label}: {problem}"))
            for line in "\n".join(case.files.values()).splitlines():
                click.echo(f"    {printable(line.expandtabs(4))}")
    tested = {id_of(case.entry) for case in chosen}
    for name in sorted(set(ids or own) - tested):
        click.echo(printable(f"{name} has no examples"))
    click.echo(f"{count(len(chosen), 'example')} of {count(len(tested), 'rule')}: {failed:,} failed")
    if failed:
        raise SystemExit(ExitCode.GATE_FAILED)


@click.command()
def schema() -> None:
    """Print the JSON Schema of a scan's result."""
    from hipest.render import json

    click.echo(json.schema(), nl=False)
