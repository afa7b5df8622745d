import re

from msgspec.structs import replace

from hipest.render import include_picture, render


def text_of(result):
    body = re.sub(r"(?s)<(script|style).*?</\1>", "", render(result, "html"))
    return " ".join(re.sub(r"<[^>]+>", " ", body).split())


def test_a_project_without_work_has_a_report(scan):
    text = text_of(scan("__global__ void k(int* p) { p[threadIdx.x] = 0; }"))
    assert "0 min 0.0 person-days" in text
    assert "There is no work to price." in text


def test_only_a_redesign_is_called_a_floor(scan):
    assert "person-days a floor" in text_of(scan("#include <cutlass/cutlass.h>"))
    assert "floor" not in text_of(scan("#include <cudnn.h>"))


def test_the_range_is_in_order_when_grouping_costs_more(scan):
    code = "__global__ void k(int* p) { p[0] = __ldcs(p) + __ldcs(p + 1); }"
    assert "Range: 2 to 11 min" in text_of(scan(code, rates={"auto_minutes": 10, "manual_minutes": 1}))


def test_backticks_become_code_and_markup_stays_text(scan):
    result = scan("#include <cudnn.h>")
    item = replace(result.work_items[0], fix="Use `T<float>` <i>here</i>.")
    page = render(replace(result, work_items=(item,)), "html")
    assert "Use <code>T&lt;float&gt;</code> &lt;i&gt;here&lt;/i&gt;." in page


def test_the_picture_follows_includes_through_files_without_work(scan):
    files = {
        "base.h": "cudaStream_t a;",
        "plain.h": '#include "base.h"',
        "main.cu": '#include "plain.h"\ncudaEvent_t b;',
        "alone.cu": "cudaError_t c;",
    }
    picture = include_picture.picture(scan(files))
    assert [node.label for node in picture.nodes] == ["base.h", "main.cu"]
    assert len(picture.lines) == 1


def test_changes_reach_the_screen_and_the_page(cli, write, tmp_path):
    before, page = tmp_path / "before.json", tmp_path / "report.html"
    cli("scan", write({"a.cu": "cudaStream_t a;"}), "-o", before)
    root = write({"b.cu": "__global__ void k(int* p) { p[0] = __ldcs(p); }"})
    screen = cli("scan", root, "--baseline", before, "-o", page).stdout
    assert screen.index("Estimate:") < screen.index("baseline") < screen.index("Top manual causes")
    assert "New manual sites" in page.read_text(encoding="utf-8")


def test_the_first_page_merges_like_items_and_names_a_cure(scan):
    result = scan(
        "void f() { cudnnCreate(0); cudnnDestroy(0); }\n__device__ int g(int* p) { return __ldcs(p); }"
    )
    items = tuple(replace(i, cured_in=None if i.library else "9.9") for i in result.work_items)
    result = replace(result, work_items=items)
    first_page = text_of(result).partition("Largest work items")[2].partition("Library decisions")[0]
    assert (len(items), first_page.count("Code that uses cuDNN")) == (3, 1)
    assert "2 names" in first_page
    assert "Needs no edit from ROCm 9.9." in first_page
