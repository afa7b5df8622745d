"""`hipest portfolio`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from hipest.cli.options import PATH, RATE_FLAGS, format_option, outputs_option, scan_options, settings_from
from hipest.cli.output import exit_if_incomplete, progress_bar, protect, protect_sources, say, screen
from hipest.errors import HipestError
from hipest.model import Rates, Result
from hipest.render import format_of
from hipest.util.files import shown, write_atomically

_FORMATS = ("text", "json", "csv", "html")


class _OutputError(HipestError):
    """It ends the command, where any other error only loses one project."""


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH)
@format_option(_FORMATS)
@outputs_option("Also write a file, in the format of its extension. Repeatable.", _FORMATS)
@click.option(
    "--rank-by",
    type=click.Choice(["whole", "first-port"]),
    default="whole",
    help="The figure that orders them. [default: whole]",
)
@scan_options
def portfolio(
    paths: tuple[Path, ...], format_name: str, outputs: tuple[Path, ...], rank_by: str, **flags: Any
) -> None:
    """Rank several projects. Each of PATHS is a folder to scan or a stored result."""
    from hipest.plan import portfolio as ranking
    from hipest.render.portfolio import render

    formats = {path: format_of(path, _FORMATS) for path in outputs}
    protect(outputs, "one of the projects", *paths)
    asked = _asked_for(flags, outputs)
    results, failed = {}, []
    for path in _distinct(paths):
        name = shown(str(path))
        try:
            results[name] = _result(path, flags, outputs)
        except _OutputError:
            raise
        except (HipestError, OSError) as error:
            failed.append(ranking.FailedProject(name, shown(str(error))))
            say(f"{name}: {failed[-1].reason}")
    if not results:
        raise HipestError("no project could be sized")

    ranked = ranking.portfolio(results, failed, _rates(results, flags), asked, rank_by)
    for path, name in formats.items():
        write_atomically(path, render(ranked, name))
    click.echo(render(ranked, format_name, screen()[0]).encode(), nl=False)
    exit_if_incomplete(len(failed) + sum(bool(result.skipped) for result in results.values()), "project")


def _distinct(paths: Sequence[Path]) -> list[Path]:
    return list({os.path.realpath(path): path for path in paths}.values())


def _asked_for(flags: dict[str, Any], outputs: Sequence[Path]) -> dict[str, str]:
    """The target and release that were named. A bad option is refused here, and not once for each project."""
    from hipest.rules.load import load_rules

    settings = settings_from(flags, Path.cwd(), outputs)
    rules = load_rules([Path(path) for path in settings.rules])
    asked = {"target": rules.target(settings.target).name, "rocm": rules.release(settings.rocm)}
    return {setting: value for setting, value in asked.items() if getattr(settings, setting)}


def _result(path: Path, flags: dict[str, Any], outputs: Sequence[Path]) -> Result:
    from hipest.inputs.disk import common_folder
    from hipest.pipeline import Scanner
    from hipest.tracking.stored import load_result

    if path.suffix.lower() == ".json" and not path.is_dir():
        return load_result(path)
    root = common_folder([path])
    settings = settings_from(flags, root)
    with Scanner(settings, root) as scanner, progress_bar("Reading files") as progress:
        tree = scanner.tree([path])
        try:
            settings_from(flags, root, outputs)
            protect_sources(outputs, scanner, tree)
        except HipestError as error:
            raise _OutputError(str(error)) from error
        return scanner.scan(tree, progress, what_if=False)


def _rates(results: Mapping[str, Result], flags: dict[str, Any]) -> Rates:
    """Those of the flags and the config file. Where no file sets any, those that all projects share."""
    from hipest.model.price import default_rates

    given = {name: flags[name] for name in RATE_FLAGS if flags[name] is not None}
    configured = settings_from({"config": flags["config"]}, Path.cwd()).rates
    own = [result.yardstick.rates for result in results.values()]
    shared = configured == default_rates() and all(rates == own[0] for rates in own)
    return replace(own[0] if shared else configured, **given)
