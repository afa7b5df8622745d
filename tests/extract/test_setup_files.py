"""Damaged and extreme input, and the cache."""

import contextlib
import json
import random
import subprocess

import pytest

from hipest.builds.setup_py import find_extensions
from hipest.errors import UnreadableError
from hipest.extract.notes import read_notes
from hipest.extract.pool import Extractor
from hipest.inputs.disk import DiskTree
from hipest.model.facts import Facts
from hipest.model.notes import Notes
from hipest.rules.load import load_rules
from hipest.util import bundled
from hipest.util.cache import Cache

SAMPLE = bundled.RULES.parent / "sample_projects" / "torch_extension"
CLIP = (SAMPLE / "rowops/clip.py").read_text()
SEEDS = {
    "guide": "Run `git clone git@a.org:b/c.git`.\nREM a\ncd c\npip install . ^\n  a==1+cu118\n",
    "toml_lock": '[[package]]\nname = "a"\nsource = { git = "https://a.org/a" }\ndependencies = [{ name = "b" }]\n',
    "yaml_lock": "packages:\n- conda: https://a.org/a-1-0.conda\n  depends:\n  - b >=1\n- pypi: c\n  name: c\n",
    "setup": (SAMPLE / "setup.py").read_text(),
    "python": CLIP + (SAMPLE / "rowops/monitor.py").read_text(),
    "notebook": json.dumps(
        {"cells": [{"cell_type": "code", "source": ["!pip install torch\n", CLIP]}]}, indent=1
    ),
    "cmake": 'project(x CUDA)\n#[=[ a ]=]\nmessage("a")\ntarget_link_libraries(x CUDA::cublas cudnn)\n',
    "requirements": "torch[a]==2+cu121 ; os_name == 'x'\n-e git+https://example.org/a.git#egg=apex\n",
    "toml": '[project]\nname = "a"\ndependencies = ["torch"]\n'
    '[tool.poetry.dependencies]\njax = {extras = ["cuda"]}\n',
    "cfg": "[metadata]\nname = a\n[options]\ninstall_requires =\n  torch\n",
    "compose": "services:\n  a:\n    runtime: nvidia # hipest: ignore\n",
    "conda": "dependencies:\n- pytorch=2\n- pip:\n  - cupy-cuda12x\n",
    "shell": (SAMPLE / "run.sh").read_text(),
    "make": "a:\n\tnvcc -lcudnn \\\n -arch=sm_80 # c\n\techo 'a'\n",
    "meson": "project('a')\nif get_option('b') # c\n  d += {'e': [f'@g@', -1]}\nendif\n",
    "make_part": "ifdef A\nB += $(call c,d) # e\nendif\ndefine f\ng: h\nendef\n",
    "docker": (SAMPLE / "Dockerfile").read_text(),
}
NOISE = [*"\"'\\\n\f\t{}[]()#%$*=,:+é \u2028", '"""', "\\N{", "\\x", "\\ud800", "f'", "null", "1", "\\\n"]


@pytest.fixture(scope="module")
def rules():
    return load_rules()


def read(text, kind, rules):
    def embed(pieces, lines, _certain):
        assert all(1 <= piece.line <= len(lines) for piece in pieces)
        "".join(piece.text for piece in pieces).encode()
        return Facts()

    return read_notes(text, kind, rules, embed)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")
@pytest.mark.parametrize("kind", load_rules().ecosystem.kinds)
def test_damaged_files_are_read_or_refused(rules, kind):
    chance, read_whole = random.Random(kind), 0
    for _ in range(250):
        text = SEEDS[kind]
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(NOISE) + text[at + chance.choice([0, 0, 1, 5]) :]
        with contextlib.suppress(UnreadableError):
            notes = read(text, kind, rules)
            entries = (*notes.marks, *notes.imports, *notes.links, *notes.requirements)
            assert all(1 <= entry.line <= notes.lines for entry in entries), text
            find_extensions({"setup.py": notes}, ["csrc/a.cu"])
            read_whole += 1
    assert read_whole > 5


@pytest.mark.parametrize(
    "value",
    [
        "(" * 500 + ")" * 500,
        "+".join(['"a"'] * 900),
        "[a + a for a in [a + a for a in 'ab']]",
        "s + s",
        "0x" + "f" * 9000,
    ],
    ids=["nested", "long", "loops", "circular", "huge number"],
)
def test_extreme_expressions_still_give_the_imports(rules, value):
    code = "import cupy\nfrom torch.utils.cpp_extension import load\n"
    code += f"s = {value}\nload('x', s)\ncupy.RawKernel(s)"
    assert "cupy" in [use.name for use in read(code, "python", rules).imports]


def test_notes_are_cached_by_content_and_kind(rules, write, tmp_path, monkeypatch):
    tree = DiskTree([write(dict.fromkeys(["Makefile", "requirements.txt"], "torch\n"))])

    def requirements():
        with contextlib.closing(Extractor(rules, 1, Cache(tmp_path / "cache", rules.digest))) as extractor:
            replies = extractor.read(tree, {"Makefile": "make", "requirements.txt": "requirements"}, Notes)
            return [len(notes.requirements) for _, notes in replies]

    assert requirements() == [0, 1]
    monkeypatch.delattr(subprocess, "Popen")  # no worker can start now
    assert requirements() == [0, 1]
