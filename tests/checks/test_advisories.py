"""Build files, containers and run-time traps: each where it should fire, and where it should not."""

import pytest


def found(scan, name, content, **options):
    result = scan({name: content, "main.py": ""}, **options)
    return [(advisory.rule, advisory.line) for advisory in result.advisories]


@pytest.mark.parametrize(
    ("name", "content", "rule"),
    [
        ("CMakeLists.txt", "project(x\n  LANGUAGES CXX CUDA)\nfind_package(CUDAToolkit)", "cuda-toolchain"),
        ("cmake/gpu.cmake", "# gpu\nFIND_PACKAGE(CUDA REQUIRED)", "cuda-toolchain"),
        ("CMakeLists.txt", "project(x)\nset(CMAKE_CUDA_ARCHITECTURES 80)", "cuda-architectures"),
        ("CMakeLists.txt", "project(x)\ntarget_link_libraries(x CUDA::cublas)", "cuda-link"),
        ("Makefile", "all:\n\tnvcc a.cu\n\tnvcc b.cu", "cuda-toolchain"),
        ("Makefile", "F = -O3 \\\n  -Xptxas -v --use_fast_math", "nvcc-flags"),
        ("build.sh", "set -e\n$CC -arch=sm_80 a.cu", "cuda-architectures"),
        ("build.sh", "set -e\nexport TORCH_CUDA_ARCH_LIST=8.0", "torch-arch-list"),
        ("build.sh", 'set -e\necho "$(nvidia-smi -L)"', "nvidia-tools"),
        ("setup.py", "import torch\nv = torch.version.cuda.split('.')", "cuda-toolchain"),
        ("setup.py", "flags = [\n'--expt-relaxed-constexpr']", "nvcc-flags"),
        ("Dockerfile", "ARG V\nFROM nvidia/cuda:${V}-devel", "nvidia-container"),
        ("run.sh", "docker run --rm \\\n --gpus all x", "nvidia-container"),
        ("compose.yaml", "devices:\n  - driver: nvidia\n    capabilities: [gpu]", "nvidia-container"),
    ],
)
def test_one_advisory_for_each_cause_and_file(scan, name, content, rule):
    assert found(scan, name, content) == [(rule, 2)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("CMakeLists.txt", "# enable_language(CUDA)\n#[[\nfind_package(CUDA)\n]]\nproject(my-CUDA-app CXX)"),
        ("CMakeLists.txt", 'message(STATUS "set CMAKE_CUDA_ARCHITECTURES (or not)")'),
        ("CMakeLists.txt", "add_library(raft a.cpp)\ntarget_link_libraries(x raft)"),
        ("Makefile", "# nvcc \\\n -lcudnn\nall:  # -gencode\n\t@echo no nvcc here\n$(info nvcc not found)"),
        ("train.sh", "python train.py --gpus 2\nsrun --gpus=4 x\nls -la\n# docker run --gpus all x"),
        ("Dockerfile", "# FROM nvidia/cuda:12\nFROM rocm/pytorch:latest"),
        (
            "setup.py",
            '"""Use -gencode."""\n# --use_fast_math\nprint("no bin/nvcc")\nflags = {"nvcc": ["-O3"]}',
        ),
        ("notes.py", 'text = "--use_fast_math -gencode"'),
    ],
)
def test_comments_messages_and_lookalikes_do_not_fire(scan, name, content):
    assert found(scan, name, content) == []


