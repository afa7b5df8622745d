"""The examples of the shipped rules, before the real hipify-perl and hipcc 7.2.

    .ci/toolchain DIR && HIPEST_HIPCC=DIR/hipcc/bin/hipcc HIPEST_RULES='*' pytest -n0 tests/rules/test_hipcc.py

All rules take about five minutes, so the test runs only when `HIPEST_RULES` names some: `device-trap simd-*`.
"""

import os
from collections import defaultdict
from fnmatch import fnmatch
from pathlib import Path

import pytest
from msgspec.structs import replace

from compiler import HOST, Hipcc, is_for_hipcc
from hipest.rules.examples import cases
from hipest.verify.examples import ExampleRunner

RELEASE = "7.2"
TARGETS = ("gfx942", "gfx1100")

pytestmark = pytest.mark.skipif(
    not (os.environ.get("HIPEST_HIPCC") and os.environ.get("HIPEST_RULES")),
    reason="slow: set HIPEST_HIPCC and HIPEST_RULES",
)


@pytest.fixture(scope="module")
def hipcc(tmp_path_factory):
    return Hipcc(Path(os.environ["HIPEST_HIPCC"]).absolute(), tmp_path_factory.mktemp("hipcc"))


def first_error(output):
    return next((line for line in output.splitlines() if "error" in line), output)


def claims(case, runner):
    """{target: whether the example compiles there}, as far as the rules say."""
    own = runner.judge_for(case).target.name
    targets = [own] if case.example.target else dict.fromkeys([*TARGETS, own])
    if case.role == "fixed":
        return dict.fromkeys(targets, True)
    said = {}
    for target in targets:
        sites = runner.scan(case._replace(example=replace(case.example, target=target, rocm=RELEASE))).sites
        breaking = {site.rule for site in sites if site.breaks == "build"}
        if case.entry.id in breaking or not breaking:
            said[target] = not breaking
    return said


def test_bad_examples_break_as_their_rules_say_and_fixed_ones_compile(hipcc, scanners):
    scanner, wanted = scanners(), os.environ["HIPEST_RULES"].split()
    runner = ExampleRunner(scanner)
    chosen = [
        case
        for rule in scanner.rules.data.rule
        for case in cases(rule)
        if any(fnmatch(rule.id, pattern) for pattern in wanted) and is_for_hipcc(case)
    ]
    case_of = dict(zip(hipcc.convert([case.files for case in chosen]), chosen, strict=True))
    good, bad = defaultdict(list), defaultdict(list)
    for main, case in case_of.items():
        for target, compiles in claims(case, runner).items():
            (good if compiles else bad)[target].append(main)
    assert good or bad
    wrong = []
    for target, mains in bad.items():
        errors = hipcc.errors(mains, target, likely_to_fail=True)
        errors |= hipcc.errors([main for main in mains if main not in errors], HOST)
        wrong += [f"{case_of[main].label} compiles for {target}" for main in mains if main not in errors]
        for main, error in errors.items():  # `pytest -s` shows whether each fails for its rule's reason
            print(f"{case_of[main].label}, {target}: {first_error(error)}")
    # What is broken for one GPU only is broken in device code, so the host side of all these must compile.
    good[HOST] = sorted({main for mains in good.values() for main in mains})
    for target, mains in good.items():
        for main, error in hipcc.errors(mains, target).items():
            wrong.append(f"{case_of[main].label} does not compile for {target}: {first_error(error)}")
    assert not wrong, "\n".join(sorted(wrong))
