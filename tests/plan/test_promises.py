"""Each figure against the scan that it foretells, and no charge for code that nothing builds."""

import shlex
import shutil
from pathlib import Path

import pytest

from hipest.fix.contents import Choice
from hipest.fix.run import fix_with
from hipest.plan.figures import Figures
from hipest.plan.next_steps import next_steps

SAMPLES = sorted(path for path in (Path(__file__).parents[2] / "sample_projects").iterdir() if path.is_dir())
CMAKE = "cmake_minimum_required(VERSION 3.18)\nproject(demo CUDA)\nadd_executable(demo main.cu)\n"
MAIN = "__global__ void k(float* p) { p[0] = 1; }\nint main() { cudaMalloc(&p, 4); k<<<1, 1>>>(p); cudaFree(p); }\n"
EXTENSION = """
    from torch.utils.cpp_extension import CUDAExtension
    CUDAExtension("ext", ["ext.cu"])
"""


def load(name):
    return f"__device__ float {name}(float* p) {{ return __{name}(p); }}\n"


def required(result):
    names = {part.name for part in result.components if not part.optional}
    return {site.cause for site in result.sites if site.verdict == "manual" and site.component in names}


def assert_foretold(scanner, root):
    fix = fix_with(scanner, root, Choice())
    said, found = fix.before.summary, fix.after.summary
    assert said.after_fix_minutes == found.minutes < said.minutes
    assert said.first_port_after_fix_minutes == found.first_port_minutes


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_after_fix_is_a_scan_of_the_patched_tree(scanners, sample, tmp_path):
    assert_foretold(scanners(), shutil.copytree(sample, tmp_path / "project"))


def test_a_cured_launch_is_still_left_to_the_converter(scanners, write):
    launch = "#include <torch/extension.h>\n__global__ void k() {}\nvoid f() { k << <1, 1 >> >(); }"
    assert_foretold(scanners(), write({"setup.py": EXTENSION, "ext.cu": launch}))


def test_a_part_adds_what_requiring_it_gives(scan):
    files = {
        "Makefile": "app: main.cu\n\tnvcc $^",
        "main.cu": f'{MAIN}#ifdef USE_FAST\n#include "fast.cuh"\n#ifdef USE_FASTER\n{load("ldcv")}#endif\n#endif',
        "fast.cuh": load("ldlu"),
        "dev/common.cuh": load("ldcs"),
        "dev/a.cu": '#include "common.cuh"\n#ifdef USE_FAST\nvoid f() { cudnnCreate(&h); }\n#endif',
        "dev/b.cu": '#include "../fast.cuh"\nvoid g() { nvmlInit(); }',
        "legacy/c.cu": '#include "../dev/common.cuh"\nvoid h() { cudaFree(0); }',
    }
    result = scan(files)
    adds = {part.name: part.minutes for part in result.components if part.optional}
    assert adds == {"dev/": 50, "legacy/": 25.3, "USE_FAST": 25}
    for name, minutes in adds.items():
        more = scan(files, required=[name]).summary.first_port_minutes - result.summary.first_port_minutes
        assert more == pytest.approx(minutes), name


def test_optional_bindings_put_no_work_in_the_first_port(scan):
    library = {"CMakeLists.txt": CMAKE, "main.cu": f'#include "api.h"\n{MAIN}', "api.h": "cudaStream_t s;"}
    bindings = {
        "bindings/setup.py": EXTENSION,
        "bindings/ext.cu": '#include <torch/extension.h>\n#include "../api.h"\ncudaEvent_t e;',
    }
    alone, both = scan(library).summary, scan(library | bindings).summary
    assert (both.first_port_minutes, both.manual_sites) == (alone.first_port_minutes, 0)


