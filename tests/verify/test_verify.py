"""`hipest verify` with small fake tools."""

import json
import os
import select
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hipest.tracking.stored import load_result

HERE = Path(__file__).parent
HIPIFY = ["--hipify-perl", str(HERE / "fake_hipify.pl")]
TOOLS = [*HIPIFY, "--compiler", shlex.join([sys.executable, "-S", str(HERE / "fake_compiler.py")])]
BREAKS = "__device__ int dot(int a) { return __dp4a(a, a, 0); }"


@pytest.fixture
def verify(cli, write):
    def verify(files, *flags, under=""):
        done = cli("verify", write(files) / under, *TOOLS, "--format", "json", *flags)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout)

    return verify


def places(entries):
    return [(entry["kind"], entry["file"], entry["line"]) for entry in entries]


def outcomes(found):
    return {entry["file"]: entry["outcome"] for entry in found["compilations"]}


def test_comments_strings_and_dead_code_are_no_rewritten_lines(verify):
    found = verify(
        {
            "a.cu": """
            #include "cuda_runtime.h"
            /* see
               cudaMalloc */
            #if 0
            #ifdef X
            #endif
            void old() { cudaFree(0); }
            #else
            void f() { cudaFree(0); }
            #endif
            #if 1
            #else
            void older() { cudaFree(0); }
            #endif
            const char *name = "cudaFree";
            __global__ void k() {}
            """
        }
    )
    assert found["disagreements"] == []
    assert (found["rewrites"]["lines"], found["rewrites"]["lines_with_site"]) == (2, 2)
    assert found["measured"] == found["predicted"] == {"auto": 2, "manual": 0}


def test_each_kind_of_disagreement_moves_the_measured_share(verify):
    found = verify(
        {
            "a.cu": "void cudaOwnHelper() {}\nvoid f() { cudaDeviceSynchronize(); }\n",
            "b.cu": "__global__ void k() {}\nint FAILS;\nvoid g() { cudaFree(FAILS); }\n",
            "c.cu": BREAKS,
        }
    )
    assert places(found["disagreements"]) == [
        ("compiled-anyway", "c.cu", 1),
        ("not-rewritten", "a.cu", 2),
        ("rewritten-without-site", "a.cu", 1),
        ("unpredicted-error", "b.cu", 2),
        ("unpredicted-error", "b.cu", 3),
    ]
    assert [entry["may_follow"] for entry in found["disagreements"][-2:]] == [False, True]
    assert (found["predicted"], found["measured"]) == ({"auto": 2, "manual": 1}, {"auto": 2, "manual": 3})


def test_errors_are_followed_to_the_projects_line(verify):
    found = verify(
        {
            "a.cu": f"int a;\n{BREAKS} // FAILS_IN_LIBRARY\n",
            "b.cu": '#include "deep/shared.h"\n',
            "c.cu": "#include <deep/shared.h>\n// FAILS_NOWHERE\n",
            "include/deep/shared.h": "int a;\n\nint FAILS;\n",
        }
    )
    assert places(found["disagreements"]) == [
        ("unpredicted-error", "c.cu", None),
        ("unpredicted-error", "include/deep/shared.h", 3),
    ]
    assert [entry["first_error_located"] for entry in found["compilations"]] == [True, False, False]


def test_what_could_not_be_checked_is_no_disagreement(verify):
    found = verify(
        {
            "a.cu": f"#include <mpi.h>\n{BREAKS}\n",
            "b.cu": "#include <curand.h>\n",
            "c.cu": "#include <mma.h>\n",
            "d.cu": "// CRASHES\n",
            "e.c": "int class;\n",
            "f.cuh": BREAKS,
            "g.cu": "int a; HIPIFY_SPLITS\n",
        }
    )
    assert found["disagreements"] == []
    assert places(found["gaps"]) == [
        ("hidden-errors", "c.cu", 1),
        ("library-header", "b.cu", 1),
        *(("not-run", name, None) for name in ("d.cu", "e.c", "f.cuh", "g.cu")),
        ("third-party-header", "a.cu", 1),
    ]
    assert [outcomes(found)[f"{name}.cu"] for name in "abcd"] == [
        "unchecked",
        "unchecked",
        "failed",
        "unchecked",
    ]


