"""What users add to the headers of `hipest fix` is scanned, and credited."""

import shutil
from pathlib import Path

import pytest

from hipest.inputs.disk import DiskTree

CODE = """
    #include <cuda_runtime.h>
    #include <cooperative_groups.h>
    __global__ void k(int *p) { *p = __shfl_sync(0xffffffff, *p, 0) + __isGridConstant(p); }
"""
PTX = '__device__ inline void pause() { asm volatile("pmevent 1;"); }\n'


@pytest.fixture
def fixed(write, cli):
    cli("fix", root := write({"a.cu": CODE}), "--write", "--allow-no-vcs", "-j1")
    return root


def manual(root, scanners):
    result = scanners().scan(DiskTree([root]))
    return [(site.file, site.line) for site in result.sites if site.verdict == "manual"]


def append(path, text):
    """Gives the number of its first line."""
    before = path.read_text()
    path.write_text(before + text)
    return before.count("\n") + 1


@pytest.mark.parametrize(
    "cure",
    [
        "#ifdef __HIP__\n__device__ inline unsigned __isGridConstant(const void *) { return 0; }\n#endif\n",
        "#define __isGridConstant(p) 0\n",
        '#include "mine.h"\n',
    ],
)
def test_the_users_own_cure_counts(fixed, scanners, cli, cure):
    (fixed / "hip_compat/mine.h").write_text("#define __isGridConstant(p) 0\n")
    assert manual(fixed, scanners) == [("a.cu", 3)]
    append(fixed / "hip_compat/hip_compat.h", cure)
    assert scanners().scan(DiskTree([fixed])).summary.grade == "ported"
    assert cli("fix", fixed, "-j1").stdout == ""


@pytest.mark.parametrize("name", ["hip_compat.h", "cooperative_groups.h"])
def test_gpu_code_that_is_added_is_scanned(fixed, scanners, name):
    line = append(fixed / "hip_compat" / name, PTX)
    assert manual(fixed, scanners) == [("a.cu", 3), (f"hip_compat/{name}", line)]


def test_so_is_a_line_inside_a_shim(fixed, scanners):
    header = fixed / "hip_compat/hip_compat.h"
    lines = header.read_text().splitlines(keepends=True)
    at = next(number for number, line in enumerate(lines, 1) if "__device__" in line and line.endswith("{\n"))
    header.write_text("".join([*lines[:at], '  asm volatile("pmevent 1;");\n', *lines[at:]]))
    assert ("hip_compat/hip_compat.h", at + 1) in manual(fixed, scanners)


def test_the_signature_hides_no_ptx_file(fixed, scanners):
    (fixed / "hip_compat/k.ptx").write_text("// Written by `hipest fix`\n.version 8.0\n.entry k() { ret; }\n")
    assert [gap.path for gap in scanners().scan(DiskTree([fixed])).not_sized] == ["hip_compat/k.ptx"]


def test_nothing_that_hipest_wrote_is_taken_for_the_users(write, cli, scanners):
    here = Path(__file__).parent
    root = write({"new/shims.cu": (here / "shims.cu").read_bytes(), "old/a.cu": "int a;"})
    cli("fix", root / "new", "--write", "--allow-no-vcs", "-j1")
    shutil.copytree(here.parent / "stored/0.2/hip_compat", root / "old/hip_compat")
    assert [file.path for file in scanners().scan(DiskTree([root])).files] == ["new/shims.cu", "old/a.cu"]
