"""The walk-through's commands run, and its figures are those that they print."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

TOP = Path(__file__).parents[1]
PAGE = (TOP / "docs" / "walkthrough.md").read_text()


def test_the_walk_through(cli, tmp_path, monkeypatch):
    copy, *commands = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)).splitlines()
    monkeypatch.chdir(shutil.copytree(TOP / copy.split()[2], tmp_path / "walk"))
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.org")
    printed = ""
    for command in commands:
        if command.startswith("hipest"):
            run = cli(*shlex.split(command, comments=True)[1:])
            assert run.exit_code == command.endswith("exit code 1"), run.output
            printed += run.stdout
        else:
            subprocess.run(command, shell=True, check=True)
    lines = re.findall(r"(?m)^\| `([^|]*)` \|", PAGE)
    assert len(lines) == 4 and [line for line in lines if line not in " ".join(printed.split())] == []
