"""What it takes to run the project on the target besides porting its sites, in the order to do it."""

from collections.abc import Iterator

from msgspec.structs import replace

from hipest.model import Result
from hipest.model.result import Step
from hipest.rules.ruleset import RuleSet
from hipest.util.groups import group_by
from hipest.util.words import fill

_ORDER = ("machine", "framework", "package", "edit", "setting", "warning")
_HEADINGS = {
    "rocm-build": "Install the ROCm build of {name}",
    "source-build": "Build {name} from source",
    "port": "Port or replace {name}",
    "unknown": "Find out about {name}",
}


def steps(result: Result, rules: RuleSet) -> tuple[Step, ...]:
    found = [*_packages(result, rules), *_advice(result, rules)]
    if first := next((step for step in found if step.package and not step.can_wait), None):
        text = fill(rules.ecosystem.framework.machine, {"rocm": result.yardstick.rocm})
        found.append(Step("machine", "Set up the machine", text, first.file, first.line, False))
    return tuple(sorted(found, key=lambda step: (step.can_wait, _ORDER.index(step.kind))))


def _packages(result: Result, rules: RuleSet) -> Iterator[Step]:
    optional = {part.name for part in result.components if part.optional}
    for library in result.libraries:
        known = rules.libraries.by_name.get(library.name)
        if known and known.layer and not result.amd_support:
            title, waits = f"Switch {library.name} to AMD", optional.issuperset(library.components)
            text = fill(library.fix, {"target": result.yardstick.target})
            yield Step("framework", title, text, library.file, library.line, waits)
    answers, titles = list(_HEADINGS), {each.name: each.title for each in rules.ecosystem.package}
    needed = (each for each in result.dependencies if each.answer != "as-is" and each.use != "installed")
    for each in sorted(needed, key=lambda each: answers.index(each.answer)):
        if each.answer != "unknown" or each.is_suspect:
            title = titles.get(each.name) or fill(_HEADINGS[each.answer], {"name": each.name})
            text = f"{each.evidence} {each.route}".strip()
            step = Step("package", title, text, each.file, each.line, bool(each.waits), each.name)
            yield replace(step, kind="framework") if each.name == rules.ecosystem.framework.name else step


def _advice(result: Result, rules: RuleSet) -> Iterator[Step]:
    """One step for each cause. A package's pins are left to the package's own step."""
    known, optional = rules.ecosystem, {part.name for part in result.components if part.optional}
    entries = {entry.id: entry for entry in (*known.advice, *known.trap)}
    live = (each for each in result.advisories if each.rule in entries and not each.suppressed)
    for (rule, needs_edit), found in group_by(lambda each: (each.rule, each.needs_edit), live).items():
        kind = "edit" if needs_edit else entries[rule].step
        if kind:
            first = min(found, key=lambda each: (each.component in optional, each.file.count("/")))
            yield Step(kind, first.title, first.fix, first.file, first.line, first.component in optional)
