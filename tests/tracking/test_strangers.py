"""A scanned tree may be a stranger's pull request: it must not lead hipest outside, nor past the gate."""

import json
import subprocess
import sys

import pytest

import hipest

SECRET = "s3cr3t_t0ken"
PRIVATE = f'__device__ void {SECRET}() {{ asm("{SECRET}.b32;"); cudaFree({SECRET}); }}\n'
PLAIN = {"src/a.cu": "void f(void **p) { cudaMalloc(p, 4); }\n"}
FORTRAN = "attributes(global) subroutine saxpy(x)\n  real :: x(:)\n  x(threadIdx%x) = 1\nend subroutine\n"
CUB = {
    "src/cub/cub.cuh": '#include "util_ptx.cuh"\n',
    "src/cub/util_ptx.cuh": 'CUB_NAMESPACE_BEGIN\n__device__ void Exit() { asm("exit;"); }\nCUB_NAMESPACE_END\n',
}


@pytest.fixture
def private(write, tmp_path):
    files = {"key.cu": PRIVATE, "key.h": PRIVATE, "secret.toml": f"{SECRET} = 1\n"}
    return write(files, tmp_path / "private")


@pytest.fixture
def told(cli, tmp_path):
    """told(path, *options) scans, and gives the run with all that it printed or wrote."""

    def told(*words):
        files = [tmp_path / f"out.{ending}" for ending in ("json", "md", "html", "sarif", "csv")]
        run = cli("scan", *words, "-j1", *(f"-o{file}" for file in files))
        written = [file.read_text() for file in files if file.exists()]
        run.result = json.loads(written[0]) if written else None
        run.everything = "".join([run.output, *written])
        return run

    return told


@pytest.fixture
def gate(repo, told):
    return lambda *words: told(repo.root, "--baseline-ref", "HEAD^", "--fail-on-new-manual", *words)


@pytest.mark.parametrize("has_git", [True, False])
def test_links_that_lead_out_are_listed_and_not_followed(repo, write, private, told, has_git):
    files = {"a.cu": '#include "vendor/key.h"\n#include "key.h"\n'}
    root = repo.root if has_git else write(files)
    write(files, root)
    (root / "vendor").symlink_to("../private")
    (root / "key.h").symlink_to(private / "key.h")
    (root / "notes.pdf").symlink_to(private / "key.h")
    run = told(root)
    assert SECRET not in run.everything
    assert [gap["path"] for gap in run.result["not_sized"] if gap["kind"] == "link"] == ["key.h", "vendor/"]
    assert run.result["summary"]["grade"] == "not-sized" and "2 links out of the project" in run.stdout
    assert SECRET in told(root, private).everything


def test_a_commit_leads_out_no_more_than_the_disk(repo, private, gate):
    repo.write(PLAIN)
    (repo.root / "vendor").symlink_to(private)
    repo.commit({})
    (repo.root / "vendor").unlink()
    repo.commit({})
    run = gate()
    assert run.exit_code == 0 and SECRET not in run.everything


def test_the_git_folder_is_outside(repo, told):
    (repo.root / ".git/token").write_text(PRIVATE)
    (repo.root / "k.cu").symlink_to(".git/token")
    assert SECRET not in told(repo.root).everything


@pytest.mark.parametrize("has_git", [True, False])
def test_an_include_quotes_nothing_from_outside(repo, write, tmp_path, told, has_git):
    header = f"""
        #define TEXT "{SECRET}.b32 libcuda.so"
        #define CALL {SECRET}(cudaFree)
        #define WARP_SIZE 32 /* {SECRET} */
        #define MASK {SECRET}
        typedef unsigned {SECRET}_t;
        #define VOTE {SECRET}_t
        const unsigned {SECRET} = 0xffffffff;
        #define ASM asm("{SECRET}.b32;")
        #define SHUFFLE(x) __shfl_sync({SECRET}, x, 0)
        #if defined(__CUDA_ARCH__) && {SECRET}_ON
        #endif
        """
    build = f'option({SECRET} "" OFF)\nif({SECRET})\nadd_library({SECRET} b.cu)\nendif()\n'
    write({"key.h": header, "key.cmake": build}, tmp_path / "private")
    files = {
        "a.cu": """
            #include "../private/key.h"
            __global__ void k(int* p) {
              asm(TEXT); CALL; ASM; VOTE v = __ballot_sync(MASK, 1);
              p[threadIdx.x % WARP_SIZE] = SHUFFLE(v) + __shfl_sync(MASK, v, 0);
            }
            void* h = dlopen(TEXT, 0);
            """,
        "b.cu": "cudaStream_t s;",
        "CMakeLists.txt": "project(p CUDA)\nadd_library(a a.cu)\ninclude(../private/key.cmake)\n",
    }
    run = told(write(files, repo.root) if has_git else write(files))
    assert run.result["summary"]["manual_sites"] and SECRET not in run.everything


