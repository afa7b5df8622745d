"""A rate for one rule replaces the usual one in every figure."""

import pytest

from hipest import HipestError
from hipest.plan.estimate import priced

CODE = """
__global__ void k(int *p) {
    asm("mov.u32 %0, %%laneid;" : "=r"(p[0]));
    asm("mov.u32 %0, %%smid;" : "=r"(p[1]));
    __nanosleep(1);
}
void run(int *p) { cudaFree(p); k<<<1, 1>>>(p); }
"""
RATES = {"rules": {"inline-ptx": 60, "launch": 2}}


def test_every_figure_takes_the_rate(scan):
    result = scan(CODE, rates=RATES)
    assert result.summary.minutes == 2 * 60 + 25 + 2 + 0.3
    for rows in (result.sites, result.scope, result.port_order):
        assert sum(row.minutes for row in rows) == pytest.approx(result.summary.minutes)
    assert {scenario.minutes for scenario in result.scenarios} == {result.summary.minutes}
    grouped = sum(item.grouped_minutes for item in result.work_items) + result.summary.auto_minutes
    assert grouped == pytest.approx(result.summary.grouped_minutes)


def test_a_stored_result_can_be_priced_with_it(scan):
    direct = scan(CODE, rates=RATES)
    assert priced(scan(CODE), direct.yardstick.rates).summary == direct.summary


def test_a_misspelt_rule_is_refused(scan):
    with pytest.raises(HipestError, match="did you mean inline-ptx"):
        scan(CODE, rates={"rules": {"inline_ptx": 60}})
