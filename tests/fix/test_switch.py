"""The build switch as text, what a scan makes of it, and nvcc's options as a recording hipcc gets them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from hipest.builds.stand_in import script
from hipest.rules.load import load_rules

STORED = Path(__file__).parents[1] / "stored/0.2"
MAIN = {"a.cu": "__global__ void k() {}\nint main() { k<<<1, 1>>>(); return cudaDeviceReset(); }\n"}
CMAKE = "cmake_minimum_required(VERSION 3.19)\nproject(a CXX CUDA)\nadd_executable(a a.cu)\n"
SETUP = """
    from setuptools import setup
    try:
        from torch.utils.cpp_extension import CUDAExtension
    except ImportError:
        raise
    setup(ext_modules=[CUDAExtension("a", ["a.cu"], extra_compile_args=["--use_fast_math"])])
    """
RECORDER = "#!/usr/bin/env python3\nimport json, sys\nprint(json.dumps(sys.argv[1:]))\n"


def edits(result):
    return sorted((each.file, each.rule) for each in result.advisories if each.needs_edit)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Makefile": "a: a.cu\n\tnvcc -arch=sm_80 $< -lcublas\n"}, "make USE_HIP=1 HIP_ARCH=gfx942"),
        ({"Makefile": "ifdef gpu\na: a.cu\n\tnvcc $<\nendif\n"}, "make USE_HIP=1 HIP_ARCH=gfx942 gpu=1"),
        ({"Makefile": "include n.mk\n", "n.mk": "a: a.cu\n\tnvcc -lineinfo $<\n"}, "make USE_HIP=1"),
        ({"Makefile": "a:\n\t$(MAKE) -C b\n", "b/Makefile": "a: ../a.cu\n\tnvcc $<\n"}, "make USE_HIP=1"),
        ({"Makefile": "a: a.cu\n\tnvcc $<\nptx: a.cu\n\tnvcc -ptx $<\n\tnvprof a\n"}, "make USE_HIP=1"),
        ({"Makefile": "b: b.c\n\tcc $<\na: a.cu\n\tnvcc $<\n", "b.c": ""}, "make USE_HIP=1 HIP_ARCH=gfx942 a"),
        (
            {"Makefile": "ifdef gpu\na.o: a.cu\n\tnvcc -c $<\nendif\nall: a\na: a.o\n\tc++ $<\n"},
            "make USE_HIP=1 HIP_ARCH=gfx942 gpu=1 all",
        ),
        (
            {"Makefile": "help:\n\techo make all\nall: a\na: a.cu\n\tnvcc $<\n"},
            "make USE_HIP=1 HIP_ARCH=gfx942 all",
        ),
        ({"CMakeLists.txt": CMAKE, "old/CMakeLists.txt": "find_package(CUDA)\n"}, "cmake"),
        ({"b c/gpu.mk": "a: ../a.cu\n\tnvcc $<\n"}, "make -C 'b c' -f gpu.mk USE_HIP=1"),
        ({"CMakeLists.txt": CMAKE}, "cmake -S . -B build-hip -DUSE_HIP=ON -DHIP_ARCH=gfx942 &&"),
        ({"CMakeLists.txt": CMAKE.replace("\n", "\r\n").encode(), "Dockerfile": "FROM nvidia/cuda:12\n"}, "cmake"),
        ({"s/CMakeLists.txt": "project(a)\nfind_package(CUDA)\ncuda_add_executable(a ../a.cu)"}, "cmake -S s -B s/"),
        ({"setup.py": SETUP}, "PYTORCH_ROCM_ARCH=gfx942 pip install --no-build-isolation ."),
    ],
)  # fmt: skip
def test_the_switch_settles_what_the_scan_foretold(fix, write, monkeypatch, files, command):
    monkeypatch.chdir(write({}))
    include = {"a.cu": "#include <cuda_runtime.h>\n__device__ int f(int a) { return __dp4a(a, a, a); }\n"}
    planned = fix((include if "setup.py" in files else MAIN) | files)
    assert [line for line in planned.advice if line.startswith(f"Build with: {command}")]
    assert edits(planned.before) and not edits(planned.after)
    assert all(each.fixable for each in planned.before.advisories if each.needs_edit)
    assert not fix().changes


@pytest.mark.parametrize(
    ("files", "rule", "why"),
    [
        ({"Makefile": "a: a.cu\n\tnvcc -ptx $<\n"}, "nvcc-flags", ""),
        ({"Makefile": "a: a.cu\n\tnvcc $<\n\tcuobjdump a\n"}, "nvidia-tools", ""),
        ({"Makefile": "a: a.cu\n\tnvcc $< -lnvinfer\n"}, "cuda-link", ""),
        ({"Makefile": "a: a.cu\n\tnvcc $(USE_HIP) $<\n"}, "cuda-toolchain", "USE_HIP has another meaning"),
        ({"CMakeLists.txt": CMAKE + "set_property(TARGET a PROPERTY CUDA_PTX_COMPILATION ON)"}, "cuda-toolchain", ""),
        ({"CMakeLists.txt": CMAKE.replace(")\n", "\n) ", 1)}, "cuda-toolchain", "share their lines"),
        ({"CMakeLists.txt": "enable_language(CUDA)\nadd_executable(a a.cu)"}, "cuda-toolchain", "no project()"),
    ],
)  # fmt: skip
def test_what_the_stand_in_cannot_do_stays_listed(fix, files, rule, why):
    planned = fix(MAIN | files)
    assert rule in dict(map(reversed, edits(planned.after))) and planned.after.summary.grade != "ported"
    assert why in planned.advice[0]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("if(USE_HIP)", "if(USE_HIP AND FALSE)"),
        lambda text: text.replace("option(", "project(b CUDA)\noption("),
        lambda text: text.replace("(hip_compat/", "(elsewhere/hip_compat/"),
    ],
)
def test_a_switch_that_cannot_work_earns_nothing(fix, change):
    assert fix(MAIN | {"CMakeLists.txt": CMAKE}).after.summary.grade == "ported"
    (fix.root / "CMakeLists.txt").write_text(change(fix.text("CMakeLists.txt")))
    assert fix.rescan().summary.grade != "ported"


def test_what_pytorchs_build_leaves_behind_changes_no_result(fix, write):
    code = "__global__ void k(int* p) { *p = __shfl_down_sync(0xffffffff, *p, 16); }\n"
    after = fix({"setup.py": SETUP, "a.cu": code}).after
    write({"a.hip": "// !!! This is a file automatically generated by hipify!!!\n" + code})
    assert fix.rescan().sites == after.sites and after.summary.manual_sites == 0


def test_make_itself_finds_the_stand_in_where_it_tests_for_the_toolkit(fix, run, tool):
    makefile = "CUDA = /opt/cuda-1.0\nifeq ($(wildcard $(CUDA)/bin/nvcc),)\nN = none\nendif\na:\n\t@echo [$(N)] # nvcc\n"
    fix(MAIN | {"Makefile": makefile + "b: a.cu\n\tnvcc $<\n"})
    assert run(tool("make"), cwd=fix.root) == "[none]\n"
    assert run("make", "USE_HIP=1", "HIPCC=true", cwd=fix.root) == "[]\n"


def test_every_command_of_make_gets_the_stand_in(fix, run, tool):
    words = (
        "$(shell which nvcc) -I/usr/local/cuda-1.0/include /opt/x/nvcc -L/opt/cuda/lib64 $(CURDIR)/cuda/lib"
    )
    files = {
        "Makefile": "a:\n\t@$(MAKE) -sC b\n",
        "b/Makefile": f"a:\n\t@echo {words}\nb: ../a.cu\n\tnvcc $<\n",
    }
    fix(MAIN | files)
    kit = fix.root.parent / "kit"
    said = run(tool("make"), "USE_HIP=1", "HIPCC=true", f"HIP_TOOLKIT={kit}", cwd=fix.root)
    assert said == f"{kit}/bin/nvcc -I{kit}/include {kit}/bin/nvcc -L{kit}/lib64 {fix.root}/b/cuda/lib\n"


def test_the_cmake_switch_of_an_earlier_release_is_renewed_unless_it_was_edited(fix, write):
    for edit, is_renewed in (("# ours\n", False), ("", True)):
        shutil.rmtree(write({}))
        shutil.copytree(STORED / "cmake_project", root := write({}), dirs_exist_ok=True)
        (root / "hip_compat/hip_compat.cmake").write_text(
            old := (root / "hip_compat/hip_compat.cmake").read_text() + edit
        )
        before = (root / "CMakeLists.txt").read_text()
        planned = fix()
        assert (fix.text("hip_compat/hip_compat.cmake") != old) == is_renewed
        assert (fix.text("CMakeLists.txt") != before) == is_renewed == (not edits(planned.after))
    assert "endif()\nproject(demo LANGUAGES CXX CUDA)\n" in fix.text("CMakeLists.txt")


@pytest.fixture
def nvcc(fix, write, tmp_path):
    """nvcc("-c", "a.cu") gives the arguments of each call of hipcc, or else the message."""
    fix(MAIN | {"Makefile": "a: a.cu\n\tnvcc $<\n"})
    recorder = write({"hipcc": RECORDER}, tmp_path / "bin") / "hipcc"
    recorder.chmod(0o755)
    settings = os.environ | {"HIPCC": str(recorder), "HIP_ARCH": "gfx942", "ROCM_PATH": str(tmp_path)}

    def nvcc(*words):
        command = ["sh", "hip_compat/nvcc.sh", *words]
        done = subprocess.run(command, cwd=fix.root, env=settings, capture_output=True, text=True)
        return (
            done.stderr
            if done.returncode
            else [" ".join(json.loads(line)) for line in done.stdout.splitlines()]
        )

    return nvcc


@pytest.mark.parametrize(
    ("given", "wanted", "unwanted"),
    [
        (["-DA=1,B=2", '-DC="a,b"', r"-DD=a\,b&", "-D", "E=a b"], '-DA=1 -DB=2 -DC="a,b" -DD=a,b& -DE=a b', ""),
        (["-O1", "-Xcompiler", ',"-ffast-math","-fPIC"'], "-Xarch_host -ffast-math -fPIC -Xarch_device -O3", "-O0"),
        (["--fmad", "false", "-ftz=true"], "-ffp-contract=off -fgpu-flush-denormals-to-zero", ""),
        (["-gencode", "arch=compute_80,code=sm_80", "-Werror", "all-warnings", "-t4"], "gfx942", "sm_80|Werror|t4"),
        (["--std", "c++11", "-rdc=true", "-Xcompiler=-Werror -Wall"], "-fgpu-rdc -Wall", "c\\+\\+11|Werror"),
        (["--use_fast_math"], "denormals", "fast.math"),
    ],
)  # fmt: skip
def test_nvccs_options_become_hipccs(nvcc, given, wanted, unwanted):
    (call,) = nvcc(*given, "-c", "a.cu")
    assert wanted in call and "hip_compat.h" in call and not (unwanted and re.search(unwanted, call))


def test_a_host_source_gets_no_header_and_a_refusal_gives_its_reason(nvcc):
    assert (
        "hip_compat.h" not in nvcc("-c", "b.cpp")[0] and "hip_compat.h" in nvcc("-x", "cu", "-c", "b.cpp")[0]
    )
    assert "-ptx cannot be used in the AMD build. AMD GPUs cannot run" in nvcc("-ptx", "a.cu")


def rows():
    return [line.split() for line in script("toolkit.txt").splitlines() if line.startswith("option ")]


def test_every_option_of_nvcc_is_in_the_table_in_both_spellings(run, tool):
    listed = re.findall(
        r"(?m)^(--[\w-]+) *(\S*?)(?:,\.\.\.| name>)? *(?:\((-[\w-]+)\)|--\S+)", run(tool("nvcc"), "--help")
    )
    takes_value = {name: value != "-" for _, names, value, *_ in rows() for name in names.split(",")}
    assert len(listed) > 120
    for long, value, short in listed:
        has_value = bool(value) or long == "--dependency-output"  # its help leaves the value out
        assert takes_value[long] == takes_value[short or long] == has_value, long


def test_the_scan_knows_the_outputs_that_the_stand_in_refuses():
    refused = next(names for _, names, _, *action in rows() if "--ptx," in names and action == ["refuse"])
    not_served = load_rules().fixes.fix.not_served
    assert [name for name in refused.split(",") if not re.fullmatch(not_served, name)] == ["--cuda", "-cuda"]


@pytest.mark.parametrize(
    ("flags", "grade"), [("-include hip_compat/hip_compat.h", "ported"), ("-DX", "mechanical")]
)
def test_only_what_reaches_the_compiler_shows_that_a_build_uses_the_headers(fix, write, flags, grade):
    fix("__global__ void k() { __trap(); }\n")
    write({"Makefile": f"app: a.cu\n\thipcc -x hip {flags} -o app a.cu\nclean:\n\trm -f hip_compat/*.o\n"})
    assert fix.rescan().summary.grade == grade