@pytest.mark.parametrize(
    ("top", "build", "is_required"),
    [
        ("//#define ROTATE\n#include <other/library.h>", "", False),
        ("", "", False),
        ("", "if(ROTATE)\nadd_definitions(-DROTATE)\nendif()", False),
        ("", "if(ROTATE)\ntarget_compile_definitions(demo PRIVATE ROTATE)\nendif()", False),
        ("//#define ROTATE", "add_definitions(-DROTATE)", True),
        ("#include <other/library.h>", "", True),
        ("", "find_package(Other)\nif(Other_FOUND)\nadd_definitions(-DROTATE)\nendif()", True),
    ],
)
def test_code_under_a_macro_can_wait_if_nothing_can_set_it(scan, top, build, is_required):
    code = f"{top}\n{MAIN}#ifdef ROTATE\n{load('ldcs')}#endif"
    assert bool(required(scan({"CMakeLists.txt": CMAKE + build, "main.cu": code}))) == is_required


@pytest.mark.parametrize(
    ("path", "top", "is_required"),
    [("old.cuh", "", False), ("include/api.cuh", "", True), ("old.cuh", "#include CHOSEN", True)],
)
def test_a_header_that_nothing_includes_can_wait(scan, path, top, is_required):
    files = {"CMakeLists.txt": CMAKE, "main.cu": f"{top}\n{MAIN}", path: load("ldcs")}
    assert bool(required(scan(files))) == is_required


def test_a_library_of_headers_is_required_although_nothing_includes_it(scan):
    assert required(scan({"a.cuh": load("ldcs"), "b.cuh": load("ldcv")})) == {"__ldcs", "__ldcv"}


def test_a_header_that_required_code_always_includes_is_required(scan):
    files = {
        "CMakeLists.txt": f"{CMAKE}option(USE_X off OFF)\nif(USE_X)\nadd_library(x x.cu x.cuh)\nendif()",
        "main.cu": f'#include "x.cuh"\n#include "tests/check.cuh"\n{MAIN}',
        "x.cu": f'#include "x.cuh"\n{load("ldlu")}',
        "x.cuh": load("ldcs"),
        "tests/check.cuh": load("ldcv"),
    }
    assert required(scan(files)) == {"__ldcs", "__ldcv"}


@pytest.mark.parametrize(
    ("build", "component"),
    [
        ("", "unused modules"),
        ("find_package(CUDNN)", "core"),
        ("option(USE_DNN off OFF)\nif(USE_DNN)\nfind_package(CUDNN)\nendif()", "USE_DNN"),
    ],
)
def test_a_find_module_goes_with_what_asks_for_it(scan, build, component):
    module = "find_package(CUDA)\nfind_library(CUDA_cudnn_LIBRARY cudnn)"
    result = scan({"CMakeLists.txt": CMAKE + build, "main.cu": MAIN, "cmake/FindCUDNN.cmake": module})
    assert {each.component for each in result.advisories if each.file.startswith("cmake/")} == {component}
    assert result.summary.missing_libraries == bool(build)


@pytest.mark.parametrize(("ending", "is_required"), [(".hpp", False), ("_impl.cu", True)])
def test_a_helper_of_setup_py_that_adds_only_headers_hides_no_source(scan, ending, is_required):
    script = f"""
        from setuptools import Extension
        def complete(names):
            return names + [name[:-3] + "{ending}" for name in names if name[-3:] in [".cu"]]
        Extension("demo", sources=complete(["main.cu"]))
    """
    assert bool(required(scan({"setup.py": script, "main.cu": MAIN, "old.cu": load("ldcs")}))) == is_required


def test_the_next_steps_are_commands_that_see_the_code_as_the_scan_did(cli, scan, write, monkeypatch):
    files = {"a.cu": f"{load('ldcs')}#include <cudnn.h>\n#if X\n#include <cutlass/cutlass.h>\n#endif"}
    result = scan(files, target="gfx1100", defines=["X=1"])
    steps = [shlex.split(step.command) for step in next_steps(result, Figures(result))]
    assert [words[1] for words in steps] == ["explain", "fix", "scan", "verify"]
    monkeypatch.chdir(root := write(files))
    for words in (steps[0], steps[2], [*steps[1], "--allow-no-vcs"]):
        assert cli(*words[1:]).exit_code == 0
    tasks = (root / "port-tasks.md").read_text()
    assert "gfx1100" in tasks and "Replacing CUTLASS (to design anew)" in tasks and "__ldcs" not in tasks
    assert tasks.count("- [ ] `a.cu:2`") == 2 and tasks.count("**Fix:**") == tasks.count("**Check:**") == 4