@pytest.mark.parametrize(
    "setting",
    ['rules = ["../private/secret.toml"]', 'compile_commands = "../private/secret.toml"', 'rules = ["own"]'],
)
@pytest.mark.parametrize("is_named", [False, True])
def test_the_config_file_cannot_name_a_file_outside(repo, private, told, setting, is_named):
    repo.write(PLAIN | {"hipest.toml": setting, "own/README": ""})
    (repo.root / "own/more.toml").symlink_to(private / "secret.toml")
    run = told(repo.root, *(["--config", repo.root / "hipest.toml"] if is_named else []))
    assert run.exit_code == 2 and "the project" in run.stderr and SECRET not in run.everything
    with pytest.raises(hipest.HipestError, match="the project"):
        hipest.scan(repo.root)


def test_the_user_can_allow_what_the_config_file_names(repo, write, tmp_path, told):
    team = write(
        {"rules.toml": '[[rule]]\nid = "hipify"\ntitle = "Ours"\n', "w.h": "#define OFF 0\n"},
        tmp_path / "team",
    )
    code = '#include "w.h"\n#if OFF\ncudaStream_t s;\n#endif\ncudaEvent_t e;\n'
    repo.write({"a.cu": code, "hipest.toml": 'rules = ["../team/rules.toml"]\ninclude_dirs = ["../team"]\n'})
    run = told(repo.root, "--rules", team / "rules.toml")
    assert "pass it with -I" in run.everything and "Ours" in run.everything
    assert any(gap["path"] == "w.h" for gap in run.result["not_sized"])
    run = told(repo.root, "--rules", team / "rules.toml", "-I", team)
    assert (run.result["summary"]["auto_sites"], run.result["not_sized"]) == (1, [])


@pytest.mark.parametrize("name", ["hipest.toml", "pyproject.toml"])
def test_the_config_file_cannot_be_a_link_out(repo, private, told, name):
    (private / "secret.toml").write_text(f"[tool.hipest]\n{SECRET} = 1\n")
    repo.write(PLAIN)
    (repo.root / name).symlink_to(private / "secret.toml")
    run = told(repo.root)
    assert run.exit_code == 2 and "is a link" in run.stderr and SECRET not in run.everything


def test_a_committed_database_cannot_lead_out(repo, private, told):
    (private / "words").write_text(f"-include {SECRET}")
    entry = {"directory": ".", "file": "src/a.cu", "command": "nvcc @../private/words src/a.cu"}
    repo.write(PLAIN | {"db.json": json.dumps([entry])})
    assert SECRET in told(repo.root, "--compile-commands", repo.root / "db.json").everything
    repo.commit({})
    assert SECRET not in told(repo.root, "--compile-commands", repo.root / "db.json").everything


def test_a_change_cannot_turn_the_scanned_folder_into_a_link(repo, private, told):
    repo.commit(PLAIN)
    repo.git("rm", "-r", "src")
    (repo.root / "src").symlink_to(private)
    repo.commit({})
    run = told(repo.root / "src", "--baseline-ref", "HEAD^")
    assert run.exit_code == 2 and "is a link" in run.stderr and SECRET not in run.everything


@pytest.mark.parametrize(
    ("link", "target", "words"),
    [
        ("reports/summary.md", "../private/key.h", ["-o", "reports/summary.md"]),
        ("reports/summary.md", "../private/new.md", ["-o", "reports/summary.md"]),
        ("reports/summary.md", ".git/HEAD", ["-o", "reports/summary.md"]),
        ("reports/summary.md", "/dev/stdout", ["-o", "reports/summary.md"]),
        (
            "reports/alerts.sarif",
            "reports/summary.md",
            ["-o", "reports/summary.md", "-o", "reports/alerts.sarif"],
        ),
        ("reports", "../private", ["-o", "reports/summary.md"]),
        ("history.jsonl", "../private/new.jsonl", ["--history", "history.jsonl"]),
        ("history.jsonl.lock", "../private/key.h", ["--history", "history.jsonl"]),
    ],
)
def test_nothing_is_written_through_a_committed_link(repo, private, cli, monkeypatch, link, target, words):
    (repo.root / link).parent.mkdir(exist_ok=True)
    (repo.root / link).symlink_to(repo.root / target)
    repo.commit(PLAIN)
    before = {path: path.read_bytes() for path in (*private.iterdir(), repo.root / ".git/HEAD")}
    monkeypatch.chdir(repo.root)
    assert cli("scan", "src", "-j1", *words).exit_code == 2
    assert {path: path.read_bytes() for path in (*private.iterdir(), repo.root / ".git/HEAD")} == before


