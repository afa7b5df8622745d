import os
import shutil
import subprocess

import pytest

from hipest.fix.contents import Choice
from hipest.fix.patch import write_all
from hipest.fix.run import fix_with
from hipest.inputs.disk import DiskTree


@pytest.fixture
def fix(write, scanners):
    """fix("code") or fix({"a.cu": "code"}, unsafe=True) writes the files into one folder and fixes it."""

    def fix(files=(), options=None, **choice):
        fix.root = write({"a.cu": files} if isinstance(files, str) else dict(files))
        fix.scanner = scanners(**options or {})
        planned = fix_with(fix.scanner, fix.root, Choice(**choice))
        write_all(planned.changes, fix.root)
        return planned

    fix.text = lambda name="hip_compat/hip_compat.h": (fix.root / name).read_text()
    fix.rescan = lambda: fix.scanner.scan(DiskTree([fix.root], ()), what_if=False)
    fix.left = lambda: [site.rule for site in fix.rescan().sites if site.verdict in ("auto", "manual")]
    return fix


@pytest.fixture(scope="session")
def run():
    def run(*words, **how):
        done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **how)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[:4000]
        return done.stdout

    return run


@pytest.fixture(scope="session")
def tool():
    """tool("nvcc") is its path, or skips the test."""

    def tool(name):
        path = os.environ.get("HIPEST_HIPCC") if name == "hipcc" else shutil.which(name)
        return path or pytest.skip(f"needs {name}")

    return tool
