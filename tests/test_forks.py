"""A test that forks starts a process of its own, since one with threads, as a test runner may be, never does."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

from hipest.util import forks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="hipest forks on Linux only")


def python(*words, **options):
    done = subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def scanned(tree, jobs):
    """The number of forks, and the result."""
    count_forks = (
        "import os, sys, hipest.cli; os.register_at_fork(before=lambda: print(end=' ')); hipest.cli.main()"
    )
    text = python("-c", count_forks, "scan", tree, "--format", "json", "--no-cache", "-j", jobs)
    return len(text) - len(text.lstrip()), json.loads(text)


def test_the_result_does_not_depend_on_the_number_of_processes(tmp_path):
    tree = tmp_path / "project"
    for copy in "abc":
        shutil.copytree(Path(__file__).with_name("cases"), tree / copy)
    counts, results = zip(*(scanned(tree, jobs) for jobs in (1, 2, 3)), strict=True)
    assert counts == (1, 2 + 1, 3 + 2)  # workers, and shares of the checks
    assert results[0] == results[1] == results[2]


LARGE_BUILD = {
    "options.cmake": 'option(WITH_EXTRA "" OFF)',
    "app/CMakeLists.txt": "project(app CUDA)\ninclude(../options.cmake)\n"
    + "set(SETTING 1)\n" * 600
    + "add_library(app a.cu)\nif(WITH_EXTRA)\nadd_library(extra b.cu)\nendif()",
    "app/a.cu": "__global__ void a() {} void f() { cudaFree(0); }",
    "app/b.cu": "void g() { cudaFree(0); }",
}


def test_the_build_files_above_the_scan_are_read_with_any_number_of_processes(write):
    root = write(LARGE_BUILD | {".git/HEAD": ""})
    counts, (alone, shared) = zip(*(scanned(root / "app", jobs) for jobs in (1, 2)), strict=True)
    assert counts == (1, 2)
    assert alone == shared
    assert [part["file"] for part in shared["components"] if part["optional"]] == ["../options.cmake"]


def test_a_back_fill_notices_a_change_above_a_large_build(write):
    for default in ("OFF", "ON"):
        root = write(LARGE_BUILD | {"options.cmake": f'option(WITH_EXTRA "" {default})'})
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", default]):
            git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
            subprocess.run([*git, *words], cwd=root, check=True)
    may_fork = os.environ | {"OMP_NUM_THREADS": "1"}  # or pandas starts a thread
    trend = python("-m", "hipest", "trend", "--git", root / "app", "--format", "json", "-j2", env=may_fork)
    before, after = map(float, re.findall(r'"first_port_minutes": *([\d.]+)', trend))
    assert after - before == pytest.approx(0.3)


def test_the_task_of_a_killed_process_is_not_lost():
    program = """
import os
from hipest.util.forks import in_fork
parent = os.getpid()
def task():
    return os.getpid() == parent or os.kill(os.getpid(), 9)
with in_fork(task) as killed, in_fork(lambda: os.getpid() == parent) as whole:
    print([killed(), whole()])
"""
    assert python("-c", program) == "[True, False]\n"


def test_a_program_with_threads_is_not_forked():
    program = """
import threading
from hipest.util.forks import can_fork
alone = can_fork()
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(alone, can_fork())
"""
    assert python("-c", program) == "True False\n"


def test_nothing_is_imported_from_the_current_folder(write):
    root = write(
        {
            "a.cu": "void f() { cudaFree(0); }",
            "clang.py": "open('ran', 'w')",
            "msgspec.py": "open('ran', 'w')",
        }
    )
    result = json.loads(python("-m", "hipest", "scan", "--no-cache", "--format", "json", cwd=root))
    assert result["summary"]["auto_sites"] == 1
    assert not (root / "ran").exists()


def test_a_share_goes_on_with_what_the_others_have_not_reached(monkeypatch):
    monkeypatch.setattr(forks, "can_fork", lambda: True)
    quick, slow = forks.shared_out(list(range(10, 20)), 2)
    assert list(islice(slow.take(), 2)) == [15, 16]
    reports = []
    assert list(quick.take(lambda *done: reports.append(done))) == [10, 11, 12, 13, 14, 19, 18, 17]
    assert reports[-1] == (10, 10)
    assert list(slow.take()) == [15, 16]  # again, as after its process was killed
