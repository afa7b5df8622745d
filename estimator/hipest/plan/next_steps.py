"""What to do next: a few commands, to be run in the scanned folder."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from hipest.model import Result
from hipest.plan.figures import Figures
from hipest.util import bundled
from hipest.util.files import read_toml
from hipest.util.words import count

_MOST = 5


class Step(NamedTuple):
    command: str
    purpose: str


def command(result: Result, *words: str) -> str:
    """A command of hipest's, with the options that make it see the code as this scan did."""
    used, usual = result.yardstick, read_toml(bundled.RULES / "platform.toml")
    options = {
        "--target": {used.target} - {usual["default_target"]},
        "--rocm": {used.rocm} - {usual["default_release"]},
        "--route": {used.route} - {"auto"},
        "-D": used.defines,
        "-U": used.undefines,
        "-I": used.include_dirs,
        "--exclude": used.exclude,
        "--entry": used.entry,
        "--required": used.required,
        "--optional": used.optional,
        "--dependency": _checkouts(result) if words[0] == "scan" else (),
    }
    given = [word for flag, values in options.items() for value in values for word in (flag, value)]
    return shlex.join(["hipest", *words, *given, *([] if used.amd_build else ["--no-amd-build"])])


def _checkouts(result: Result) -> list[str]:
    return [part.name for part in result.components if part.kind == "dependency"]


def next_steps(result: Result, figures: Figures) -> list[Step]:
    return list(_steps(result, figures))[:_MOST]


def _steps(result: Result, figures: Figures) -> Iterator[Step]:
    first = figures.first_port
    if figures.finished:
        yield Step(command(result, "verify"), "Compile it, then test on an AMD GPU.")
        yield Step(
            command(result, "scan", "--baseline-ref", "HEAD", "--fail-on-new-manual"), "Keep new work out."
        )
        return
    if figures.first.grade == "not-sized" and any(gap.kind == "submodule" for gap in result.not_sized):
        yield Step("git submodule update --init", "Fetch the code that was not sized, and scan again.")
    if figures.first.grade == "redesign":
        anew = {rule.id for rule in result.rules if rule.redesign}
        anew |= {library.name for library in result.libraries if library.redesign}
        sites = (
            site for site in result.sites if site.verdict == "manual" and not figures.breakdown.can_wait(site)
        )
        if name := next((name for site in sites for name in (site.library, site.rule) if name in anew), None):
            yield Step(shlex.join(["hipest", "explain", name]), "See what the new design can be built on.")
    places = (place for task in first.tasks for place in task.places)
    cured = {each.file for each in places if each.fixable or getattr(each, "automatic_after_fix", False)}
    folders = {next(filter(path.startswith, _checkouts(result)), "") for path in cured}
    for folder in sorted(folders):
        words = ["hipest", "fix", "--write", folder, "--target", result.yardstick.target]
        fix = (
            shlex.join([*words, "--rocm", result.yardstick.rocm]) if folder else command(result, *words[1:3])
        )
        yield Step(fix, "Do the mechanical part. Without --write, see the patch.")
    if first.by_hand:
        purpose = f"List the {count(len(first.by_hand), 'task')} left to do by hand."
        yield Step(command(result, "scan", "-o", "port-tasks.md"), purpose)
    if any(task.kind in ("manual", "auto") for task in first.tasks):
        yield Step(command(result, "verify"), "Have hipcc find what a scan cannot.")
