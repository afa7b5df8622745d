"""Describes what each arm of an `#if` holds: nothing, a refusal, or code, and whether it speaks of HIP."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from hipest.extract.cpp.code import Code
from hipest.model.facts import Branch, Content


def describe_branches(code: Code) -> list[Branch]:
    layout = code.layout
    words = code.find_any(code.like("hip_name"))
    hip = {layout.branch_at(code.start[at]) for at in words if at < code.conditions_start}
    hip |= {i.place.branch for i in layout.includes if code.rules.patterns["hip_header"].match(i.path)}
    gpu = _with_gpu_code(code)
    launching = {layout.branch_at(code.start[at]) for at in code.chevrons}
    sizes = Counter[int]()
    for run, number, _ in layout.code:
        sizes[number] += len(run)
    return [
        replace(
            branch,
            content=content,
            uses_hip=number in hip,
            defines_gpu_code=number in gpu,
            launches=number in launching,
            tokens=sizes[number],
        )
        for number, (branch, content) in enumerate(
            zip(layout.branches, _contents(code, sizes.copy()), strict=True)
        )
    ]


def _with_gpu_code(code: Code) -> set[int]:
    launching = {code.body_number(at) for at in code.chevrons}
    return {
        code.layout.branch_at(code.start[body.name_at])
        for number, body in enumerate(code.bodies)
        if (body.space in ("device", "both") and "operator" not in body.name)
        or (number in launching and body.head < code.code_end)
    }


def _contents(code: Code, sizes: Counter[int]) -> Iterator[Content]:
    """A macro or function that stands in for a name which HIP has is no loss, so it counts as nothing."""
    layout, rules = code.layout, code.rules

    def hip_has(name: str) -> bool:
        return name in rules.names and rules.names[name].hip == name

    tokens: dict[int, list[str]] = defaultdict(list)
    for run, number, _ in layout.code:
        if number:
            tokens[number] += code.lexed.text[run.start : run.stop]
    for body in (body for body in code.bodies if body.head < code.code_end and hip_has(body.name)):
        sizes[layout.branch_at(code.start[body.name_at])] -= body.close + 1 - body.head
    refusing = {branch for keyword, branch in layout.others if keyword == "error"}
    filled = {branch for keyword, branch in layout.others if keyword not in ("warning", "pragma", "define")}
    filled |= {branch.parent for branch in layout.branches}
    # The helpers of a stand-in go with it.
    filled |= {
        d.place.branch for d in layout.definitions if not hip_has(d.name) and not tokens[d.place.branch]
    }

    for number in range(len(layout.branches)):
        text = " ".join(tokens[number])
        if number in refusing:
            yield "error"
        elif text and rules.patterns["refusal"].match(text):
            yield "trap"
        elif text and any(rules.patterns[idle].match(text) for idle in ("optimiser_hint", "portable_using")):
            yield "code" if number in filled else "empty"
        else:
            yield "code" if sizes[number] > 0 or number in filled else "empty"
