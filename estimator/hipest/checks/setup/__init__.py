"""What the Python, package, build and container files need for a port."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hipest.checks.setup.advice import build_advisories, python_advisories, trap_advisories
from hipest.checks.setup.dependencies import Dependencies
from hipest.checks.setup.links import linked
from hipest.checks.setup.needs import Needs
from hipest.checks.setup.packages import Packages
from hipest.config import Settings
from hipest.model import Advisory, Library
from hipest.model.notes import Notes, Resolved
from hipest.model.result import Checkout
from hipest.rules.ruleset import RuleSet
from hipest.rules.schema import Target
from hipest.util.words import fill


class Outside(NamedTuple):
    """What the user has pointed to besides the tree."""

    installed: Sequence[Resolved] = ()
    checkouts: Sequence[Checkout] = ()


class Setup(NamedTuple):
    advisories: list[Advisory]
    libraries: list[Library]
    """One for each import, requirement and link flag, the main use first."""
    dependencies: Dependencies


def check_setup(
    notes: Mapping[str, Notes],
    files: Sequence[str],
    name: str,
    outside: Outside,
    settings: Settings,
    rules: RuleSet,
    target: Target,
    release: str,
) -> Setup:
    known = rules.ecosystem
    needs = Needs(notes, files, name, known, outside.installed)
    values = {"target": target.name, "rocm": release}
    values["install"] = fill(rules.install_route(target, release), values)
    sources = [path for path in files if path.lower().endswith(rules.data.gpu_extensions)]
    dependencies = Dependencies(needs.by_package, *outside, settings, rules, values, sources)
    packages = Packages(notes, dependencies.to_charge(), known)
    libraries, advisories = linked(notes, rules)
    gpu_uses = needs.gpu_uses or dict.fromkeys(sources, 1)
    advisories += [
        *packages.advisories(),
        *build_advisories(notes, known, target),
        *python_advisories(notes, known, target),
        *trap_advisories(notes, gpu_uses, rules, target, release),
    ]
    return Setup(advisories, [*packages.libraries(rules), *libraries], dependencies)
