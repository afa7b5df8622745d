"""The first port, the figure after `hipest fix` and what was not sized, in every format."""

import csv
import io
import re
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from msgspec.structs import replace

from hipest.model import NotSized
from hipest.render import render
from hipest.util import bundled, words

FIRST_SCREEN = {"text": "Largest causes", "html": "Largest causes", "markdown": "Largest causes"}


def page(result):
    return BeautifulSoup(render(result, "html"), "html.parser")


def flat(result, name):
    text = page(result).main.get_text() if name == "html" else render(result, name)
    return " ".join(text.split())


def rows(result, name):
    return list(csv.DictReader(io.StringIO(render(result, name))))


@pytest.mark.parametrize("name", FIRST_SCREEN)
def test_the_first_screen_has_each_figure_and_what_qualifies_them(rated, name):
    text, summary = flat(rated, name).partition(FIRST_SCREEN[name])[0], rated.summary
    assert summary.after_fix_minutes < summary.minutes != summary.first_port_minutes
    low, high = words.hours(summary.first_port_minutes), words.hours(summary.first_port_site_minutes)
    left = words.hours(summary.first_port_after_fix_minutes)
    assert re.search(rf"First working port\W*{low} to {high}\W*{left} to ", text)
    assert words.hours(summary.after_fix_minutes) in text and words.hours(summary.minutes) in text
    assert text.index("already has an AMD build") < text.lower().index("first working port")
    assert "OpenACC, 499 lines in 2 files" in text and "Use OpenMP offload." in text
    assert "Instinct MI300" in flat(rated, name)


@pytest.mark.parametrize("name", FIRST_SCREEN)
def test_the_parts_that_can_wait_are_listed_with_what_they_add(sample, name):
    text = flat(sample, name)
    for part in sample.components[1:]:
        assert re.search(rf"{part.name}.{{1,200}}\+{words.duration(part.minutes)}", text)
    assert "Makefile:1003" in text or name == "text"


@pytest.mark.parametrize("name", FIRST_SCREEN)
def test_a_result_of_the_first_release_claims_no_first_port(stored, name):
    text = flat(replace(stored, summary=replace(stored.summary, work_items=1)), name)
    assert "each fix made once" in text.lower()
    assert not re.search(r"(?i)first working port\W*\d|hipest fix --|fix.? cures (this|\d)|\(fix cures", text)


@pytest.mark.parametrize("name", FIRST_SCREEN)
def test_a_redesign_gets_its_size_and_a_floor_for_the_rest(scan, name):
    files = {
        "mma.cuh": '__device__ void mma() {\n  asm("wgmma.fence.sync.aligned;");\n}\n__device__ void idle() {}',
        "gemm.cu": """
            #include "mma.cuh"
            __global__ void gemm(float* p) {
              mma();
              p[0] = __ldcv(p);
            }
            __global__ void plain(float* p) { idle(); p[0] = __ldcs(p); }
            void launch(float* p) { gemm<<<1, 1>>>(p); }
        """,
    }
    result = scan(files)
    text = flat(result, name)
    assert re.search(r"First working port\W*redesign \+ 25.3 min", text) and "Plan by" not in text
    assert "1 kernel and 7 lines to design anew, in gemm.cu and 1 more" in text
    assert result.summary.first_port_floor_minutes == 25.3


@pytest.mark.parametrize("name", FIRST_SCREEN)
def test_what_was_not_read_never_looks_done(scan, name):
    clean = scan("int x;")
    gap = NotSized(
        "language", "a.f90", "Not read.", language="OpenACC", lines=499, route="Use OpenMP offload."
    )
    result = replace(
        clean, not_sized=(gap,), summary=replace(clean.summary, grade="not-sized", grade_reason="")
    )
    assert "in the code that was read" in flat(result, name) and "499 lines" in flat(result, name)
    assert page(result).select_one("#total").text == "Not sized"
    assert [tag["class"] for tag in page(result).select(".grade")] == [["grade", "not-sized"]]


def test_the_work_item_csv_sums_to_every_figure_and_names_components(rated):
    found = rows(rated, "work-items-csv")
    for column in ("minutes", "grouped_minutes", "first_port_minutes", "setup_minutes"):
        assert sum(float(row[column] or 0) for row in found) == pytest.approx(getattr(rated.summary, column))
    assert {row["component"] for row in found if row["library"] == "cuDNN"} == {"cudnn"}
    assert all(row["component"] for row in found if row["kind"] != "skipped")
    assert {row["actual_hours"] for row in found} == {""}


def test_the_site_csv_sums_to_the_setup_edits_and_marks_what_is_cured(rated):
    found = rows(rated, "csv")
    assert sum(float(row["setup_minutes"] or 0) for row in found) == pytest.approx(
        rated.summary.setup_minutes
    )
    left = sum(float(row["minutes"] or 0) for row in found if not row["fixable"])
    assert left + rated.summary.library_minutes == pytest.approx(rated.summary.after_fix_minutes)


def test_grouped_setup_edits_share_a_row(rated):
    (row,) = page(rated).select("#edits > tr, #edits tbody tr")
    assert [place.text for place in row.select(".path")] == ["Makefile:2", "run.sh:2", "tools/run.sh:2"]
    assert row.select("[data-work]")[-1].text == "45.6 min"


def test_only_the_plan_words_the_first_port():
    layouts = [*Path(render.__code__.co_filename).parent.glob("*.py"), *bundled.TEMPLATES.rglob("*.*")]
    assert len(layouts) > 30
    assert [path.name for path in layouts if "working port" in path.read_text(encoding="utf-8")] == []