def test_headers_outside_the_scan_are_compiled_but_not_judged(verify):
    files = {
        "src/a.cu": '#include "good.h"\n',
        "src/b.cu": '#include "../bad.h"\n',
        "include/good.h": "#include <cuda_runtime.h>\n",
        "bad.h": "int FAILS;\n",
    }
    found = verify(files, under="src")
    assert outcomes(found) == {"a.cu": "clean", "b.cu": "unchecked"}
    assert places(found["gaps"]) == [("outside-scan", "../bad.h", 1)]


def test_the_builds_options_reach_the_compiler_without_the_cuda_toolkit(verify, write, tmp_path):
    write({"cuda_runtime.h": "", "mma.h": ""}, tmp_path / "toolkit")
    write({"far.h": ""}, tmp_path / "far")
    command = "nvcc -DSIZE=4 -D__NVCC__ -I../toolkit -I../far -c a.cu"
    database = json.dumps([{"directory": ".", "file": "a.cu", "command": command}])
    found = verify(
        {
            "a.cu": "#include <far.h>\nint FAILS;\n#include <mma.h>\n",
            "unbuilt.cu": "",
            "build.json": database,
        },
        *("--compile-commands", tmp_path / "project/build.json", "-DMINE", "-UOLD", "--target", "gfx1100"),
    )
    assert outcomes(found) == {"a.cu": "failed"}
    assert found["disagreements"][0]["message"] == "refused for gfx1100 with -DSIZE=4 -DMINE -UOLD"
    assert places(found["gaps"]) == [("hidden-errors", "a.cu", 3)]


def test_awkward_names_and_encodings_keep_their_lines(verify):
    code = "// é\n__global__ void k() {}\nint FAILS;\nvoid f() { cudaFree(0); }\n"
    files = {
        "a b; $(c).cu": code.replace("\n", "\r\n").encode("utf-16"),
        "-größe:1.CU": code.replace("\n", "\r").encode("latin-1"),
    }
    found = verify(files)
    assert places(found["disagreements"]) == [("unpredicted-error", name, 3) for name in sorted(files)]
    assert found["rewrites"]["renamed_sites_rewritten"] == 2


def test_the_text_report_spells_out_control_characters(cli, write):
    done = cli("verify", write({"a.cu": "int FAILS; // \x1b[2J\nvoid f() { cudaFree(0); }\n"}), *TOOLS)
    assert "predicted  1 of 1 (100.0%)" in done.stdout
    assert "measured   1 of 2 (50.0%)" in done.stdout
    assert "a.cu:1: refused" in done.stdout
    assert "int FAILS; // \\x1b[2J" in done.stdout


@pytest.mark.parametrize(("compiler", "reason"), [("no-such-cc", "not found"), ("false", "minimal HIP file")])
def test_without_a_working_compiler_only_the_compile_step_is_dropped(cli, write, compiler, reason):
    done = cli("verify", write({"a.cu": "void f() { cudaFree(0); }"}), *HIPIFY, "--compiler", compiler)
    assert done.exit_code == 0
    assert all(words in done.stdout for words in ("Converted 1 file", reason, "Install hipcc"))


def test_tools_are_found_on_the_path(cli, write, tmp_path, monkeypatch):
    tools = write(
        {"hipify-perl": (HERE / "fake_hipify.pl").read_bytes(), "hipcc": "#!/bin/sh\n"}, tmp_path / "bin"
    )
    for tool in tools.iterdir():
        tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tools), prepend=os.pathsep)
    assert "hipcc -x hip --offload-arch=gfx942" in cli("verify", write({"a.cu": "int a;"})).stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "github.com/ROCm/HIPIFY"),
        (["--hipify-perl", "absent"], "no hipify-perl at absent"),
        (HIPIFY, "needs perl"),
        ([*HIPIFY, "--compiler", "'"], "cannot split"),
        ([*HIPIFY, "--python", "absent"], "--python absent is no program"),
    ],
)
def test_missing_tools_and_bad_flags_are_usage_errors(cli, write, tmp_path, monkeypatch, flags, message):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = cli("verify", write({"a.cu": "int a;"}), *flags)
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_a_converter_that_fails_or_does_nothing_is_an_error(cli, write):
    root = write({"a.cu": "// HIPIFY_DIES", "idle.pl": "1;"})
    assert "failed: out of patience" in cli("verify", root, *HIPIFY).stderr
    assert "no working hipify-perl" in cli("verify", root, "--hipify-perl", root / "idle.pl").stderr


