"""Output that cannot be written, and what writing leaves behind."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from hipest.errors import HipestError
from hipest.util import paths
from hipest.util.files import read_toml, read_unicode, write_atomically

posix = pytest.mark.skipif(os.name != "posix", reason="it needs a POSIX shell or file modes")


def shell(script, folder):
    env = os.environ | {"PYTHON": sys.executable, "PYTHONUNBUFFERED": "1"}
    return subprocess.run(["sh", "-c", script], cwd=folder, env=env, capture_output=True, text=True)


@posix
@pytest.mark.parametrize(
    "script",
    [
        'ulimit -f 1; "$PYTHON" -m hipest schema >out',
        '"$PYTHON" -m hipest estimate --auto 1 >&-',
        '"$PYTHON" -m hipest --help >&-',
    ],
)
def test_output_that_is_cut_short_or_closed_is_an_error(script, tmp_path):
    done = shell(script, tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("hipest: cannot") and done.stderr.count("\n") == 1


@posix
def test_a_cancelled_job_leaves_no_draft(tmp_path):
    code = """
import os, pathlib, signal
from hipest.cli import main
pathlib.Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGTERM)
main(["report", os.environ["RESULT"], "-o", "r.json"])
"""
    env = os.environ | {"RESULT": str(Path(__file__).parents[1] / "stored/result.json")}
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env).returncode == 143
    assert list(tmp_path.iterdir()) == []


@posix
def test_a_file_keeps_its_mode(tmp_path):
    (path := tmp_path / "r.json").touch(0o600)
    write_atomically(path, "{}")
    assert (path.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (0o600, [path])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_folder_whose_name_is_not_utf_8(write, cli):
    name = os.fsdecode(b"gr\xf6\xdfe")
    root = write({".git/HEAD": "", f"{name}/a.cu": "cudaStream_t s;"})
    result = json.loads(cli("scan", root / name, "-j1", "-I", root / name, "--format", "json").stdout)
    assert (result["prefix"], result["summary"]["auto_sites"]) == ("gr\\xf6\\xdfe/", 1)
    assert "in exclude is not valid UTF-8" in cli("scan", root, "--exclude", name).stderr


def test_toml_is_not_guessed_at(tmp_path):
    path = tmp_path / "hipest.toml"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_text('exclude = ["Δt/"]', encoding=encoding)
        assert read_toml(path) == {"exclude": ["Δt/"]}


def test_settings_in_an_older_encoding_still_open_but_json_does_not(tmp_path):
    (tmp_path / "hipest.toml").write_text('# für später\nexclude = ["größe/"]', encoding="latin-1")
    assert read_toml(tmp_path / "hipest.toml")["exclude"] == ["größe/"]
    (tmp_path / "r.json").write_text('\n["größe/"]', encoding="latin-1")
    with pytest.raises(HipestError, match="line 2 is not valid UTF-8"):
        read_unicode(tmp_path / "r.json")


def test_patterns_take_the_separator_of_windows_there(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "sep", "\\")
        spec = paths.exclusions([".\\src\\gen\\"])
    assert spec.match_file("src/gen/a.cu") and not spec.match_file("src/a.cu")


def test_ctrl_c_while_hipest_loads_gives_no_traceback():
    interrupt = (
        "import os, signal, sys\n"
        "sys.addaudithook(lambda event, given: event == 'import' and given[0] in ('msgspec', 'click')"
        " and os.kill(os.getpid(), signal.SIGINT))\n"
        "from hipest.__main__ import main\n"
        "main()"
    )
    done = subprocess.run([sys.executable, "-c", interrupt, "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "hipest: interrupted\n")
