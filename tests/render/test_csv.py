import csv
import io

import pytest
from msgspec.structs import replace

from hipest.model import Advisory, Skipped
from hipest.plan.estimate import priced
from hipest.plan.items import itemised
from hipest.render import render

CODE = """
#include <cudnn.h>
__global__ void k(float* p) { p[0] = __ldcs(p);
  p[1] = __ldcs(p + 1); }
void f(float* p) { cudaFree(p); puts("a, \\"b\\""); }
"""


def rows(result, name):
    return list(csv.DictReader(io.StringIO(render(result, name))))


def test_each_site_is_a_row_that_names_its_work_item(scan):
    result = scan(CODE)
    found = rows(result, "csv")
    assert [(row["symbol"], row["verdict"], row["work_item"]) for row in found] == [
        ("cudnn.h", "manual", "2"),
        ("__ldcs", "manual", "1"),
        ("__ldcs", "manual", "1"),
        ("cudaFree", "auto", ""),
    ]
    assert found[-1]["snippet"] == CODE.splitlines()[-1]


def test_work_items_sum_to_both_ends_of_the_range(scan):
    result = scan(CODE)
    found = rows(result, "work-items-csv")
    assert [row["kind"] for row in found] == ["manual", "manual", "library", "auto"]
    for column in ("minutes", "grouped_minutes"):
        assert sum(float(row[column]) for row in found) == pytest.approx(getattr(result.summary, column))


def test_advisories_are_priced_apart_from_sites(scan):
    edit = Advisory(
        rule="r", file="Makefile", line=2, message="m", fix="f", title="t", source="s", needs_edit=True
    )
    result = replace(
        scan(CODE), advisories=(edit, replace(edit, needs_edit=False), replace(edit, suppressed="no"))
    )
    result = priced(itemised(result), result.yardstick.rates)
    found = [row for row in rows(result, "csv") if row["kind"] == "advisory"]
    assert [(row["verdict"], row["minutes"]) for row in found] == [("edit", ""), ("advice", ""), ("edit", "")]
    assert sum(float(row["setup_minutes"]) for row in found) == result.summary.setup_minutes == 25


@pytest.mark.parametrize("name", ["csv", "work-items-csv"])
def test_an_incomplete_scan_says_so_in_the_first_row(scan, name):
    first = rows(replace(scan(CODE), skipped=(Skipped("big.h", "too large"),)), name)[0]
    assert (first["kind"], first["file"]) == ("skipped", "big.h")


@pytest.mark.parametrize("name", ["csv", "work-items-csv"])
def test_no_cell_is_a_formula(scan, name):
    files = {
        f"{start}1.cu": f"__global__ void k(int* p) {{\n  ++p[__ldcs(p) + {ord(start)}]; }}"
        for start in "=+-@"
    }
    cells = [cell for row in rows(scan(files), name) for cell in row.values()]
    assert "'+1.cu" in cells
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
