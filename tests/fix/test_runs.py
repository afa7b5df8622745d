"""Each program of `tests/runs/` goes wrong after HIPIFY, and right after `hipest fix` or a rule's advice."""

import pytest

from hipest.model.compat import HEADING
from hipest.rules.load import load_rules
from recorded import PROGRAMS, hipify, simulate

each_program = pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)


def targets(program):
    return program.listed("Targets") or ["gfx942"]


def lines_of(name, lines):
    return [line for line in lines if line.partition(" ")[0] == name]


@each_program
def test_it_goes_wrong_after_hipify(program, write, tool):
    tool("hipcc")
    source = write({"a.cu": program.text}) / "a.cu"
    hipify(source)
    run = simulate(source, targets(program)[0])
    assert run.lines != program.recording
    labelled = [name for name in program.listed("Shows") if lines_of(name, program.recording)]
    assert [name for name in labelled if lines_of(name, run.lines) == lines_of(name, program.recording)] == []


@each_program
def test_it_goes_right_after_the_fix_or_the_advice(program, write, fix, scan, tool):
    tool("hipcc")
    options, advised = {"target": targets(program)[0], "rocm": "7.2"}, "ADVISED" in program.text
    if advised:
        source = write({"a.cu": program.text}) / "a.cu"
        seen = {site.rule for site in scan(program.text, **options).sites}
        hipify(source)
    else:
        planned, source = fix(program.text, options), fix.root / "a.cu"
        seen = {name for site in planned.before.sites for name in (site.rule, *site.cures)}
        seen |= {name for change in planned.changes for name in HEADING.findall(change.new.decode())}
        assert [(site.line, site.rule) for site in planned.after.sites if site.verdict == "manual"] == []
    assert set(program.listed("Shows")) - seen == set()
    for target in targets(program):
        run = simulate(source, target, *(["-DADVISED"] if advised else []))
        assert run.lines == program.recording, run.errors


def test_every_shim_and_every_claim_of_a_wrong_result_has_a_run_or_says_what_it_rests_on():
    rules = load_rules()
    shown = {name for program in PROGRAMS.values() for name in program.listed("Shows")}
    claims = [rule for rule in rules.data.rule if rule.breaks == "results"]
    shims = [shim for shim in rules.fixes.shim if shim.code]
    assert [each.id for each in (*claims, *shims) if each.id not in shown and not each.rests_on] == []