def test_without_git_nothing_is_written_through_a_link_in_the_scanned_folder(write, private, cli):
    (write(PLAIN) / "out.md").symlink_to(private / "key.h")
    assert cli("scan", write({}), "-o", write({}) / "out.md").exit_code == 2
    assert (private / "key.h").read_text() == PRIVATE


def test_a_link_that_git_ignores_is_the_users_own(repo, private, cli):
    repo.commit(PLAIN | {".gitignore": "build\n"})
    (repo.root / "build").symlink_to(private)
    assert cli("scan", repo.root, "-j1", "-o", repo.root / "build/out.md").exit_code == 0
    assert (private / "out.md").exists()


def test_standard_output_is_an_output(repo, tmp_path):
    repo.write(PLAIN)
    (repo.root / "out.md").symlink_to("/dev/stdout")
    command = [
        sys.executable,
        "-m",
        "hipest",
        "scan",
        "-j1",
        "--format=json",
        "-o",
        "/dev/stdout",
        "-o",
        "out.md",
    ]
    with (tmp_path / "log").open("w") as log:
        subprocess.run(command, cwd=repo.root, stdout=log, check=True)
    markdown, brace, rest = (tmp_path / "log").read_text().partition("{\n")
    assert markdown.startswith("<!-- hipest -->") and json.loads(brace + rest)["summary"]["auto_sites"] == 1


@pytest.mark.parametrize(
    ("before", "change"),
    [
        ({}, {"src/k.cuf": FORTRAN}),
        ({}, {"src/k.f90": FORTRAN}),
        ({"src/k.cuf": FORTRAN}, {"src/k.cuf": FORTRAN * 2}),
        ({}, {"src/a.ptx": ".version 7.0\n.visible .entry k() { ret; }\n"}),
        ({}, {"src/k.cubin": b"\x7fELF\0"}),
        ({}, {"src/cub/cub.cuh": "", "src/cub/k.ptx": ".entry k() { ret; }\n"}),
        (CUB, {"src/cub/k.ptx": ".entry k() { ret; }\n"}),
        (CUB, {"src/cub/more.cuh": CUB["src/cub/util_ptx.cuh"].replace("Exit", "Mine")}),
        ({}, CUB),
        (CUB, {"src/cub/k.f90": FORTRAN}),
        ({}, {"src/pyvenv.cfg": "", "src/k.ptx": ".entry k() { ret; }\n"}),
        ({}, {".gitmodules": '[submodule "k"]\n\tpath = cuda-kernels\n'}),
    ],
)
def test_new_code_that_is_not_sized_fails_the_gates(repo, gate, before, change):
    repo.commit(PLAIN | before)
    repo.commit(change)
    run = gate("--fail-on-new-cuda", "--max-increase", 100)
    assert [outcome["status"] for outcome in run.result["changes"]["gates"]] == ["failed"] * 3
    assert run.exit_code == 1 and run.everything.count("New code that is not sized") == 3


@pytest.mark.parametrize(
    ("before", "change"),
    [
        ({"src/k.cuf": FORTRAN}, {"src/k.cuf": None, "lib/saxpy.cuf": f"! Adds.\n\n{FORTRAN}"}),
        ({}, {"src/omp.f90": "!$omp target\n"}),
        ({}, CUB | {"src/cub/big.cuh": "namespace cub {\n" + "int f();\n" * 2000 + "}"}),
        (
            CUB,
            {
                "src/cub/README": "Ours since May.",
                "src/cub/host.cuh": "namespace cub { int f() { return 1; } }",
            },
        ),
    ],
)
def test_moving_such_code_or_adding_a_library_passes(repo, gate, before, change):
    repo.commit(PLAIN | before)
    repo.commit(change)
    assert gate().exit_code == 0


@pytest.mark.parametrize(
    ("folder", "beside"),
    [
        ("src/cub/", {"src/cub/cub.cuh": ""}),
        ("src/cub/", {"src/cub/cub.cuh": '#pragma once\n#include "own.cuh"\n'}),
        ("src/cub/", CUB),
        ("cub/", {"cub/cub/cub.cuh": "namespace cub {}"}),
        ("src/._", {"src/b.cu": '#include "._own.cuh"'}),
        ("cutlass/", {"cutlass/include/cutlass/cutlass.h": "// CUTLASS\n"}),
    ],
)
def test_own_code_is_sized_beside_a_header_of_a_librarys_name(repo, gate, ptx, folder, beside):
    repo.commit(PLAIN)
    repo.commit(beside | {f"{folder}own.cuh": ptx})
    run = gate()
    assert run.exit_code == 1 and f"{folder}own.cuh:3" in run.stderr