def test_a_file_that_hangs_the_converter_costs_only_itself(verify):
    found = verify({"a.cu": "// HIPIFY_HANGS", "b.cu": "int b;"}, "--timeout", "2", "--jobs", "1")
    assert places(found["gaps"]) == [("not-run", "a.cu", None)]
    assert outcomes(found) == {"b.cu": "clean"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_and_no_copy(write, tmp_path, stop):
    fifo, temporary = tmp_path / "alive", write({}, tmp_path / "temporary")
    os.mkfifo(fifo)
    with subprocess.Popen(
        [sys.executable, "-m", "hipest", "verify", write({"a.cu": f"// HANGS {fifo}\n"}), *TOOLS],
        env={**os.environ, "TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
    ) as hipest:
        opener = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
        assert select.select([opener], [], [], 60)[0] and os.read(opener, 1) == b"!"
        hipest.send_signal(stop)
        said = b"hipest: interrupted\n" if stop == signal.SIGINT else b""
        assert (hipest.stderr.read(), hipest.wait()) == (said, 128 + stop)
    assert select.select([opener], [], [], 60)[0] and os.read(opener, 1) == b""  # no writer is left
    os.close(opener)
    assert list(temporary.iterdir()) == []


def test_the_compiler_gets_past_missing_headers(verify):
    found = verify(
        {
            "a.cu": '#include <mpi.h>\n#include "../gen/config.h"\nint FAILS;\n',
            "b.cu": "#include <mpi.h>\nUNKNOWN(MPI_Comm) c;\nint FAILS;\nUNKNOWN(__mystery);\n",
            "c.cu": '#include "/absent/a.h"\nint FAILS;\n',
            "d.cu": "UNKNOWN(lost);\n",
        }
    )
    assert places(found["disagreements"]) == [
        ("unpredicted-error", "a.cu", 3),
        ("unpredicted-error", "b.cu", 4),
        ("unpredicted-error", "d.cu", 1),
    ]
    assert [(c["checked"], c["stand_ins"]) for c in found["compilations"]] == [
        ("part", ["mpi.h", "../gen/config.h"]),
        ("part", ["mpi.h"]),
        ("none", []),
        ("whole", []),
    ]
    assert ("hidden-errors", "b.cu", None) in places(found["gaps"])


def test_the_report_leads_with_how_much_was_checked(cli, write):
    files = {"a.cu": "void f() { cudaFree(0); }", "b.cu": "#include <mma.h>\n", "c.c": "int a;"}
    lines = cli("verify", write(files), *TOOLS).stdout.splitlines()
    assert lines[2] == "The compiler checked 1 of 3 sources in full, 1 in part and 1 not at all."
    assert [line.split() for line in lines[3:5]] == [
        ["Sources", "that", "compile", "1"],
        ["Sources", "that", "fail", "1"],
    ]
    assert "No disagreements." not in lines


def test_a_sample_is_stable_and_counts_as_unchecked(verify):
    files = {f"{n}.cu": f"int a{n};" for n in range(6)}
    two, three = verify(files, "--sample", "2"), verify(files, "--sample", "3")
    assert len(outcomes(two)) == 2 and outcomes(two).keys() < outcomes(three).keys()
    assert (two["coverage"]["whole"], two["coverage"]["unchecked"]) == (2, 4)


def test_output_is_the_scan_with_the_unpredicted_errors(cli, write, tmp_path):
    code = f"int FAILS;\n{BREAKS} // FAILS\nint FAILS2; // hipest: ignore[compile-error] known\n"
    root, stored = write({"a.cu": code}), tmp_path / "result.json"
    assert cli("verify", root, *TOOLS, "-o", stored, "-o", tmp_path / "report.html").exit_code == 0
    result, scan = load_result(stored), json.loads(cli("scan", root, "--format", "json").stdout)
    added = [site for site in result.sites if site.rule == "compile-error"]
    assert [(site.line, site.verdict) for site in added] == [(1, "manual"), (3, "review")]
    assert "refused for gfx942" in added[0].reason
    assert result.summary.minutes == scan["summary"]["minutes"] + 25
    assert [s.manual_sites for s in result.scenarios] == [s["manual_sites"] + 1 for s in scan["scenarios"]]
    assert result.hints[0].message.startswith("The compiler checked 1 of 1 source in full")
    assert "refused for gfx942" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("name", "message"), [("CMakeLists.txt", "the scan reads"), ("a.xyz", "format")])
def test_a_bad_output_is_refused_before_anything_runs(cli, write, name, message):
    root = write({"a.cu": "// HIPIFY_DIES", "CMakeLists.txt": "project(a)"})
    done = cli("verify", root, *TOOLS, "-o", root / name)
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_without_pytorch_an_extension_goes_through_hipify(cli, write, monkeypatch):
    monkeypatch.setattr("hipest.verify.run.find_pytorch", lambda *_: None)
    setup = 'from torch.utils.cpp_extension import CUDAExtension\nCUDAExtension("x", ["a.cu"])'
    root = write({"setup.py": setup, "a.cu": "void f() { cudaFree(0); }"})
    assert "PyTorch was not found, so" in cli("verify", root, *TOOLS).stdout
    done = cli("verify", root, *TOOLS, "--route", "pytorch")
    assert (done.exit_code, "cannot check --route pytorch" in done.stderr) == (2, True)


def test_errors_that_follow_from_a_predicted_guard_or_include_are_no_misses(verify):
    found = verify(
        {
            "a.cu": '#include "util.h"\nUNKNOWN(check);\nUNKNOWN(report);\nUNKNOWN(other);\n',
            "util.h": """
                #ifdef __DRIVER_TYPES_H__
                #define check(call) report(call)
                inline void report(cudaError_t e) { return other(e); }
                #endif
                """,
            "b.cu": "#include <helper_cuda.h>\nUNKNOWN(checkCudaErrors);\n",
        }
    )
    errors = [entry for entry in found["disagreements"] if entry["kind"] == "unpredicted-error"]
    assert places(errors) == [("unpredicted-error", "a.cu", 4)]
    assert ("hidden-errors", "b.cu", None) in places(found["gaps"])


def test_a_site_that_this_build_may_skip_is_no_false_alarm(verify):
    code = f"#ifdef FAST\n{BREAKS}\n#endif\n#define DOT(a) __dp4a(a, a, 0)\n"
    assert verify({"a.cu": code})["disagreements"] == []


def test_the_macros_of_a_sources_target_reach_the_compiler(verify):
    build = """
        project(p CUDA)
        option(SLOW "" OFF)
        add_library(a a.cu)
        target_compile_definitions(a PRIVATE SIZE=4)
        if(SLOW)
          target_compile_definitions(a PRIVATE CHECKS)
        endif()
        """
    found = verify({"CMakeLists.txt": build, "a.cu": "__global__ void FAILS() {}"})
    assert found["disagreements"][0]["message"].endswith("with -DSIZE=4")


@pytest.mark.parametrize(("compiler", "is_forced"), [("g++", False), ("nvcc", False), ("nvcc -x cu", True)])
def test_only_what_nvcc_compiled_as_cuda_gets_the_header(cli, write, tmp_path, compiler, is_forced):
    files = {
        "Makefile": f"app:\n\t{compiler} -c host.cpp\n\tnvcc k.cu host.o",
        "k.cuh": "__global__ void k();",
        "k.cu": "void f() { cudaFree(0); }",
        "host.cpp": '#include "k.cuh"',
    }
    cli("fix", root := write(files), "--write", "--allow-no-vcs")
    cli("verify", root, *HIPIFY, "--compiler", f"sh -c 'echo \"$@\" >> {tmp_path}/calls' sh")
    calls = {line.rpartition("/")[2]: line for line in (tmp_path / "calls").read_text().splitlines()}
    assert "hip_compat.h" in calls["k.cu"] and "/hip_compat" in calls["host.cpp"]
    assert ("hip_compat.h" in calls["host.cpp"]) == is_forced