def test_a_file_with_a_rocm_branch_needs_no_edit(scan):
    result = scan({"Makefile": "ifdef AMD\nCC = hipcc\nelse\nCC = nvcc -lcudnn\nendif"})
    assert [advisory.needs_edit for advisory in result.advisories] == [False, False]
    assert result.summary.minutes + result.summary.setup_minutes == 0


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Makefile", "LIBS = -lm -lcublas -lcudnn"),
        ("CMakeLists.txt", "target_link_libraries(x ${CUDA_CUBLAS_LIBRARIES} cudnn)"),
        ("setup.py", "Extension('x', libraries=['m', 'cublas', 'cudnn'])"),
    ],
)
def test_link_flags_feed_the_library_map(scan, name, content):
    result = scan({name: content})
    assert [(library.name, library.missing) for library in result.libraries] == [
        ("cuBLAS", False),
        ("cuDNN", True),
    ]
    assert (result.summary.minutes, result.summary.setup_minutes) == (240, 25)


def test_a_comment_suppresses_an_advisory(scan):
    result = scan({"Makefile": "# hipest: ignore[cuda-toolchain] NVIDIA only\nCC = nvcc"})
    assert ([a.suppressed for a in result.advisories], result.summary.setup_minutes) == (["NVIDIA only"], 0)


TORCH = "import re, torch\nfrom torch import nn\nimport torch.nn.functional as F\n"


@pytest.mark.parametrize(
    ("rule", "code", "target", "fires"),
    [
        ("torch-compile", "torch.compile(m)", "gfx942", True),
        ("torch-compile", "@torch.compile\ndef f(): ...", "gfx942", True),
        ("torch-compile", "re.compile('torch.compile')  # torch.compile(m)", "gfx942", False),
        ("miopen-tuning", "nn.Conv2d(1, 1, 1)", "gfx942", True),
        ("miopen-tuning", "torch.backends.cudnn.benchmark = True", "gfx942", True),
        ("miopen-tuning", "torch.backends.cudnn.benchmark = False\nnn.Linear(1, 1)", "gfx942", False),
        ("attention-without-aotriton", "F.scaled_dot_product_attention(q, k, v)", "gfx1036", True),
        ("attention-without-aotriton", "from flash_attn import attend\nattend(q)", "gfx90c", True),
        ("attention-without-aotriton", "F.scaled_dot_product_attention(q, k, v)", "gfx942", False),
        ("attention-without-aotriton", "F.relu(q)", "gfx1036", False),
        ("half-on-integrated", "model.half()", "gfx90c", True),
        ("half-on-integrated", "x.to(torch.float16)", "gfx1036", True),
        ("half-on-integrated", "x.to(torch.float32)", "gfx1036", False),
        ("half-on-integrated", "model.half()", "gfx942", False),
        ("unsupported-target", "", "gfx90c", True),
        ("unsupported-target", "", "gfx942", False),
        ("integrated-gpu", "", "gfx1036", True),
        ("integrated-gpu", "", "gfx942", False),
    ],
)
def test_traps(scan, rule, code, target, fires):
    traps = [a for a in scan({"a.py": TORCH + code}, target=target).advisories if a.rule == rule]
    assert len(traps) == fires
    assert all("reported" in trap.message and not trap.needs_edit for trap in traps)


@pytest.mark.parametrize(("target", "version"), [("gfx90c", "9.0.0"), ("gfx1036", "10.3.0")])
def test_the_override_is_the_targets_own_and_unofficial(scan, target, version):
    advisories = scan("__global__ void k() {}", target=target).advisories
    (fix,) = [advisory.fix for advisory in advisories if advisory.rule == "unsupported-target"]
    assert f"HSA_OVERRIDE_GFX_VERSION={version}" in fix and "unofficial" in fix


def test_a_project_that_uses_no_gpu_gets_no_advice_about_one(scan):
    assert not scan({"a.py": "import os\nx.half()"}, target="gfx90c").advisories


def test_a_trap_is_raised_once_and_outside_the_tests(scan):
    code = "import torch\ntorch.compile(m)"
    (trap,) = scan({"a_tests/test_a.py": code, "src/deep/train.py": code}).advisories
    assert trap.file == "src/deep/train.py" and "1 other file." in trap.message


