import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest


class Checkout:
    """A repository made by git itself, with one commit a day from Monday, 1 January 2024."""

    def __init__(self, root, write):
        self.root, self._write = root, write
        self.date = datetime(2023, 12, 31, 12, tzinfo=UTC)
        root.mkdir()
        self.git("init", "-b", "main")

    def git(self, *words):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            env[f"GIT_{role}_NAME"], env[f"GIT_{role}_EMAIL"] = "test", "test@example.invalid"
            env[f"GIT_{role}_DATE"] = self.date.isoformat()
        command = ["git", "-c", "protocol.file.allow=always", *map(str, words)]
        done = subprocess.run(command, cwd=self.root, env=env, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def write(self, files):
        """None deletes a file."""
        for name in (name for name, content in files.items() if content is None):
            (self.root / name).unlink()
        self._write({name: content for name, content in files.items() if content is not None}, self.root)

    def commit(self, files, subject="Change", days=1):
        self.write(files)
        self.date += timedelta(days=days)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def new_checkout(tmp_path, write):
    return lambda name: Checkout(tmp_path / name, write)


@pytest.fixture
def repo(new_checkout):
    return new_checkout("repo")


@pytest.fixture
def ptx():
    """One manual site."""
    return '__device__ int lane() {\n  int id;\n  asm("mov.u32 %0, %%laneid;" : "=r"(id));\n  return id;\n}\n'
