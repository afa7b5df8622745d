"""A scan that takes findings from an earlier one gives what a first scan would."""

import os
import random
import re
from itertools import chain

import pytest

from hipest.checks import hazards
from hipest.checks.check import CHECKS
from hipest.config import load_settings
from hipest.cpp import program
from hipest.pipeline import Scanner
from hipest.render import json
from hipest.rules.examples import cases
from hipest.rules.load import load_rules
from hipest.util.cache import Slot

SEEDS = range(int(os.environ.get("HIPEST_SEEDS", "1")))
CHECKED = set(chain(*CHECKS.values()))
EXAMPLES = [
    case.example.code
    for rule in load_rules().data.rule
    if rule.id in CHECKED
    for case in cases(rule)
    if case.example.code and not case.example.file
]
SWAPS = [
    (r"\b32\b", "64"),
    (r"\b(16|64|128|256)\b", "32"),
    (r"__device__|__global__", ""),
    (r"\b(int|float|unsigned)\b", "double"),
    (r"\b(const|constexpr|static)\b", ""),
    (r"^", "\n"),
]
SUM = """
    #include "sum.h"
    __device__ int sum(int v) {
      for (int n = LANES / 2; n; n /= 2) v += __shfl_xor_sync(0xffffffff, v, n, width);
      return v;
    }
    __global__ void total(int* p) { p[threadIdx.x] = sum(p[threadIdx.x]); }
    __global__ void vote(int* p) { Mask m = __ballot_sync(0xffffffff, p[threadIdx.x]); *p = m; }
"""
PROJECT = {
    "sum.h": '#include "sizes.h"\n#include "mask.h"\n__global__ void total(int* p);\n',
    "sizes.h": "#ifdef WIDE\n#define LANES 64\n#else\n#define LANES 32\n#endif\nconst int width = LANES;\n",
    "mask.h": "#ifdef WIDE\ntypedef unsigned long long Mask;\n#else\ntypedef unsigned Mask;\n#endif\n",
    "sum.cu": SUM,
    "main.cu": '#include "sum.h"\nint main() { total<<<1, 128>>>(0); }\n',
    "alone.cu": "void* after(void* p) { return p + 1; }\n",
    "CMakeLists.txt": "project(p CUDA)\nadd_executable(p main.cu sum.cu alone.cu)\n",
}
HIP_BUILD = "project(p HIP)\nadd_executable(p main.cu sum.cu)\ntarget_compile_definitions(p PRIVATE WIDE)\n"
EDITS = {
    "caller": {"main.cu": PROJECT["main.cu"].replace("128", "32")},
    "header": {"mask.h": "typedef unsigned long long Mask;\n"},
    "macro": {"sizes.h": "#define LANES 32\n#define width warpSize\n"},
    "build file": {"CMakeLists.txt": HIP_BUILD},
    "new file": {"a/other.cu": '#include "../sum.h"\nvoid run() { total<<<1, 96>>>(0); }\n'},
    "deleted file": {"mask.h": None},
    "rule": {"house.toml": '[[rule]]\nid = "void-pointer-arithmetic"\nverdict = "review"\n'},
    "setting": {"hipest.toml": 'defines = ["WIDE"]\nrules = ["house.toml"]\n'},
}
UNSET = {"house.toml": "", "hipest.toml": 'rules = ["house.toml"]\n'}


@pytest.fixture
def checked(monkeypatch):
    """The files that the checks were put to."""
    paths = []
    monkeypatch.setitem(CHECKS, lambda file: paths.append(file.unit.path) or (), ())
    return paths


@pytest.fixture
def change(write):
    def change(files):
        root = write({path: text or "" for path, text in files.items()})
        for path in (path for path, text in files.items() if text is None):
            (root / path).unlink()
        return root

    return change


def scanned(root, **options):
    with Scanner(load_settings(root / "hipest.toml", {"jobs": 1, **options}), root) as scanner:
        return json.render(scanner.scan(scanner.tree([root]), what_if=False))


def spread(code, folder):
    """Each declaration gets a header of its own, so that every question about it crosses files."""
    pieces = [""]
    for line in code.strip().splitlines(keepends=True):
        last = pieces[-1]
        is_whole = last.count("{") == last.count("}") and last.count("#if") == last.count("#endif")
        if is_whole and re.search(r"([;}]|^#.*[^\\])\n\Z", last, re.MULTILINE):
            pieces.append("")
        pieces[-1] += line
    files = {f"{folder}/{number}.cuh": piece for number, piece in enumerate(pieces)}
    return files | {f"{folder}/all.cu": "".join(f'#include "{n}.cuh"\n' for n in range(len(pieces)))}


