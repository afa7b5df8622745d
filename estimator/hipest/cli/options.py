"""Options that several commands share, and the settings that they add up to."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hipest import render
from hipest.cli.output import protect
from hipest.util.files import is_standard_output

if TYPE_CHECKING:
    from hipest.config import Settings

Command = TypeVar("Command", bound=Callable[..., Any])
RATE_FLAGS = ("auto_minutes", "manual_minutes", "library_hours", "hours_per_day")
PATH = click.Path(path_type=Path, readable=False)


def stack(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _check_destinations(paths: tuple[Path, ...]) -> tuple[Path, ...]:
    """Refuses now, and not after a long scan. `-o /dev/stdout` asks for what is printed anyway."""
    from hipest.inputs.git import refuse_foreign_links

    files = tuple(path for path in paths if path.suffix or not is_standard_output(path))
    for path in files:
        refuse_foreign_links(path)
    return files


def outputs_option(purpose: str, formats: Iterable[str] = render.FORMATS) -> Callable[[Command], Command]:
    def check(_context: click.Context, _option: click.Parameter, paths: tuple[Path, ...]) -> tuple[Path, ...]:
        files = _check_destinations(paths)
        for path in files:
            render.format_of(path, formats)
        return files

    return click.option(
        "-o", "--output", "outputs", type=PATH, multiple=True, metavar="FILE", callback=check, help=purpose
    )


def format_option(formats: Iterable[str] = ("text", "json")) -> Callable[[Command], Command]:
    choice = click.Choice(list(formats))
    return click.option(
        "--format", "format_name", type=choice, default="text", help="What to print. [default: text]"
    )


config_option = stack(
    click.option(
        "--config", type=PATH, metavar="FILE", help="Settings file. [default: the nearest hipest.toml]"
    )
)
rate_options = stack(
    click.option("--auto-minutes", type=float, metavar="N", help="Rate for an automatic site."),
    click.option("--manual-minutes", type=float, metavar="N", help="Rate for a manual site."),
    click.option(
        "--library-hours", type=float, metavar="N", help="Rate for a library with no HIP equivalent."
    ),
    click.option("--hours-per-day", type=float, metavar="N", help="Length of a person-day."),
)
yardstick_options = stack(
    click.option("--target", metavar="GPU", help="AMD GPU, as gfx942 or mi300x. [default: gfx942]"),
    click.option("--rocm", metavar="RELEASE", help="ROCm release, from 6.0 to 10.2. [default: 7.2]"),
    click.option(
        "--rules", type=PATH, multiple=True, help="Rule file or folder to lay over the shipped rules."
    ),
)
scan_options = stack(
    yardstick_options,
    click.option(
        "-D", "--define", "defines", multiple=True, metavar="NAME[=VALUE]", help="Macro of the AMD build."
    ),
    click.option("-U", "--undefine", "undefines", multiple=True, metavar="NAME", help="Macro that it lacks."),
    click.option(
        "-I", "--include-dir", "include_dirs", type=PATH, multiple=True, help="Where to find headers."
    ),
    click.option(
        "--amd-build/--no-amd-build",
        default=None,
        help="Size the project's own AMD build, if it has one. [default: on]",
    ),
    click.option("--compile-commands", type=PATH, metavar="FILE", help="Take files, -I and -D from a build."),
    click.option(
        "--dependency", "dependencies", type=PATH, multiple=True, help="Checkout of a package, to size too."
    ),
    click.option("--environment", type=PATH, help="Virtual or conda environment to read. Nothing is run."),
    click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave out paths, as in .gitignore."),
    click.option("--entry", multiple=True, metavar="NAME", help="Source file or build target to port first."),
    click.option(
        "--required", multiple=True, metavar="NAME", help="Component or path that the first port needs."
    ),
    click.option(
        "--optional",
        multiple=True,
        metavar="NAME",
        help="Path, target, macro, library or package that can wait.",
    ),
    click.option(
        "--route",
        type=click.Choice(["auto", "hipify", "pytorch"]),
        help="What converts the sources. [default: auto, which is PyTorch for its extensions]",
    ),
    rate_options,
    click.option(
        "--library-unit",
        type=click.Choice(["library", "function"]),
        help="What the library rate is charged for. [default: library]",
    ),
    config_option,
    click.option(
        "-j",
        "--jobs",
        type=int,
        metavar="N",
        help="Worker processes. [default: one for each core, at most 8]",
    ),
    click.option("--cache/--no-cache", default=None, help="Reuse what earlier scans read. [default: on]"),
)
output_options = stack(
    format_option(render.FORMATS),
    outputs_option("Also write a file, in the format of its extension. Repeatable."),
    click.option(
        "--snippets/--no-snippets", default=True, help="Put source text in the output. [default: on]"
    ),
)


def overrides_from(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags of the option sets above, as keys of the config file."""
    from hipest.config import Gates

    overrides = {name: value for name, value in flags.items() if value is not None and name != "config"}
    rates = {name: overrides.pop(name) for name in RATE_FLAGS if name in overrides}
    gates = {name: overrides.pop(name) for name in Gates.__struct_fields__ if name in overrides}
    return overrides | {"rates": rates, "gates": gates}


def settings_from(flags: dict[str, Any], folder: Path, outputs: Sequence[Path] = ()) -> "Settings":
    """The flags, laid over the config file that applies to `folder`.

    None of the `outputs` may be a file that the settings come from or name.
    """
    from hipest.config import find_config, rule_files, settings_for

    settings = settings_for(folder, flags["config"], overrides_from(flags))
    protect(outputs, "the config file", flags["config"] or find_config(folder))
    protect(outputs, "the compilation database", settings.compile_commands)
    protect(outputs, "a rules file", *rule_files(settings))
    return settings
