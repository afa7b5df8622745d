"""`hipest fix` leaves any tree whole: whatever its name, its build, its owner, or the moment of a kill."""

import os
import shutil
import signal
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest

from hipest.errors import HipestError
from hipest.fix.patch import FileChange, write_all
from hipest.rules.load import load_rules
from hipest.util.bundled import RULES

STORED = Path(__file__).parents[1] / "stored/0.2/hip_compat"
MAIN = (
    "#include <cuda_runtime.h>\n__global__ void k() {}\nint main() { k<< <1, 1>> >(); cudaDeviceReset(); }\n"
)
MAKEFILE = """
    NVCC = nvcc
    INCLUDES := $(addprefix -I,$(shell find . -type d))
    all: main.o host.o
    main.o: main.cu
    \t$(NVCC) $(INCLUDES) -c main.cu
    host.o: host.cpp
    \t$(CXX) -Wall -Werror -pedantic $(INCLUDES) $(TOOLKIT) -c host.cpp
    """
HOST = "#include <cuda_runtime.h>\nint count() { int n; return cudaGetDeviceCount(&n); }\n"
PROJECT = {"Makefile": MAKEFILE, "main.cu": MAIN, "host.cpp": HOST}
# Ends the process at the given call of Path.replace, as a signal could.
KILLED = """
import os, pathlib, sys
from hipest.__main__ import main
number, left, real = int(sys.argv.pop()), [int(sys.argv.pop())], pathlib.Path.replace
def replace(*arguments):
    left[0] -= 1
    if left[0] in (0, -1):
        os.kill(os.getpid(), number)
    return real(*arguments)
pathlib.Path.replace = replace
main()
"""


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def toolkit(write, tmp_path):
    return write({"cuda_runtime.h": "int cudaGetDeviceCount(int*);\n"}, tmp_path / "toolkit")


def test_a_cuda_build_that_searches_every_folder_gets_the_real_headers(fix, run, tool, write, tmp_path):
    tool("nvcc")
    fix(PROJECT)
    run(tool("make"), f"TOOLKIT=-isystem {toolkit(write, tmp_path)}", cwd=fix.root)
    assert b"cudaGetDeviceCount" in (fix.root / "host.o").read_bytes()


def test_a_shadow_in_a_subfolder_hides_no_header_of_its_last_name_from_nvcc(fix, run, tool):
    code = '#include <cooperative_groups/reduce.h>\n#include "reduce.h"\nint n = ours;\nusing P = cooperative_groups::plus<int>;\n'
    makefile = "NVCC = nvcc\nall:\n\t$(NVCC) $(addprefix -I,$(sort $(shell find * -type d))) -c app/a.cu\n"
    tool("nvcc")
    fix({"app/a.cu": code, "src/reduce.h": "const int ours = 1;\n", "Makefile": makefile})
    run(tool("make"), cwd=fix.root)
    assert not fix().changes


def test_the_amd_builds_host_compiler_gets_hip_though_cuda_is_installed(fix, run, tool, write, tmp_path):
    fix(PROJECT)
    cuda = f"TOOLKIT=-w -isystem {toolkit(write, tmp_path)}"
    run(tool("make"), "host.o", "USE_HIP=1", f"HIPCC={tool('hipcc')}", cuda, cwd=fix.root)
    assert b"hipGetDeviceCount" in (fix.root / "host.o").read_bytes()


@pytest.mark.parametrize(
    "name", ["x';touch RAN;'", "Ann's code", '$(shell touch RAN)`touch RAN`";touch RAN;"', "a\ntouch RAN\n"]
)
def test_a_folders_name_is_never_a_command(fix, run, tool, tmp_path, name):
    recipe = "\t@echo \"$(NVCC)\" '$(NVCC)'\n\tcd src && $(NVCC) --cuda-host-only -c main.cu -o ../main.o\n"
    fix({"Makefile": f"NVCC = nvcc\nall:\n\t$(MAKE) main.o\nmain.o:\n{recipe}", "src/main.cu": MAIN})
    root = fix.root.rename(tmp_path / name)
    run(tool("make"), "USE_HIP=1", "HIP_ARCH=gfx942", f"HIPCC={tool('hipcc')}", cwd=root)
    assert (root / "main.o").exists() and not list(tmp_path.rglob("RAN*"))


def killed(root, call, number):
    command = [
        sys.executable,
        "-c",
        KILLED,
        "fix",
        root,
        "--write",
        "--allow-no-vcs",
        "-j1",
        call,
        int(number),
    ]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGINT, signal.SIGQUIT])
def test_a_signal_and_then_another_leave_every_file_as_it_was(write, number):
    root = write(PROJECT | {"z.cu": MAIN})
    before, done = contents(root), killed(root, 8, number)
    assert (done.returncode, contents(root)) == (128 + number, before) and "Traceback" not in done.stderr


@pytest.mark.parametrize("call", [1, 4, 6, 8])
def test_the_run_after_a_kill_clears_up_and_finishes(write, cli, fix, tmp_path, call):
    files = PROJECT | {"z.cu": MAIN, ".gitignore": "*.tmp\n"}
    root = write(files, tmp_path / "killed")
    assert killed(root, call, signal.SIGKILL).returncode == -signal.SIGKILL
    again = cli("fix", root, "--write", "--allow-no-vcs", "-j1")
    fix(files)
    assert contents(root) == contents(fix.root) and "of a run that was killed" in again.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_root_leaves_each_file_with_its_owner(write):
    root = write({"a.cu": b"a"})
    os.chown(root, 1001, 1002)
    os.chown(root / "a.cu", 1003, 1004)
    write_all([FileChange("a.cu", b"a", b"A"), FileChange("new/b.h", None, b"B")], root)
    owners = {path.name: (path.stat().st_uid, path.stat().st_gid) for path in root.rglob("*")}
    assert owners == {"a.cu": (1003, 1004), "new": (1001, 1002), "b.h": (1001, 1002)}


@pytest.mark.parametrize("name", ["nvcc.sh", "hip_compat.mk", "libraries.txt", "hip_compat.h"])
def test_a_file_of_the_projects_own_is_not_wired_in(fix, name):
    with pytest.raises(HipestError, match=f"{name} was not written by hipest fix"):
        fix(PROJECT | {f"hip_compat/{name}": "touch RAN\n"})


def test_a_build_file_that_only_looks_like_ours_is_named(fix):
    script = "# Written by `hipest fix`.\ntouch RAN\n"
    planned = fix(PROJECT | {"hip_compat/nvcc.sh": script})
    assert any("nvcc.sh has been edited" in line for line in planned.advice)
    assert fix.text("hip_compat/nvcc.sh") == script


def test_the_folder_of_an_earlier_release_is_renewed_and_keeps_the_users_lines(fix, write):
    shutil.copytree(STORED, write(PROJECT) / "hip_compat")
    shadow = write({}) / "hip_compat/cuda_runtime.h"
    shadow.write_text(old := shadow.read_text() + "#define OURS 1\n")
    planned = fix()
    assert (
        not any("has been edited" in line for line in planned.advice) and planned.after.summary.minutes == 0
    )
    assert "toolkit.sh" in fix.text("hip_compat/hip_compat.mk") and "#include_next" in shadow.read_text()
    assert old.partition("\n")[2] in shadow.read_text() and not fix().changes


def test_no_current_build_file_counts_as_outdated():
    digests = {sha256(path.read_bytes()).hexdigest() for path in (RULES / "fixes/build").iterdir()}
    assert len(digests) > 1 and digests.isdisjoint(load_rules().fixes.fix.outdated)
