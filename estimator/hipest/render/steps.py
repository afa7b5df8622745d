"""Picks out the steps and the packages for the terminal screen, the report and the Markdown."""

from msgspec.structs import replace

from hipest.model import Result
from hipest.model.result import Step
from hipest.util.groups import group_by
from hipest.util.words import place

ANSWERS = {
    "port": "must be ported",
    "source-build": "must be built from source",
    "rocm-build": "has a ROCm build",
    "unknown": "not known",
    "as-is": "runs as it is",
}


def leading(result: Result) -> list[Step]:
    """With no site to price, the steps are the answer, unless the port is finished."""
    sized = {part.name for part in result.components if part.optional or part.kind == "dependency"}
    has_sites = any(s.verdict in ("auto", "manual") and s.component not in sized for s in result.sites)
    is_finished = result.summary.first_port_grade == "ported"
    return [] if has_sites or is_finished else [step for step in result.steps if not step.can_wait]


def merged(steps: list[Step], result: Result) -> list[Step]:
    """For one screen: packages with the same route share a step, and so do those that have to be sized."""
    unknown = {each.name for each in result.dependencies if each.is_suspect}
    groups = group_by(lambda s: s.package in unknown or (s.text if s.kind == "package" else s), steps)
    return [
        replace(
            first,
            title=first.title.replace(first.package, ", ".join(str(s.package) for s in (first, *others))),
            text=f"They may hold CUDA. To size the first: `{with_command(first)[1]}`"
            if key is True
            else first.text,
        )
        if others and first.package
        else first
        for key, (first, *others) in groups.items()
    ]


def heading(step: Step) -> str:
    return (
        step.title
        if step.kind in ("machine", "framework", "package")
        else f"{step.title} ({place(step.file, step.line)})"
    )


def with_command(step: Step) -> tuple[str, str]:
    """The step in words, and the command that its text ends in, if it does."""
    text, _, command = step.text[:-1].rpartition("`") if step.text.endswith("`") else (step.text, "", "")
    return f"{heading(step)}. {text}".strip(), command


def lists(result: Result) -> list[tuple[str, list[str]]]:
    """What the leading steps leave out, as names under a label."""
    shown, packages = leading(result), result.dependencies
    needed = [
        s
        for s in result.steps
        if s.kind in ("framework", "package", "setting") and not (s.can_wait or s in shown)
    ]
    found = {
        "Other steps": [step.title for step in needed],
        "Steps that can wait": [
            step.package or step.title for step in result.steps if step.can_wait and shown
        ],
        "Unchecked without --environment": [
            each.name for each in packages if shown and each.answer == "unknown" and not each.evidence
        ],
        "With CUDA, but not imported": [p.name for p in packages if p.use == "installed"],
    }
    return [(label, names) for label, names in found.items() if names]
