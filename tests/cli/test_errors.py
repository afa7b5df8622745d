"""A fault of the machine is never taken for a failed gate."""

import os
import subprocess
import sys
import threading

import pytest


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="it needs /dev/full")
def test_a_full_standard_error_keeps_the_exit_code(tmp_path):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run([sys.executable, "-m", "hipest", "scan", tmp_path / "absent"], stderr=full)
    assert done.returncode == 2


def test_a_limit_on_threads_is_one_line(cli, write, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    done = cli("scan", write({"a.cu": "int x;"}), "-j1", "--no-cache")
    assert done.exit_code == 2 and "cannot start a thread" in done.stderr