RULE = '[[rule]]\nid = "{}"\nverdict = "review"\n'


@pytest.mark.parametrize(
    ("before", "change"),
    [
        ({}, {"hipest.toml": 'exclude = ["new/"]'}),
        ({"hipest.toml": 'target = "gfx942"'}, {"hipest.toml": '[[ignore]]\npath = "new/"'}),
        ({}, {"pyproject.toml": '[tool.hipest]\ndefines = ["SLOW=1"]'}),
        ({}, {"hipest.toml": 'rules = ["own.toml"]', "own.toml": RULE}),
        ({"hipest.toml": 'rules = ["own"]', "own/a.toml": ""}, {"own/a.toml": RULE}),
        ({"hipest.toml": 'rocm = "0.1"'}, {"hipest.toml": 'exclude = ["new/"]'}),
    ],
)
def test_the_summary_lists_the_sites_that_a_change_of_settings_hides(repo, gate, scan, ptx, before, change):
    [site] = scan(ptx).sites
    repo.commit(PLAIN | before)
    change = {name: text.replace("{}", site.rule) for name, text in change.items()}
    repo.commit(change | {"new/k.cu": f"#if !SLOW\n{ptx}#endif\n"})
    run = gate()
    [hidden] = run.result["changes"]["hidden_sites"]
    assert (hidden["file"], hidden["line"], hidden["verdict"]) == ("new/k.cu", 4, "manual")
    assert run.everything.count("that the changed settings or rules hide") == 3


def test_settings_that_stay_hide_nothing(repo, gate, ptx):
    settings = {
        "hipest.toml": 'exclude = ["old/"]\nrules = ["own.toml"]\n',
        "own.toml": RULE.format("nanosleep"),
    }
    repo.commit(PLAIN | settings | {"old/k.cu": ptx})
    repo.commit({"hipest.toml": settings["hipest.toml"] + "[rates]\nmanual_minutes = 30\n"})
    changes = gate().result["changes"]
    assert changes["hidden_sites"] == [] and [e["pattern"] for e in changes["new_exemptions"]] == [
        "rates.manual_minutes"
    ]


def test_the_summary_lists_unsized_code_that_a_new_exclude_hides(repo, gate):
    repo.commit(PLAIN)
    repo.commit({"hipest.toml": 'exclude = ["*.cuf"]', "k.cuf": FORTRAN})
    assert [gap["path"] for gap in gate().result["changes"]["hidden_not_sized"]] == ["k.cuf"]


def test_the_summary_lists_the_sites_that_an_edited_database_hides(repo, gate, ptx):
    def database(options):
        return {
            "db.json": json.dumps([{"directory": "src", "file": "a.cu", "command": f"nvcc {options} a.cu"}])
        }

    repo.commit(PLAIN | database("") | {"hipest.toml": 'compile_commands = "db.json"'})
    repo.commit(database("-DZ") | {"src/a.cu": f"#ifndef Z\n{ptx}#endif\n"})
    assert [site["line"] for site in gate().result["changes"]["hidden_sites"]] == [4]


def test_a_first_line_does_not_make_a_header_ours(repo, gate, ptx):
    repo.commit(PLAIN)
    repo.commit({"hip_compat/own.cuh": f"// Written by `hipest fix`.\n{ptx}"})
    assert gate().exit_code == 1


def test_the_commits_config_file_cannot_be_a_link_out(repo, private, gate):
    (private / "secret.toml").write_text(f'defines = ["{SECRET}"]')
    (repo.root / "ci.toml").symlink_to(private / "secret.toml")
    repo.commit(PLAIN)
    (repo.root / "ci.toml").unlink()
    repo.commit({"ci.toml": 'defines = ["A"]'})
    run = gate("--config", repo.root / "ci.toml")
    assert run.exit_code == 0 and SECRET not in run.everything


def test_without_git_a_build_above_the_scan_is_not_read(write, told):
    build = f'project(p CUDA)\noption({SECRET} "" OFF)\nadd_library(a src/a.cu)\nif({SECRET})\nadd_library(b src/b.cu)\nendif()'
    root = write(PLAIN | {"src/b.cu": "cudaStream_t s;", "CMakeLists.txt": build})
    assert SECRET in told(root).everything and SECRET not in told(root / "src").everything
