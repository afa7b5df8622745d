"""The real hipcc, and the hipify-perl beside it."""

import json
import os

import pytest

HIPCC = os.environ.get("HIPEST_HIPCC")
pytestmark = pytest.mark.skipif(not HIPCC, reason="set HIPEST_HIPCC to a hipcc")


def test_library_headers_stand_ins_and_the_host_side(cli, write):
    files = {
        "blas.cu": "#include <cublas_v2.h>\nvoid f(cublasHandle_t *h) { cublasCreate(h); }\n",
        "past.cu": """
            #include <absent/mpi.h>
            #include <nvToolsExt.h>
            __global__ void k() { __mystery(); }
            #ifndef __HIP_DEVICE_COMPILE__
            int only_on_the_host = __riddle;
            #endif
            MPI_Comm world;
            __device__ void inside();
            void outside() { inside(); }
            """,
    }
    done = cli("verify", write(files), "--compiler", HIPCC, "--rocm", "7.2", "--format", "json")
    found = json.loads(done.stdout)
    assert [(c["outcome"], c["checked"]) for c in found["compilations"]] == [
        ("clean", "whole"),
        ("failed", "part"),
    ]
    assert [(d["file"], d["line"]) for d in found["disagreements"]] == [
        ("past.cu", 3),
        ("past.cu", 5),
        ("past.cu", 9),
    ]


def test_a_fixed_project_is_compiled_with_its_header(cli, write):
    root = write({"a.cu": "__global__ void k(int *v) { *v = __shfl_sync(0xffffffff, *v, 0); }\n"})
    assert cli("fix", root, "--write", "--allow-no-vcs").exit_code == 0
    found = json.loads(cli("verify", root, "--compiler", HIPCC, "--format", "json").stdout)
    assert (found["compilations"][0]["outcome"], found["rewrites"]["files"]) == ("clean", 0)


def test_nothing_is_quoted_from_a_file_outside_the_checkout(cli, write, tmp_path):
    private = write({"key.h": "s3cret:x;\n#error s3cret\n"}, tmp_path / "private")
    files = {
        ".git/HEAD": "",
        "hipest.toml": 'include_dirs = ["../private"]',
        "a.cu": f'#include "{private}/key.h"\n',
        "b.cu": f"#define FAR <..{'/..' * 20}{private}/key.h>\n#include FAR\n",
        "c.cu": '#include "key.h"\n',
    }
    run = cli("verify", write(files), "--compiler", HIPCC, "--rocm", "7.2")
    assert "s3cret" not in run.output and run.stdout.count("includes a file outside the project") == 2