def test_container_advice_gives_the_form_that_worked(scan):
    (advisory,) = scan({"Dockerfile": "FROM nvcr.io/nvidia/pytorch:24.01-py3"}).advisories
    assert (
        "--device=/dev/kfd --device=/dev/dri --group-add=video" in advisory.fix and "render" in advisory.fix
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("CMakeLists.txt", 'project(x)\ntarget_link_libraries(x -DA="b"\n  m\n  cudnn %s\n  dl\n)'),
        ("CMakeLists.txt", "project(x)\nset(L [[a\n]]\n  cudnn %s\n)\ntarget_link_libraries(x ${L})"),
        ("Makefile", "a: a.cu\n\tnvcc a.cu \\\n\t  -lm \\\n\t  -lcudnn %s"),
    ],
)
def test_a_library_is_suppressed_on_its_own_line_of_a_long_command(scan, name, content):
    result = scan({name: content % "# hipest: ignore only for NVIDIA"})
    links = [(each.line, each.suppressed) for each in result.advisories if each.rule == "cuda-link"]
    assert (links, result.summary.minutes) == ([(4, "only for NVIDIA")], 0)


SETUP_FOR_ROCM = """\
import os, torch
from torch.utils.cpp_extension import CUDAExtension
flags = ["-O3"]
if torch.version.hip:
    flags += ["-DUSE_ROCM"]
%s
CUDAExtension("m", ["a.cu"], extra_compile_args={"nvcc": flags})
"""


@pytest.mark.parametrize(
    ("lines", "needs_edit"),
    [
        ('flags += ["-diag-suppress", "186"]', True),
        ('flags += [] if torch.version.hip else ["-lineinfo"]', False),
        ('flags += ["-lineinfo"]\nflags = portable(flags)', False),
        ('unused = ["-lineinfo"]', False),
    ],
)
def test_a_rocm_branch_does_not_settle_flags_that_hipcc_still_gets(scan, lines, needs_edit):
    result = scan({"setup.py": SETUP_FOR_ROCM % lines, "a.cu": "__global__ void k() {}"})
    assert [each.needs_edit for each in result.advisories if each.rule == "nvcc-flags"] == [needs_edit]


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        (
            'if os.getenv("LIBHIPCXX_INCLUDE"):\n    flags += ["-I" + os.environ["LIBHIPCXX_INCLUDE"]]',
            "ported",
        ),
        ("", "manual"),
    ],
)
def test_a_setup_script_supplies_a_library_through_a_variable(scan, lines, verdict):
    result = scan({"setup.py": SETUP_FOR_ROCM % lines, "a.cu": "#include <cuda/std/optional>"})
    assert [site.verdict for site in result.sites] == [verdict]


@pytest.mark.parametrize(("test", "needs_edit"), [("TRUE", True), ("NOT ON_AMD", False)])
def test_a_branch_for_amd_settles_only_the_settings_that_it_turns_off(scan, test, needs_edit):
    build = f"""\
project(x CXX)
option(ON_AMD "" OFF)
if({test})
  set(CMAKE_CXX_STANDARD 14)
endif()
add_library(x a.cu)
if(ON_AMD)
  target_compile_options(x PRIVATE -xhip)
endif()
"""
    source = "#include <hip/hip_runtime.h>\n#include <thrust/copy.h>\n__global__ void k() {}"
    result = scan({"CMakeLists.txt": build, "a.cu": source})
    assert result.amd_support.has_build
    assert [each.needs_edit for each in result.advisories if each.rule == "cxx-standard"] == [needs_edit]


def test_a_build_that_is_not_evaluated_may_link_the_projects_own_library(scan):
    files = {"a.cu": "cudaStream_t s;", "examples/build.sh": "g++ demo.o -lamgxsh\n"}
    build = "project(solver CUDA)\nadd_library({} a.cu)\n"
    missing = [
        scan(files | {"CMakeLists.txt": build.format(name)}).summary.missing_libraries
        for name in ("amgxsh", "other")
    ]
    assert missing == [0, 1]