def edited(text, chance):
    places = [(match, new) for old, new in SWAPS for match in re.finditer(old, text)]
    match, new = chance.choice(places)
    lines = text.splitlines(keepends=True)
    del lines[chance.randrange(len(lines))]
    swapped = text[: match.start()] + new + text[match.end() :]
    return chance.choice([None, swapped, swapped, "".join(lines), f"#if 0\n{text}\n#endif\n"])


@pytest.mark.parametrize("seed", SEEDS)
def test_no_kind_of_edit_leaves_a_stale_finding(change, seed):
    files, chance = PROJECT | UNSET, random.Random(seed)
    root = change(files)
    first = scanned(root)
    for kind in chance.sample(list(EDITS), len(EDITS)):
        change(EDITS[kind])
        assert first != scanned(root, cache=False) == scanned(root), kind
        change({path: files.get(path) for path in EDITS[kind]})
        assert scanned(root) == first, kind


@pytest.mark.parametrize("seed", SEEDS)
def test_no_edit_of_the_examples_of_the_checks_leaves_a_stale_finding(change, seed, monkeypatch):
    chance, changes = random.Random(seed), 0
    with Scanner(load_settings(None, {"jobs": 1, "cache": False}), root := change({})) as scanner:

        def both():
            kept = json.render(scanner.scan(scanner.tree([root]), what_if=False))
            with monkeypatch.context() as patch:
                patch.setattr(scanner, "_findings", Slot(None, root, ""))
                assert kept == json.render(scanner.scan(scanner.tree([root]), what_if=False))
            return kept

        for _ in range(10):
            examples = (spread(code, n) for n, code in enumerate(chance.sample(EXAMPLES, 8)))
            examples = [files for files in examples if len(files) > 2]
            files = {"main.cu": "int main() {}\n"} | {p: t for each in examples for p, t in each.items()}
            change(files)
            first = both()
            for _ in range(4):
                paths = [chance.choice(list(each)) for each in examples if chance.random() < 0.5]
                change(files | {path: edited(files[path], chance) for path in paths})
                changes += both() != first
            change(dict.fromkeys(files))
    assert changes > 20


def test_only_the_files_that_read_a_change_are_checked_again(change, checked):
    root = change(PROJECT | UNSET)
    scanned(root)
    for files, again in [
        ({}, set()),
        ({"alone.cu": "int* after(int* p) { return p + 1; }\n"}, {"alone.cu"}),
        ({"a/first.cpp": "int number;\n"}, {"a/first.cpp"}),
        ({"mask.h": "typedef unsigned long long Mask;\n"}, {"mask.h", "sum.cu"}),
    ]:
        checked.clear()
        scanned(change(files))
        assert set(checked) == again


def test_findings_of_several_processes_are_kept(change, checked, monkeypatch):
    monkeypatch.setattr(hazards, "_TOKENS_PER_PROCESS", 1)
    root = change(PROJECT | UNSET)
    first = scanned(root, jobs=3)
    checked.clear()
    assert scanned(root) == first and not checked
    change(EDITS["macro"])
    assert first != scanned(root, jobs=3) == scanned(root) == scanned(root, cache=False)


def test_a_check_that_failed_is_run_again(change, monkeypatch):
    def fail(file):
        raise MemoryError

    root = change(PROJECT | UNSET)
    with monkeypatch.context() as patch:
        patch.setitem(CHECKS, fail, ())
        assert "MemoryError" in scanned(root)
    assert scanned(root) == scanned(root, cache=False)


@pytest.mark.parametrize("kept", [b"\x80", b"cos\ngetpid\n(tR.", b"N.N."])
def test_kept_findings_that_make_no_sense_are_ignored(change, monkeypatch, kept):
    root = change(PROJECT | UNSET)
    monkeypatch.setattr(Slot, "get", lambda _: kept)
    assert "void-pointer-arithmetic" in scanned(root)


def test_freeing_the_trees_of_a_large_project_changes_no_result(change, monkeypatch):
    examples = (spread(code, number) for number, code in enumerate(EXAMPLES[::3]))
    root = change(PROJECT | UNSET | {path: text for files in examples for path, text in files.items()})
    usual = scanned(root, cache=False)
    monkeypatch.setattr(program, "_MANY_TOKENS", 0)
    monkeypatch.setattr(program, "_FILES_IN_A_SWEEP", 20)
    assert scanned(root) == usual == scanned(root)
