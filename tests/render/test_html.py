import re
from typing import get_args, get_type_hints

from msgspec.structs import replace

from hipest.model import NotSized
from hipest.render import brief, pictures, render


def text_of(result):
    body = re.sub(r"(?s)<(script|style).*?</\1>", "", render(result, "html"))
    return " ".join(re.sub(r"<[^>]+>", " ", body).split())


def picture_of(result):
    return pictures.include_graph(result.files, result.port_order)


def test_the_largest_bar_comes_first_and_names_its_library(scan):
    result = scan({"a.cu": "__device__ int g(int* p) { return __ldcs(p); }", "requirements.txt": "tensorrt"})
    assert "in the first port Now After hipest fix Replacing TensorRT 4.0 h 4.0 h" in text_of(result)


def test_a_library_with_an_equivalent_is_not_said_to_have_none(scan):
    result = scan("void f() { cublasLtMatrixLayoutInit(0); }")
    assert [site.rule for site in result.sites] == ["unsupported"]
    text = text_of(result)
    assert "Parts of cuBLASLt that HIP lacks" in text and "cuBLASLt (1 manual site)" in text
    assert "No HIP equivalent" not in text


def test_the_what_ifs_stand_low_and_count_whole_libraries(sample):
    text = text_of(sample)
    assert (
        text.index("Time by folder")
        < text.index("What if things")
        < text.index("2 of ", text.index("What if things"))
    )
    assert not re.search(r"\d\.\d+ (of \d+ )?librar", text)
    assert "gfx1100 (Radeon RX 7900" in text


def test_the_amd_switch_is_named_with_its_line(sample):
    assert "The AMD build defines USE_HIP=1 : Makefile :7" in text_of(sample)


def test_every_kind_of_unsized_code_has_a_name():
    assert set(brief.GAPS) == set(get_args(get_type_hints(NotSized)["kind"]))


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
    picture = picture_of(scan(files))
    assert [node.label for node in picture.nodes] == ["base.h", "main.cu"]
    assert len(picture.lines) == 1


def test_changes_reach_the_screen_and_the_page(cli, write, tmp_path):
    before, page = tmp_path / "before.json", tmp_path / "report.html"
    cli("scan", write({"a.cu": "cudaStream_t a;"}), "-o", before)
    root = write({"b.cu": "__global__ void k(int* p) { p[0] = __ldcs(p); }"})
    screen = cli("scan", root, "--baseline", before, "-o", page).stdout
    assert screen.index("Estimate:") < screen.index("baseline") < screen.index("Largest causes")
    assert "New manual sites" in page.read_text(encoding="utf-8")


def test_the_picture_keeps_a_header_whose_users_have_little_work(scan):
    busy = "__device__ int g{0}(int* p) {{ return __ldcs(p); }}"
    files = {"hub.h": "cudaStream_t a;", "small.h": "cudaEvent_t b;"}
    files |= {f"quiet{n}.cu": f'#include "hub.h"\ncudaError_t c{n};' for n in range(12)}
    files |= {f"busy{n}.cu": '#include "small.h"\n' + busy.format(n) for n in range(10)}
    labels = [node.label for node in picture_of(scan(files)).nodes]
    assert {"hub.h", "quiet0.cu", "small.h", "busy0.cu"} <= set(labels)


def test_a_work_item_names_the_release_that_cures_it(scan):
    result = scan("__device__ int g(int* p) { return __ldcs(p); }")
    result = replace(result, work_items=(replace(result.work_items[0], cured_in="9.9"),))
    assert "Needs no edit from ROCm 9.9." in text_of(result)
