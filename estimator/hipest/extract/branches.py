"""Describes what each arm of an `#if` holds: nothing, a refusal, or code, and whether it speaks of HIP."""

from collections import defaultdict

from msgspec.structs import replace

from hipest.extract.code import Code
from hipest.facts import Branch

_LONGEST_TRAP = 40


def describe_branches(code: Code) -> list[Branch]:
    layout, rules = code.layout, code.rules
    hip_words = code.like("hip_name")
    hip = {layout.branch_at(code.start[at]) for at in code.where_any(hip_words) if at < code.conditions_start}
    hip |= {
        include.place.branch
        for include in layout.includes
        if rules.patterns["hip_header"].match(include.path)
    }

    tokens: dict[int, list[str]] = defaultdict(list)
    for run, number, _ in layout.code:
        if number and len(tokens[number]) <= _LONGEST_TRAP:
            tokens[number] += code.lexed.text[run.start : min(run.stop, run.start + _LONGEST_TRAP + 1)]
    refusing = {branch for keyword, branch in layout.others if keyword == "error"}
    filled = {branch for keyword, branch in layout.others if keyword not in ("warning", "pragma", "define")}
    filled |= {branch.parent for branch in layout.branches}
    # A macro that stands in for a name which HIP has is no loss.
    filled |= {
        d.place.branch for d in layout.definitions if not (d.name in rules.names and rules.names[d.name].hip)
    }
    launching = {code.body_number(at) for at in code.where("<<") if code.text[at + 1] == "<"}
    gpu = {
        layout.branch_at(code.start[body.name_at])
        for number, body in enumerate(code.bodies)
        if (body.space in ("device", "both") and "operator" not in body.name)
        or (number in launching and body.head < code.code_end)
    }

    described = []
    for number, branch in enumerate(layout.branches):
        words = tokens[number]
        if number in refusing:
            branch = replace(branch, content="error")
        elif 0 < len(words) <= _LONGEST_TRAP and rules.patterns["refusal"].match(" ".join(words)):
            branch = replace(branch, content="trap")
        elif not words and number not in filled:
            branch = replace(branch, content="empty")
        described.append(replace(branch, mentions_hip=number in hip, defines_gpu_code=number in gpu))
    return described
