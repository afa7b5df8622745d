import json
import subprocess
import sys
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[2] / "sample_projects"


@pytest.mark.parametrize(
    ("name", "grade", "missing"),
    [
        ("heat_solver", "mechanical", []),
        ("signal_classifier", "kernel-work", ["cuDNN", "NVML"]),
        ("warp_kernels", "kernel-work", []),
    ],
)
def test_samples(cli, name, grade, missing):
    result = json.loads(cli("scan", SAMPLES / name, "--format", "json").stdout)
    summary = result["summary"]
    assert summary["grade"] == grade
    assert [library["name"] for library in result["libraries"] if library["missing"]] == missing
    assert (summary["manual_sites"] == 0) == (name == "heat_solver")
    assert summary["minutes"] == pytest.approx(
        0.3 * summary["auto_sites"] + 25 * summary["manual_sites"] + 240 * len(missing)
    )


def test_outputs_take_their_format_from_the_extension(cli, write, tmp_path):
    root = write({"a.cu": "void f() { __trap(); /* secret */ }"})
    done = cli(
        "scan",
        root,
        "-o",
        tmp_path / "r.json",
        "-o",
        tmp_path / "new/r.HTML",
        "--manual-minutes",
        60,
        "--no-snippets",
    )
    assert done.exit_code == 0
    assert "a.cu:1" in done.stdout
    assert json.loads((tmp_path / "r.json").read_text())["summary"]["hours"] == 1
    page = (tmp_path / "new/r.HTML").read_text(encoding="utf-8")
    assert page.lower().startswith("<!doctype html")
    assert "secret" not in page + (tmp_path / "r.json").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "no such file or folder: nowhere"),
        (["docs"], "no CUDA"),
        ([".", "--exclude", "*.cu"], "left out"),
        ([".", "--config", "bad.toml"], "not valid TOML"),
        ([".", "--config", "absent.toml"], "cannot read absent.toml"),
        ([".", "--manual-minutes", "-1"], "manual_minutes"),
        ([".", "--manual-minutes", "nan"], "manual_minutes"),
        ([".", "-D", "1x"], "defines"),
        ([".", "-o", "r.xyz"], "cannot tell the format"),
        ([".", "-o", "a.cu/r.json"], "cannot write"),
        ([".", "--rules", "docs"], "no rule files"),
        ([".", "--compile-commands", "bad.toml"], "not a compilation database"),
    ],
)
def test_bad_input_gives_one_line_and_exit_2(cli, write, monkeypatch, words, message):
    monkeypatch.chdir(write({"a.cu": "int a;", "docs/x.md": "", "bad.toml": "="}))
    done = cli("scan", *words)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_estimate(cli):
    summary = json.loads(
        cli("estimate", "--auto", 380, "--manual", 20, "--libraries", 1, "--format", "json").stdout
    )["summary"]
    assert (summary["minutes"], summary["missing_libraries"]) == (854, 1)
    assert "10.2 h" in cli("estimate", "--auto", 380, "--manual", 20).stdout


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["cudaMallocAsync"], ["auto", "hipMallocAsync", "ROCm 5.2"]),
        (["__dp4a"], ["manual, breaks the build", "Fix:"]),
        (["cuda_bf16.h", "--rocm", "7.0"], ["manual", "ROCm 7.2"]),
        (["tex2D", "--target", "gfx1100"], ["no work"]),
        (["__shfl_sync"], ["depends on its use", "narrow-mask"]),
        (["lane-arithmetic"], ["wrong results", "wave_size is 64"]),
        (["cudnn"], ["MIOpen", "no HIP equivalent"]),
    ],
)
def test_explain(cli, words, expected):
    output = " ".join(cli("explain", *words).stdout.split())
    assert [text for text in expected if text not in output] == []


def test_explain_suggests_near_names(cli):
    done = cli("explain", "cudaMaloc")
    assert done.exit_code == 2
    assert "cudaMalloc" in done.stderr


@pytest.mark.parametrize("words", [["--help"], ["explain", "cudaFree"]])
def test_quick_commands_load_nothing_heavy(words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hipest", *words],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"pandas", "clang", "networkx", "pygit2", "jinja2"}
