"""Real processes, killed, starved and cut off."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hipest
from hipest.extract import pool as worker_process

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds worker processes through /proc")
GOOD = "void f() { cudaFree(p); }\n"
SLOW = "void g() { cudaFree(p); }\n" * 40_000


def start(*words, **options):
    command = [sys.executable, "-P", "-m", "hipest", "scan", "--no-cache", *map(str, words)]
    return subprocess.Popen(
        command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    )


def first_worker(process):
    while process.poll() is None:
        for children in Path(f"/proc/{process.pid}/task").glob("*/children"):
            if found := children.read_text().split():
                return int(found[0])
        time.sleep(0.01)
    pytest.fail("the scan ended before it started a worker")


def test_a_file_that_is_too_deep_for_the_parser_keeps_its_sites(write):
    deep = "enum { cudaMine = " + "~" * 200_000 + "1 };\n"
    result = hipest.scan(write({"deep.cu": deep + GOOD, "good.cu": GOOD}), jobs=1)
    assert [site.file for site in result.sites if site.symbol == "cudaFree"] == ["deep.cu", "good.cu"]
    assert [(entry.file, "nests more deeply" in entry.reason) for entry in result.skipped] == [
        ("deep.cu", True)
    ]


def test_a_file_that_takes_too_long_is_skipped(write, monkeypatch):
    monkeypatch.setattr(worker_process, "SECONDS_PER_FILE", 0.001)
    monkeypatch.setattr(worker_process, "SECONDS_PER_MIB", 0)
    (skipped,) = hipest.scan(write({"slow.cu": SLOW}), cache=False, jobs=1).skipped
    assert "took over" in skipped.reason


@pytest.mark.parametrize(
    "text",
    [
        "int x = " + "+".join(["cudaSuccess"] * 20_000) + ";",
        "void f() " + "{(" * 50_000,
        "void f() { " + "cudaFree(" * 5_000 + ")" * 5_000 + "; }",
        "#if A\n" * 5_000 + GOOD,
        "#if " + "(" * 50_000 + "\n" + GOOD,
        "__device__ void f() { x = " + "+".join(["__ballot(threadIdx.x % 32)"] * 10_000) + "; }",
        "a<" * 100_000,
    ],
    ids=["long", "open", "nested", "ifs", "condition", "votes", "angles"],
)
def test_extreme_input_ends_under_a_cap_on_memory_and_processor_time(write, text):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))

    process = start(write({"a.cu": text, "good.cu": GOOD}), "--format", "json", preexec_fn=cap)
    result = json.loads(process.communicate()[0])
    assert all("limit" in entry["reason"] for entry in result["skipped"])
    assert process.returncode == (3 if result["skipped"] else 0)
    assert result["sites"][-1]["file"] == "good.cu"


def test_a_killed_worker_is_replaced_and_nothing_is_lost(write):
    process = start(write({"a.cu": SLOW}), "--format", "json", "-j", 1)
    os.kill(first_worker(process), signal.SIGKILL)
    result = json.loads(process.communicate()[0])
    assert (process.returncode, result["summary"]["auto_sites"]) == (0, 40_000)
    assert result["skipped"] == []


def test_ctrl_c_leaves_no_process_and_no_output(write, tmp_path):
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 - a background job inherits SIG_IGN
    process = start(write({"a.cu": SLOW}), "-o", tmp_path / "r.json", preexec_fn=restore)
    worker = first_worker(process)
    process.send_signal(signal.SIGINT)
    assert process.communicate() == ("", "hipest: interrupted\n")
    # If the interrupt lands in an import's exec(), Python ends by the signal, which a shell shows as 130 too.
    assert process.returncode in (130, -signal.SIGINT)
    assert not Path(f"/proc/{worker}").exists()
    assert [path.name for path in tmp_path.iterdir()] == ["project"]


def test_a_full_disk_leaves_the_old_file(write, tmp_path):
    (tmp_path / "r.json").write_text("old")
    full = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))  # noqa: E731
    process = start(
        write({"a.cu": GOOD}),
        "-o",
        tmp_path / "r.json",
        preexec_fn=full,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert "cannot write" in process.communicate()[1]
    assert (process.returncode, (tmp_path / "r.json").read_text()) == (2, "old")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["project", "r.json"]


def test_a_full_standard_output(write):
    with Path("/dev/full").open("w") as full:
        process = start(write({"a.cu": GOOD}), stdout=full)
        error = process.communicate()[1]
    assert (process.returncode, error.count("\n")) == (2, 1)
    assert "No space left" in error


def test_a_closed_pipe_is_quiet_and_is_no_failed_gate(write):
    process = start(write({"a.cu": GOOD}), "--format", "json")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)
    process.stderr.close()


def test_any_locale(write):
    plain = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    root = write({"é.cu": "void f() { __trap(); } // 表"})
    assert "é.cu" in start(root, "--format", "json", env=plain, encoding="utf-8").communicate()[0]
    assert start(root, env=plain, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait() == 0


def test_scanned_python_is_never_imported(write):
    root = write({"a.cu": GOOD, "msgspec.py": "open('ran', 'w')", "clang/__init__.py": "open('ran', 'w')"})
    process = start(".", cwd=root)
    process.communicate()
    assert process.returncode == 0
    assert not (root / "ran").exists()
