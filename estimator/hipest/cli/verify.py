"""`hipest verify`."""

from pathlib import Path
from typing import Any

import click

from hipest.cli.options import PATH, format_option, outputs_option, scan_options, settings_from
from hipest.cli.output import ExitCode, emit, progress_bar, protect_sources, say


@click.command()
@click.argument("paths", nargs=-1, type=PATH)
@click.option(
    "--hipify-perl",
    "script",
    type=PATH,
    metavar="FILE",
    help="The converter. [default: hipify-perl beside hipcc, or on PATH]",
)
@click.option(
    "--compiler",
    metavar="COMMAND",
    help="Compiles one HIP file; -I, -D and the file are appended. [default: hipcc on PATH]",
)
@click.option(
    "--build",
    metavar="COMMAND",
    help="Run the project's own AMD build with this shell command, in place of compiling each file.",
)
@click.option(
    "--timeout",
    type=click.IntRange(1, 10**6),
    metavar="SECONDS",
    help="Limit for one run of a tool. [default: 300, and 3600 for --build]",
)
@format_option()
@click.option(
    "--python",
    metavar="PROGRAM",
    help="The Python that has PyTorch, whose converter takes extensions. [default: hipest's, then python3]",
)
@click.option(
    "--sample", type=click.IntRange(1), metavar="N", help="Check only N sources, the same ones in each run."
)
@outputs_option(
    "Write the scan, with the unpredicted errors as manual sites, in the format of its extension."
)
@click.option("--snippets/--no-snippets", default=True, help="Put source text in those files. [default: on]")
@scan_options
def verify(
    paths: tuple[Path, ...],
    script: Path | None,
    compiler: str | None,
    build: str | None,
    timeout: int | None,
    format_name: str,
    python: str | None,
    sample: int | None,
    outputs: tuple[Path, ...],
    snippets: bool,
    **flags: Any,
) -> None:
    """Check a scan of PATHS with the real converter and compiler, or its own AMD build, on a copy."""
    from hipest.inputs.disk import common_folder
    from hipest.pipeline import Scanner
    from hipest.render import json, templating
    from hipest.verify.own_build import verify_build
    from hipest.verify.report import BuildVerification, Verification
    from hipest.verify.run import verify_tree
    from hipest.verify.tools import find_tools

    paths = paths or (Path(),)
    settings = settings_from(flags, root := common_folder(paths), outputs)
    if build is not None and (not build.strip() or {script, compiler, python, sample} != {None}):
        raise click.UsageError(
            "--build takes a command, and no --compiler, --hipify-perl, --python or --sample"
        )
    tools = find_tools(script, compiler, timeout or 300, python)
    with Scanner(settings, root) as scanner:
        protect_sources(outputs, scanner, tree := scanner.tree(paths))
    found: Verification | BuildVerification
    if build:
        found, result = verify_build(tree, settings, build, timeout or 3600, with_result=bool(outputs))
    else:
        found, result = verify_tree(
            tree, settings, tools, progress_bar, sample=sample, with_result=bool(outputs)
        )
    if format_name == "json":
        click.echo(json.render(found).encode(), nl=False)  # UTF-8 in any locale
    else:
        click.echo(
            templating.text("build_verification.txt" if build else "verification.txt", {"found": found}),
            nl=False,
        )
    for checkout in settings.dependencies:
        say(f"the dependency {checkout} was not compiled: run hipest verify there too")
    if result:
        emit(result, None, outputs, snippets)
    if isinstance(found, BuildVerification) and not found.passed:
        raise SystemExit(ExitCode.GATE_FAILED)
