"""The census of `benchmarks/census/` against the rules and the shims."""

import sys
from pathlib import Path

from hipest.rules.load import load_rules

sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks/census"))
import compare
import update

RULES, TABLE = load_rules(), update.read_table()


def test_each_difference_is_in_its_rule_and_has_a_shim():
    assert {row.rule for row in TABLE if not row.excuse} <= RULES.rules.keys()
    for rule, names in update.names_by_rule(TABLE).items():
        assert names == set(RULES.rules[rule].names or RULES.words["other_signs"])
        assert [name for name in names if not any(RULES.fixes.shims_for(rule, name, automatic=False))] == []


def test_hipify_alone_gives_the_differences_of_the_table(tool):
    tool("hipcc")
    probes, recorded = compare.recording()
    names = {"__half2int_rn", "__half2int_rz", "__popc", "__clz", "__hne", "sinf", "rsqrt", "atomicAdd"}
    simulated = compare.after_hipify(probes, [n for n, probe in enumerate(probes) if probe.name in names])
    assert {probes[number].name for number in simulated} == names
    expected = {row[:3] for row in TABLE if row.call.partition("(")[0] in names}
    assert {row[:3] for row in update.rows_of(probes, recorded, simulated)} == expected


def test_the_fix_cures_the_differences_and_keeps_the_collectives_results(tool):
    tool("hipcc")
    calls = {row.call for row in TABLE if not row.excuse}
    probes = compare.recording()[0]
    chosen = [number for number, probe in enumerate(probes) if str(probe) in calls or "::" in probe.name]
    assert update.left_after_fix(chosen) == (len(chosen), [])
