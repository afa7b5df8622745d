"""What the Python, package, build and container files need for a port."""

from collections.abc import Mapping, Sequence

from hipest.checks.setup.advice import build_advisories, python_advisories, trap_advisories
from hipest.checks.setup.links import linked
from hipest.checks.setup.packages import Packages
from hipest.model import Advisory, Library
from hipest.model.notes import Notes
from hipest.rules.ruleset import RuleSet
from hipest.rules.schema import Target


def check_setup(
    notes: Mapping[str, Notes], files: Sequence[str], name: str, rules: RuleSet, target: Target
) -> tuple[list[Advisory], list[Library]]:
    """The advisories, and a library for each import, requirement and link flag, the main use first."""
    packages = Packages(notes, files, name, rules.ecosystem)
    libraries, advisories = linked(notes, rules)
    gpu_uses = packages.gpu_uses or {
        path: 1 for path in files if path.lower().endswith(rules.data.gpu_extensions)
    }
    advisories += [
        *packages.advisories(),
        *build_advisories(notes, rules.ecosystem, target),
        *python_advisories(notes, rules.ecosystem, target),
        *trap_advisories(notes, gpu_uses, rules, target),
    ]
    return advisories, [*packages.libraries(rules), *libraries]
