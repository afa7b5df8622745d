import re
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from hipest.inputs.disk import DiskTree
from hipest.model import Advisory, Hint, NotSized, Skipped
from hipest.plan.estimate import priced
from hipest.plan.items import itemised
from hipest.render import render, terminal

SAMPLES = sorted(path for path in (Path(__file__).parents[2] / "sample_projects").iterdir() if path.is_dir())
CODE = """
#include <cudnn.h>
__global__ void k(float* p) { p[0] = __ldcs(p) + __ldcs(p + 1) + __ldcs(p + 2); }
void f(float* p) { cudaFree(p); }
"""


def flat(result):
    return " ".join(terminal.render(result).split())


def test_the_screen_gives_the_price_its_parts_and_what_to_do(scan):
    result = scan(CODE)
    text = flat(result)
    for expected in (
        "Grade: kernel-work.",
        "Estimate: 5.7 h (0.7 person-days)",
        "4 manual sites × 25 min = 1.7 h",
        "1 library with no HIP equivalent × 4 h = 4.0 h",
        "Now After hipest fix Grade First working port 4.8 h to 5.7 h 4.4 h kernel-work",
        "Whole project 5.7 h 4.4 h kernel-work",
        "Plan by the first port",
        "Testing comes on top.",
        "Libraries to replace: cuDNN → MIOpen",
        "4.4 h Replacing cuDNN, 1 site: a.cu:1",
        "hipest fix --write #",
    ):
        assert expected in text


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_sample_fits_one_screen(scanners, sample):
    result = scanners().scan(DiskTree([sample], ()))
    lines = terminal.render(result, 100).splitlines()
    assert len(lines) <= 40
    assert any(line.startswith("First working port") for line in lines[:18])
    assert max(map(len, terminal.render(result, 80).splitlines())) <= 80


def test_a_finished_port_says_so_first(scan):
    hip = "#include <hip/hip_runtime.h>\n__global__ void k() {}"
    result = scan(
        {"Makefile": "app: a.hip\n\thipcc $^", "a.hip": hip, "tests/t.cu": "#include <cutlass/cutlass.h>"}
    )
    first, *others = terminal.render(result).splitlines()
    assert first.startswith("The first working port is finished")
    assert "hipest verify" in " ".join(others) and "hipest fix --write" not in " ".join(others)


def test_a_clean_project_gets_a_few_lines(scan):
    assert len(terminal.render(scan("int x;")).splitlines()) <= 6


def test_a_rule_with_its_own_rate_has_its_own_line(scan):
    result = scan(CODE)
    rates = replace(result.yardstick.rates, rules={result.work_items[0].rule: 60})
    text = flat(priced(result, rates))
    assert (
        f"1 other manual site × 25 min = 25 min 3 sites of {result.work_items[0].rule} × 60 min = 3.0 h"
        in text
    )


def test_libraries_that_do_not_fit_are_counted(scan):
    result = scan(CODE)
    many = tuple(replace(result.libraries[0], name=f"Lib{n}", missing=False) for n in range(40))
    text = flat(replace(result, libraries=many))
    assert len(re.findall(r"Lib\d+ →", text)) + int(re.search(r"and (\d+) more", text)[1]) == 40


def test_what_qualifies_the_figure_is_on_the_screen(scan):
    edit = Advisory(
        rule="r", file="Makefile", line=2, message="m", fix="f", title="nvcc", source="s", needs_edit=True
    )
    result = replace(
        scan("#include <cutlass/cutlass.h>"),
        advisories=(edit, replace(edit, title="Slow path", needs_edit=False)),
        hints=(Hint("route", None, None, "PyTorch converts it."), Hint("macro", "a.cu", 1, "Pass -D X.")),
        not_sized=(NotSized("submodule", "glm/", "Absent."),),
        skipped=(Skipped("big.h", "too large"),),
    )
    text = flat(priced(itemised(result), result.yardstick.rates))
    for expected in (
        "person-days), plus an unpriced redesign, INCOMPLETE",
        "Not included: 1 setup edit",
        "Assumed: PyTorch converts it.",
        "25 min nvcc, 1 setup edit: Makefile:2",
        "Advice: Slow path (Makefile:2)",
        "in no figure above 1 absent submodule (glm/)",
        "Hint: a.cu:1: Pass -D X.",
        "big.h (too large)",
    ):
        assert expected in text


def test_control_characters_are_spelt_out(scan):
    result = replace(scan({"a\x1b[2J.cu": CODE}), project="p\x07\u202e")
    text = terminal.render(result)
    assert "a\\x1b[2J.cu:2" in text
    assert text.replace("\n", "").isprintable()
    assert re.sub(r"\x1b\[[\d;]+m", "", terminal.render(result, colour=True)) == text


def test_the_screen_loads_neither_pandas_nor_jinja(scan, tmp_path):
    (tmp_path / "r.json").write_text(render(scan(CODE), "json"), encoding="utf-8")
    script = (
        "import sys; from hipest.render import render; from hipest.tracking.stored import load_result\n"
        "render(load_result('r.json'), 'text'); print({'pandas', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "set()\n"


def test_no_time_is_given_when_nothing_was_sized(scan):
    text = flat(scan({"a.cubin": b"\x7fELF\0"}))
    assert "Estimate: not sized" in text and not re.search(r"\d (min|h)\b", text)
    assert "NVIDIA machine code" in text and "0 lines of" not in text
